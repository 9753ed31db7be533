// Commands that scripts run beside their work, and whose failure alone is no sign of harm.
#pragma once

#include <string_view>

#include "epilog/diagnose/facts.h"

namespace diag {

// A program that only tells about the node or the job, or sends word of it.
[[nodiscard]] bool is_reporter(std::string_view name);

[[nodiscard]] bool discards_stderr(const ScriptCommand* command);

// Failures that healthy scripts are full of.
[[nodiscard]] bool is_routine_exit(const Exit& exit);

// Whether the process was one of the script's own working commands, and no `if` or `||` awaited
// its failure.
[[nodiscard]] bool is_unchecked_work(const Facts& facts, const Exit& exit);

// Whether the script missed a command that it runs only to print its version or settings.
[[nodiscard]] bool was_only_asked_its_version(const Facts& facts, const Finding& finding);

// Whether such a command printed the error.
[[nodiscard]] bool is_aside(const Facts& facts, const Finding& finding);

// Whether the error is from a command that the script runs only in `$(...)`.
[[nodiscard]] bool left_a_value_empty(const Facts& facts, const Finding& finding);

// Whether the work may have needed what that command failed to give, and then failed with the
// `later` error, if any.
[[nodiscard]] bool may_explain(const Facts& facts, const Finding& aside, const Finding* later);

}  // namespace diag
