// What each line of a log is, taken by itself.
#pragma once

#include <vector>

#include "epilog/inspect/logs/lines.h"
#include "epilog/inspect/signatures/set.h"

namespace diag {

struct Mark {
  const Signature* signature = nullptr;  // The one that names the line, if any.
  std::uint8_t continues = 0;            // The most that any signature on the line says.
  bool stops = false;                    // Some signature on the line says that a process failed.
  bool recovers = false;                 // Some signature on the line says that it was handled.
  bool mild = false;                     // Its logger calls it a warning, or less.
  bool in_traceback = false;             // A frame of a Python traceback, or its source text.

  [[nodiscard]] bool is(LineKind kind) const { return signature && signature->kind == kind; }
};

[[nodiscard]] bool opens_traceback(std::string_view message);
[[nodiscard]] bool opens_ipython_traceback(std::string_view message);
// loguru prints the whole stack, and marks the frame that caught the exception.
[[nodiscard]] bool is_catching_frame(std::string_view message);
[[nodiscard]] bool is_python_frame(std::string_view message);
// "java.io.IOException: ...", "KeyError: ...".
[[nodiscard]] bool is_exception_line(std::string_view message);
// Whether it has a word such as "not", "invalid" or "failed".
[[nodiscard]] bool is_complaint(std::string_view message);
// Whether it differs from the line before only in its figures.
[[nodiscard]] bool is_routine_line(const LogLines& lines, size_t index);

// One mark for each line.
[[nodiscard]] std::vector<Mark> mark_lines(const LogLines& lines, const SignatureSet& signatures);

// The named groups of all the signature's patterns, for the line that it matched.
[[nodiscard]] Captures captures_at(const Signature& signature, const LogLines& lines, size_t index);

}  // namespace diag
