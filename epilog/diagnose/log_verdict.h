// What the logs alone, or the logs and the exit records together, say went wrong.
#pragma once

#include <optional>

#include "epilog/diagnose/facts.h"

namespace diag {

// The best explanation that the logs support, Slurm's own messages included, with the checks and
// advice of the probes that bear on it. Nothing if they show no fault that went unhandled, or only
// that something failed and not why.
[[nodiscard]] std::optional<Verdict> judge_logs(const Facts& facts);

// The last error of a known kind that may have done no harm: any where there are no exit records to
// tell, and otherwise one from a command beside the work.
[[nodiscard]] std::optional<Quote> unweighed_error(const Facts& facts);

}  // namespace diag
