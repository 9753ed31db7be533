// Ranks the rules' verdicts. The kernel's word outranks Slurm's, and Slurm's outranks the log's;
// the cause is the earliest fault that explains the rest.
#include "epilog/diagnose/diagnose.h"

#include <algorithm>

#include "epilog/diagnose/ending.h"
#include "epilog/diagnose/log_verdict.h"
#include "epilog/diagnose/remarks.h"
#include "epilog/diagnose/rules.h"
#include "epilog/diagnose/sizing.h"
#include "epilog/diagnose/wording.h"

namespace diag {
namespace {

JobState state_meant_by(Cause cause) {
  switch (cause) {
    case Cause::time_limit: return JobState::timeout;
    case Cause::cancelled: return JobState::cancelled;
    case Cause::preempted: return JobState::preempted;
    case Cause::requeued: return JobState::requeued;
    case Cause::node_failure: return JobState::node_fail;
    default: return JobState::unknown;
  }
}

// Past the limit Slurm starts no more steps, so a waiting srun can fail the job before Slurm ends
// it.
bool srun_met_the_limit(const Case& c) {
  const Millis limit = c.usage.started + c.facts.job.time_limit;
  if (c.state != JobState::failed || c.facts.job.time_limit == 0) return false;
  const auto first = std::ranges::find_if(c.failures, [&](const Failure& failure) {
    return failure.exit.name == "srun" || failure.exit.is_task;
  });
  return first != c.failures.end() && !first->exit.is_task &&
         first->exit.ended >= limit - 5 * kSecond;
}

Case open_case(const Facts& facts) {
  Case c{facts,           measure_usage(facts), judge_logs(facts),
         facts.job.state, job_status(facts),    all_failures(facts)};
  if (facts.source == Source::logs) return c;
  const auto logged_state = c.from_logs ? state_meant_by(c.from_logs->cause) : JobState::unknown;
  if (logged_state != JobState::unknown) {
    // A requeue overwrites the controller's outcome, and Slurm's message in the log still has it.
    const bool overwritten = c.state == JobState::requeued && logged_state != JobState::cancelled;
    if (c.state == JobState::unknown || overwritten) c.state = logged_state;
    // What is left is about one step, such as `srun --time`, or a program's own clock.
    if (is_ended_by_slurm(c.state) || c.from_logs->cause != Cause::time_limit) c.from_logs.reset();
  }
  if (srun_met_the_limit(c)) c.state = JobState::timeout;
  if (facts.source == Source::recovered && !is_ended_by_slurm(c.state) && !c.status)
    c.state = JobState::node_fail;
  if (is_ended_by_slurm(c.state)) {
    std::erase_if(c.failures, [&](const Failure& failure) {
      return failure.exit.ended >= c.usage.ended - 2 * kSecond;
    });
  }
  return c;
}

std::optional<Verdict> kernel_fault(const Case& c) {
  if (auto oom = judge_oom(c)) return oom;
  if (auto node = judge_node_fault(c)) return node;
  return judge_crash(c);
}

// Whether the error is the last thing that happened before the job hung.
bool led_to_hang(const Case& c, const Verdict& logged, Millis hung_since) {
  if (logged.confidence == Confidence::possible || logged.evidence.empty()) return false;
  const auto& line = logged.evidence.front();
  const bool is_last = std::ranges::any_of(last_lines(c.facts, 2), [&](const Quote& last) {
    return last.file == line.file && last.text == line.text;
  });
  return is_last || dead_worker(c, hung_since) != nullptr;
}

std::optional<Verdict> cause_of_hang(const Case& c, Millis hung_since) {
  if (auto fault = kernel_fault(c)) return fault;
  const auto* worker = dead_worker(c, hung_since);
  const bool was_killed = worker != nullptr && signal_of(worker->exit.status) != 0;
  if (!was_killed && c.from_logs && led_to_hang(c, *c.from_logs, hung_since)) return c.from_logs;
  if (worker == nullptr) return std::nullopt;
  Verdict verdict = judge_failure(c, *worker);
  verdict.confidence = std::min(verdict.confidence, Confidence::likely);
  if (verdict.cause == Cause::unknown) verdict.cause = Cause::application_error;
  return verdict;
}

Verdict judge_hung_job(const Case& c, Verdict hang) {
  Event ending = ending_event(c);
  const bool timed_out = c.state != JobState::cancelled;
  if (timed_out && hang.confidence != Confidence::possible)
    ending.text += " More time would not help.";
  auto cause = cause_of_hang(c, hang.at);
  if (!cause) {
    if (timed_out) hang.state_note = "but the job had stopped making progress before its limit";
    hang.events.push_back(std::move(ending));
    return hang;
  }
  if (timed_out && !ending.text.ends_with("help.")) ending.text += " More time would not help.";
  cause->state_note = timed_out ? "but only because the rest of the job waited after the failure"
                                : "after the job had already failed";
  cause->events.push_back(
      {std::max(hang.at, cause->at), "The rest of the job waited, and wrote nothing more."});
  cause->events.push_back(std::move(ending));
  return *cause;
}

Verdict judge_job_ended_by_slurm(const Case& c) {
  const bool could_hang = c.state == JobState::timeout || c.state == JobState::cancelled ||
                          c.state == JobState::deadline;
  if (!could_hang || is_interactive(c.facts)) return judge_ending(c);
  if (auto hang = judge_hang(c)) return judge_hung_job(c, std::move(*hang));
  // Too short a wait to call a hang, or a sleep, but no work followed the fault.
  auto fault = kernel_fault(c);
  constexpr Millis kShortestWait = 5 * kSecond;
  if (fault && fault->at > 0 && fault->at + kShortestWait < c.usage.ended &&
      !worked_after(c.facts, c.usage, fault->at)) {
    return judge_hung_job(c, {.confidence = Confidence::likely, .at = fault->at});
  }
  if (c.state == JobState::timeout) {
    if (auto loop = judge_retry_loop(c)) return *loop;
  }
  return judge_ending(c);
}

Verdict no_failure(const Case& c) {
  const auto& facts = c.facts;
  const bool empty =
      std::ranges::none_of(facts.logs, [](const LogFile& log) { return log.size > 0; });
  if (facts.source == Source::logs && !c.status) {
    if (empty) return {.headline = "left an empty log, which says nothing about how it ended"};
    return {.cause = Cause::ok, .headline = "shows no failure in its log"};
  }
  return {.cause = Cause::ok,
          .confidence = Confidence::likely,
          .headline = "finished, and no failure was seen"};
}

Verdict judge_job_that_ended_itself(const Case& c) {
  if (auto fault = kernel_fault(c)) return *fault;
  if (auto warning = judge_warning_signal(c)) return *warning;
  const bool failed = c.status.value_or(0) != 0 || c.state == JobState::failed;
  if (c.from_logs) {
    // The kernel's record says more about a signal than the shell's one word does.
    const bool only_a_signal = c.from_logs->cause == Cause::killed && c.usage.measured;
    if (!only_a_signal) return as_a_steps_own_limit(c, *c.from_logs);
  }
  if (failed) return judge_exit_code(c);
  if (auto background = judge_background(c)) return *background;
  if (auto step = judge_failed_step(c)) return *step;
  const bool end_unseen =
      !c.status && c.state == JobState::unknown && c.facts.source != Source::logs;
  return end_unseen ? Verdict{.headline = "ended, but how it ended was not recorded"}
                    : no_failure(c);
}

Verdict choose_verdict(const Case& c) {
  if (auto launch = judge_launch(c)) return *launch;
  return is_ended_by_slurm(c.state) ? judge_job_ended_by_slurm(c) : judge_job_that_ended_itself(c);
}

}  // namespace

Diagnosis diagnose(const Facts& facts) {
  const Case c = open_case(facts);
  Diagnosis diagnosis{.verdict = choose_verdict(c), .usage = c.usage};
  auto& verdict = diagnosis.verdict;
  add_consequences(c, verdict);
  const bool finished = verdict.cause == Cause::ok;
  if ((finished || verdict.cause == Cause::time_limit) && !is_interactive(facts)) {
    diagnosis.sizing = advise_on_size(facts, c.usage, finished);
  }
  diagnosis.notes = collect_notes(c, verdict);
  diagnosis.gaps = collect_gaps(c, verdict);
  diagnosis.ruled_out = rule_out(c, verdict);
  if (finished) doubt_clean_ending(c, diagnosis);
  return diagnosis;
}

}  // namespace diag
