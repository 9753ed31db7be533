#include "plugin/sampler.h"

#include <algorithm>

#include "common/timeline.h"

namespace diag {
namespace {

constexpr Millis kShortestInterval = 100;
constexpr Millis kUsualInterval = 30 * kSecond;
constexpr Millis kLongestInterval = 3 * kMinute;
constexpr Millis kAgePerInterval = 10;
// Sampling may take 1/200 of a core at first, and 1/20,000 once the step is five minutes old.
constexpr Millis kEarlyRestFactor = 200;
constexpr Millis kSteadyRestFactor = 20'000;
constexpr Millis kSteadyAge = 5 * kMinute;

// CPU counters lag by a scheduler tick, which would look like a peak in a shorter window.
constexpr Millis kShortestRateWindow = 250;
constexpr Millis kWallPerBusyProcess = 50;
constexpr double kScanBurstMicros = 20'000;
constexpr double kScanMicrosPerSecond = 20;
constexpr Bytes kWorthAReading = 16 * kMiB;

}  // namespace

Millis sampling_interval(Millis age, Micros cost) {
  const Millis rest =
      std::clamp(age * kSteadyRestFactor / kSteadyAge, kEarlyRestFactor, kSteadyRestFactor);
  // However many processes there are, the last look stays recent for a job of its age.
  const Millis longest = std::clamp(age / 8, kSecond, kLongestInterval);
  return std::max(std::clamp(age / kAgePerInterval, kShortestInterval, kUsualInterval),
                  std::min(cost * rest / kMicrosPerMilli, longest));
}

Sampler::Sampler(const StepCgroup& cgroup, Millis started)
    : cgroup_(cgroup),
      started_(started),
      throttled_before_(cgroup.times().throttled),
      look_(take_look({}, started)),
      rate_base_{.since_boot = look_.since_boot},
      thread_scans_(kScanBurstMicros, kScanMicrosPerSecond),
      gpu_scans_(kScanBurstMicros, kScanMicrosPerSecond) {}

void Sampler::add_exit(const ExitRecord& exit) {
  const auto* seen = look_.find(exit.pid);
  const auto work = seen != nullptr ? exit.work.beyond(seen->work) : exit.work;
  exited_ += work;
  memory_.add_exit(exit.started() / kMicrosPerMilli, exit.ended / kMicrosPerMilli, exit.peak_rss,
                   seen != nullptr ? seen->resident.cache : 0);
  // What it left in /dev/shm may be deleted before the next sample.
  if (work.unstored >= kWorthAReading) {
    if (const auto memory = cgroup_.memory()) observe(memory->split);
  }
}

double Sampler::recent_rate(CpuReading now) {
  const Millis window = now.since_boot - rate_base_.since_boot;
  const auto rate = static_cast<double>(now.cpu - rate_base_.cpu) /
                    static_cast<double>(std::max(window, kShortestRateWindow));
  if (window >= kShortestRateWindow) rate_base_ = now;
  return rate;
}

Work Sampler::add_sample(Look look, LogOffsets written, bool exits_complete) {
  earlier_look_ = std::exchange(look_, std::move(look));
  recent_ = recent_work(earlier_look_, look_);
  // The living hold the counters of the children that they reaped; only the exit records have
  // those of tasks and orphans. Neither sees all, and the greater is the nearer.
  Work work;
  for (const auto& own : recent_) work += own;
  work += std::exchange(exited_, {}).beyond(work);

  const Sample previous = timeline_.empty() ? Sample{.at = started_} : timeline_.back();
  const auto memory = cgroup_.memory();
  const auto times = cgroup_.times();
  // On a busy node the cgroup is read well after the look began.
  const Millis cpu_read_at =
      times.cpu ? read_clock(CLOCK_BOOTTIME) / kMicrosPerMilli : look_.since_boot;
  if (times.cpu) work.cpu = std::max<Millis>(0, *times.cpu - previous.cpu);
  cgroup_cpu_ = cgroup_cpu_ || times.cpu;
  Sample sample{
      .at = std::max(look_.at, previous.at + 1),
      .memory = memory_.close_interval({memory, work, exits_complete}, look_),
      .cpu = previous.cpu + work.cpu,
      .io = previous.io + work.io,
      .output = written.out + written.err,
      .errors = written.err,
      .cpu_stall = std::max(previous.cpu_stall, times.cpu_stall),
      .memory_stall = std::max(previous.memory_stall, times.memory_stall),
      .io_stall = std::max(previous.io_stall, times.io_stall),
      .throttled = std::max(previous.throttled, times.throttled - throttled_before_),
      .major_faults = memory ? memory->major_faults : previous.major_faults + work.major_faults};
  sample.peak_cpus = recent_rate({cpu_read_at, sample.cpu});
  last_memory_ = memory ? memory->split : sample.memory;
  timeline_.push_back(sample);
  thin_timeline(timeline_, sample.at, kMaxStepSamples);
  return work;
}

bool Sampler::is_busy(size_t index) const {
  return look_.processes[index].state == 'R' ||
         recent_[index].cpu * kWallPerBusyProcess > look_.at - earlier_look_.at;
}

std::vector<ThreadId> Sampler::busy_threads() const {
  constexpr int kFewThreads = 8;
  std::vector<ThreadId> threads;
  for (size_t index = 0; index < recent_.size(); ++index) {
    const auto& process = look_.processes[index];
    if (!is_busy(index)) continue;
    const auto tids = process.threads <= kFewThreads
                          ? numbered_entries(proc_path(process.pid, "task"))
                          : runnable_threads(process.pid);
    for (const int tid : tids) threads.push_back({process.pid, tid});
  }
  return threads;
}

// Reading every thread is dear, so it has an allowance, and the last count stands in between.
void Sampler::count_threads(Snapshot& snapshot) {
  std::vector<int> threaded;
  int single = 0;
  int most = 0;
  for (size_t index = 0; index < recent_.size(); ++index) {
    const auto& process = look_.processes[index];
    if (process.threads > 1 && is_busy(index)) {
      threaded.push_back(process.pid);
      most += process.threads;
    } else if (process.state == 'R') {
      ++single;
    }
  }
  if (!threaded.empty() && thread_scans_.ready(look_.at)) {
    const Micros cost = cpu_cost_of([&] {
      scanned_runnable_ = 0;
      for (const int pid : threaded)
        scanned_runnable_ += static_cast<int>(runnable_threads(pid).size());
    });
    thread_scans_.spend(static_cast<double>(cost), look_.at);
  }
  snapshot.runnable_threads =
      std::max(snapshot.runnable_threads, single + std::min(scanned_runnable_, most));
  peak_threads_ = std::max(peak_threads_, snapshot.runnable_threads);
}

Snapshot Sampler::inspect(const JobContext& context) {
  auto snapshot = make_snapshot(earlier_look_, look_);
  count_threads(snapshot);
  for (size_t index = 0; index < recent_.size(); ++index) {
    const auto& process = look_.processes[index];
    const auto* before = earlier_look_.find(process.pid);
    if (before == nullptr || before->name != process.name || recent_[index].stored > 0) {
      note_redirects(redirects_, process, context);
    }
  }
  // Missing a GPU's use would advise giving it up, so until one is seen no look is skipped.
  if (node_has_gpu_ && (!gpus_.opened || gpu_scans_.ready(look_.at))) {
    const Micros cost = cpu_cost_of([&] {
      for (size_t index = 0; index < recent_.size(); ++index) {
        const int pid = look_.processes[index].pid;
        if (recent_[index].cpu > 0 || recent_[index].io > 0 || earlier_look_.find(pid) == nullptr) {
          note_gpu_use(gpus_, pid);
        }
      }
    });
    gpu_scans_.spend(gpus_.opened ? static_cast<double>(cost) : 0, look_.at);
  }
  return snapshot;
}

void Sampler::fill(StepRecord& record) const {
  memory_.fill(record.memory);
  record.timeline = timeline_;
  record.cpu = timeline_.empty() ? 0 : timeline_.back().cpu;
  for (auto& sample : record.timeline)
    record.peak_cpus = std::max(record.peak_cpus, sample.peak_cpus);
  record.peak_threads = peak_threads_;
  record.gpu_opened = gpus_.opened;
  record.redirects = redirects_;
  record.coverage.cgroup_cpu = cgroup_cpu_;
}

}  // namespace diag
