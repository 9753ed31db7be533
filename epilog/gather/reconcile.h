// Makes one account of an attempt from the node's own, the controller's and accounting's. Pure.
#pragma once

#include <optional>
#include <vector>

#include "common/summary.h"
#include "epilog/gather/job.h"

namespace diag {

// `local` is from job_from_evidence(). The controller may have moved on to a later attempt.
[[nodiscard]] Job with_controller(const Job& local, Job controller, const Summary& summary);

// Whether slurmdbd can add anything: who cancelled, why it was requeued, GPU or memory figures.
[[nodiscard]] bool needs_accounting(const Job& job, const Summary& summary);

// This attempt among accounting's, if slurmdbd has heard of its end.
[[nodiscard]] std::optional<Job> find_attempt(const Job& job, const std::vector<Job>& attempts);

// False while slurmdbd knows that the job was cancelled, but not yet by whom.
[[nodiscard]] bool has_whole_ending(const Job& accounted);

[[nodiscard]] Job with_accounting(Job job, const Job& accounted);

}  // namespace diag
