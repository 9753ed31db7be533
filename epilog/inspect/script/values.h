// Follows the result of each `$(...)` through a script's variables, to see whether it matters.
#pragma once

#include <set>

#include "epilog/inspect/script/shell_parser.h"

namespace diag {

// The words whose value the script can do without: it is only printed, never read, or read with a
// default, as in `${NAME:-1}`.
[[nodiscard]] std::set<const Token*> optional_words(const ShellScript& script);

}  // namespace diag
