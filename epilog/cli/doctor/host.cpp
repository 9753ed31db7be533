#include <fmt/format.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include <filesystem>

#include "common/config.h"
#include "common/fd.h"
#include "common/proc.h"
#include "common/step_cgroup.h"
#include "common/strings.h"
#include "common/trust.h"
#include "epilog/cli/doctor/doctor.h"
#include "epilog/inspect/logs/scanner.h"
#include "epilog/inspect/signatures/set.h"

namespace diag {
namespace {

using Grade = Checkup::Grade;

constexpr std::string_view kInitialPidNamespace = "pid:[4026531836]";
constexpr std::pair<std::int64_t, std::int64_t> kKernelWithMemoryPeak{5, 19};
constexpr Bytes kLeastSpoolSpace = 256 * kMiB;

void check_files(std::vector<Checkup>& results) {
  for (const auto& [path, use] : {std::pair{kPluginPath, R_OK}, {kEpilogPath, X_OK}}) {
    if (::access(path, use) == 0) continue;
    results.push_back({"files", Grade::fault, os_error(path).message, "Reinstall the package."});
  }
  if (results.empty())
    results.push_back({"files", Grade::ok, "the plugin and the epilog are installed"});
  if (is_disabled()) {
    results.push_back({"switch", Grade::fault, "slurm-diag is switched off on this host",
                       fmt::format("To switch it on, remove {}/disabled.", kConfigDir)});
  }
}

void add_problems(std::vector<Checkup>& results, const char* topic,
                  const std::vector<std::string>& problems, const char* fix,
                  const char* otherwise) {
  for (const auto& problem : problems) results.push_back({topic, Grade::fault, problem, fix});
  if (problems.empty()) results.push_back({topic, Grade::ok, otherwise});
}

Checkup check_spool() {
  const std::filesystem::path spool = kSpoolDir;
  // The plugin makes the folder itself.
  const auto existing = ::access(kSpoolDir, F_OK) == 0 ? spool : spool.parent_path();
  if (const auto trusted = check_trusted(existing); !trusted) {
    return {"spool", Grade::fault, trusted.error().message,
            fmt::format("Make {} and the folders above it root's, and writable by nobody else.",
                        kSpoolDir)};
  }
  struct statvfs disk{};
  if (::statvfs(existing.c_str(), &disk) != 0 || (disk.f_flag & ST_RDONLY) != 0) {
    return {"spool", Grade::fault, fmt::format("{} cannot be written", kSpoolDir),
            "Mount a writable local filesystem there; a tmpfs will do."};
  }
  const auto free = static_cast<Bytes>(disk.f_bavail * disk.f_frsize);
  const auto finding = fmt::format("{} has {} free", kSpoolDir, show_bytes(free));
  if (free >= kLeastSpoolSpace) return {"spool", Grade::ok, finding};
  return {"spool", Grade::gap, finding,
          "Free some space: records are dropped before the disk is full."};
}

bool has_memory_peak() {
  utsname system{};
  ::uname(&system);
  std::string_view release = system.release;
  const auto major = leading_integer(take_until(release, '.')).value_or(0);
  return std::pair(major, leading_integer(release).value_or(0)) >= kKernelWithMemoryPeak;
}

Checkup check_cgroups() {
  const auto mount = CgroupMounts()("memory");
  if (mount.empty()) {
    return {"cgroups", Grade::gap,
            "there is no memory controller, so memory is summed over processes",
            "Boot with cgroup_enable=memory, and mount the controller."};
  }
  const bool unified = ::access((mount + "/cgroup.controllers").c_str(), F_OK) == 0;
  if (unified && !has_memory_peak() &&
      ::access((mount + "/system.slice/memory.peak").c_str(), F_OK) != 0) {
    return {"cgroups", Grade::gap, "version 2 without memory.peak, so a short spike may be missed",
            "Linux 5.19 or later keeps the exact peak."};
  }
  return {"cgroups", Grade::ok,
          fmt::format("version {}, with the exact memory peak", unified ? 2 : 1)};
}

// The kernel names this family only in the initial network namespace.
bool has_taskstats_family() {
  struct {
    nlmsghdr header{.nlmsg_type = GENL_ID_CTRL, .nlmsg_flags = NLM_F_REQUEST};
    genlmsghdr command{.cmd = CTRL_CMD_GETFAMILY, .version = 1};
    nlattr attribute{NLA_HDRLEN + sizeof TASKSTATS_GENL_NAME, CTRL_ATTR_FAMILY_NAME};
    char name[NLA_ALIGN(sizeof TASKSTATS_GENL_NAME)] = TASKSTATS_GENL_NAME;
  } request;
  request.header.nlmsg_len = sizeof request;
  const Fd kernel(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC));
  nlmsghdr reply{};
  return ::send(kernel.get(), &request, sizeof request, 0) > 0 &&
         ::recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) > 0 &&
         reply.nlmsg_type == GENL_ID_CTRL;
}

Checkup check_taskstats() {
  if (has_taskstats_family() && read_link("/proc/self/ns/pid") == kInitialPidNamespace) {
    return {"taskstats", Grade::ok, "the kernel reports every process's exit"};
  }
  return {"taskstats", Grade::gap,
          "exits are not reported here, so a crash inside a script may be missed",
          "Run slurmd in the host's own pid and network namespaces, on a kernel with "
          "CONFIG_TASKSTATS."};
}

Checkup check_kernel_log() {
  const auto log = open_at(AT_FDCWD, "/dev/kmsg", O_RDONLY | O_NONBLOCK);
  if (log) return {"kernel log", Grade::ok, "/dev/kmsg can be read"};
  if (::geteuid() != 0 && log.error().code != ENOENT) {
    return {"kernel log", Grade::ok, "/dev/kmsg is there; only root can try reading it"};
  }
  return {"kernel log", Grade::gap,
          log.error().message + ", so an OOM kill's victim may go unnamed",
          "Give slurmd's container /dev/kmsg and CAP_SYSLOG."};
}

}  // namespace

std::vector<Checkup> check_host() {
  std::vector<Checkup> results;
  check_files(results);
  add_problems(results, "config", load_config().problems,
               "Correct it (see `man slurm-diag.toml`). Until then the default applies.", "valid");
  add_problems(results, "signatures", SignatureSet(signature_folders()).problems(),
               "Correct that file. Until then it is skipped.", "all valid");
  results.insert(results.end(),
                 {check_spool(), check_cgroups(), check_taskstats(), check_kernel_log()});
  return results;
}

}  // namespace diag
