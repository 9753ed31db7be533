// Builds the facts of an imagined job, a few lines to a test.
#pragma once

#include <csignal>
#include <functional>
#include <string>

#include "common/strings.h"
#include "epilog/diagnose/diagnose.h"
#include "epilog/report/report.h"
#include "tests/unit/catch.h"

namespace diag::test {

inline constexpr Millis kStart = 1'800'000'000'000;

inline int exited(int code) { return code << 8; }

// A batch job of 8 CPUs, 16 GiB and 8 hours on cn041, which works to its end and exits 0.
class Scenario {
 public:
  explicit Scenario(Millis length = kHour) : length_(length) {
    job = {.id = 48213,
           .label = "48213",
           .name = "train",
           .partition = "main",
           .uid = 1000,
           .state = JobState::completed,
           .status = 0,
           .started = kStart,
           .ended = kStart + length,
           .time_limit = 8 * kHour,
           .nodes = 1,
           .cpus = 8,
           .tasks = 1,
           .cpus_per_task = 8,
           .memory_per_node = 16 * kGiB,
           .limits = PartitionLimits{.max_time = 2 * kDay, .max_memory_per_node = 128 * kGiB}};
    batch = {.job_id = job.id,
             .step_id = kBatchStep,
             .node = "cn041",
             .started = kStart,
             .updated = kStart + length,
             .finished = true,
             .tasks = 1,
             .tasks_started = 1,
             .cpus = 8,
             .cpus_allowed = 8,
             .job_cpus = 8,
             .context = JobContext{.script = "#!/bin/bash\n"},
             .coverage = {.exits = true, .kernel_log = true}};
  }

  // What the job did at each time since its start.
  std::function<double(Millis)> cpus = [](Millis) { return 7.5; };
  std::function<Bytes(Millis)> memory = [](Millis) { return 10 * kGiB; };
  double io_stall_share = 0;
  Millis writes_until = kDay * 100;
  Millis writes_errors_until = 0;  // To a separate stderr.

  Job job;
  StepRecord batch;
  std::vector<StepRecord> steps;
  std::vector<LogFile> logs;
  ScriptFacts script;
  int nodes_missing = 0;

  void ends(JobState state, int status) {
    job.state = state;
    job.status = status;
  }

  void times_out() {
    job.time_limit = length_;
    ends(JobState::timeout, SIGTERM);
  }

  void idles_from(Millis moment) {
    cpus = [moment](Millis t) { return t <= moment ? 7.5 : 0; };
    writes_until = moment;
  }

  // A child of the script, unless another parent is given.
  Exit& fails(const std::string& name, int status, Millis at, const Ancestor& parent = {}) {
    const Ancestor shell{100, "slurm_script", job.status, kStart + length_};
    const Ancestor& above = parent.pid != 0 ? parent : shell;
    return batch.failures.emplace_back(Exit{.pid = 200 + static_cast<int>(batch.failures.size()),
                                            .ppid = above.pid,
                                            .name = name,
                                            .status = status,
                                            .started = kStart,
                                            .ended = kStart + at,
                                            .ancestors = {above}});
  }

  void waits(const std::string& name, Wait wait, int pid = 150) {
    batch.latest.processes.push_back(
        {.pid = pid, .ppid = 100, .name = name, .started = kStart, .wait = wait});
  }

  [[nodiscard]] Facts facts() const {
    Facts facts{.job = job, .logs = logs, .script = script};
    add_record(facts.summary, recorded_batch());
    for (const auto& step : steps) add_record(facts.summary, step);
    facts.summary.nodes_reported = 1;
    facts.summary.nodes_missing = nodes_missing;
    facts.summary.missing_nodes = nodes_missing > 0 ? "cn042" : "";
    return facts;
  }

  [[nodiscard]] Verdict verdict() const { return diagnose(facts()).verdict; }
  [[nodiscard]] std::string_view cause() const { return info(verdict().cause).id; }

  [[nodiscard]] std::string report(bool verbose = false) const {
    const Facts all = facts();
    return render_text(all, diagnose(all), {.verbose = verbose});
  }

  // Whether the report has these words, wherever its lines break.
  [[nodiscard]] bool says(std::string_view words) const {
    std::string text = report();
    UNSCOPED_INFO(text);
    std::ranges::replace(text, '\n', ' ');
    std::string prose;
    for (const auto word : split(text, ' ')) prose.append(word) += ' ';
    return prose.contains(words);
  }

 private:
  [[nodiscard]] StepRecord recorded_batch() const {
    constexpr int kSamples = 60;
    StepRecord record = batch;
    const Millis interval = length_ / kSamples;
    for (Millis t = interval; t <= length_; t += interval) {
      record.cpu += static_cast<Millis>(cpus(t) * static_cast<double>(interval));
      record.peak_cpus = std::max(record.peak_cpus, cpus(t));
      record.timeline.push_back(
          {.at = kStart + t,
           .memory = {.programs = memory(t)},
           .peak_cpus = cpus(t),
           .cpu = record.cpu,
           .output = std::min(t, writes_until) + std::min(t, writes_errors_until),
           .errors = std::min(t, writes_errors_until),
           .io_stall = static_cast<Millis>(io_stall_share * static_cast<double>(t))});
      if (memory(t) > record.memory.need_high) {
        record.memory = {.job_limit = job.memory_per_node,
                         .need_low = memory(t),
                         .need_high = memory(t),
                         .at_peak = {.programs = memory(t)},
                         .from_cgroup = true};
      }
    }
    record.oom_count = std::ssize(record.oom_kills);
    record.task_exits = {{.pid = 100,
                          .name = "slurm_script",
                          .status = job.status.value_or(0),
                          .ended = kStart + length_}};
    return record;
  }

  Millis length_;
};

}  // namespace diag::test
