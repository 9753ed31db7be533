// RE2 can find a pattern's literals too, but only after compiling it, which is the cost to avoid.
#include "epilog/inspect/signatures/literals.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "epilog/text/code_point.h"

namespace diag {
namespace {

using Strings = std::vector<std::string>;

constexpr size_t kMostVariants = 24;
constexpr size_t kRareLength = 14;  // A longer literal is hardly rarer.
constexpr size_t kLargestClass = 3;
constexpr int kDeepestGroup = 32;

// What a part of a pattern matches: exactly one of `strings`, or else text that holds one.
struct Literals {
  Strings strings{""};
  bool exact = true;
  bool possible = true;  // False if the line lacks any literal that the part needs.
};

Literals any_text() { return {.exact = false}; }

size_t shortest(const Strings& strings) {
  return std::ranges::min_element(strings, {}, &std::string::size)->size();
}

void keep_rarer(Strings& best, Strings other) {
  const size_t best_length = std::min(shortest(best), kRareLength);
  const size_t other_length = std::min(shortest(other), kRareLength);
  if (other_length > best_length || (other_length == best_length && other.size() < best.size())) {
    best = std::move(other);
  }
}

Strings product(const Strings& heads, const Strings& tails) {
  Strings joined;
  for (const auto& head : heads) {
    for (const auto& tail : tails) joined.push_back(head + tail);
  }
  return joined;
}

class LiteralParser {
 public:
  LiteralParser(std::string_view pattern, std::string_view line)
      : rest_(pattern), line_(line), any_case_(ignores_case(pattern)) {}

  Literals parse() {
    Literals all = alternatives();
    return rest_.empty() && !failed_ ? std::move(all) : any_text();
  }

 private:
  // Where case is ignored, any byte beyond ASCII may be a letter's other case.
  [[nodiscard]] bool line_holds_one(const Strings& strings) const {
    const auto is_wide = [](char c) { return (c & 0x80) != 0; };
    const auto alike = [](char a, char b) { return (a | ' ') == (b | ' '); };
    return std::ranges::any_of(strings, [&](const std::string& text) {
      return line_.contains(text) ||
             (any_case_ && (!std::ranges::search(line_, text, alike).empty() ||
                            std::ranges::any_of(line_, is_wide)));
    });
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  // Removes everything up to and with one of `closers`, and returns the one that it found.
  char skip_past(std::string_view closers) {
    const size_t end = rest_.find_first_of(closers);
    if (end == std::string_view::npos) return give_up();
    const char closer = rest_[end];
    rest_.remove_prefix(end + 1);
    return closer;
  }

  char give_up() {
    failed_ = true;
    rest_ = {};
    return 0;
  }

  Literals alternatives() {
    Literals all = sequence();
    while (take("|")) {
      const Literals branch = sequence();
      all.exact = all.exact && branch.exact;
      all.possible = all.possible || branch.possible;
      all.strings.insert(all.strings.end(), branch.strings.begin(), branch.strings.end());
    }
    return all;
  }

  Literals sequence() {
    Strings best{""};
    Literals run;
    bool possible = true;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      Literals next = repeated(atom());
      possible = possible && next.possible;
      const bool multiplies = next.strings.size() > 1;
      const bool joins = !multiplies || (shortest(run.strings) < kRareLength &&
                                         run.strings.size() * next.strings.size() <= kMostVariants);
      if (next.exact && joins) {
        run.strings = product(run.strings, next.strings);
        continue;
      }
      possible = possible && line_holds_one(run.strings);
      keep_rarer(best, std::move(run.strings));
      run = {.strings = next.exact ? next.strings : Strings{""}, .exact = false};
      keep_rarer(best, std::move(next.strings));
    }
    run.possible = possible && line_holds_one(run.strings);
    if (run.exact) return run;
    keep_rarer(best, std::move(run.strings));
    return {.strings = std::move(best), .exact = false, .possible = run.possible};
  }

  Literals repeated(Literals part) {
    if (take("?")) {
      part.strings.emplace_back();
      part.possible = true;
    } else if (take("+")) {
      part.exact = false;
    } else if (take("*")) {
      part = any_text();
    } else if (rest_.size() > 1 && rest_[0] == '{' && rest_[1] >= '0' && rest_[1] <= '9') {
      skip_past("}");
      part = any_text();
    } else {
      return part;
    }
    take("?");
    return part;
  }

  Literals atom() {
    if (take("(")) return group();
    if (take("[")) return character_class();
    if (take("\\")) return escape();
    if (take(".")) return any_text();
    if (take("^") || take("$")) return {};
    // A run of plain text, less its last character if a repetition applies to that.
    const size_t end = std::min(rest_.find_first_of("()[\\.^$|?*+{"), rest_.size());
    std::string_view run = rest_.substr(0, end);
    if (rest_.substr(end).find_first_of("?*+{") == 0 && end > 0) {
      run = run.substr(0, last_character(run));
    }
    if (run.empty()) return {.strings = {std::string(take_code_point(rest_).bytes)}};
    rest_.remove_prefix(run.size());
    return {.strings = {std::string(run)}};
  }

  static size_t last_character(std::string_view text) {
    size_t start = text.size() - 1;
    while (start > 0 && (text[start] & 0xc0) == 0x80) --start;
    return start;
  }

  Literals group() {
    if (take("?") && skip_past(":>)") == ')') {
      // RE2 applies a repetition after flags to whatever came before them.
      if (rest_.find_first_of("?*+{") == 0) give_up();
      return {};
    }
    if (++depth_ > kDeepestGroup) give_up();
    Literals inner = alternatives();
    --depth_;
    if (!take(")")) give_up();
    return inner;
  }

  Literals character_class() {
    const std::string_view start = rest_;
    take("^");
    take("]");
    while (!rest_.empty() && rest_[0] != ']') {
      if (take("[:")) {
        skip_past("]");
      } else {
        rest_.remove_prefix(rest_[0] == '\\' && rest_.size() > 1 ? 2 : 1);
      }
    }
    const std::string_view members = start.substr(0, start.size() - rest_.size());
    if (!take("]")) give_up();
    const auto is_special = [](char c) { return c == '^' || c == '-' || c == '\\' || (c & 0x80); };
    if (members.empty() || members.size() > kLargestClass ||
        std::ranges::any_of(members, is_special)) {
      return any_text();
    }
    Literals each{.strings = {}};
    for (const char member : members) each.strings.emplace_back(1, member);
    return each;
  }

  Literals escape() {
    if (rest_.empty() || rest_[0] == 'Q' || (rest_[0] >= '0' && rest_[0] <= '9')) {
      give_up();
      return any_text();
    }
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    if (std::isalpha(static_cast<unsigned char>(letter)) == 0) return {.strings = {{letter}}};
    if (letter == 'b') return {};
    if (letter == 'x' || letter == 'p' || letter == 'P') {
      if (take("{")) {
        skip_past("}");
      } else {
        rest_.remove_prefix(std::min<size_t>(rest_.size(), letter == 'x' ? 2 : 1));
      }
    }
    return any_text();
  }

  std::string_view rest_;
  std::string_view line_;
  bool any_case_;
  int depth_ = 0;
  bool failed_ = false;
};

}  // namespace

std::vector<std::string> required_literals(std::string_view pattern) {
  auto strings = LiteralParser(pattern, {}).parse().strings;
  if (shortest(strings) < kShortestLiteral) strings.clear();
  return strings;
}

bool may_match(std::string_view pattern, std::string_view line) {
  return LiteralParser(pattern, line).parse().possible;
}

}  // namespace diag
