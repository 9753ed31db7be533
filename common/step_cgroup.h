// The cgroups of one step, version 1 or 2, found from a process in them. Reading needs no
// privilege.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/fd.h"
#include "common/record.h"

namespace diag {

struct CgroupMemory {
  MemorySplit split;
  Bytes usage = 0;  // All that is charged to the step, cache included.
  Bytes peak = 0;   // The greatest `usage` so far; 0 on cgroup v2 before Linux 5.19.
  std::int64_t major_faults = 0;
};

struct CgroupTimes {
  std::optional<Millis> cpu;
  // While at least one thread stalled; cgroup v2 only.
  Millis cpu_stall = 0;
  Millis memory_stall = 0;
  Millis io_stall = 0;
  Millis throttled = 0;  // Of the whole job, where a quota is set.
};

// Where a controller's hierarchy is mounted; empty if it is not.
using MountFinder = std::function<std::string(const char* controller)>;

// A MountFinder that gives each controller's first mount in the table.
class CgroupMounts {
 public:
  explicit CgroupMounts(const char* table = "/proc/self/mounts");
  [[nodiscard]] std::string operator()(const char* controller) const;

 private:
  std::map<std::string, std::string> points_;
};

class StepCgroup {
 public:
  StepCgroup() = default;  // Of a step without cgroups: it has no readings and no processes.

  // `membership` is the text of /proc/<pid>/cgroup for a process of the step.
  StepCgroup(std::string_view membership, std::uint32_t step_id,
             const MountFinder& mount_of = CgroupMounts());

  // The number of the step that a process is in, from the same text.
  [[nodiscard]] static std::optional<std::uint32_t> step_of(std::string_view membership);

  [[nodiscard]] bool tracks_processes() const { return static_cast<bool>(tracker_.folder); }
  [[nodiscard]] std::vector<int> pids() const;  // With slurmstepd, on cgroup v1.
  [[nodiscard]] bool holds(std::string_view membership) const;

  [[nodiscard]] std::optional<CgroupMemory> memory() const;
  [[nodiscard]] CgroupTimes times() const;
  [[nodiscard]] std::int64_t oom_kills() const;
  [[nodiscard]] Bytes step_limit() const;  // 0 if there is none.
  [[nodiscard]] Bytes job_limit() const;
  [[nodiscard]] std::string cpu_list() const;  // "0-3,8"; empty unless a cpuset confines it.

  // As the kernel log names them; empty without a memory cgroup.
  [[nodiscard]] const std::string& memory_path() const { return memory_.path; }
  [[nodiscard]] const std::string& job_memory_path() const { return memory_.job_path; }

 private:
  struct Group {
    std::string controller;  // Empty on cgroup v2.
    std::string path;
    std::string job_path;
    Fd folder;
    Fd job_folder;
  };

  static Group open_group(std::string_view membership, std::uint32_t step_id,
                          const char* controller, const MountFinder& mount_of);
  [[nodiscard]] bool unified() const { return memory_.controller.empty(); }

  Group memory_;
  Group cpu_;
  Group cpuset_;
  Group tracker_;
};

}  // namespace diag
