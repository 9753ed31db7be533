#include <re2/re2.h>

#include <algorithm>

#include "epilog/inspect/signatures/literals.h"
#include "epilog/inspect/signatures/signature.h"

namespace diag {

const RE2& Pattern::compiled() const {
  if (!compiled_) compiled_ = std::make_shared<const RE2>(source_, RE2::Quiet);
  return *compiled_;
}

// Compiling costs far more than a look at the literals, and most patterns meet only a few lines.
bool Pattern::is_ruled_out(std::string_view text) const {
  constexpr int kLooksBeforeCompiling = 24;
  return empty() || (!compiled_ && ++looks_ <= kLooksBeforeCompiling && !may_match(source_, text));
}

bool Pattern::matches(std::string_view text) const {
  return !is_ruled_out(text) && RE2::PartialMatch({text.data(), text.size()}, compiled());
}

std::optional<std::string_view> Pattern::find(std::string_view text) const {
  re2::StringPiece match;
  if (is_ruled_out(text) ||
      !compiled().Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &match, 1)) {
    return std::nullopt;
  }
  return std::string_view(match.data(), match.size());
}

bool Pattern::capture(std::string_view text, Captures& captures) const {
  if (!matches(text)) return false;
  const auto& names = compiled().CapturingGroupNames();
  if (names.empty()) return true;
  std::vector<re2::StringPiece> groups(names.rbegin()->first + 1);
  // An alternative without groups may match first, as an exception's type does before its text.
  const size_t known = captures.size();
  for (size_t from = 0;
       from < text.size() && captures.size() == known &&
       compiled().Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED,
                        groups.data(), static_cast<int>(groups.size()));
       from = std::max<size_t>(from + 1, groups[0].data() + groups[0].size() - text.data())) {
    for (const auto& [index, name] : names) {
      // RE2 wants names to be unique, so alternatives capture `path`, `path2` and so on.
      const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
      if (!groups[index].empty()) captures.emplace(stem, std::string(groups[index]));
    }
  }
  return true;
}

std::string Pattern::error() const { return compiled_ ? compiled_->error() : std::string(); }

}  // namespace diag
