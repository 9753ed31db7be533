#include "epilog/diagnose/usage.h"

#include <algorithm>
#include <functional>

#include "epilog/diagnose/ending.h"

namespace diag {
namespace {

// Below these, per node, a job is only ticking over: timers, heartbeats, a polling loop.
constexpr double kIdleCpus = 0.03;
constexpr double kStarvedShare = 0.5;  // Of its time, a step wanted a CPU and had none.
constexpr double kQuietBytesPerSecond = 16 * kKiB;

constexpr double kFillingBytesPerCpuSecond = 12 * kMiB;

constexpr Millis kShortestTail = 20 * kSecond;
constexpr Millis kShortestGrowth = 15 * kSecond;

double ratio(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

std::span<const Sample> samples_until(std::span<const Sample> timeline, Millis moment) {
  return {timeline.begin(), std::ranges::upper_bound(timeline, moment, {}, &Sample::at)};
}

// The start of the last run of intervals for which `holds(before, after)`; 0 if there is none.
template <typename Test>
Millis tail_start(std::span<const Sample> samples, Millis started, Test holds) {
  const Sample origin{.at = started};
  Millis since = 0;
  for (size_t i = samples.size(); i-- > 0;) {
    const Sample& before = i > 0 ? samples[i - 1] : origin;
    if (!holds(before, samples[i])) break;
    since = before.at;
  }
  return since;
}

// The last sample holds the job's ending, with Slurm's message and the signal handlers' work. So
// may one that was taken just before it, while Slurm was ending the job.
std::span<const Sample> samples_before_ending(const Facts& facts, const Usage& usage) {
  constexpr Millis kEnding = 3 * kSecond;
  const std::span samples(facts.summary.timeline);
  const Millis until = usage.ended - (is_ended_by_slurm(facts.job.state) ? kEnding : 0);
  return samples.empty() ? samples : samples_until(samples.first(samples.size() - 1), until);
}

bool ends_with_queued_srun(const LogFile& log) {
  return std::ranges::any_of(log.findings, [&](const Finding& finding) {
    return finding.signature == "slurm-step-waiting" && !finding.dismissed &&
           finding.work >= log.work;
  });
}

// An srun that waits for resources says so again every minute or two, which is no progress.
bool growth_is_progress(const Facts& facts, LogFile::Role role) {
  return std::ranges::none_of(facts.logs, [&](const LogFile& log) {
    return log.role == role && ends_with_queued_srun(log);
  });
}

auto quiet_interval(const Facts& facts, bool out_counts = true, bool err_counts = true) {
  return [=, nodes = std::max(1, facts.summary.nodes_reported)](const Sample& before,
                                                                const Sample& after) {
    const Bytes err = after.errors - before.errors;
    const Bytes out = after.output - before.output - err;
    return (out <= 0 || !out_counts) && (err <= 0 || !err_counts) &&
           ratio((after.io - before.io) * kSecond, after.at - before.at) <
               kQuietBytesPerSecond * nodes;
  };
}

auto idle_interval(const Facts& facts) {
  return [quiet = quiet_interval(facts, growth_is_progress(facts, LogFile::Role::out),
                                 growth_is_progress(facts, LogFile::Role::err)),
          nodes = std::max(1, facts.summary.nodes_reported)](const Sample& before,
                                                             const Sample& after) {
    return quiet(before, after) &&
           ratio(after.cpu - before.cpu, after.at - before.at) < kIdleCpus * nodes &&
           ratio(after.cpu_stall - before.cpu_stall, after.at - before.at) < kStarvedShare;
  };
}

void find_tails(const Facts& facts, Usage& usage) {
  const auto samples = samples_before_ending(facts, usage);
  // A tail counts only if most of it was seen.
  const auto if_seen = [&](Millis since) {
    return since > 0 && samples.back().at - since >= (usage.ended - since) / 2 ? since : 0;
  };
  usage.quiet_since = if_seen(tail_start(samples, usage.started, quiet_interval(facts)));
  usage.idle_since = if_seen(tail_start(samples, usage.started, idle_interval(facts)));
}

void measure_memory(const Facts& facts, Usage& usage) {
  const auto& nodes = facts.summary.nodes;
  const auto fullest =
      std::ranges::max_element(nodes, {}, [](const NodeUse& use) { return use.memory.need_high; });
  if (fullest != nodes.end()) {
    usage.memory = fullest->memory;
    usage.memory_node = fullest->node;
  } else {
    usage.memory.need_low = usage.memory.need_high = facts.job.accounted_memory;
  }
  usage.memory_limit =
      facts.job.memory_per_node > 0 ? facts.job.memory_per_node : usage.memory.job_limit;
}

}  // namespace

bool Usage::is_long_tail(Millis since) const {
  return since > 0 && ended - since >= std::clamp(elapsed() / 4, kShortestTail, kHour);
}

Usage measure_usage(const Facts& facts) {
  const auto& [job, summary] = std::tie(facts.job, facts.summary);
  Usage usage{.measured = summary.records > 0, .cpus = job.cpus};
  // The nodes' clock dates the evidence, and the controller's has whole seconds only.
  usage.started = usage.measured ? summary.started : job.started;
  usage.ended = std::max(usage.started, usage.measured ? summary.ended : job.ended);
  if (usage.measured && is_ended_by_slurm(job.state) && job.started > 0 && job.ended > 0) {
    // Leave out the grace time that the job had between SIGTERM and SIGKILL.
    constexpr Millis kLongestGrace = 5 * kMinute;
    const Millis signalled = job.ended + kSecond;
    if (signalled > std::max(usage.started, usage.ended - kLongestGrace)) {
      usage.ended = std::min(usage.ended, signalled);
    }
  }
  measure_memory(facts, usage);
  find_tails(facts, usage);

  const bool idle_tail = is_ended_by_slurm(job.state) && usage.is_long_tail(usage.idle_since);
  usage.worked_until = idle_tail ? usage.idle_since : usage.ended;
  usage.mean_cpus = ratio(usage.measured ? summary.cpu : job.accounted_cpu,
                          std::max(usage.worked_until - usage.started, kSecond));
  usage.peak_cpus = usage.mean_cpus;
  for (const auto& sample : summary.timeline) {
    usage.peak_cpus = std::max(usage.peak_cpus, sample.peak_cpus);
  }
  return usage;
}

bool worked_after(const Facts& facts, const Usage& usage, Millis moment) {
  // Reporting a fault and tidying up after it is not working on.
  constexpr Millis kAftermath = 5 * kSecond;
  const auto all = samples_before_ending(facts, usage);
  const auto later = all.subspan(samples_until(all, moment + kAftermath).size());
  return std::ranges::adjacent_find(later, std::not_fn(idle_interval(facts))) != later.end();
}

Bytes memory_growth(std::span<const Sample> timeline, Millis moment) {
  const auto samples = samples_until(timeline, moment - 1);
  constexpr int kParts = 3;
  if (samples.size() < 2 * kParts) return 0;
  // Start-up allocates quickly and then levels off, so only the last two thirds count.
  const Millis end = samples.back().at;
  const Millis span = (end - samples.front().at) * 2 / 3;
  if (span < kShortestGrowth) return 0;
  const auto highest_until = [&](Millis until) {
    Sample highest{};
    for (const auto& sample : samples_until(samples, until)) {
      const auto memory = std::ranges::max(sample.memory, highest.memory, {}, &MemorySplit::need);
      highest = sample;
      highest.memory = memory;
    }
    return highest;
  };
  const Sample first = highest_until(end - span);
  const Sample last = highest_until(end);
  const Bytes rise = last.memory.need() - first.memory.need();
  if (rise < std::max(16 * kMiB, last.memory.need() / 10)) return 0;
  // A program that does nothing but fill memory is allocating or loading, and will stop.
  const Millis cpu = last.cpu - first.cpu;
  const bool busy =
      ratio(cpu + last.cpu_stall - first.cpu_stall, last.at - first.at) >= kStarvedShare;
  if (busy && ratio(rise * kSecond, cpu) >= kFillingBytesPerCpuSecond) return 0;
  Bytes level = first.memory.need();
  for (int part = 1; part <= kParts; ++part) {
    const Bytes next = highest_until(end - span + span * part / kParts).memory.need();
    if (next - level < rise / (3 * kParts)) return 0;
    level = next;
  }
  return static_cast<Bytes>(ratio(rise, last.at - first.at) * kHour);
}

bool log_ends_with_queued_srun(const Facts& facts) {
  return std::ranges::any_of(facts.logs, ends_with_queued_srun);
}

double cpus_since(const StepRecord& step, Millis since) {
  const auto earlier = samples_until(step.timeline, since);
  const Sample from = earlier.empty() ? Sample{.at = step.started} : earlier.back();
  return ratio(step.cpu - from.cpu, step.updated - from.at);
}

}  // namespace diag
