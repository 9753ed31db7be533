// Walks an RE2 pattern without compiling it, which is the cost that its users want to avoid.
#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <string_view>

#include "epilog/text/code_point.h"

namespace diag {

// A `Reading` says what each part of a pattern comes to, as a value of its type `Part`:
//
//   text(characters)     These, in a row. Empty for an anchor.
//   one_of(members)      One character of a class, as written between its brackets.
//   anything()           Text of which nothing is known, but that it treats all digits alike.
//   either(a, b), optional(a), once_or_more(a), any_times(a)
//   Sequence             Takes parts in order with add(part), and gives their whole with end().
template <typename Reading>
class SyntaxWalk {
 public:
  using Part = Reading::Part;

  SyntaxWalk(std::string_view pattern, Reading reading) : rest_(pattern), reading_(reading) {}

  // Empty if the pattern is wrong, or uses syntax that is not known here.
  std::optional<Part> read() {
    Part all = alternatives();
    return rest_.empty() && !failed_ ? std::optional(std::move(all)) : std::nullopt;
  }

 private:
  static constexpr int kDeepestGroup = 32;

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_repetition(char c) { return c == '?' || c == '*' || c == '+' || c == '{'; }
  static bool is_operator(char c) {
    return is_repetition(c) || c == '(' || c == ')' || c == '[' || c == '\\' || c == '.' ||
           c == '^' || c == '$' || c == '|';
  }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Removes everything up to and with one of `closers`, and returns the one that it found.
  char skip_past(std::string_view closers) {
    const auto* const closer = std::ranges::find_first_of(rest_, closers);
    if (closer == rest_.end()) return give_up();
    rest_ = {closer + 1, rest_.end()};
    return *closer;
  }

  char give_up() {
    failed_ = true;
    rest_ = {};
    return 0;
  }

  Part alternatives() {
    Part all = sequence();
    while (take('|')) all = reading_.either(std::move(all), sequence());
    return all;
  }

  Part sequence() {
    typename Reading::Sequence parts;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') parts.add(repeated(atom()));
    return parts.end();
  }

  Part repeated(Part part) {
    if (take('?')) {
      part = reading_.optional(std::move(part));
    } else if (take('+')) {
      part = reading_.once_or_more(std::move(part));
    } else if (take('*')) {
      part = reading_.any_times(std::move(part));
    } else if (rest_.size() > 1 && rest_[0] == '{' && is_digit(rest_[1])) {
      skip_past("}");
      part = reading_.any_times(std::move(part));
    } else {
      return part;
    }
    take('?');
    return part;
  }

  Part atom() {
    if (take('(')) return group();
    if (take('[')) return character_class();
    if (take('\\')) return escape();
    if (take('.')) return reading_.anything();
    if (take('^') || take('$')) return reading_.text({});
    // A run of plain text, less its last character if a repetition applies to that.
    const auto* const end = std::ranges::find_if(rest_, [](char c) { return is_operator(c); });
    std::string_view run(rest_.begin(), end);
    if (!run.empty() && end != rest_.end() && is_repetition(*end)) {
      run = run.substr(0, last_character(run));
    }
    if (run.empty()) return reading_.text(take_code_point(rest_).bytes);
    rest_.remove_prefix(run.size());
    return reading_.text(run);
  }

  static size_t last_character(std::string_view text) {
    size_t start = text.size() - 1;
    while (start > 0 && (text[start] & 0xc0) == 0x80) --start;
    return start;
  }

  Part group() {
    if (take('?') && skip_past(":>)") == ')') {
      // RE2 applies a repetition after flags to whatever came before them.
      if (!rest_.empty() && is_repetition(rest_[0])) give_up();
      return reading_.text({});
    }
    if (++depth_ > kDeepestGroup) give_up();
    Part inner = alternatives();
    --depth_;
    if (!take(')')) give_up();
    return inner;
  }

  Part character_class() {
    const std::string_view start = rest_;
    take('^');
    take(']');
    while (!rest_.empty() && rest_[0] != ']') {
      if (rest_.starts_with("[:")) {
        skip_past("]");
      } else {
        rest_.remove_prefix(rest_[0] == '\\' && rest_.size() > 1 ? 2 : 1);
      }
    }
    const std::string_view members = start.substr(0, start.size() - rest_.size());
    if (!take(']')) give_up();
    return reading_.one_of(members);
  }

  Part escape() {
    if (rest_.empty() || rest_[0] == 'Q' || is_digit(rest_[0])) {
      give_up();
      return reading_.anything();
    }
    const char* const backslash = rest_.data() - 1;
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    if (std::isalpha(static_cast<unsigned char>(letter)) == 0) {
      return reading_.text({backslash + 1, 1});
    }
    if (letter == 'b') return reading_.text({});
    if (letter != 'x' && letter != 'p' && letter != 'P') return reading_.anything();
    if (take('{')) {
      skip_past("}");
    } else {
      rest_.remove_prefix(std::min<size_t>(rest_.size(), letter == 'x' ? 2 : 1));
    }
    return failed_ ? reading_.anything() : reading_.one_of({backslash, rest_.data()});
  }

  std::string_view rest_;
  Reading reading_;
  int depth_ = 0;
  bool failed_ = false;
};

}  // namespace diag
