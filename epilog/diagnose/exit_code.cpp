// Failures that left no message: what the exit codes, the script and the disks can still tell.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "common/strings.h"
#include "epilog/diagnose/asides.h"
#include "epilog/diagnose/rules.h"
#include "epilog/diagnose/wording.h"

namespace diag {
namespace {

constexpr size_t kLastLineCount = 5;
constexpr int kNotExecutableCode = 126;

// The failed child whose status the process then ended with, if it did nothing in between.
const Failure* passed_on_by(const Case& c, const Failure& parent) {
  const bool through_srun = parent.exit.name == "srun";
  // A shell passes a child's signal on as an exit code, so one that a signal ended got its own.
  if (is_shell(parent.exit.name) && signal_of(parent.exit.status) != 0) return nullptr;
  const Failure* found = nullptr;
  for (const auto& child : c.failures) {
    if (exit_code_of(child.exit.status) != exit_code_of(parent.exit.status) || &child == &parent ||
        child.exit.ended > parent.exit.ended) {
      continue;
    }
    if (through_srun) {
      const bool its_task = child.exit.is_task && is_srun_step(*child.step) &&
                            child.exit.started >= parent.exit.started;
      if (its_task && found == nullptr) found = &child;
    } else if (child.step == parent.step && child.exit.ppid == parent.exit.pid) {
      // An EXIT trap may tidy up afterwards, and the rest of a pipeline may start late.
      constexpr int kTidyingCommands = 3;
      const auto& above = child.exit.ancestors;
      if (above.empty() || above.front().children_ok_after <= kTidyingCommands) found = &child;
    }
  }
  return found;
}

// The innermost process whose status became the job's.
const Failure* origin_of_status(const Case& c) {
  const auto is_top = [&](const Failure& failure) {
    return failure.exit.is_task &&
           (failure.step->step_id == kBatchStep || c.facts.job.kind != JobKind::batch);
  };
  const auto top = std::ranges::find_if(c.failures, is_top);
  if (top == c.failures.end()) return nullptr;
  const Failure* origin = &*top;
  for (size_t depth = 0; depth < c.failures.size(); ++depth) {
    const auto* child = passed_on_by(c, *origin);
    if (child == nullptr) break;
    origin = child;
  }
  return origin;
}

// The script's own `exit N`.
const ScriptCommand* exit_command(const Facts& facts, int code) {
  const ScriptCommand* found = nullptr;
  for (const auto& command : facts.script.commands) {
    if (command.words != std::vector<std::string>{"exit", std::to_string(code)}) continue;
    if (found != nullptr) return nullptr;
    found = &command;
  }
  return found;
}

// The only command that runs the program, if its stderr goes to /dev/null.
const ScriptCommand* command_without_stderr(const Facts& facts, std::string_view name) {
  const auto commands = commands_naming(facts, name);
  return commands.size() == 1 && discards_stderr(commands[0]) ? commands[0] : nullptr;
}

// Unix programs put their name before a complaint, whatever its wording.
std::optional<Quote> own_last_words(const Case& c, const Exit& exit) {
  if (is_shell(exit.name) || exit.name == "srun" || signal_of(exit.status) != 0) return {};
  const auto lines = last_lines(c.facts, 1);
  const auto own = std::ranges::find_if(lines, [&](const Quote& line) {
    return line.text.starts_with(exit.name + ": ") && !line.text.contains("arning");
  });
  return own == lines.end() ? std::nullopt : std::optional(*own);
}

Advice trace_advice() {
  return {
      "To see which command fails, add this before the script's first command and run the job "
      "again:",
      {"set -x"}};
}

void add_last_lines(const Case& c, Verdict& verdict) {
  auto lines = last_lines(c.facts, kLastLineCount);
  if (!lines.empty()) {
    verdict.events.push_back({0, "The last output:", std::move(lines)});
  } else if (has_read_a_log(c.facts)) {
    verdict.events.push_back({0, "The job's own programs wrote no output."});
  }
}

// Adds why the script stopped at this failure, and how to let it go on.
void blame_errexit(const Case& c, const Failure& failure, Verdict& verdict) {
  const auto& exit = failure.exit;
  const auto& script = c.facts.script;
  const auto commands = commands_naming(c.facts, exit.name);
  const bool broken_pipe = signal_of(exit.status) == SIGPIPE;
  const bool piped = script.pipefail &&
                     (broken_pipe || std::ranges::any_of(commands, &ScriptCommand::in_pipeline));
  const bool no_match =
      exit_code_of(exit.status) == 1 && (exit.name.ends_with("grep") || exit.name == "rg");
  if (!script.errexit && !piped && !no_match) return;

  const std::string_view setting = !piped           ? "`set -e`"
                                   : script.errexit ? "`set -e` and `pipefail`"
                                                    : "`pipefail`";
  auto& event = verdict.events.front();
  verdict.cause = Cause::application_error;
  verdict.confidence = Confidence::likely;
  if (script.errexit || piped) {
    verdict.headline =
        fmt::format("stopped because {} {}, under {}", exit.name,
                    broken_pipe ? "was ended by SIGPIPE" : show_ending(exit.status), setting);
    event.text += fmt::format(" Under {}, that fails the script without a message.", setting);
  }
  if (commands.size() == 1) event.quotes = {commands.front()->quote};
  if (broken_pipe) {
    verdict.advice = {
        {"SIGPIPE only means that the next command in the pipeline, such as `head`, "
         "had read all that it wanted. To allow that, put this before the pipeline:",
         {"set +o pipefail"}}};
  } else if (no_match) {
    verdict.advice = {{fmt::format("{} exits with code 1 when it finds nothing. If that is "
                                   "acceptable, add this to the end of the command:",
                                   exit.name),
                       {"|| true"}}};
  }
}

Verdict tell_own_exit(const Case& c, int code) {
  Verdict verdict{
      .owner = Owner::user,
      .headline = fmt::format("failed with exit code {}{}", code,
                              has_read_a_log(c.facts) ? ", and no error message says why" : ""),
      .at = c.usage.ended};
  const auto last =
      std::find_if(c.failures.rbegin(), c.failures.rend(), [&](const Failure& failure) {
        return !failure.exit.is_task && failure.exit.name != "slurm_script" &&
               failure.exit.ended <= c.usage.ended;
      });
  if (last != c.failures.rend()) {
    verdict.events.push_back(
        {last->exit.ended, fmt::format("The last process to fail was {}, which {}.",
                                       show_process(*last), show_ending(last->exit.status))});
  }
  if (const auto* command = exit_command(c.facts, code)) {
    verdict.headline = fmt::format("failed: its script ended with exit code {}", code);
    verdict.events.push_back({c.usage.ended,
                              fmt::format("The script exited with code {}, probably here:", code),
                              {command->quote}});
    verdict.advice.push_back({"Check what leads the script to that line."});
  } else {
    if (c.usage.measured)
      verdict.events.push_back(
          {c.usage.ended, fmt::format("The script exited with code {}.", code)});
    verdict.advice.push_back(trace_advice());
  }
  add_last_lines(c, verdict);
  if (code == 1) blame_builtin(c, verdict);
  return verdict;
}

// A full disk cannot log its own error, and a fault in the script's text often garbles it.
void add_what_probes_show(const Case& c, Verdict& verdict) {
  const auto full = std::ranges::find_if(c.facts.probes, [](const Probe& probe) {
    return probe.kind == Probe::Kind::space && probe.shows;
  });
  if (full != c.facts.probes.end()) {
    verdict.cause = *full->shows;
    verdict.confidence = Confidence::likely;
    verdict.headline = verdict.cause == Cause::disk_quota
                           ? "failed, probably because a disk quota is used up"
                           : "failed, probably because a disk is full";
    verdict.checks.push_back(full->text);
    verdict.advice = full->advice;
  } else if (verdict.cause == Cause::unknown && !c.facts.script.problems.empty()) {
    const auto& problem = c.facts.script.problems.front();
    verdict.cause = problem.cause;
    verdict.headline = "failed, possibly because of a fault in its script's text";
    verdict.events.insert(verdict.events.begin(), {0, problem.text, {problem.quote}});
    verdict.advice = {problem.advice};
  }
}

Verdict tell_status(const Case& c) {
  if (!c.status || c.exited_well()) {
    Verdict verdict{.headline = "failed, and the evidence does not say why"};
    add_last_lines(c, verdict);
    return verdict;
  }
  const auto* origin = origin_of_status(c);
  const bool is_script = origin == nullptr || origin->exit.name == "slurm_script";
  if (origin != nullptr && (!is_script || signal_of(origin->exit.status) != 0)) {
    Verdict verdict = judge_failure(c, *origin);
    if (verdict.cause == Cause::unknown || signal_of(origin->exit.status) == SIGPIPE)
      blame_errexit(c, *origin, verdict);
    return verdict;
  }
  const int code = exit_code_of(*c.status);
  // With exit records, a signal would have been seen; this is then the script's own number.
  const bool watched =
      origin != nullptr && origin->step->coverage.exits && origin->step->coverage.exits_lost == 0;
  if (const int signal = reported_signal(*c.status); signal != 0 && !watched)
    return judge_signal(c, signal);
  Verdict verdict = tell_own_exit(c, code);
  if ((code == kNotFoundCode || code == kNotExecutableCode) &&
      exit_command(c.facts, code) == nullptr) {
    const bool missing = code == kNotFoundCode;
    verdict.cause = missing ? Cause::command_not_found : Cause::permission_denied;
    verdict.headline =
        fmt::format("failed with exit code {}, which a shell gives when a command {}", code,
                    missing ? "is not found" : "cannot be executed");
  }
  return verdict;
}

}  // namespace

Verdict judge_failure(const Case& c, const Failure& failure) {
  const auto& exit = failure.exit;
  const int signal = signal_of(exit.status);
  if (signal != 0 && signal != SIGPIPE) return judge_signal(c, failure);
  Verdict verdict{
      .owner = Owner::user,
      .headline = fmt::format("failed: {} {}{}", exit.name, show_ending(exit.status),
                              on_node(failure.step->node)),
      .at = exit.ended,
      .events = {{exit.ended,
                  fmt::format("{} {}.", show_process(failure), show_ending(exit.status))}},
      .advice = {{fmt::format(
          "{} Look for a log file of {}'s own, or for the meaning of that code in its manual.",
          has_read_a_log(c.facts) ? "No error message was found in the output."
                                  : "The output could not be read.",
          exit.name)}}};
  if (is_shell(exit.name)) verdict.advice = {trace_advice()};
  if (auto complaint = own_last_words(c, exit)) {
    verdict.cause = Cause::application_error;
    verdict.confidence = Confidence::likely;
    verdict.evidence = {std::move(*complaint)};
    verdict.advice = {
        {fmt::format("The line that starts with `{}:` is that program's own message. "
                     "Look it up in its manual.",
                     exit.name)}};
  }
  if (const auto* silenced = command_without_stderr(c.facts, exit.name)) {
    verdict.events.push_back({0, "The script discards its error messages:", {silenced->quote}});
    verdict.advice = {{"Remove the redirection to /dev/null, and run the job again."}};
  }
  if (exit.name == "timeout" && exit_code_of(exit.status) == kTimeoutCode) {
    verdict.cause = Cause::killed;
    verdict.confidence = Confidence::likely;
    verdict.headline = "failed: the script's own `timeout` command stopped a program";
    verdict.advice = {{"This is not Slurm's time limit. Give `timeout` a longer duration."}};
  }
  add_last_lines(c, verdict);
  return verdict;
}

Verdict judge_exit_code(const Case& c) {
  Verdict verdict = tell_status(c);
  if (verdict.cause != Cause::killed && info(verdict.cause).group != "Crash")
    add_what_probes_show(c, verdict);
  return verdict;
}

std::optional<Verdict> judge_failed_step(const Case& c) {
  const auto failed = std::ranges::find_if(c.failures, [&](const Failure& failure) {
    // A step that a signal ended is one that the script itself stopped.
    if (!failure.exit.is_task || !is_srun_step(*failure.step) ||
        reported_signal(failure.exit.status) != 0)
      return false;
    const auto commands = commands_naming(c.facts, failure.step->command);
    const bool checked = !commands.empty() && std::ranges::all_of(commands, &ScriptCommand::tested);
    const bool asks_a_question =
        is_one_of(failure.exit.name, {"grep", "test", "timeout", "diff", "cmp", "pgrep", "pkill"});
    return !checked && !asks_a_question && !was_handled(c, failure);
  });
  if (failed == c.failures.end() || c.facts.job.kind == JobKind::salloc) return std::nullopt;
  Verdict verdict = judge_failure(c, *failed);
  verdict.cause = Cause::application_error;
  add_what_probes_show(c, verdict);
  return verdict;
}

}  // namespace diag
