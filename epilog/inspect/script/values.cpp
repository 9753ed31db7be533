#include "epilog/inspect/script/values.h"

#include <algorithm>
#include <ranges>

#include "common/strings.h"

namespace diag {
namespace {

// It goes from the last command to the first, and so meets each use before the value's source.
class ValueFollower {
 public:
  explicit ValueFollower(const ShellScript& script) {
    for (const Token* word : script.examined) need(*word);
  }

  void follow(const ShellCommand& command) {
    const std::string_view name =
        command.words.empty() ? std::string_view() : command.words[0]->text;
    const bool only_prints = is_one_of(name, {"echo", "printf"}) && goes_to_the_log(command);
    const bool only_assigns = is_one_of(name, {"", "local", "readonly"});
    for (const auto* words : {&command.assignments, &command.words}) {
      for (const Token* word : *words) {
        const auto variable = std::string_view(word->text).substr(0, name_length(word->text));
        if (only_prints || (only_assigns && !needed_.contains(variable))) {
          optional_.insert(word);
        } else {
          need(*word);
        }
      }
    }
    for (const auto& redirection : command.redirections) need(*redirection.target);
  }

  std::set<const Token*> optional() && { return std::move(optional_); }

 private:
  [[nodiscard]] bool goes_to_the_log(const ShellCommand& command) const {
    return !command.in_pipeline &&
           (command.substituted_in == nullptr || optional_.contains(command.substituted_in)) &&
           std::ranges::all_of(command.redirections, [](const Redirection& redirection) {
             return redirection.operation->text.ends_with('&');
           });
  }

  // Any name in it may be a variable's, as in `$((N + 1))` or `${NAME%.txt}`.
  void need(const Token& word) {
    for (std::string_view rest = word.text; !rest.empty();) {
      const auto name = rest.substr(0, std::max<size_t>(name_length(rest), 1));
      rest.remove_prefix(name.size());
      if (!rest.starts_with(":-") && !rest.starts_with(":=")) needed_.insert(name);
    }
  }

  std::set<std::string_view> needed_;
  std::set<const Token*> optional_;
};

}  // namespace

std::set<const Token*> optional_words(const ShellScript& script) {
  ValueFollower follower(script);
  for (const auto& command : std::views::reverse(script.commands)) follower.follow(command);
  return std::move(follower).optional();
}

}  // namespace diag
