// What the plugin saw of one step on one node. Every list and string is bounded.
//
// Text here is raw bytes that the job chose: clean it before showing it. Moments are on the wall
// clock of the recording node until a summary shifts them to the writing node's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/options.h"
#include "common/units.h"

namespace diag {

// Slurm's numbers for the steps that have names.
inline constexpr std::uint32_t kInteractiveStep = 0xfffffffa;
inline constexpr std::uint32_t kBatchStep = 0xfffffffb;
inline constexpr std::uint32_t kExternStep = 0xfffffffc;

// The name of the step through which `slurm-diag` looks at a running job. It is never recorded.
inline constexpr const char* kProbeStepName = "slurm-diag-probe";

// How far the batch script's stdout and stderr had been written; -1 if unknown.
struct LogOffsets {
  Bytes out = -1;
  Bytes err = -1;
};

// A process above one that failed, and how it fared afterwards.
struct Ancestor {
  int pid = 0;
  std::string name;
  std::optional<int> status;  // As from wait(2); empty if its end was not seen.
  Millis ended = 0;
  int children_ok_after = 0;  // Its children that started after the failure and exited 0.
};

// The end of one process (not of one thread).
struct Exit {
  int pid = 0;
  int ppid = 0;
  std::string name;  // The kernel's: at most 15 bytes.
  int status = 0;    // As from wait(2).
  Millis started = 0;
  Millis ended = 0;
  Millis cpu = 0;
  Bytes peak_rss = 0;
  int rank = -1;         // The global id of the task that it is or descends from, if known.
  bool is_task = false;  // Slurm started this very process.
  LogOffsets offsets;
  int repeats = 0;  // Later exits with this name, status and parent's name that were not kept.
  // Processes of the same name that exited 0, before this one ended and (started) after it.
  int same_name_ok_before = 0;
  int same_name_ok_after = 0;
  std::vector<Ancestor> ancestors;  // Parent first, towards the task; only in `failures`.
};

// The end of a task, as Slurm told the plugin.
struct TaskExit {
  int rank = 0;
  int pid = 0;
  std::string name;  // The kernel's name for it at its end, else that of its argv[0].
  int status = 0;    // As from wait(2).
  Millis ended = 0;
  LogOffsets offsets;
};

struct MemorySplit {
  Bytes programs = 0;  // Anonymous memory, swap, and the kernel's unreclaimable share.
  Bytes shared = 0;    // /dev/shm, other tmpfs, shared mappings.
  Bytes cache = 0;     // Reclaimable.

  [[nodiscard]] Bytes need() const { return programs + shared; }
};

struct MemoryUse {
  Bytes step_limit = 0;  // 0 if there is none.
  Bytes job_limit = 0;
  Bytes peak_with_cache = 0;
  // Bounds on the most that was needed at once, without reclaimable cache. Equal when exact.
  Bytes need_low = 0;
  Bytes need_high = 0;
  MemorySplit at_peak;
  bool from_cgroup = false;  // Otherwise summed over processes.
};

enum class OomScope : std::uint8_t { unknown, step, job, node };

struct OomKill {
  Millis at = 0;
  int pid = 0;  // 0 if only the cgroup's counter told of the kill.
  std::string name;
  int rank = -1;
  OomScope scope = OomScope::unknown;  // Whose limit was hit.
  MemorySplit victim;
  MemorySplit step;   // The step's memory at the kill, or the nearest reading.
  int namesakes = 0;  // Other live processes of the step with that name.
  LogOffsets offsets;
};

// One interval of the timeline, which ends `at`. Counters run from the start of the step.
struct Sample {
  Millis at = 0;
  MemorySplit memory;    // The reading with the greatest need in the interval.
  double peak_cpus = 0;  // The busiest reading in the interval.
  Millis cpu = 0;
  Bytes io = 0;      // Read and written by any means, pipes and network filesystems too.
  Bytes output = 0;  // Written to the batch script's stdout and stderr.
  Bytes errors = 0;  // The part of `output` that went to a separate stderr.
  Millis cpu_stall = 0;
  Millis memory_stall = 0;
  Millis io_stall = 0;
  Millis throttled = 0;
  std::int64_t major_faults = 0;
};

// `none`: it is running. `lock`: a futex or semaphore. `timer`: it sleeps. `disk`: D state.
enum class Wait : std::uint8_t {
  none,
  unknown,
  pipe,
  lock,
  file_lock,
  socket,
  child,
  input,
  disk,
  timer,
  poll,
  stopped
};

struct LiveProcess {
  int pid = 0;
  int ppid = 0;
  std::string name;
  Millis started = 0;
  Millis cpu = 0;
  Bytes rss = 0;
  int threads = 1;
  double recent_cpus = 0;  // Over the snapshot's window, with the children that it reaped.
  Bytes recent_io = 0;
  Wait wait = Wait::unknown;
  std::string wait_detail;  // The file, or else the kernel function.
};

struct Snapshot {
  Millis at = 0;  // 0 if none was taken.
  Millis window = 0;
  int total = 0;  // Processes, with those left out of the list.
  int runnable_threads = 0;
  std::vector<LiveProcess> processes;
};

// One burst of address samples of the busy threads.
struct Burst {
  Millis at = 0;
  int busy_threads = 0;
  int samples = 0;
  // Of the thread that worked the most: its share of samples outside MPI, OpenMP and NCCL waiting
  // code and outside a bare sched_yield or poll loop.
  double working_share = 0;
  std::string library;  // The file name where most waiting samples fell.
};

// All the processes of one name.
struct Program {
  std::string name;
  std::int64_t runs = 0;
  std::int64_t failures = 0;
  Millis cpu = 0;
  Bytes peak_rss = 0;
};

// A regular file that a process had as stdout or stderr, other than the step's own.
struct Redirect {
  int pid = 0;
  std::string name;
  std::string path;
};

// A line of the kernel log, during the step, about hardware or a filesystem that the step used.
struct NodeFault {
  enum class Kind : std::uint8_t { gpu, memory, filesystem };
  Millis at = 0;
  Kind kind = Kind::gpu;
  int xid = 0;
  std::string text;  // Holds nothing of any other job.
};

struct Variable {
  std::string name;
  std::string value;
};

// What is gone by the time of the epilog. The batch step's describes the job.
struct JobContext {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::vector<std::uint32_t> groups;
  ReportOptions options;
  std::string work_dir;
  std::string stdout_path;  // Resolved; empty unless it is a file or /dev/null.
  std::string stderr_path;
  LogOffsets start_offsets;  // Where this attempt's output begins in an appended log.
  std::string script;        // Capped.
  // A fixed set, from the step's environment: PATH, HOME, TMPDIR, and Slurm's description of the
  // request (SLURM_JOB_NAME, SLURM_NTASKS, SLURM_MEM_PER_CPU, SLURM_ARRAY_TASK_ID and the like).
  std::vector<Variable> environment;
  std::vector<std::string> private_mounts;  // Nothing beneath these is probed or written.

  // Empty if it was not set.
  [[nodiscard]] std::string_view variable(std::string_view name) const {
    for (const auto& entry : environment) {
      if (entry.name == name) return entry.value;
    }
    return {};
  }
};

// Which sources of evidence worked.
struct Coverage {
  bool exits = false;  // taskstats
  bool kernel_log = false;
  bool cgroup_cpu = false;
  std::int64_t exits_lost = 0;  // The kernel dropped them, as they were not read in time.
  // Failures of the user's processes whose job could not be told; mostly other jobs'.
  std::int64_t exits_unattributed = 0;
  bool failures_only = false;  // Past the exit-rate limit, clean exits went uncounted.
};

struct StepRecord {
  std::uint32_t job_id = 0;
  std::uint32_t step_id = 0;
  std::string node;
  std::string command;  // The base name of argv[0].
  Millis started = 0;
  Millis updated = 0;     // The step's end, once it is finished.
  bool finished = false;  // False if slurmstepd or the node died first.
  int tasks = 0;          // On this node.
  int tasks_started = 0;  // Those that got as far as executing.
  int cpus = 0;           // That the step was given on this node.
  int cpus_allowed = 0;   // That its tasks' affinity let them use.
  int job_cpus = 0;       // That the job has on this node.
  std::optional<JobContext> context;
  Coverage coverage;

  MemoryUse memory;
  Millis cpu = 0;
  double peak_cpus = 0;
  int peak_threads = 0;  // Runnable at once.
  bool gpu_opened = false;
  std::vector<Sample> timeline;
  std::vector<Program> programs;  // The greatest by CPU time and by memory.

  // All oldest first.
  std::vector<TaskExit> task_exits;  // Beyond the bound, the first failures.
  int tasks_failed = 0;
  std::vector<Exit> failures;  // The first and last; crashes and SIGKILL are never crowded out.
  std::int64_t failure_count = 0;
  std::vector<Exit> last_exits;  // Whatever their status, up to the end of the last task.
  std::vector<OomKill> oom_kills;
  std::int64_t oom_count = 0;
  std::vector<NodeFault> node_faults;
  std::vector<Redirect> redirects;

  Snapshot latest;            // The last look at the live processes before any task was ended.
  Snapshot leftovers;         // What still ran when the last task ended.
  std::vector<Burst> bursts;  // Of the present stretch of full CPU without I/O or output.
};

}  // namespace diag
