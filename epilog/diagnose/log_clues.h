// The findings of all of a job's logs that belong to its last attempt, on one scale.
#pragma once

#include <vector>

#include "epilog/diagnose/facts.h"

namespace diag {

struct Clue {
  const Finding* finding = nullptr;
  const LogFile* log = nullptr;
  double work_after = 0;  // Ordinary output between it and the end of the attempt.
  // The finding's, corrected by the exit records and by what the log says later.
  LineKind kind = LineKind::error;
  bool dismissed = false;
  bool left_a_gap = false;  // Its command was to give the script a value.
  Millis at = 0;            // When the process that printed it failed, if an exit record tells.

  [[nodiscard]] Cause cause() const { return finding->cause; }
};

// Earliest first. Files are aligned at their ends, which is all that they have in common.
// `status` is the job's, as from wait(2).
[[nodiscard]] std::vector<Clue> gather_clues(const Facts& facts, std::optional<int> status);

// Whether the plugin saw every process end, so that no failure on record means that none happened.
[[nodiscard]] bool has_exit_records(const Facts& facts);

// Whether the records show that neither Slurm nor the kernel ended any part of the job. A notice of
// an ending in its output is then about another job, such as a child or the run before it.
[[nodiscard]] bool was_left_alone(const Facts& facts);

// Dates and confirms each error that a process's failure followed at once, and dismisses those
// after which none failed, or whose failure was handled. Drops those of commands beside the work
// that a real failure followed.
void weigh_against_exits(const Facts& facts, std::vector<Clue>& clues);

}  // namespace diag
