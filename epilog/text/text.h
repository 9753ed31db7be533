// Makes users' text safe to show, and lays text out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace diag {

// Whether it is all printable ASCII, which needs no cleaning.
[[nodiscard]] bool is_plain(std::string_view raw);

// Valid UTF-8 without terminal escapes, control characters or bidi controls. A tab or newline
// becomes a space.
[[nodiscard]] std::string clean(std::string_view raw);

// `clean`, then with tokens, passwords, keys and URL credentials replaced by "***".
[[nodiscard]] std::string safe_text(std::string_view raw);

// `safe_text` for each line of a file, also masking the body of a private key.
[[nodiscard]] std::string safe_lines(std::string_view raw);

// One shell word that means exactly `raw`, in printable characters.
[[nodiscard]] std::string shell_quote(std::string_view raw);

// The functions below take clean text.

// Terminal columns.
[[nodiscard]] size_t display_width(std::string_view text);

[[nodiscard]] std::string_view first_columns(std::string_view text, size_t width);

// At most `width` columns, ending in "..." if something was cut.
[[nodiscard]] std::string shorten(std::string_view text, size_t width);

// Breaks at spaces. A word longer than `width`, such as a path, stays whole.
[[nodiscard]] std::vector<std::string> wrap(std::string_view text, size_t width);

// "a", "a and b", "a, b and c", "a, b, c and 4 more".
[[nodiscard]] std::string join_words(const std::vector<std::string>& words, size_t most = 4);

}  // namespace diag
