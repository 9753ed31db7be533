#include "common/timeline.h"

#include <algorithm>
#include <array>
#include <limits>

namespace diag {
namespace {

constexpr std::array kSampleCounters{&Sample::cpu,      &Sample::io,        &Sample::output,
                                     &Sample::errors,   &Sample::cpu_stall, &Sample::memory_stall,
                                     &Sample::io_stall, &Sample::throttled, &Sample::major_faults};
constexpr Millis kNoMoreSamples = std::numeric_limits<Millis>::max();

// Reads a timeline at moments that never go back.
class TimelineCursor {
 public:
  explicit TimelineCursor(TimelineView view) : rest_(view.samples), last_{.at = view.started} {}

  // The first moment after `moment` at which one of its intervals begins or ends.
  Millis next_after(Millis moment) {
    for (; !rest_.empty() && rest_.front().at <= moment; rest_ = rest_.subspan(1)) {
      last_ = rest_.front();
    }
    if (rest_.empty()) return kNoMoreSamples;
    return last_.at > moment ? last_.at : rest_.front().at;
  }

  // Its state in the interval that ends at `moment`, which is at most what `next_after` gave.
  [[nodiscard]] Sample read(Millis moment) const {
    const bool running = !rest_.empty() && moment > last_.at;
    Sample sample = running ? rest_.front() : last_;
    if (!running) {
      sample.memory = {};
      sample.peak_cpus = 0;
    } else if (moment < sample.at) {
      const double share = static_cast<double>(moment - last_.at) / (sample.at - last_.at);
      for (const auto counter : kSampleCounters) {
        sample.*counter =
            last_.*counter + static_cast<std::int64_t>(share * (sample.*counter - last_.*counter));
      }
    }
    return sample;
  }

 private:
  std::span<const Sample> rest_;
  Sample last_;
};

Sample add_samples(Sample a, const Sample& b, MemoryJoin memory) {
  for (const auto counter : kSampleCounters) a.*counter += b.*counter;
  a.peak_cpus += b.peak_cpus;
  if (memory == MemoryJoin::sum) {
    a.memory.programs += b.memory.programs;
    a.memory.shared += b.memory.shared;
    a.memory.cache += b.memory.cache;
  } else if (b.memory.need() > a.memory.need()) {
    a.memory = b.memory;
  }
  return a;
}

// Leaves one sample in each of `buckets` equal stretches, among those up to `until`.
void coalesce(std::vector<Sample>& timeline, Millis until, Millis buckets) {
  const Millis origin = timeline.front().at;
  const Millis width = (timeline.back().at - origin) / buckets + 1;
  size_t kept = 0;
  for (size_t i = 1; i < timeline.size(); ++i) {
    Sample next = timeline[i];
    const Sample& open = timeline[kept];
    if (next.at <= until && (next.at - origin) / width == (open.at - origin) / width) {
      if (open.memory.need() > next.memory.need()) next.memory = open.memory;
      next.peak_cpus = std::max(next.peak_cpus, open.peak_cpus);
    } else {
      ++kept;
    }
    timeline[kept] = next;
  }
  timeline.resize(kept + 1);
}

}  // namespace

std::vector<Sample> join_timelines(TimelineView a, TimelineView b, MemoryJoin memory) {
  std::vector<Sample> joined;
  joined.reserve(a.samples.size() + b.samples.size() + 1);
  TimelineCursor first(a);
  TimelineCursor second(b);
  for (Millis moment = std::min(a.started, b.started);;) {
    moment = std::min(first.next_after(moment), second.next_after(moment));
    if (moment == kNoMoreSamples) return joined;
    joined.push_back(add_samples(first.read(moment), second.read(moment), memory));
    joined.back().at = moment;
  }
}

void thin_timeline(std::vector<Sample>& timeline, Millis settled, size_t limit) {
  const auto buckets = static_cast<Millis>(limit / 2);
  if (timeline.size() > limit) coalesce(timeline, settled, buckets);
  if (timeline.size() > limit) coalesce(timeline, timeline.back().at, buckets);
}

}  // namespace diag
