#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

#include "epilog/text/code_point.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

constexpr char kEscape = '\x1b';

// The length of the ECMA-48 escape sequence that `text` starts with.
size_t escape_length(std::string_view text) {
  if (text.size() < 2) return 1;
  size_t end = 2;
  const auto skip = [&](char low, char high) {
    while (end < text.size() && text[end] >= low && text[end] <= high) ++end;
  };
  if (text[1] == '[') {
    skip(' ', '?');
  } else if (std::string_view("]PX^_").find(text[1]) != std::string_view::npos) {
    end = text.find_first_of("\a\x1b", end);
    if (end == std::string_view::npos) return 2;
    if (text[end] == kEscape) return end;
  } else {
    end = 1;
    skip(' ', '/');
  }
  const bool has_final_byte = end < text.size() && (text[end] == '\a' || text[end] >= '0');
  return has_final_byte ? end + 1 : end;
}

bool is_invisible(int code) {
  const auto category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

}  // namespace

bool is_plain(std::string_view raw) {
  return std::ranges::all_of(raw, [](char c) { return is_printable(c); });
}

std::string clean(std::string_view raw) {
  if (is_plain(raw)) return std::string(raw);
  std::string text;
  text.reserve(raw.size());
  while (!raw.empty()) {
    if (raw.front() == kEscape) {
      raw.remove_prefix(escape_length(raw));
      continue;
    }
    const auto point = take_code_point(raw);
    if (point.code < 0) {
      text += "\uFFFD";
    } else if (point.code == '\t' || point.code == '\n') {
      text += ' ';
    } else if (!is_invisible(point.code)) {
      text += point.bytes;
    }
  }
  return text;
}

std::string shell_quote(std::string_view raw) {
  const auto is_literal = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=/.,:@%").find(c) != std::string_view::npos;
  };
  if (!raw.empty() && std::ranges::all_of(raw, is_literal)) return std::string(raw);
  const bool printable = clean(raw) == raw;
  std::string word = printable ? "'" : "$'";
  for (const char c : raw) {
    if (printable) {
      word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    } else if (is_printable(c) && c != '\'' && c != '\\') {
      word += c;
    } else {
      word += c == '\r' ? "\\r" : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return word + "'";
}

}  // namespace diag
