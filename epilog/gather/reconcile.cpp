#include "epilog/gather/reconcile.h"

#include <algorithm>
#include <cstdlib>

#include "epilog/gather/local_job.h"
#include "epilog/gather/slurm_compat.h"

namespace diag {
namespace {

constexpr Millis kGpuFiguresAfter = 5 * kMinute;
// From the start of a job to that of its first step, with prologs and a skewed clock.
constexpr Millis kStartTolerance = 30 * kMinute;

bool has_ended(const Job& job) { return job.state > JobState::suspended; }

bool is_later_attempt(const Job& local, const Job& controller) {
  if (controller.state == JobState::pending) return true;
  return local.ended != 0 && controller.attempt > local.attempt &&
         (controller.will_rerun || controller.started > local.ended);
}

// The controller keeps no word of why it requeued a job, except for a preemption.
JobState likely_requeue_cause(const Job& job, const Summary& summary) {
  const bool lost_a_step = std::ranges::any_of(summary.steps, [](const StepRecord& step) {
    return !step.finished && step.step_id == kBatchStep;
  });
  if (lost_a_step || !job.failed_node.empty()) return JobState::node_fail;
  const bool reached_limit = job.time_limit > 0 && job.ended - job.started >= job.time_limit;
  return reached_limit ? JobState::timeout : JobState::requeued;
}

// Keeps the request, which attempts share, and nothing of the other attempt's run.
Job as_earlier_attempt(Job job, const Job& local) {
  job.state = JobState::requeued;
  job.will_rerun = true;
  job.attempt = local.attempt;
  job.completing = false;
  job.launch_failed = false;
  job.output_unopenable = false;
  job.status.reset();
  job.failed_node.clear();
  job.batch_host.clear();
  job.started = 0;
  job.ended = 0;
  return job;
}

}  // namespace

Job with_controller(const Job& local, Job controller, const Summary& summary) {
  Job job = is_later_attempt(local, controller) ? as_earlier_attempt(std::move(controller), local)
                                                : std::move(controller);
  job.uid = local.uid;
  job.gid = local.gid;
  if (job.kind != JobKind::batch && local.kind != JobKind::batch) job.kind = local.kind;
  if (!local.node_list.empty()) job.node_list = local.node_list;
  if (!local.batch_host.empty()) job.batch_host = local.batch_host;
  // A job that is back in the queue lists every partition that it may run in.
  if (job.will_rerun && !local.partition.empty()) job.partition = local.partition;
  if (job.started == 0) job.started = local.started;
  if (job.ended == 0) job.ended = local.ended;
  if (job.gpus == 0) job.gpus = local.gpus;
  if (job.memory_per_node == 0) job.memory_per_node = local.memory_per_node;

  const StepRecord* batch = batch_step(summary);
  if (batch != nullptr && local.status) job.status = local.status;
  const bool never_executed =
      batch != nullptr && batch->finished && batch->tasks_started == 0 && batch->task_exits.empty();
  if (never_executed && job.state == JobState::failed && !job.output_unopenable) {
    job.launch_failed = true;
  }
  if (job.state == JobState::requeued) job.state = likely_requeue_cause(job, summary);
  use_recorded_paths(job, summary);
  return job;
}

bool needs_accounting(const Job& job, const Summary& summary) {
  const bool wants_gpu_figures =
      slurm::kAccountsGpuUse && job.gpus > 0 && job.ended - job.started > kGpuFiguresAfter;
  const bool ran_unwatched = summary.records == 0 && job.kind == JobKind::batch &&
                             !job.launch_failed && !job.output_unopenable;
  const bool requeue_unexplained = job.will_rerun && job.state != JobState::preempted;
  return job.state == JobState::cancelled || job.state == JobState::unknown ||
         requeue_unexplained || wants_gpu_figures || ran_unwatched;
}

std::optional<Job> find_attempt(const Job& job, const std::vector<Job>& attempts) {
  const Job* found = nullptr;
  const auto distance = [&](const Job& attempt) { return std::abs(attempt.started - job.started); };
  for (const auto& attempt : attempts) {
    // An ending that reaches slurmdbd before the job's start makes a record with no owner or name.
    // The start follows within 5 s, which is longer than an epilog should wait.
    const bool awaits_owner = attempt.uid == 0 && distance(attempt) <= kMinute;
    if (attempt.id != job.id || attempt.started == 0 || (attempt.uid != job.uid && !awaits_owner))
      continue;
    if (found == nullptr || job.started == 0 || distance(attempt) < distance(*found)) {
      found = &attempt;
    }
  }
  if (found == nullptr || !has_ended(*found)) return std::nullopt;
  if (job.started != 0 && distance(*found) > kStartTolerance) return std::nullopt;
  return *found;
}

// The controller sends starts on a timer, each with the job's state at that moment, and endings
// through a queue. Only the ending names the canceller.
bool has_whole_ending(const Job& accounted) {
  return accounted.state != JobState::cancelled || accounted.cancelled_by_uid;
}

Job with_accounting(Job job, const Job& accounted) {
  // Accounting overwrites TIMEOUT with REQUEUED when a script requeues itself at its limit.
  const bool says_more = accounted.state != JobState::requeued || job.state != JobState::timeout;
  if (job.state == JobState::unknown || (job.will_rerun && says_more)) job.state = accounted.state;
  job.will_rerun = job.will_rerun || accounted.will_rerun;
  job.cancelled_by_uid = accounted.cancelled_by_uid;
  job.cancelled_by = accounted.cancelled_by;
  if (job.failed_node.empty()) job.failed_node = accounted.failed_node;
  if (job.name.empty() && accounted.uid == job.uid) job.name = accounted.name;
  if (job.time_limit == 0) job.time_limit = accounted.time_limit;
  if (job.gpus == 0) job.gpus = accounted.gpus;
  job.started = accounted.started;
  job.ended = std::max(accounted.ended, accounted.started);
  job.accounted_memory = accounted.accounted_memory;
  job.accounted_cpu = accounted.accounted_cpu;
  job.gpu_utilisation = accounted.gpu_utilisation;
  job.gpu_memory = accounted.gpu_memory;
  return job;
}

}  // namespace diag
