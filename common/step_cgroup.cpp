#include "common/step_cgroup.h"

#include <mntent.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <memory>

#include "common/proc.h"
#include "common/strings.h"

namespace diag {
namespace {

constexpr int kMaxCgroupDepth = 6;
constexpr Bytes kNoMemoryLimit = Bytes{1} << 60;
constexpr std::string_view kStepPrefix = "/step_";

// The path in the hierarchy of a v1 controller, or in the v2 hierarchy if `controller` is empty.
std::string_view path_in(std::string_view membership, std::string_view controller) {
  while (!membership.empty()) {
    auto line = take_until(membership, '\n');
    take_until(line, ':');
    auto controllers = take_until(line, ':');
    do {
      if (take_until(controllers, ',') == controller) return line;
    } while (!controllers.empty());
  }
  return {};
}

std::optional<std::uint32_t> step_in_path(std::string_view path) {
  const size_t at = path.rfind(kStepPrefix);
  if (at == std::string_view::npos) return {};
  path.remove_prefix(at + kStepPrefix.size());
  const auto name = take_until(path, '/');
  if (name == "batch") return kBatchStep;
  if (name == "extern") return kExternStep;
  if (name == "interactive") return kInteractiveStep;
  return leading_integer(name);
}

std::optional<std::int64_t> read_number(const Fd& folder, const char* file) {
  return leading_integer(read_kernel_file(folder.get(), file));
}

Bytes read_memory_limit(const Fd& folder, bool unified) {
  const auto limit = read_number(folder, unified ? "memory.max" : "memory.limit_in_bytes");
  return limit && *limit < kNoMemoryLimit ? *limit : 0;
}

Millis read_stall(const Fd& folder, const char* file) {
  constexpr std::string_view kTotal = "total=";
  const auto text = read_kernel_file(folder.get(), file);
  const size_t at = text.find(kTotal);
  if (at == std::string::npos) return 0;
  return leading_integer(std::string_view(text).substr(at + kTotal.size())).value_or(0) / 1000;
}

void walk_cgroups(int folder, const std::function<void(int)>& visit, int depth = 0) {
  visit(folder);
  struct stat info{};
  constexpr nlink_t kLinksOfLeaf = 2;
  if (depth == kMaxCgroupDepth || ::fstat(folder, &info) != 0 || info.st_nlink == kLinksOfLeaf) {
    return;
  }
  for (const auto& name : list_directory(folder)) {
    // Control files have a dot in their names. Of cgroups, only those of systemd's units do.
    if (name.contains(".") && !name.ends_with(".scope") && !name.ends_with(".slice")) continue;
    if (const auto child = open_at(folder, name, O_PATH | O_DIRECTORY)) {
      walk_cgroups(child->get(), visit, depth + 1);
    }
  }
}

CgroupMemory parse_unified_memory(std::string_view stat) {
  const auto value = [&](const char* key) { return keyed_value(stat, key).value_or(0); };
  const Bytes kernel = value("kernel_stack") + value("pagetables") + value("slab_unreclaimable") +
                       value("percpu") + value("sock");
  return {.split = {.programs = value("anon") + kernel,
                    .shared = value("shmem"),
                    .cache = value("file") - value("shmem") + value("slab_reclaimable")},
          .major_faults = value("pgmajfault")};
}

CgroupMemory parse_legacy_memory(std::string_view stat) {
  const auto value = [&](const char* key) { return keyed_value(stat, key).value_or(0); };
  return {.split = {.programs = value("total_rss") + value("total_swap"),
                    .shared = value("total_shmem"),
                    .cache = value("total_cache") - value("total_shmem")},
          .major_faults = value("total_pgmajfault")};
}

}  // namespace

// Not by libcgroup, which every step would have to load and EL9 lacks.
CgroupMounts::CgroupMounts(const char* table) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(::setmntent(table, "re"), ::endmntent);
  std::array<char, 2 * PATH_MAX> line;
  for (mntent mount; file && ::getmntent_r(file.get(), &mount, line.data(), line.size());) {
    const std::string_view type = mount.mnt_type;
    if (!is_one_of(type, {"cgroup", "cgroup2"})) continue;
    const std::string point = mount.mnt_dir;
    const bool unified = type == "cgroup2";
    const auto names =
        unified ? read_kernel_file(AT_FDCWD, point + "/cgroup.controllers") : mount.mnt_opts;
    for (const auto name : split(trim(names), unified ? ' ' : ',')) points_.emplace(name, point);
  }
}

std::string CgroupMounts::operator()(const char* controller) const {
  const auto found = points_.find(controller);
  return found == points_.end() ? "" : found->second;
}

StepCgroup::Group StepCgroup::open_group(std::string_view membership, std::uint32_t step_id,
                                         const char* controller, const MountFinder& mount_of) {
  Group group{.controller = path_in(membership, controller).empty() ? "" : controller};
  const auto path = path_in(membership, group.controller);
  if (step_in_path(path) != step_id) return {};
  const size_t step_at = path.rfind(kStepPrefix);
  group.job_path = path.substr(0, step_at);
  group.path = path.substr(0, path.find('/', step_at + 1));
  // On v2 the step's own limits are on its `user` half; slurmstepd is in the other.
  const bool unified = group.controller.empty();
  if (unified) group.path += "/user";
  const auto mount = mount_of(unified ? "memory" : controller);
  if (mount.empty()) return {};
  auto folder = open_at(AT_FDCWD, mount + group.path, O_PATH | O_DIRECTORY);
  auto job_folder = open_at(AT_FDCWD, mount + group.job_path, O_PATH | O_DIRECTORY);
  if (!folder || !job_folder) return {};
  group.folder = std::move(*folder);
  group.job_folder = std::move(*job_folder);
  return group;
}

StepCgroup::StepCgroup(std::string_view membership, std::uint32_t step_id,
                       const MountFinder& mount_of)
    : memory_(open_group(membership, step_id, "memory", mount_of)),
      cpu_(open_group(membership, step_id, "cpuacct", mount_of)),
      cpuset_(open_group(membership, step_id, "cpuset", mount_of)) {
  for (const char* controller : {"freezer", "memory", "cpuacct", "cpuset"}) {
    if (!tracker_.folder) tracker_ = open_group(membership, step_id, controller, mount_of);
  }
}

std::optional<std::uint32_t> StepCgroup::step_of(std::string_view membership) {
  for (const auto line : split(membership, '\n')) {
    if (const auto step = step_in_path(line)) return step;
  }
  return {};
}

std::vector<int> StepCgroup::pids() const {
  std::vector<int> pids;
  if (!tracker_.folder) return pids;
  walk_cgroups(tracker_.folder.get(), [&](int folder) {
    const auto text = read_kernel_file(folder, "cgroup.procs");
    for (const auto line : split(text, '\n')) {
      if (const auto pid = leading_integer(line)) pids.push_back(static_cast<int>(*pid));
    }
  });
  return pids;
}

bool StepCgroup::holds(std::string_view membership) const {
  return tracker_.folder && is_within(path_in(membership, tracker_.controller), tracker_.path);
}

std::optional<CgroupMemory> StepCgroup::memory() const {
  const auto stat = read_kernel_file(memory_.folder.get(), "memory.stat");
  if (stat.empty()) return {};
  auto memory = unified() ? parse_unified_memory(stat) : parse_legacy_memory(stat);
  const auto number = [&](const char* file) {
    return read_number(memory_.folder, file).value_or(0);
  };
  memory.split.cache = std::max<Bytes>(0, memory.split.cache);
  memory.usage = number(unified() ? "memory.current" : "memory.usage_in_bytes");
  memory.peak = number(unified() ? "memory.peak" : "memory.max_usage_in_bytes");
  if (unified()) memory.split.programs += number("memory.swap.current");
  return memory;
}

CgroupTimes StepCgroup::times() const {
  constexpr std::int64_t kMicros = 1000;
  constexpr std::int64_t kNanos = 1'000'000;
  CgroupTimes times;
  if (!cpu_.folder) return times;
  const auto job_stat = read_kernel_file(cpu_.job_folder.get(), "cpu.stat");
  if (!cpu_.controller.empty()) {
    if (const auto used = read_number(cpu_.folder, "cpuacct.usage")) times.cpu = *used / kNanos;
    times.throttled = keyed_value(job_stat, "throttled_time").value_or(0) / kNanos;
    return times;
  }
  const auto stat = read_kernel_file(cpu_.folder.get(), "cpu.stat");
  if (const auto used = keyed_value(stat, "usage_usec")) times.cpu = *used / kMicros;
  times.throttled = std::max(keyed_value(job_stat, "throttled_usec").value_or(0),
                             keyed_value(stat, "throttled_usec").value_or(0)) /
                    kMicros;
  times.cpu_stall = read_stall(cpu_.folder, "cpu.pressure");
  times.memory_stall = read_stall(cpu_.folder, "memory.pressure");
  times.io_stall = read_stall(cpu_.folder, "io.pressure");
  return times;
}

std::int64_t StepCgroup::oom_kills() const {
  if (!memory_.folder) return 0;
  std::int64_t kills = 0;
  const auto count = [&](int folder) {
    const auto text = read_kernel_file(folder, unified() ? "memory.events" : "memory.oom_control");
    kills += keyed_value(text, "oom_kill").value_or(0);
  };
  // v1 counts a kill only in the victim's own cgroup.
  unified() ? count(memory_.folder.get()) : walk_cgroups(memory_.folder.get(), count);
  return kills;
}

Bytes StepCgroup::step_limit() const { return read_memory_limit(memory_.folder, unified()); }

Bytes StepCgroup::job_limit() const { return read_memory_limit(memory_.job_folder, unified()); }

std::string StepCgroup::cpu_list() const {
  const char* file = cpuset_.controller.empty() ? "cpuset.cpus.effective" : "cpuset.cpus";
  return std::string(trim(read_kernel_file(cpuset_.folder.get(), file)));
}

}  // namespace diag
