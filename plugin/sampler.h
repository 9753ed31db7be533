// Turns looks at the step's processes and its cgroup into the timeline and the peaks.
#pragma once

#include <optional>
#include <vector>

#include "common/snapshot.h"
#include "common/step_cgroup.h"
#include "plugin/burst.h"
#include "plugin/clock.h"
#include "plugin/memory_need.h"
#include "plugin/open_files.h"
#include "plugin/taskstats.h"

namespace diag {

inline constexpr size_t kMaxStepSamples = 160;

// How long to wait for the next sample, given the step's age and what a sample costs.
[[nodiscard]] Millis sampling_interval(Millis age, Micros cost);

class Sampler {
 public:
  Sampler(const StepCgroup& cgroup, Millis started);

  void add_exit(const ExitRecord& exit);
  void observe(const MemorySplit& split) { memory_.observe(split); }

  // Ends an interval of the timeline. Gives the work done in it.
  Work add_sample(Look look, LogOffsets written, bool exits_complete);

  // Reads what the processes of the last look wait for and have open. It costs more than a sample.
  [[nodiscard]] Snapshot inspect(const JobContext& context);

  [[nodiscard]] const Look& last_look() const { return look_; }
  [[nodiscard]] const MemorySplit& last_memory() const { return last_memory_; }
  [[nodiscard]] const std::vector<Redirect>& redirects() const { return redirects_; }
  [[nodiscard]] const GpuUse& gpus() const { return gpus_; }
  [[nodiscard]] std::vector<ThreadId> busy_threads() const;

  void fill(StepRecord& record) const;

 private:
  struct CpuReading {
    Millis since_boot = 0;
    Millis cpu = 0;
  };

  [[nodiscard]] bool is_busy(size_t index) const;
  [[nodiscard]] double recent_rate(CpuReading now);
  void count_threads(Snapshot& snapshot);

  const StepCgroup& cgroup_;
  Millis started_;
  Millis throttled_before_;
  bool node_has_gpu_ = node_has_gpu_devices();
  Look earlier_look_;
  Look look_;
  std::vector<Work> recent_;  // For each process of `look_`.
  Work exited_;               // By the exit records, since the last sample.

  MemoryNeed memory_;
  MemorySplit last_memory_;
  bool cgroup_cpu_ = false;
  std::vector<Sample> timeline_;
  CpuReading rate_base_;

  Allowance thread_scans_;
  Allowance gpu_scans_;
  int scanned_runnable_ = 0;
  int peak_threads_ = 0;
  std::vector<Redirect> redirects_;
  GpuUse gpus_;
};

}  // namespace diag
