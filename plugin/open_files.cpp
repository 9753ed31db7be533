#include "plugin/open_files.h"

#include <fmt/core.h>

#include "common/strings.h"

namespace diag {
namespace {

constexpr size_t kMaxRedirects = 24;
constexpr size_t kMaxRedirectPath = 1024;
constexpr size_t kMaxDescriptorsRead = 256;
constexpr size_t kPositionLine = 32;
constexpr std::string_view kNvidiaDevice = "/dev/nvidia";

std::string descriptor_path(int pid, std::string_view folder, int fd) {
  return proc_path(pid, fmt::format("{}/{}", folder, fd));
}

bool names_file(std::string_view link, std::string_view path) {
  return link.starts_with(path) && is_one_of(link.substr(path.size()), {"", " (deleted)"});
}

}  // namespace

LogPositions::LogPositions(int task, const JobContext& context) {
  streams_[0] = {.path = context.stdout_path, .start = context.start_offsets.out};
  streams_[1] = {.path = context.stderr_path, .start = context.start_offsets.err};
  for (auto& stream : streams_) {
    if (stream.start < 0) continue;
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
      if (auto info = open_at(AT_FDCWD, descriptor_path(task, "fdinfo", fd))) {
        stream.descriptors.push_back({descriptor_path(task, "fd", fd), std::move(*info)});
      }
    }
  }
}

// Slurm opens a shared file once for each stream, and each position follows only its own writes.
Bytes LogPositions::position_of(const Stream& stream) {
  Bytes furthest = -1;
  for (const auto& descriptor : stream.descriptors) {
    if (!names_file(read_link(descriptor.link), stream.path)) continue;
    const auto info = read_at(descriptor.info.get(), kPositionLine);
    const auto position = info ? keyed_value(*info, "pos") : std::nullopt;
    // In append mode the position is 0 until the first write.
    if (position) furthest = std::max({furthest, *position, stream.start});
  }
  return furthest;
}

LogOffsets LogPositions::read() const {
  const Bytes out = position_of(streams_[0]);
  return {out, streams_[1].path == streams_[0].path ? out : position_of(streams_[1])};
}

LogOffsets LogPositions::written() {
  const auto advance = [](Stream& stream, Bytes position) {
    stream.furthest = std::max({stream.furthest, position, stream.start});
    return stream.furthest - stream.start;
  };
  const auto now = read();
  const Bytes out = advance(streams_[0], now.out);
  return {out, streams_[1].path == streams_[0].path ? 0 : advance(streams_[1], now.err)};
}

void note_redirects(std::vector<Redirect>& redirects, const ProcessReading& process,
                    const JobContext& context) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    auto path = read_link(descriptor_path(process.pid, "fd", fd));
    const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
    if (!path.starts_with('/') || is_device || path.ends_with(" (deleted)") ||
        path.size() > kMaxRedirectPath || path == context.stdout_path ||
        path == context.stderr_path) {
      continue;
    }
    std::erase_if(redirects, [&](const Redirect& known) {
      return known.path == path && known.name == process.name;
    });
    if (redirects.size() == kMaxRedirects) redirects.erase(redirects.begin() + kMaxRedirects / 4);
    redirects.push_back({process.pid, process.name, std::move(path)});
  }
}

bool node_has_gpu_devices() {
  return std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/nvidia0", "/dev/kfd"},
                             [](const char* device) { return ::access(device, F_OK) == 0; });
}

void note_gpu_use(GpuUse& use, int pid) {
  auto fds = numbered_entries(proc_path(pid, "fd"));
  fds.resize(std::min(fds.size(), kMaxDescriptorsRead));
  for (const int fd : fds) {
    const auto path = read_link(descriptor_path(pid, "fd", fd));
    if (path == "/dev/kfd") use.opened = true;
    if (!path.starts_with(kNvidiaDevice)) continue;
    use.opened = true;
    const auto minor = leading_integer(std::string_view(path).substr(kNvidiaDevice.size()));
    if (minor && std::ranges::find(use.minors, *minor) == use.minors.end()) {
      use.minors.push_back(static_cast<int>(*minor));
    }
  }
}

}  // namespace diag
