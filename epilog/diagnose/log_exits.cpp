// Sets what the logs say beside the exit records, which tell a caught error from a fatal one.
#include <algorithm>
#include <csignal>
#include <ranges>
#include <set>

#include "common/strings.h"
#include "epilog/diagnose/asides.h"
#include "epilog/diagnose/ending.h"
#include "epilog/diagnose/log_clues.h"
#include "epilog/diagnose/rules.h"
#include "epilog/diagnose/wording.h"

namespace diag {
namespace {

// The output that may come between an error and its process's record: the rest of the message,
// flushed buffers, and the next command's first words.
constexpr double kWorkBeforeExit = 6;
constexpr double kWorkAfterQuote = 60;
constexpr Bytes kHeldInPipe = 16 * kKiB;

// How far that log had been written when the process ended; -1 if unknown.
Bytes offset_in(const LogFile& log, const Exit& exit) {
  if (log.role == LogFile::Role::followed) return -1;
  return log.role == LogFile::Role::err ? exit.offsets.err : exit.offsets.out;
}

bool could_follow(const Facts& facts, const Failure& failure, const Clue& clue) {
  const Bytes offset = offset_in(*clue.log, failure.exit);
  // A task writes to a pipe, so its words may reach the log after its record is made.
  if (offset < 0 || offset > clue.finding->offset || is_srun_step(*failure.step)) return true;
  // So may those that go through `tee`, `sed` or `tail`. A program that the script does not name
  // may have been started by any that it does.
  if (clue.finding->offset - offset > kHeldInPipe ||
      std::ranges::none_of(facts.script.commands, &ScriptCommand::stderr_piped))
    return false;
  const auto uses = commands_naming(facts, failure.exit.name);
  if (std::ranges::any_of(uses, discards_stderr)) return false;  // That use may be what failed.
  if (!uses.empty()) return std::ranges::any_of(uses, &ScriptCommand::stderr_piped);
  return clue.kind == LineKind::fatal || (clue.cause() == Cause::command_not_found &&
                                          exit_code_of(failure.exit.status) == kNotFoundCode);
}

bool follows_at_once(const Failure& failure, const Clue& clue) {
  const Bytes offset = offset_in(*clue.log, failure.exit);
  if (offset < 0) return clue.work_after <= kWorkBeforeExit;
  const auto& places = clue.log->lines_at;
  const auto place = std::ranges::find(places, offset, &LinesAt::offset);
  return offset > clue.finding->offset && place != places.end() &&
         place->work - clue.finding->work <= kWorkBeforeExit;
}

// With output in two files, the end of one says nothing about when it was written.
bool is_last_output(const Facts& facts, const Clue& clue) {
  return clue.work_after < 1 &&
         std::ranges::none_of(
             facts.logs,
             [&](const LogFile& log) { return &log != clue.log && log.work > kWorkBeforeExit; });
}

// Whether the script itself, rather than a program in it, is what ended.
bool is_script_exit(const Failure& failure) {
  return failure.exit.is_task && failure.step->step_id == kBatchStep && is_shell(failure.exit.name);
}

// The script went on after them, to something that failed or hung for reasons of its own.
void drop_outlived_asides(const Case& c, const std::vector<const Failure*>& failures,
                          std::vector<Clue>& clues) {
  const Facts& facts = c.facts;
  std::set<const Finding*> outlived;
  const Finding* next_fault = nullptr;
  for (const auto& clue : std::views::reverse(clues)) {
    if (!is_aside(facts, *clue.finding)) {
      if (!clue.dismissed && clue.at != 0) next_fault = clue.finding;
      continue;
    }
    const auto is_later_program = [&](const Failure* failure) {
      const auto& name = failure->exit.name;
      return !is_shell(name) && !clue.finding->quote.text.contains(name) &&
             could_follow(facts, *failure, clue);
    };
    const bool went_on = next_fault != nullptr || is_ended_by_slurm(c.state) ||
                         std::ranges::any_of(failures, is_later_program);
    if (went_on && !may_explain(facts, *clue.finding, next_fault)) outlived.insert(clue.finding);
  }
  std::erase_if(clues, [&](const Clue& clue) { return outlived.contains(clue.finding); });
}

// A workflow manager quotes its child's ending as the reason for its own failure.
void weigh_quoted_endings(const Facts& facts, const std::vector<const Failure*>& failures,
                          std::vector<Clue>& clues) {
  bool failed_otherwise = false;
  for (auto& clue : std::views::reverse(clues)) {
    if (clue.log->role == LogFile::Role::followed) continue;
    if (clue.kind != LineKind::ending) {
      failed_otherwise |= clue.at != 0 && clue.finding->priority > kCatchAllPriority;
    } else if (failed_otherwise || clue.work_after > kWorkAfterQuote ||
               std::ranges::none_of(
                   failures, [&](auto* later) { return could_follow(facts, *later, clue); })) {
      clue.dismissed = true;
    }
  }
}

}  // namespace

bool was_left_alone(const Facts& facts) {
  const auto was_stopped = [](const TaskExit& task) {
    return reported_signal(task.status) == SIGTERM || reported_signal(task.status) == SIGKILL;
  };
  return (facts.job.state == JobState::completed || facts.job.state == JobState::failed) &&
         has_exit_records(facts) && facts.summary.oom_count == 0 &&
         std::ranges::none_of(facts.summary.steps, [&](const StepRecord& step) {
           return (is_srun_step(step) && step.tasks_failed > 0) ||
                  std::ranges::any_of(step.task_exits, was_stopped);
         });
}

bool has_exit_records(const Facts& facts) {
  const auto& steps = facts.summary.steps;
  return !steps.empty() && facts.summary.nodes_missing == 0 &&
         std::ranges::all_of(steps, [](const StepRecord& step) {
           return step.coverage.exits || step.step_id == kExternStep;
         });
}

void weigh_against_exits(const Facts& facts, std::vector<Clue>& clues) {
  const Case c{.facts = facts,
               .usage = measure_usage(facts),
               .state = facts.job.state,
               .status = job_status(facts),
               .failures = all_failures(facts)};
  std::vector<const Failure*> failures;
  for (const auto& failure : c.failures) {
    if (!is_routine_exit(failure.exit) && !was_handled(c, failure)) failures.push_back(&failure);
  }
  // Each failure confirms only the last error before it.
  std::vector<const Failure*> unclaimed = failures;
  std::erase_if(unclaimed, [](const Failure* failure) { return is_script_exit(*failure); });
  const bool asks_for_help = std::ranges::any_of(facts.script.commands, [](const auto& command) {
    return !command.words.empty() && is_one_of(command.words.back(), {"--help", "-h"});
  });
  const bool ended_on_a_missing_command = exit_code_of(c.status.value_or(0)) == kNotFoundCode;
  for (auto clue = clues.rbegin(); clue != clues.rend(); ++clue) {
    if (clue->kind == LineKind::ending || clue->kind == LineKind::setup) continue;
    if (asks_for_help && clue->kind == LineKind::warning && clue->cause() == Cause::bad_arguments)
      clue->dismissed = true;
    if (!ended_on_a_missing_command && was_only_asked_its_version(facts, *clue->finding))
      clue->dismissed = true;
    if (std::ranges::none_of(failures,
                             [&](auto* later) { return could_follow(facts, *later, *clue); })) {
      // A thread or rank may die in a process that then hangs, and so never fails.
      if (is_ended_by_slurm(c.state) && is_last_output(facts, *clue) &&
          (clue->kind == LineKind::fatal || clue->finding->maybe_caught)) {
        clue->kind = LineKind::fatal;
      } else if (clue->kind != LineKind::warning) {
        clue->dismissed = true;
      }
      continue;
    }
    const bool names_a_fault = clue->kind == LineKind::fatal || clue->kind == LineKind::error ||
                               clue->cause() == Cause::file_not_found;
    if (clue->dismissed || clue->kind == LineKind::warning || !names_a_fault ||
        clue->finding->priority == kLastWordsPriority)
      continue;
    clue->left_a_gap = clue->cause() == Cause::file_not_found && !is_aside(facts, *clue->finding) &&
                       left_a_value_empty(facts, *clue->finding);
    const auto confirms = [&](const Failure* failure) { return follows_at_once(*failure, *clue); };
    const auto first = std::ranges::find_if(unclaimed, confirms);
    if (first == unclaimed.end()) continue;
    clue->at = (*first)->exit.ended;
    if (clue->kind == LineKind::error) clue->kind = LineKind::fatal;
    std::erase_if(unclaimed, confirms);
  }
  drop_outlived_asides(c, failures, clues);
  if (was_left_alone(facts)) weigh_quoted_endings(facts, failures, clues);
}

}  // namespace diag
