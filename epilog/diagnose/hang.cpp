// Jobs that had stopped making progress before Slurm ended them.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "common/strings.h"
#include "epilog/diagnose/ending.h"
#include "epilog/diagnose/rules.h"
#include "epilog/diagnose/waits.h"
#include "epilog/diagnose/wording.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

// Deadlocked ranks score under 2%, and healthy ones that communicate heavily over 10%.
constexpr double kSpinningShare = 0.05;
constexpr size_t kFewestBursts = 3;

using Steps = std::vector<const StepRecord*>;

Steps steps_alive_at_end(const Case& c) {
  Steps steps;
  for (const auto& step : c.facts.summary.steps) {
    const bool alive = !step.finished || step.updated >= c.usage.ended - 3 * kSecond;
    if (alive && step.step_id != kExternStep) steps.push_back(&step);
  }
  return steps;
}

std::vector<const LiveProcess*> waiters(const Steps& steps) {
  std::vector<const LiveProcess*> all;
  for (const auto* step : steps) {
    for (const auto* process : innermost(step->latest)) all.push_back(process);
  }
  return all;
}

template <typename Test>
bool any_waiter(const Steps& steps, Test test) {
  return std::ranges::any_of(waiters(steps),
                             [&](const LiveProcess* process) { return test(*process); });
}

// The work may be going on where no record shows it: in other jobs, or on a silent node.
bool waits_for_work_elsewhere(const Case& c, const Steps& steps) {
  const bool nodes_missing = c.facts.summary.nodes_missing > 0;
  const bool driver = script_runs(c.facts, "nextflow") || script_runs(c.facts, "sbatch") ||
                      script_runs(c.facts, "squeue");
  return driver || any_waiter(steps, [&](const LiveProcess& process) {
           return is_one_of(process.name, {"sbatch", "snakemake", "ssh"}) ||
                  (nodes_missing && process.name == "srun");
         });
}

// One long `sleep` is the script's own choice. A loop of short ones is waiting for something.
bool sleeps_on_purpose(const Case& c, const Steps& steps) {
  const auto all = waiters(steps);
  const Millis midway = (c.usage.idle_since + c.usage.ended) / 2;
  return !all.empty() && std::ranges::all_of(all, [&](const LiveProcess* process) {
    return process->name == "srun" || (process->name == "sleep" && process->started < midway);
  }) && any_waiter(steps, [](const LiveProcess& process) { return process.name == "sleep"; });
}

bool is_blocked(const LiveProcess& process) {
  return process.wait != Wait::timer && process.wait != Wait::none && process.name != "srun" &&
         process.wait != Wait::child && !is_monitor(process.name);
}

// More srun commands than running steps: one of them has no CPUs yet.
bool srun_is_queued(const Steps& steps) {
  std::vector<std::uint32_t> ids;
  for (const auto* step : steps) {
    if (is_srun_step(*step) && std::ranges::count(ids, step->step_id) == 0)
      ids.push_back(step->step_id);
  }
  return std::ranges::count(waiters(steps), "srun", &LiveProcess::name) > std::ssize(ids);
}

std::string tell_waits(const Steps& steps, bool queued, bool several_nodes) {
  constexpr size_t kMostPhrases = 4;
  std::vector<std::string> phrases;
  for (const auto* step : steps) {
    for (const auto& phrase : describe_waits(step->latest)) {
      if (!phrase.ends_with("its step"))
        phrases.push_back(phrase + (several_nodes ? on_node(step->node) : ""));
    }
  }
  if (queued) {
    phrases.insert(phrases.begin(),
                   "an srun was waiting for CPUs or memory that another step held");
  }
  return phrases.empty() ? "" : fmt::format(" At the end, {}.", join_words(phrases, kMostPhrases));
}

bool waits_for_a_monitor(const Facts& facts, const Steps& steps) {
  const auto& commands = facts.script.commands;
  const auto is_plain_wait = [](const ScriptCommand& command) {
    return command.words == std::vector<std::string>{"wait"};
  };
  const auto runs_in_background = [&](const LiveProcess* process) {
    const auto named = commands_naming(facts, process->name);
    return is_monitor(process->name) && !named.empty() &&
           std::ranges::all_of(named, &ScriptCommand::background);
  };
  const auto all = waiters(steps);
  return !all.empty() && std::ranges::all_of(all, runs_in_background) &&
         std::ranges::any_of(commands, is_plain_wait);
}

std::string advise_on_wait(const Facts& facts, const Steps& steps, bool queued) {
  const auto has = [&](Wait wait) {
    return any_waiter(steps, [&](const LiveProcess& process) {
      return process.wait == wait && process.name != "srun";
    });
  };
  if (has(Wait::disk))
    return "A filesystem stopped answering. Send this report to the cluster's support, and submit "
           "the job again once it is back.";
  if (queued)
    return "Each step holds its CPUs and memory until it ends. To run steps side by side, give "
           "each srun a share (--exact -n1 --mem=...), or let them share with --overlap.";
  if (waits_for_a_monitor(facts, steps))
    return "A plain `wait` also waits for a background loop or monitor that never ends. Kill that "
           "first, or wait only for the work: `wait $pid`.";
  if (has(Wait::input))
    return "A job has no keyboard. Give the program its answers with options, or from a file with "
           "`< answers.txt`.";
  if (has(Wait::file_lock))
    return "Find the other process or job that holds the lock on that file.";
  if (has(Wait::stopped))
    return "Find what sent SIGSTOP, or what reads from a terminal in the background.";
  if (has(Wait::socket))
    return "Check that the other end of the connection is running, and that compute nodes can "
           "reach it. Many clusters block the internet.";
  if (has(Wait::pipe))
    return "Check that each pipe or queue has a process at its other end that reads or writes it, "
           "and closes it when done.";
  if (has(Wait::lock))
    return "Look for a deadlock: threads or processes that wait for each other, or for a worker "
           "that has gone.";
  return "Check what the program waits for after its last output.";
}

// The start of the step's last run of bursts in which no thread did work of its own; else 0.
Millis spinning_since(const StepRecord& step) {
  const auto& bursts = step.bursts;
  const auto working = std::find_if(bursts.rbegin(), bursts.rend(), [](const Burst& burst) {
    return burst.samples == 0 || burst.working_share > kSpinningShare;
  });
  return static_cast<size_t>(working - bursts.rbegin()) >= kFewestBursts ? working.base()->at : 0;
}

std::optional<Verdict> judge_spin(const Case& c, const Steps& steps) {
  if (!c.usage.is_long_tail(c.usage.quiet_since)) return std::nullopt;
  constexpr double kBusyStepCpus = 0.1;
  const StepRecord* example = nullptr;
  Millis since = c.usage.quiet_since;
  int threads = 0;
  for (const auto* step : steps) {
    const Millis spinning = spinning_since(*step);
    if (spinning == 0) {
      if (cpus_since(*step, (c.usage.quiet_since + c.usage.ended) / 2) >= kBusyStepCpus)
        return std::nullopt;
      continue;
    }
    // If no burst ever saw work, the spinning began when the output stopped.
    if (spinning != step->bursts.front().at) since = std::max(since, spinning);
    threads += step->bursts.back().busy_threads;
    example = step;
  }
  if (example == nullptr || !c.usage.is_long_tail(since)) return std::nullopt;

  std::vector<std::string> names;
  for (const auto& process : example->latest.processes) {
    if (process.recent_cpus >= kBusyStepCpus)
      names.push_back(fmt::format("{} (pid {})", process.name, process.pid));
  }
  const auto& library = example->bursts.back().library;
  return Verdict{
      .confidence = Confidence::likely,
      .headline = fmt::format("probably hung: it spun in {} for {} without progress", library,
                              show_duration(c.usage.ended - since)),
      .at = since,
      .events = {{since,
                  fmt::format("From here on there was no I/O or output. The CPUs stayed busy, "
                              "but whenever it was sampled, {} only waiting, in {}{}{}.",
                              threads == 1 ? "the one busy thread was"
                                           : fmt::format("its {} busy threads were", threads),
                              library, names.empty() ? "" : ": ", join_words(names))}},
      .advice = {{"This is what a deadlock looks like. Check that every receive has its send, and "
                  "that every rank or thread reaches each barrier and collective call."}}};
}

std::optional<Verdict> judge_idle(const Case& c, const Steps& steps) {
  const Millis since = c.usage.idle_since;
  if (!c.usage.is_long_tail(since) || waits_for_work_elsewhere(c, steps)) return std::nullopt;
  const bool queued = srun_is_queued(steps) || log_ends_with_queued_srun(c.facts);
  const bool blocked = queued || any_waiter(steps, is_blocked);
  if (!blocked && (c.state == JobState::cancelled || sleeps_on_purpose(c, steps)))
    return std::nullopt;
  const bool on_disk =
      any_waiter(steps, [](const LiveProcess& process) { return process.wait == Wait::disk; });
  return Verdict{
      .confidence = blocked ? Confidence::likely : Confidence::possible,
      .owner = on_disk ? Owner::site : Owner::user,
      .headline =
          fmt::format("hung: it did nothing for its last {}", show_duration(c.usage.ended - since)),
      .at = since,
      .events = {{since, "From here on there was no CPU use, I/O or output." +
                             tell_waits(steps, queued, c.facts.summary.nodes_reported > 1)}},
      .advice = {{advise_on_wait(c.facts, steps, queued)}}};
}

}  // namespace

std::optional<Verdict> judge_hang(const Case& c) {
  if (!c.usage.measured || is_interactive(c.facts)) return std::nullopt;
  const auto steps = steps_alive_at_end(c);
  auto verdict = judge_idle(c, steps);
  if (!verdict) verdict = judge_spin(c, steps);
  if (!verdict) return std::nullopt;

  verdict->cause = Cause::hang;
  if (verdict->owner == Owner::nobody) verdict->owner = Owner::user;
  const auto& summary = c.facts.summary;
  if (summary.gpu_opened || summary.nodes_missing > 0) {
    verdict->confidence = Confidence::possible;
    verdict->checks.emplace_back(
        summary.gpu_opened ? "The job had a GPU open, and work on a GPU cannot be seen from here."
                           : "The job may have been working on a node whose record is missing.");
  }
  if (verdict->confidence == Confidence::possible) {
    verdict->headline = fmt::format("may have hung: no progress was seen for its last {}",
                                    show_duration(c.usage.ended - verdict->at));
  }
  auto& event = verdict->events.front();
  event.quotes = last_lines(c.facts, 1);
  if (!event.quotes.empty()) event.text += " The last output:";
  return verdict;
}

const Failure* dead_worker(const Case& c, Millis hung_since) {
  const Millis slack = std::max(15 * kSecond, c.usage.elapsed() / 25);
  const auto found = std::ranges::find_if(c.failures, [&](const Failure& failure) {
    const auto& exit = failure.exit;
    const int signal = signal_of(exit.status);
    if (signal == SIGPIPE || is_monitor(exit.name) || exit.name == "srun") return false;
    const auto& live = failure.step->latest.processes;
    if (exit.is_task) {
      return is_srun_step(*failure.step) &&
             std::ranges::any_of(steps_alive_at_end(c), [&](const StepRecord* step) {
               return step->step_id == failure.step->step_id;
             });
    }
    const auto parent = std::ranges::find(live, exit.ppid, &LiveProcess::pid);
    if (parent == live.end()) return false;
    const bool has_peers =
        std::ranges::count(live, exit.name, &LiveProcess::name) > 0 && !is_shell(exit.name);
    const bool just_before = exit.ended >= hung_since - slack;
    // A pool goes on with its other tasks, and waits for the lost one only at the end.
    if (signal == SIGKILL) return has_peers || (just_before && !is_shell(parent->name));
    return has_peers && just_before && !is_shell(parent->name);
  });
  return found == c.failures.end() ? nullptr : &*found;
}

}  // namespace diag
