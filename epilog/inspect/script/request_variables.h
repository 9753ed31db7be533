// Variables that Slurm sets only for a job with the matching option, and that scripts rely on.
#pragma once

#include <vector>

#include "epilog/inspect/script/facts.h"
#include "epilog/inspect/script/shell_parser.h"
#include "epilog/inspect/script/source_text.h"

namespace diag {

// The first use of each that reaches a program's arguments or a file's name. One that the script
// sets, tests or gives a default is left out.
[[nodiscard]] std::vector<RequestVariable> find_request_variables(const ShellScript& script,
                                                                  const SourceText& source);

}  // namespace diag
