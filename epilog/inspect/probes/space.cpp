// How much room a filesystem has left for the user.
#include <fmt/format.h>
#include <mntent.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <filesystem>
#include <memory>

#include "common/fd.h"
#include "common/strings.h"
#include "epilog/inspect/probes/parts.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

// A write can fail a little short of the very last block.
constexpr Bytes kFullWithin = 1 * kMiB;
constexpr int kFullWithinPercent = 2;
constexpr Bytes kQuotaBlock = 1024;

struct Mount {
  std::string device;
  std::string folder;
  std::string type;

  [[nodiscard]] bool is_network() const {
    return type.starts_with("fuse.") ||
           is_one_of(type, {"nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs",
                            "cifs", "smb3", "afs"});
  }
};

Mount mount_of(const std::string& path) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(path, error);
  const auto close = [](FILE* file) { ::endmntent(file); };
  const std::unique_ptr<FILE, decltype(close)> table(::setmntent("/proc/self/mounts", "re"), close);
  Mount best;
  while (const mntent* entry = table ? ::getmntent(table.get()) : nullptr) {
    const std::string_view folder = entry->mnt_dir;
    if (is_within(real, folder) && folder.size() >= best.folder.size()) {
      best = {entry->mnt_fsname, entry->mnt_dir, entry->mnt_type};
    }
  }
  return best;
}

bool is_used_up(Bytes used, Bytes limit) {
  return limit > 0 && limit - used <= std::min(kFullWithin, limit / 100 * kFullWithinPercent);
}

Advice find_largest(const std::string& folder, bool by_count) {
  return {fmt::format("Delete or move what you no longer need, or write elsewhere. To see what {}:",
                      by_count ? "holds the most files" : "is largest"),
          {fmt::format("du -x {} -d1 {} | sort -h | tail", by_count ? "--inodes" : "-h",
                       shell_quote(folder))}};
}

// A soft limit binds once its grace period is over.
std::int64_t binding_limit(std::uint64_t soft, std::uint64_t hard, std::uint64_t grace_ends) {
  const bool expired = grace_ends != 0 && static_cast<Millis>(grace_ends) * kSecond <= wall_clock();
  return static_cast<std::int64_t>(expired && soft != 0 ? soft : hard);
}

void examine_quota(const Mount& mount, int type, unsigned id, const std::string& folder,
                   Probe& probe) {
  dqblk quota{};
  const auto command = static_cast<int>(QCMD(static_cast<unsigned>(Q_GETQUOTA), type));
  if (::quotactl(command, mount.device.c_str(), static_cast<int>(id),
                 reinterpret_cast<char*>(&quota)) != 0)
    return;
  const auto* whose = type == USRQUOTA ? "Your" : "Your group's";
  const auto used = static_cast<Bytes>(quota.dqb_curspace);
  const auto files = static_cast<std::int64_t>(quota.dqb_curinodes);
  const Bytes limit =
      binding_limit(quota.dqb_bsoftlimit, quota.dqb_bhardlimit, quota.dqb_btime) * kQuotaBlock;
  const auto file_limit =
      binding_limit(quota.dqb_isoftlimit, quota.dqb_ihardlimit, quota.dqb_itime);
  const bool no_files = file_limit > 0 && files >= file_limit;
  if (no_files) {
    say(probe, fmt::format("{} quota of files on {} is used up: {} of {}.", whose, mount.folder,
                           files, file_limit));
  } else if (limit > 0) {
    say(probe, fmt::format("{} quota on {} {}: {} of {}.", whose, mount.folder,
                           is_used_up(used, limit) ? "is used up" : "has room now",
                           show_bytes(used), show_bytes(limit)));
  }
  if (no_files || is_used_up(used, limit)) {
    probe.shows = Cause::disk_quota;
    probe.advice.push_back(find_largest(folder, no_files));
  }
}

bool refuses_for_quota(const std::string& folder) {
  std::string name = folder + "/.slurm-diag-XXXXXX";
  const Fd file(::mkostemp(name.data(), O_CLOEXEC));
  if (!file) return errno == EDQUOT;
  ::unlink(name.c_str());
  return (::write(file.get(), "", 1) < 0 || ::fsync(file.get()) != 0) && errno == EDQUOT;
}

void examine_network_quota(const Mount& mount, const std::string& folder, Probe& probe) {
  if (!refuses_for_quota(folder)) return;
  probe.shows = Cause::disk_quota;
  say(probe, fmt::format("A quota on {} is used up: it refuses even a tiny file in {}.",
                         mount.folder, show_path(folder)));
  const auto command = mount.type == "lustre" ? "lfs quota -h -u $USER " + shell_quote(mount.folder)
                       : mount.type == "gpfs" ? "mmlsquota --block-size auto"
                                              : "quota -s";
  probe.advice.push_back(
      {"To see whether the limit is on space or on the number of files:", {command}});
  probe.advice.push_back(find_largest(folder, false));
}

void examine_filesystem(const Mount& mount, const struct statvfs& usage, const std::string& folder,
                        Probe& probe) {
  const auto used = static_cast<Bytes>((usage.f_blocks - usage.f_bfree) * usage.f_frsize);
  const auto left = static_cast<Bytes>(usage.f_bavail * usage.f_frsize);
  const bool no_files = usage.f_files > 0 && usage.f_favail == 0;
  const bool no_space = is_used_up(used, used + left);
  const auto name = folder == mount.folder ? fmt::format("The filesystem {}", mount.folder)
                                           : fmt::format("The filesystem {}, which holds {},",
                                                         mount.folder, show_path(folder));
  if (no_space) {
    say(probe, fmt::format("{} is full: {} of {} is used.", name, show_bytes(used),
                           show_bytes(used + left)));
  } else if (no_files) {
    say(probe, fmt::format("{} has space but can hold no more files: all {} inodes are used.", name,
                           usage.f_files));
  } else {
    return say(probe, fmt::format("{} has {} free now, of {}.", name, show_bytes(left),
                                  show_bytes(used + left)));
  }
  probe.shows = Cause::disk_full;
  probe.advice.push_back(find_largest(folder, !no_space));
}

}  // namespace

bool is_on_local_disk(const std::string& path) { return !mount_of(path).is_network(); }

std::optional<Probe> probe_space(const std::string& subject, const ProbeContext& context) {
  const auto path = resolve_path(context.folder, subject);
  if (!context.view.can_see(path)) return {};
  auto folder = nearest_existing(path);
  if (!is_folder(folder)) folder = parent_of(folder);
  struct statvfs usage{};
  struct stat status{};
  if (::statvfs(folder.c_str(), &usage) != 0 || ::stat(folder.c_str(), &status) != 0) return {};
  // Read-only images are always full, and devices have no size.
  if (usage.f_blocks == 0 || (usage.f_flag & ST_RDONLY) != 0 || folder == "/dev") return {};

  Probe probe{.kind = Probe::Kind::space, .subject = subject};
  const auto mount = mount_of(folder);
  const gid_t group = (status.st_mode & S_ISGID) != 0 ? status.st_gid : ::getegid();
  examine_quota(mount, USRQUOTA, ::geteuid(), folder, probe);
  if (!probe.shows) examine_quota(mount, GRPQUOTA, group, folder, probe);
  if (!probe.shows && mount.is_network()) examine_network_quota(mount, folder, probe);
  if (!probe.shows) examine_filesystem(mount, usage, folder, probe);
  return probe;
}

}  // namespace diag
