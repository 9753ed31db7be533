// Turns the raw bytes of a log into lines as a reader would see them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/units.h"

namespace diag {

// A stretch of a log, from the start of a line where that could be found.
struct Excerpt {
  Bytes offset = 0;
  std::int64_t first_line = 0;  // From 1; 0 if the lines before it were not read.
  std::string text;
};

struct LogLine {
  std::string_view text;  // Clean, and of bounded length. It lies in the excerpt, or in `cleaned`.
  std::unique_ptr<const std::string> cleaned;
  std::int64_t number = 0;
  Bytes offset = 0;
  double work = 0;  // See Finding::work.
  // Lines that differ only in digits have one form, so what is worked out for one serves them all.
  // Forms are numbered from 0, as they first appear.
  std::uint32_t form = 0;
  std::uint16_t start = 0;  // Of the message, after any rank label, timestamp and blanks.
  bool indented = false;
  bool redrawn = false;  // A later state of its progress bar replaced it.

  [[nodiscard]] std::string_view message() const { return text.substr(start); }
};

using LogLines = std::vector<LogLine>;

// Without the blank ones. Each redraw of a progress bar is a line of its own.
[[nodiscard]] LogLines split_lines(const Excerpt& excerpt);
LogLines split_lines(Excerpt&&) = delete;  // The lines would outlive their text.

// One step of FNV-1a.
[[nodiscard]] inline std::uint64_t hash_on(std::uint64_t hash, std::uint64_t value) {
  constexpr std::uint64_t kPrime = 0x100000001b3;
  return (hash ^ value) * kPrime;
}

[[nodiscard]] std::int64_t count_lines(std::string_view text);

// What is left of a message without the words that change from run to run: numbers and dates.
[[nodiscard]] std::string shape_of(std::string_view message);

[[nodiscard]] bool is_slurm_message(std::string_view message);

// How much of the program's ordinary work a line that matches no signature stands for: 1 for a
// line with figures, more for a saved result, less for prose, 0 for a stack frame or a rule.
[[nodiscard]] double work_shown_by(std::string_view message);

}  // namespace diag
