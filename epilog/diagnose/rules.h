// The rules that turn the kernel's and Slurm's evidence into verdicts. diagnose() ranks them.
#pragma once

#include <optional>
#include <vector>

#include "epilog/diagnose/lookup.h"
#include "epilog/diagnose/usage.h"
#include "epilog/diagnose/verdict.h"

namespace diag {

// The facts, with what every rule would otherwise work out again.
struct Case {
  const Facts& facts;
  Usage usage;
  std::optional<Verdict> from_logs;    // A fault that the logs show, other than Slurm's own ending.
  JobState state = JobState::unknown;  // Slurm's, or else what its messages in the log show.
  std::optional<int> status;
  std::vector<Failure> failures;  // Oldest first, without those that Slurm's ending caused.

  [[nodiscard]] bool exited_well() const { return status == 0; }
};

// launch.cpp: the script never started.
[[nodiscard]] std::optional<Verdict> judge_launch(const Case& c);
// oom.cpp
[[nodiscard]] std::optional<Verdict> judge_oom(const Case& c);
// node_fault.cpp: the kernel log blames the node for a job that failed.
[[nodiscard]] std::optional<Verdict> judge_node_fault(const Case& c);
// crash.cpp: the earliest crash that nothing dealt with.
[[nodiscard]] std::optional<Verdict> judge_crash(const Case& c);
// crash.cpp: what it means that a signal ended that process.
[[nodiscard]] Verdict judge_signal(const Case& c, const Failure& failure);
// crash.cpp: the same, when only the job's exit status tells of the signal.
[[nodiscard]] Verdict judge_signal(const Case& c, int signal);
[[nodiscard]] bool is_crash(int status);
// handled.cpp: whether a retry or a supervisor dealt with the failure.
[[nodiscard]] bool was_handled(const Case& c, const Failure& failure);
// background.cpp
[[nodiscard]] std::optional<Verdict> judge_background(const Case& c);
// hang.cpp: for a job that Slurm ended. The verdict is dated to when progress stopped.
[[nodiscard]] std::optional<Verdict> judge_hang(const Case& c);
// hang.cpp: a worker whose death left the rest of a hung job waiting.
[[nodiscard]] const Failure* dead_worker(const Case& c, Millis hung_since);
// retry_loop.cpp: for a job that reached its time limit.
[[nodiscard]] std::optional<Verdict> judge_retry_loop(const Case& c);
// time_limit.cpp
[[nodiscard]] Verdict judge_time_limit(const Case& c);
// time_limit.cpp: the job was ended by the warning that it asked for with --signal.
[[nodiscard]] std::optional<Verdict> judge_warning_signal(const Case& c);
// time_limit.cpp: rewords a time limit in the log of a job that outlived it.
[[nodiscard]] Verdict as_a_steps_own_limit(const Case& c, Verdict logged);
// exit_code.cpp: for a job that failed, when nothing else says why.
[[nodiscard]] Verdict judge_exit_code(const Case& c);
// builtins.cpp: names the test, counter or question that may have given a script exit code 1.
void blame_builtin(const Case& c, Verdict& verdict);
// empty_variables.cpp: adds that one may have led to this failure.
void blame_empty_variables(const Facts& facts, Verdict& verdict);
// exit_code.cpp: an srun step failed, and the script went on regardless.
[[nodiscard]] std::optional<Verdict> judge_failed_step(const Case& c);
// exit_code.cpp: what it means that this process failed without saying why.
[[nodiscard]] Verdict judge_failure(const Case& c, const Failure& failure);

}  // namespace diag
