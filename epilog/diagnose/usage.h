// What the job used, beside what it asked for.
#pragma once

#include <span>
#include <string>

#include "epilog/diagnose/facts.h"

namespace diag {

struct Usage {
  Millis started = 0;
  Millis ended = 0;
  bool measured = false;  // From the plugin's records, rather than from accounting.

  // On the node that needed the most.
  MemoryUse memory;
  std::string memory_node;
  Bytes memory_limit = 0;

  int cpus = 0;
  Millis worked_until = 0;  // The end, or the start of a long idle tail that Slurm cut short.
  double mean_cpus = 0;     // Until then.
  double peak_cpus = 0;
  Millis quiet_since = 0;  // From when there was no I/O or output; 0 if there was to the end.
  Millis idle_since = 0;   // From when there was no CPU use either.

  [[nodiscard]] Millis elapsed() const { return ended - started; }
  // Whether the time from `since` to the end is a large part of the run.
  [[nodiscard]] bool is_long_tail(Millis since) const;
};

[[nodiscard]] Usage measure_usage(const Facts& facts);

// Whether the job was seen to use a CPU, do I/O or write output well after `moment`.
[[nodiscard]] bool worked_after(const Facts& facts, const Usage& usage, Millis moment);

// Bytes an hour, if the memory needed was still growing steadily at `moment`; else 0.
[[nodiscard]] Bytes memory_growth(std::span<const Sample> timeline, Millis moment);

// Whether a log has only Slurm's own lines after an srun said that it waits for resources.
[[nodiscard]] bool log_ends_with_queued_srun(const Facts& facts);

// The CPUs that the step kept busy from `since` to its end.
[[nodiscard]] double cpus_since(const StepRecord& step, Millis since);

}  // namespace diag
