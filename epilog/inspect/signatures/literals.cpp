// What a pattern needs of a line. RE2 can find its literals too, but only after compiling it.
#include "epilog/inspect/signatures/literals.h"

#include <algorithm>

#include "epilog/inspect/signatures/syntax.h"

namespace diag {
namespace {

using Strings = std::vector<std::string>;

constexpr size_t kMostVariants = 24;
constexpr size_t kRareLength = 14;  // A longer literal is hardly rarer.
constexpr size_t kLargestClass = 3;

bool is_wide(char c) { return (c & 0x80) != 0; }

bool is_short_list(std::string_view members) {
  const auto is_special = [](char c) { return c == '^' || c == '-' || c == '\\' || is_wide(c); };
  return !members.empty() && members.size() <= kLargestClass &&
         std::ranges::none_of(members, is_special);
}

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

struct RarestLiterals {
  // It matches exactly one of `strings`, or else text that holds one.
  struct Part {
    Strings strings{""};
    bool exact = true;
  };

  static Part text(std::string_view characters) { return {{std::string(characters)}}; }
  static Part anything() { return {.exact = false}; }
  static Part any_times(const Part& /*part*/) { return anything(); }
  static Part once_or_more(Part part) { return {std::move(part.strings), false}; }
  static Part optional(Part part) { return either(std::move(part), {}); }

  static Part one_of(std::string_view members) {
    if (!is_short_list(members)) return anything();
    Part each{.strings = {}};
    for (const char member : members) each.strings.emplace_back(1, member);
    return each;
  }

  static Part either(Part one, const Part& other) {
    one.exact = one.exact && other.exact;
    one.strings.insert(one.strings.end(), other.strings.begin(), other.strings.end());
    return one;
  }

  struct Sequence {
    Strings best{""};
    Part run;

    void add(Part next) {
      const bool multiplies = next.strings.size() > 1;
      const bool joins = !multiplies || (shortest(run.strings) < kRareLength &&
                                         run.strings.size() * next.strings.size() <= kMostVariants);
      if (next.exact && joins) {
        run.strings = product(run.strings, next.strings);
        return;
      }
      keep_rarer(best, std::move(run.strings));
      run = {.strings = next.exact ? next.strings : Strings{""}, .exact = false};
      keep_rarer(best, std::move(next.strings));
    }

    Part end() {
      if (run.exact) return std::move(run);
      keep_rarer(best, std::move(run.strings));
      return {.strings = std::move(best), .exact = false};
    }
  };
};

// Whether the line has the characters that a part needs, wherever they are.
struct CouldMatch {
  using Part = bool;

  std::string_view line;
  bool any_case = false;

  [[nodiscard]] bool text(std::string_view characters) const {
    const auto alike = [&](char a, char b) { return any_case ? (a | ' ') == (b | ' ') : a == b; };
    // Any byte beyond ASCII may be part of a letter's other case.
    return characters.empty() || !std::ranges::search(line, characters, alike).empty() ||
           (any_case && std::ranges::any_of(line, is_wide));
  }

  [[nodiscard]] bool one_of(std::string_view members) const {
    return !is_short_list(members) ||
           std::ranges::any_of(members, [&](char member) { return text({&member, 1}); });
  }

  static bool anything() { return true; }
  static bool either(bool one, bool other) { return one || other; }
  static bool optional(bool /*part*/) { return true; }
  static bool once_or_more(bool part) { return part; }
  static bool any_times(bool /*part*/) { return true; }

  struct Sequence {
    bool all = true;
    void add(bool part) { all = all && part; }
    [[nodiscard]] bool end() const { return all; }
  };
};

// Whether a part names some digit.
struct NamesDigit {
  using Part = bool;

  static bool text(std::string_view characters) {
    return std::ranges::any_of(characters, [](char c) { return c >= '0' && c <= '9'; });
  }

  static bool one_of(std::string_view members) {
    const size_t all = members.find("0-9");
    if (all == std::string_view::npos) return text(members);
    return text(members.substr(0, all)) || text(members.substr(all + 3)) ||
           members.substr(0, all).ends_with('-');
  }

  static bool anything() { return false; }
  static bool either(bool one, bool other) { return one || other; }
  static bool optional(bool part) { return part; }
  static bool once_or_more(bool part) { return part; }
  static bool any_times(bool part) { return part; }

  struct Sequence {
    bool any = false;
    void add(bool part) { any = any || part; }
    [[nodiscard]] bool end() const { return any; }
  };
};

}  // namespace

std::vector<std::string> required_literals(std::string_view pattern) {
  auto all = SyntaxWalk(pattern, RarestLiterals{}).read();
  return all && shortest(all->strings) >= kShortestLiteral ? std::move(all->strings) : Strings();
}

bool may_match(std::string_view pattern, std::string_view line) {
  return SyntaxWalk(pattern, CouldMatch{line, ignores_case(pattern)}).read().value_or(true);
}

bool tells_digits_apart(std::string_view pattern) {
  return SyntaxWalk(pattern, NamesDigit{}).read().value_or(true);
}

}  // namespace diag
