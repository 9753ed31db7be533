// The node's side of the step. It runs as the user, inside the job's limits.
#include <fmt/format.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "common/snapshot.h"
#include "common/step_cgroup.h"
#include "common/strings.h"
#include "epilog/cli/output.h"
#include "epilog/cli/running/node_look.h"
#include "epilog/cli/subprocess.h"
#include "epilog/gather/child.h"

namespace diag {
namespace {

constexpr Millis kLookWindow = kSecond;
constexpr Millis kGpuPatience = 5 * kSecond;
constexpr unsigned kTaskSeconds = 20;

struct JobProcesses {
  std::vector<int> pids;
  std::map<std::uint32_t, std::string> memberships;  // Of one process of each step.
};

// The line of /proc/<pid>/cgroup that places a process in a step, up to the step.
std::string_view job_cgroup_of(std::string_view membership) {
  for (const auto line : split(membership, '\n')) {
    const size_t step = line.rfind("/step_");
    if (step != std::string_view::npos) return line.substr(0, step + 1);
  }
  return {};
}

// The user's processes in the job's other steps.
JobProcesses find_job_processes(const std::string& own) {
  JobProcesses found;
  const auto job = job_cgroup_of(own);
  for (const int pid : numbered_entries("/proc")) {
    auto membership = read_kernel_file(AT_FDCWD, proc_path(pid, "cgroup"));
    const auto step = StepCgroup::step_of(membership);
    if (!step || step == StepCgroup::step_of(own) || !membership.contains(job)) continue;
    const auto status = read_kernel_file(AT_FDCWD, proc_path(pid, "status"));
    if (keyed_value(status, "Uid") != ::getuid() || status.contains("\tslurmstepd\n")) continue;
    found.pids.push_back(pid);
    found.memberships.try_emplace(*step, std::move(membership));
  }
  return found;
}

void add_cgroup_figures(NodeLook& look, const JobProcesses& job) {
  const CgroupMounts mounts;
  std::string job_path;
  for (const auto& [step, membership] : job.memberships) {
    const StepCgroup cgroup(membership, step, mounts);
    if (const auto memory = cgroup.memory()) look.memory += memory->split.need();
    look.oom_kills += cgroup.oom_kills();
    if (job_path.empty()) job_path = cgroup.job_memory_path();
  }
  if (job_path.empty()) return;
  // On cgroup v2 the job also keeps the count of its steps that have ended.
  const auto events = read_kernel_file(AT_FDCWD, mounts("memory") + job_path + "/memory.events");
  look.oom_kills = std::max(look.oom_kills, keyed_value(events, "oom_kill").value_or(0));
}

std::vector<GpuReading> read_gpus() {
  const char* devices = std::getenv("CUDA_VISIBLE_DEVICES");
  if (devices == nullptr || *devices == '\0') return {};
  const auto answer = run_program({.words = {"nvidia-smi", fmt::format("--id={}", devices),
                                             "--query-gpu=utilization.gpu,memory.used,memory.total",
                                             "--format=csv,noheader,nounits"},
                                   .patience = kGpuPatience});
  if (!answer) return {};
  std::vector<GpuReading> gpus;
  for (auto line : split(answer->output, '\n')) {
    const auto busy = leading_integer(take_until(line, ','));
    const auto used = leading_integer(take_until(line, ','));
    const auto capacity = leading_integer(line);
    if (busy && used && capacity) {
      gpus.push_back({static_cast<int>(*busy), *used * kMiB, *capacity * kMiB});
    }
  }
  return gpus;
}

}  // namespace

int run_node_look() {
  ::alarm(kTaskSeconds);
  const char* node = std::getenv("SLURMD_NODENAME");
  const auto own = read_kernel_file(AT_FDCWD, "/proc/self/cgroup");
  NodeLook look{.node = node != nullptr ? node : "", .tracked = !job_cgroup_of(own).empty()};
  if (look.tracked) {
    const auto before = take_look(find_job_processes(own).pids);
    sleep_for(kLookWindow);
    const auto job = find_job_processes(own);
    look.snapshot = make_snapshot(before, take_look(job.pids));
    add_cgroup_figures(look, job);
  }
  look.gpus = read_gpus();
  print(encode_look(look));
  return kExitOk;
}

}  // namespace diag
