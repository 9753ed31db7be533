#include "epilog/inspect/script/shell_parser.h"

#include <algorithm>
#include <span>
#include <utility>

#include "common/strings.h"

namespace diag {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool is_assignment(const Token& word) {
  const size_t length = name_length(word.bare);
  const auto after = std::string_view(word.bare).substr(length);
  return length > 0 && (after.starts_with('=') || after.starts_with("+=") ||
                        (after.starts_with('[') && after.contains("]=")));
}

bool same_words(const ShellCommand& a, const ShellCommand& b) {
  return std::ranges::equal(a.words, b.words, {}, &Token::text, &Token::text);
}

bool leaves_loop(const ShellCommand& command) {
  return !command.words.empty() && command.words[0]->is("break");
}

bool merges_stderr(const ShellCommand& command) {
  return command.redirections.size() == 1 && command.redirections[0].operation->is("2>&");
}

class ShellParser {
 public:
  explicit ShellParser(Dialect dialect) : dialect_(dialect) {}

  ShellScript run(const std::vector<Token>& tokens) && {
    parse_all(tokens);
    return std::move(script_);
  }

 private:
  [[nodiscard]] bool at(Spellings spellings) const {
    return !rest_.empty() && !rest_[0].quoted && is_one_of(rest_[0].text, spellings);
  }

  [[nodiscard]] bool at(Token::Kind kind) const { return !rest_.empty() && rest_[0].kind == kind; }

  const Token* take() {
    if (rest_.empty()) return nullptr;
    const Token* token = rest_.data();
    rest_ = rest_.subspan(1);
    const size_t first = count();
    if (!token->inner.empty()) in_subshell([&] { parse_all(token->inner); });
    for (auto& command : since(first)) {
      if (command.substituted_in == nullptr) command.substituted_in = token;
    }
    return token;
  }

  bool skip(Spellings spellings) { return at(spellings) && take() != nullptr; }

  void skip_all(Spellings spellings) {
    while (skip(spellings)) {
    }
  }

  void skip_past(Spellings spellings) {
    while (!rest_.empty() && !skip(spellings)) script_.examined.push_back(take());
  }

  [[nodiscard]] size_t count() const { return script_.commands.size(); }

  std::span<ShellCommand> since(size_t first) { return std::span(script_.commands).subspan(first); }

  static void mark(std::span<ShellCommand> commands, bool ShellCommand::* flag) {
    for (auto& command : commands) command.*flag = true;
  }

  template <typename Parse>
  void in_subshell(Parse parse) {
    script_.enclosing.push_back(subshell_);
    const size_t outer = std::exchange(subshell_, script_.enclosing.size() - 1);
    parse();
    subshell_ = outer;
  }

  void parse_all(const std::vector<Token>& tokens) {
    const auto outer = std::exchange(rest_, tokens);
    parse_list({});
    rest_ = outer;
  }

  // Stops before one of `ends`.
  void parse_list(Spellings ends) {
    for (skip_all({"\n", ";"}); !rest_.empty() && !at(ends); skip_all({"\n", ";"})) {
      const size_t first = count();
      const size_t remaining = rest_.size();
      parse_and_or();
      if (skip({"&"})) mark(since(first), &ShellCommand::background);
      if (rest_.size() == remaining) take();
    }
  }

  void parse_block(Spellings ends, bool ShellCommand::* flag) {
    const size_t first = count();
    parse_list(ends);
    mark(since(first), flag);
  }

  void parse_and_or() {
    size_t left = count();
    parse_pipeline();
    while (at({"&&", "||"})) {
      const bool on_failure = take()->is("||");
      skip_all({"\n"});
      const size_t right = count();
      parse_pipeline();
      const auto tested = since(left).first(right - left);
      mark(tested, &ShellCommand::tested);
      if (on_failure) mark(since(right), &ShellCommand::conditional);
      const auto retries = [&](const ShellCommand& next) {
        return on_failure ? same_words(next, tested.back()) : leaves_loop(next);
      };
      if (!tested.empty() && std::ranges::any_of(since(right), retries)) {
        mark(tested, &ShellCommand::retried);
      }
      left = right;
    }
  }

  void parse_pipeline() {
    const size_t first = count();
    skip_all({"!"});
    parse_command();
    if (!at({"|", "|&"})) return;
    for (size_t part = first; at({"|", "|&"});) {
      if (take()->is("|&") || (count() > part && merges_stderr(script_.commands.back())))
        mark(since(part), &ShellCommand::stderr_piped);
      part = count();
      skip_all({"\n"});
      parse_command();
    }
    mark(since(first), &ShellCommand::in_pipeline);
  }

  void parse_command() {
    if (depth_ >= kMaxShellNesting) return;
    ++depth_;
    const bool compound = dialect_ == Dialect::csh ? parse_csh_compound() : parse_compound();
    if (!compound || at(Token::Kind::redirection)) parse_simple();
    --depth_;
  }

  bool parse_compound() {
    if (at({"time"}) && rest_.size() > 1 && (rest_[1].is("{") || rest_[1].is("("))) take();
    if (skip({"if"})) {
      parse_if();
    } else if (at({"while", "until"})) {
      parse_while();
    } else if (skip({"for", "select"})) {
      add_loop_variable();
      skip_past({"do", "{"});
      parse_block({"done", "}"}, &ShellCommand::conditional);
      take();
    } else if (skip({"case"})) {
      parse_case();
    } else if (at({"[["})) {
      const Token* test = take();
      script_.commands.push_back({.line = test->line, .words = {test}, .subshell = subshell_});
      skip_past({"]]"});
    } else if (skip({"{"})) {
      parse_list({"}"});
      take();
    } else {
      return parse_subshell() || parse_function();
    }
    return true;
  }

  bool parse_subshell() {
    if (!skip({"("})) return false;
    in_subshell([&] { parse_list({")"}); });
    take();
    return true;
  }

  void parse_if() {
    do {
      const size_t condition = count();
      parse_block({"then"}, &ShellCommand::tested);
      take();
      const size_t body = count();
      parse_block({"elif", "else", "fi"}, &ShellCommand::conditional);
      if (std::ranges::any_of(since(body), leaves_loop)) {
        mark(since(condition).first(body - condition), &ShellCommand::retried);
      }
    } while (skip({"elif"}));
    if (skip({"else"})) parse_block({"fi"}, &ShellCommand::conditional);
    take();
  }

  void parse_while() {
    const bool until = take()->is("until");
    const bool repeats_on_failure = until != at({"!"});
    const size_t condition = count();
    parse_block({"do"}, &ShellCommand::tested);
    if (repeats_on_failure) mark(since(condition), &ShellCommand::retried);
    take();
    parse_block({"done"}, &ShellCommand::conditional);
    take();
  }

  void parse_case() {
    skip_past({"in"});
    for (skip_all({"\n"}); !rest_.empty() && !skip({"esac"}); skip_all({"\n", ";;", ";&", ";;&"})) {
      skip_past({")"});
      parse_block({";;", ";&", ";;&", "esac"}, &ShellCommand::conditional);
    }
  }

  bool parse_function() {
    const bool has_parentheses = rest_.size() > 2 && rest_[1].is("(") && rest_[2].is(")");
    if (!has_parentheses && !skip({"function"})) return false;
    take();
    if (skip({"("})) take();
    skip_all({"\n"});
    const size_t body = count();
    parse_command();
    mark(since(body), &ShellCommand::conditional);
    return true;
  }

  // csh's blocks are lines of their own, so counting them is enough.
  bool parse_csh_compound() {
    if (skip({"foreach"})) {
      add_loop_variable();
      skip_parentheses();
      ++csh_blocks_;
    } else if (skip({"while", "switch"})) {
      skip_parentheses();
      ++csh_blocks_;
    } else if (skip({"if"})) {
      skip_parentheses();
      ++csh_blocks_;
      if (skip({"then"})) return true;
      parse_simple();
      --csh_blocks_;
    } else if (skip({"end", "endif", "endsw"})) {
      csh_blocks_ = std::max(0, csh_blocks_ - 1);
    } else if (skip({"else", "case", "default:", "breaksw", "@"})) {
      while (!rest_.empty() && !at({"\n"})) take();
    } else {
      return parse_subshell();
    }
    return true;
  }

  void skip_parentheses() {
    for (int open = 0; at({"("}) || (open > 0 && !rest_.empty() && !at({"\n"})); take()) {
      if (at({"("})) ++open;
      if (at({")"})) --open;
    }
  }

  void add_loop_variable() {
    if (!at(Token::Kind::word)) return;
    const Token* name = take();
    script_.commands.push_back({.line = name->line, .loop_variable = name});
  }

  void parse_simple() {
    if (rest_.empty() || at(Token::Kind::control)) return;
    ShellCommand command{.line = rest_[0].line, .subshell = subshell_};
    command.conditional = csh_blocks_ > 0;
    while (!rest_.empty() && !at(Token::Kind::control)) {
      const Token* token = take();
      if (token->kind == Token::Kind::redirection) {
        if (!at(Token::Kind::word)) continue;
        command.stderr_piped |=
            (token->is("2>") || token->is("&>")) && rest_[0].text.starts_with(">(");
        command.redirections.push_back({token, take()});
      } else if (command.words.empty() && is_assignment(*token)) {
        command.assignments.push_back(token);
      } else {
        command.words.push_back(token);
      }
      if (dialect_ == Dialect::csh) skip_parentheses();
    }
    script_.commands.push_back(std::move(command));
  }

  Dialect dialect_;
  std::span<const Token> rest_;
  ShellScript script_;
  size_t subshell_ = 0;
  int depth_ = 0;
  int csh_blocks_ = 0;
};

}  // namespace

ShellScript parse_shell(const std::vector<Token>& tokens, Dialect dialect) {
  return ShellParser(dialect).run(tokens);
}

}  // namespace diag
