// A text file, by line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/strings.h"
#include "epilog/diagnose/verdict.h"

namespace diag {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// In place of the file's name for a script that had none, as with --wrap.
inline constexpr const char* kUnnamedScript = "the job script";

// It points into `text`.
struct SourceText {
  SourceText(std::string name, std::string_view whole) : file(std::move(name)), text(whole) {
    has_mark = text.starts_with(kByteOrderMark);
    if (has_mark) text.remove_prefix(kByteOrderMark.size());
    for (auto rest = text; !rest.empty();) lines.push_back(take_until(rest, '\n'));
    if (has_mark && lines.empty()) lines.emplace_back();  // The line that the mark is on.
  }

  // Lines count from 1.
  [[nodiscard]] Quote quote(size_t line) const {
    constexpr size_t kMaxQuote = 1000;
    if (line < 1 || line > lines.size()) return {file};
    auto quoted = lines[line - 1].substr(0, kMaxQuote);
    // Half a secret would no longer be recognised as one, so the cut is between words.
    if (quoted.size() == kMaxQuote) quoted = quoted.substr(0, quoted.rfind(' ') + 1);
    return {file, static_cast<std::int64_t>(line), std::string(trim(quoted))};
  }

  std::string file;
  std::string_view text;  // Without a byte-order mark.
  bool has_mark = false;
  std::vector<std::string_view> lines;
};

}  // namespace diag
