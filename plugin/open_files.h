// What the step's processes have open, from the links in /proc: no file is touched.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/fd.h"
#include "common/snapshot.h"

namespace diag {

// How far the batch script's output has been written.
class LogPositions {
 public:
  LogPositions() = default;  // Of any other step: both are unknown.
  LogPositions(int task, const JobContext& context);

  [[nodiscard]] LogOffsets read() const;

  // Bytes since the start, all as `out` if the two share a file. They keep their last values when
  // the script has closed its output.
  [[nodiscard]] LogOffsets written();

 private:
  struct Descriptor {
    std::string link;
    Fd info;
  };
  struct Stream {
    std::string path;
    Bytes start = -1;
    Bytes furthest = -1;
    std::vector<Descriptor> descriptors;
  };
  static Bytes position_of(const Stream& stream);

  std::array<Stream, 2> streams_;
};

// Adds the files that a process has as stdout and stderr, other than the step's own.
void note_redirects(std::vector<Redirect>& redirects, const ProcessReading& process,
                    const JobContext& context);

struct GpuUse {
  bool opened = false;
  std::vector<int> minors;  // The N of each /dev/nvidiaN.
};

[[nodiscard]] bool node_has_gpu_devices();
void note_gpu_use(GpuUse& use, int pid);

}  // namespace diag
