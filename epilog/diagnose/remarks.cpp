#include "epilog/diagnose/remarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "common/strings.h"
#include "epilog/diagnose/asides.h"
#include "epilog/diagnose/ending.h"
#include "epilog/diagnose/log_verdict.h"
#include "epilog/diagnose/wording.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

// The failed process that the verdict is about: the one that ended nearest to it.
const Failure* subject_of(const Case& c, const Verdict& verdict) {
  const auto distance = [&](const Failure& failure) {
    return std::abs(failure.exit.ended - verdict.at);
  };
  const auto nearest = std::ranges::min_element(c.failures, {}, distance);
  return nearest != c.failures.end() && distance(*nearest) < 2 * kSecond ? &*nearest : nullptr;
}

void add_other_ranks(const Case& c, const Failure& first, Verdict& verdict) {
  if (!is_srun_step(*first.step)) return;
  // The totals cover every step, so they stand for this one only if no other step failed.
  const bool only_step = std::ranges::all_of(c.facts.summary.steps, [&](const StepRecord& step) {
    return !is_srun_step(step) || step.tasks_failed == 0 || step.step_id == first.step->step_id;
  });
  std::int64_t terminated = 0;
  std::int64_t failed = 0;
  const auto count = [&](int status, std::int64_t tasks) {
    const int signal = reported_signal(status);
    if (status != 0) (signal == SIGTERM || signal == SIGKILL ? terminated : failed) += tasks;
  };
  if (only_step) {
    for (const auto& [status, tasks] : c.facts.summary.task_statuses) count(status, tasks);
  }
  for (const auto& step : c.facts.summary.steps) {
    if (step.step_id != first.step->step_id) continue;
    for (const auto& task : step.task_exits) {
      const bool is_first = task.rank == first.exit.rank;
      if (only_step ? is_first : !is_first) count(task.status, only_step ? -1 : 1);
    }
  }
  std::vector<std::string> parts;
  if (failed > 0) parts.push_back(show_count(failed, "other rank") + " then failed too");
  if (terminated > 0)
    parts.push_back(show_count(terminated, "other rank was", "other ranks were") +
                    " then terminated");
  if (!parts.empty()) verdict.events.push_back({first.exit.ended, join_words(parts) + "."});
}

// A verdict from the log does not know which of several ranks wrote it.
const Failure* name_failed_rank(const Case& c, const Failure* subject, Verdict& verdict) {
  const auto rank = std::ranges::find_if(c.failures, [&](const Failure& failure) {
    const bool is_parallel = failure.step->tasks > 1 || c.facts.job.nodes > 1;
    return failure.exit.is_task && is_srun_step(*failure.step) && is_parallel &&
           !was_handled(c, failure);
  });
  const bool is_about_it =
      subject == nullptr || is_srun_step(*subject->step) || subject->exit.name == "srun";
  if (rank == c.failures.end() || !is_about_it) return subject;
  verdict.events.push_back(
      {rank->exit.ended, fmt::format("{} {}{}.", show_process(*rank),
                                     show_ending(rank->exit.status), on_node(rank->step->node))});
  return &*rank;
}

bool feeds_a_pipe(const Facts& facts, std::string_view name) {
  return std::ranges::any_of(commands_naming(facts, name), [&](const ScriptCommand* command) {
    return command->in_pipeline && command != &facts.script.commands.back() &&
           std::next(command)->in_pipeline;
  });
}

void explain_completed(const Case& c, const Failure* first, Verdict& verdict) {
  // A message that a pipe held back has no time, to tell whose it was.
  if (first == nullptr && c.failures.size() == 1) first = &c.failures.front();
  std::string why = "the script went on, and its last command succeeded";
  bool piped = false;
  if (first != nullptr) {
    const auto commands = commands_naming(c.facts, first->exit.name);
    piped = !c.facts.script.pipefail && feeds_a_pipe(c.facts, first->exit.name);
    const auto& above = first->exit.ancestors;
    if (!above.empty() && !is_shell(above.front().name) && above.front().status == 0) {
      verdict.state_note =
          fmt::format("but only because {}, which started it, exited with code 0 all the same",
                      above.front().name);
      return;
    }
    if (!commands.empty() && std::ranges::all_of(commands, &ScriptCommand::background)) {
      verdict.state_note = "but only because the script does not check its background commands";
      verdict.advice.push_back(
          {"A plain `wait` always succeeds. To make the job show as FAILED, note each command's "
           "`$!`, and wait for it by that number:",
           {"wait \"$pid\" || exit"}});
      return;
    }
    if (piped) why = "a pipeline's exit code is that of its last command";
  }
  verdict.state_note = "but only because " + why;
  const auto shebang = script_text(c.facts).substr(0, script_text(c.facts).find('\n'));
  if (shebang.contains("bash") && (piped || !c.facts.script.errexit)) {
    verdict.advice.push_back(
        {"To make the job stop at such a failure and show as FAILED, add this below the #SBATCH "
         "lines:",
         {"set -eo pipefail"}});
  }
}

// Output to a file waits in the program's buffer, and a fatal signal discards it.
bool probably_lost_output(const Case& c, const Failure& first) {
  return signal_of(first.exit.status) != 0 && !is_shell(first.exit.name) &&
         has_read_a_log(c.facts) && !script_text(c.facts).contains("PYTHONUNBUFFERED") &&
         !script_text(c.facts).contains(" -u ") &&
         (first.exit.name.starts_with("python") ||
          (last_lines(c.facts, 1).empty() && first.exit.cpu >= kSecond));
}

std::string when(const Case& c, Millis moment) { return show_duration(moment - c.usage.started); }

std::string tell_error(std::string_view what, const Quote& quote) {
  return fmt::format("{} {}{}: {}", base_name(quote.file), what,
                     quote.line > 0 ? fmt::format(", on line {}", quote.line) : "",
                     shorten(safe_text(trim(quote.text)), 140));
}

void note_other_faults(const Case& c, const Verdict& verdict, std::vector<std::string>& notes) {
  const auto& summary = c.facts.summary;
  if (verdict.cause != Cause::out_of_memory && summary.oom_count > 0) {
    notes.push_back(fmt::format("The kernel killed {} for lack of memory, and the job went on.",
                                show_count(summary.oom_count, "process", "processes")));
  }
  const auto* subject = verdict.cause == Cause::ok ? nullptr : subject_of(c, verdict);
  std::vector<const Failure*> crashes;
  for (const auto& failure : c.failures) {
    const bool same_step = subject != nullptr && is_srun_step(*subject->step) &&
                           failure.step->step_id == subject->step->step_id;
    const bool passed_on = subject != nullptr && failure.exit.pid == subject->exit.ppid;
    if (is_crash(failure.exit.status) && &failure != subject && !same_step && !passed_on)
      crashes.push_back(&failure);
  }
  if (!crashes.empty()) {
    const auto& first = *crashes.front();
    std::int64_t others = -1;
    for (const auto* crash : crashes) others += 1 + crash->exit.repeats;
    notes.push_back(fmt::format(
        "At {}, {} crashed with {}{}.{}", when(c, first.exit.ended), show_process(first),
        signal_name(signal_of(first.exit.status)),
        first.exit.same_name_ok_after > 0 ? ", and a later run of it succeeded"
                                          : ", and the job went on",
        others > 0
            ? fmt::format(" So did {}.", show_count(others, "other process", "other processes"))
            : ""));
  }
  if (verdict.owner == Owner::site) return;
  for (const auto& step : summary.steps) {
    if (step.node_faults.empty() || verdict.cause == Cause::ok) continue;
    notes.push_back(fmt::format("At {}, the kernel of {} logged: {}",
                                when(c, step.node_faults.front().at), step.node,
                                step.node_faults.front().text));
    break;
  }
}

// An idle helper and work that mostly waits look alike, so the user must judge.
void note_idle_leftovers(const Case& c, std::vector<std::string>& notes) {
  const auto* batch = batch_step(c.facts);
  if (batch == nullptr) return;
  std::vector<std::string> names;
  for (const auto& process : batch->leftovers.processes) {
    const auto commands = commands_naming(c.facts, process.name);
    if (!is_shell(process.name) && !is_monitor(process.name) && process.name != "srun" &&
        std::ranges::any_of(commands, &ScriptCommand::background) &&
        std::ranges::count(names, process.name) == 0) {
      names.push_back(process.name);
    }
  }
  if (names.empty()) return;
  notes.push_back(fmt::format(
      "The script left {} in the background, nearly idle, and Slurm ended it with the job. If it "
      "had work left, end the script with `wait`.",
      join_words(names)));
}

// With no error message to go by, an exit code may as well be the program's answer.
const Failure* unchecked_failure(const Case& c) {
  const auto found = std::ranges::find_if(c.failures, [&](const Failure& failure) {
    const Exit& exit = failure.exit;
    return reported_signal(exit.status) == 0 && !is_shell(exit.name) && exit.name != "srun" &&
           !exit.ancestors.empty() && is_shell(exit.ancestors.front().name) &&
           is_unchecked_work(c.facts, exit) && !was_handled(c, failure);
  });
  return found == c.failures.end() ? nullptr : &*found;
}

std::string tell_unchecked(const Case& c, const Failure& failure) {
  const Exit& exit = failure.exit;
  auto note = fmt::format("At {}, {} {}, and the script went on. Check its results.",
                          when(c, exit.ended), show_process(failure), show_ending(exit.status));
  const auto last = with_last_output(c.facts, {exit.ended}, exit.offsets).quotes;
  return last.empty() ? note : note + " " + tell_error("had got this far", last.back());
}

}  // namespace

void add_consequences(const Case& c, Verdict& verdict) {
  const bool is_fault = verdict.cause != Cause::ok && verdict.cause != Cause::background_killed &&
                        info(verdict.cause).group != "Slurm";
  if (!is_fault) return;
  const auto* first = subject_of(c, verdict);
  if (verdict.events.empty()) first = name_failed_rank(c, first, verdict);
  if (first != nullptr) {
    add_other_ranks(c, *first, verdict);
    if (probably_lost_output(c, *first)) {
      verdict.checks.push_back(fmt::format(
          "Output that {} still held in its buffer was probably lost.{}", first->exit.name,
          first->exit.name.starts_with("python") ? " `python -u` prevents that." : ""));
    }
  }
  blame_empty_variables(c.facts, verdict);
  if (is_ended_by_slurm(c.state)) return;
  if (c.exited_well() && c.state != JobState::out_of_memory && c.state != JobState::failed) {
    explain_completed(c, first, verdict);
  }
}

void doubt_clean_ending(const Case& c, Diagnosis& diagnosis) {
  const auto error = unweighed_error(c.facts);
  if (error)
    diagnosis.notes.push_back(tell_error("has an error that the job went on after", *error));
  const auto* unchecked = error ? nullptr : unchecked_failure(c);
  if (unchecked != nullptr) diagnosis.notes.push_back(tell_unchecked(c, *unchecked));
  if (error || unchecked != nullptr || !diagnosis.gaps.empty())
    diagnosis.verdict.confidence = Confidence::possible;
}

std::vector<std::string> collect_notes(const Case& c, const Verdict& verdict) {
  std::vector<std::string> notes;
  note_other_faults(c, verdict, notes);
  if (verdict.cause == Cause::ok) note_idle_leftovers(c, notes);
  const bool log_fault_untold =
      c.from_logs && c.from_logs->cause != verdict.cause && !c.from_logs->evidence.empty() &&
      c.from_logs->confidence > Confidence::possible && c.from_logs->cause != Cause::killed &&
      c.from_logs->cause != Cause::out_of_memory && info(c.from_logs->cause).group != "Crash" &&
      verdict.evidence.empty();
  if (log_fault_untold) {
    notes.push_back(tell_error("also has an error", c.from_logs->evidence.front()));
  }
  if (c.facts.job.attempt > 0)
    notes.push_back(fmt::format("This was attempt {} of the job.", c.facts.job.attempt + 1));
  return notes;
}

std::vector<std::string> collect_gaps(const Case& c, const Verdict& verdict) {
  const auto& [source, job, summary] = std::tie(c.facts.source, c.facts.job, c.facts.summary);
  std::vector<std::string> gaps;
  if (source == Source::accounting) {
    gaps.emplace_back(
        "No report was found for this job, so this diagnosis is from Slurm's accounting and the "
        "log alone.");
  } else if (source == Source::recovered) {
    gaps.emplace_back("This report was written later, from the records that the node had saved.");
  } else if (source == Source::epilog && summary.records == 0 && job.kind != JobKind::salloc &&
             !job.launch_failed) {
    gaps.emplace_back("The node kept no record of the job's processes and memory.");
  }
  if (job.controller_silent)
    gaps.emplace_back("Slurm's controller did not answer, so its view of the job is missing.");
  if (summary.nodes_missing > 0)
    gaps.push_back(fmt::format("No record arrived in time from {}.", summary.missing_nodes));
  if (summary.records_unreadable > 0)
    gaps.push_back(show_count(summary.records_unreadable, "step record") + " could not be read.");
  std::int64_t lost = 0;
  bool unwatched = false;
  const StepRecord* unfinished = nullptr;
  for (const auto& step : summary.steps) {
    if (step.step_id == kExternStep) continue;
    lost += step.coverage.exits_lost;
    // These are mostly other jobs', so they matter only when nothing else explains a failure.
    if (verdict.cause == Cause::unknown) lost += step.coverage.exits_unattributed;
    unwatched |= !step.coverage.exits && step.tasks_started > 0;
    if (!step.finished) unfinished = &step;
  }
  if (unwatched) {
    gaps.emplace_back(
        "The kernel's exit records (taskstats) were not available, so a crash inside a script "
        "could go unseen.");
  } else if (lost > 0) {
    gaps.emplace_back("Some of the kernel's exit records were lost, so a crash could go unseen.");
  }
  if (unfinished != nullptr && source == Source::epilog) {
    gaps.push_back(fmt::format("The record of step {}{} stops at {}, before the step ended.",
                               step_name(unfinished->step_id), on_node(unfinished->node),
                               when(c, unfinished->updated)));
  }
  for (const auto& log : c.facts.logs) {
    if (!log.unreadable.empty() && log.role != LogFile::Role::followed && !job.output_unopenable) {
      gaps.push_back(fmt::format("The log could not be read. {}.", log.unreadable));
    }
  }
  return gaps;
}

std::vector<RuledOut> rule_out(const Case& c, const Verdict& verdict) {
  const auto& summary = c.facts.summary;
  const auto everywhere = [&](auto test) {
    return c.usage.measured && summary.nodes_missing == 0 &&
           std::ranges::all_of(summary.steps, test);
  };
  std::vector<RuledOut> ruled_out;
  const auto add = [&](Cause cause, bool is_ruled_out, std::string reason) {
    if (is_ruled_out && cause != verdict.cause) ruled_out.push_back({cause, std::move(reason)});
  };
  add(Cause::out_of_memory, summary.oom_count == 0 && everywhere([](const StepRecord& step) {
                              return step.coverage.kernel_log || step.memory.from_cgroup;
                            }),
      "The kernel killed nothing.");
  add(Cause::segmentation_fault,
      everywhere([](const StepRecord& step) {
        return step.coverage.exits && step.coverage.exits_lost == 0;
      }) &&
          std::ranges::none_of(
              c.failures, [](const Failure& failure) { return is_crash(failure.exit.status); }),
      "No process crashed.");
  add(Cause::time_limit,
      c.facts.job.time_limit > c.usage.elapsed() && c.usage.elapsed() > 0 &&
          c.state != JobState::timeout,
      fmt::format("The job ran for {} of its {}.", show_duration(c.usage.elapsed()),
                  show_duration(c.facts.job.time_limit)));
  add(Cause::hang, c.usage.measured && !c.usage.is_long_tail(c.usage.quiet_since),
      "There was no long silence at the end.");
  const auto is_space = [](const Probe& probe) { return probe.kind == Probe::Kind::space; };
  add(Cause::disk_full,
      std::ranges::any_of(c.facts.probes, is_space) &&
          std::ranges::none_of(c.facts.probes,
                               [&](const Probe& probe) { return is_space(probe) && probe.shows; }),
      "The output and working folders have room now.");
  return ruled_out;
}

}  // namespace diag
