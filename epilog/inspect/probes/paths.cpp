#include "epilog/inspect/probes/paths.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

namespace diag {
namespace {

constexpr size_t kMaxFolderEntries = 20'000;
constexpr int kMaxLinkHops = 40;  // As in the kernel.

constexpr auto kSystemFolders =
    std::to_array<std::string_view>({"/bin", "/sbin", "/lib", "/lib64", "/usr", "/etc"});
constexpr auto kLocalScratch =
    std::to_array<std::string_view>({"/tmp", "/var/tmp", "/dev/shm", "/run", "/local",
                                     "/localscratch", "/lscratch", "/scratch/local"});

bool differs_from_job(const FileView& view, std::string_view path) {
  const auto holds = [&](const std::string& mount) { return is_within(path, mount); };
  return std::ranges::any_of(view.private_mounts, holds) || is_within(path, "/proc") ||
         is_within(path, "/dev/fd") || (!view.on_job_node && !local_scratch_of(path).empty());
}

}  // namespace

std::string resolve_path(std::string_view folder, std::string_view path) {
  if (path.empty() || (!path.starts_with('/') && folder.empty())) return {};
  std::string resolved(path.starts_with('/') || folder == "/" ? "" : folder);
  bool leading = true;
  for (const auto part : split(path, '/')) {
    if (part == ".") continue;
    leading = leading && part == "..";
    if (leading) {
      resolved.resize(std::min(resolved.size(), resolved.rfind('/')));
    } else {
      resolved.append("/").append(part);
    }
  }
  return resolved.empty() ? "/" : resolved;
}

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<size_t>(1, path.rfind('/'))));
}

bool is_system_path(std::string_view path) {
  return std::ranges::any_of(kSystemFolders, [&](auto folder) { return is_within(path, folder); });
}

std::string nearest_existing(std::string_view path) {
  std::string reached = "/";
  for (const auto part : split(path, '/')) {
    auto next = (reached == "/" ? reached : reached + "/").append(part);
    if (::access(next.c_str(), F_OK) != 0) break;
    reached = std::move(next);
  }
  return reached;
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end && names.size() < kMaxFolderEntries; entry.increment(error)) {
    names.emplace_back(base_name(entry->path().native()));
  }
  return names;
}

std::string_view local_scratch_of(std::string_view path) {
  const auto* found =
      std::ranges::find_if(kLocalScratch, [&](auto folder) { return is_within(path, folder); });
  return found == kLocalScratch.end() ? "" : *found;
}

// Links are followed by hand, so that the walk stops before it enters a private mount, and so that
// a link whose target only the job could see is not taken for a broken one.
bool FileView::can_see(const std::string& path) const {
  if (!path.starts_with('/') || path.size() >= PATH_MAX || path.find('\0') != std::string::npos)
    return false;
  std::string reached = "/";
  std::string rest = path;
  for (int hops = 0; !rest.empty() && hops < kMaxLinkHops;) {
    std::string_view after = rest;
    const auto part = take_until(after, '/');
    const auto next = part.empty() ? reached : resolve_path(reached, part);
    if (differs_from_job(*this, next)) return false;
    std::error_code not_a_link;
    const auto target = std::filesystem::read_symlink(next, not_a_link);
    if (not_a_link) {
      reached = next;
      rest = std::string(after);
    } else {
      if (target.is_absolute()) reached = "/";
      rest = target.native() + "/" + std::string(after);
      ++hops;
    }
  }
  return true;
}

}  // namespace diag
