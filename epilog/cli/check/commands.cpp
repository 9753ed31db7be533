// Commands that do not fit the request, or that the job would not wait for.
#include <fmt/format.h>

#include <csignal>
#include <span>

#include "epilog/cli/check/parts.h"
#include "epilog/diagnose/wording.h"
#include "epilog/inspect/script/launchers.h"
#include "epilog/inspect/script/script.h"

namespace diag {
namespace {

constexpr std::int64_t kLongestPause =
    120;  // Seconds; a longer sleep is meant to keep the job alive.

std::string_view name_of_command(const ScriptCommand& command) {
  return base_name(command.expanded[0]);
}

// Fewer ranks than tasks are right where each rank has threads, or where launches share the job.
bool leaves_tasks_idle(const Submission& submission, const ScriptCommand& command) {
  const auto launches =
      std::ranges::count_if(submission.script.commands,
                            [](const ScriptCommand& other) { return !launch_of(other).empty(); });
  return launches == 1 && !command.background && !command.conditional &&
         !submission.script.commands_cut && !submission.text.contains("_NUM_THREADS") &&
         !has_word(launch_of(command),
                   {"--map-by", "-ppn", "-npernode", "--npernode", "-c", "--cpus-per", "-nt"});
}

void check_task_counts(const Submission& submission, Complaints& complaints) {
  if (submission.is_heterogeneous() || submission.option("overcommit") != nullptr) return;
  const auto tasks = submission.tasks();
  for (const auto& command : submission.script.commands) {
    const auto count = fixed_count(command);
    if (!count || count == tasks) continue;
    const auto launcher = base_name(launch_of(command)[0]);
    const std::vector advice{advise_on_count(command, *count)};
    const auto starts =
        fmt::format("{} starts {}", launcher, show_count(*count, "process", "processes"));
    if (tasks && (*count > *tasks || leaves_tasks_idle(submission, command))) {
      // srun can split the CPUs of fewer, larger tasks.
      const bool may_fit =
          launcher == "srun" && *count <= *tasks * submission.number("cpus-per-task").value_or(1);
      complaints.push_back(
          {"task-mismatch", command.quote,
           fmt::format("{}, but the job asks for {}{}.", starts, show_count(*tasks, "task"),
                       *count < *tasks ? ", so the rest would sit idle" : ""),
           advice, may_fit});
    } else if (!tasks && submission.option("ntasks") == nullptr &&
               submission.option("ntasks-per-node") == nullptr &&
               submission.option("exclusive") == nullptr &&
               *count > submission.number("nodes").value_or(1)) {
      complaints.push_back({"task-mismatch", command.quote,
                            starts + ", but the job does not ask for a number of tasks. That works "
                                     "only where jobs get whole nodes.",
                            advice, true});
    }
  }
}

// It is over in a moment, and so keeps nothing alive.
bool is_brief(const ScriptCommand& command) {
  const auto name = name_of_command(command);
  if (name == "sleep" && command.expanded.size() == 2) {
    const auto& time = command.expanded[1];
    return leading_integer(time).value_or(kLongestPause + 1) <= kLongestPause &&
           time.find_first_of("mhd") == std::string::npos;
  }
  return is_one_of(
      name, {"echo", "printf", "date", "exit", "cd", "popd", "export", "set", "disown", "hostname",
             "pwd", "ls", "deactivate", "conda", "module", "trap", "expr", "seq", "basename"});
}

void check_background(const Submission& submission, Complaints& complaints) {
  const auto& commands = submission.script.commands;
  const auto last =
      std::ranges::find(commands.rbegin(), commands.rend(), true, &ScriptCommand::background);
  if (last == commands.rend() || !std::all_of(commands.rbegin(), last, is_brief)) return;
  // A loop or a function may come back to a `wait` that stands above it.
  const auto waits = [](const ScriptCommand& command) {
    return name_of_command(command) == "wait" && command.conditional;
  };
  if (last->conditional && std::ranges::any_of(commands, waits)) return;
  complaints.push_back({"background-killed",
                        last->quote,
                        "This runs in the background (&) and nothing waits for it. The job ends "
                        "when the script does, and Slurm then "
                        "kills whatever still runs.",
                        {{"Add this line after the last command that ends in &:", {"wait"}}}});
}

template <typename Test>
bool any_command(const Submission& submission, Test test) {
  const auto has = [&](const ScriptFacts& script) {
    return std::ranges::any_of(script.commands, test);
  };
  return has(submission.script) || std::ranges::any_of(submission.called, has);
}

void check_signal(const Submission& submission, Complaints& complaints) {
  const Directive* option = submission.option("signal");
  if (option == nullptr || dialect_of(submission.script.interpreter) != Dialect::bourne) return;
  std::string_view rest = option->value;
  const bool to_script =
      rest.contains(":") && take_until(rest, ':').find_first_of("Bb") != std::string_view::npos;
  const int number = parse_signal(rest.substr(0, rest.find('@')));
  if (number == 0) return;
  const auto signal = signal_name(number);
  const bool trapped = any_command(submission, [&](const ScriptCommand& command) {
    return name_of_command(command) == "trap" &&
           std::ranges::any_of(command.expanded, [&](const std::string& word) {
             return parse_signal(word) == number || word == std::string{kUnknownText};
           });
  });
  const auto runs = [&](std::string_view name) {
    return any_command(
        submission, [&](const ScriptCommand& command) { return name_of_command(command) == name; });
  };
  const bool has_steps = any_command(submission, [](const ScriptCommand& command) {
    return std::ranges::any_of(command.expanded, is_launcher) || !is_exact(command.expanded[0]);
  });
  const auto complain = [&](const std::string& text, const std::vector<Advice>& advice) {
    complaints.push_back({"signal-unheard", option->quote, text, advice});
  };
  const Advice send_to_script{"To send it to the script's trap, write:",
                              {fmt::format("#SBATCH --signal=B:{}", rest)}};
  if (!to_script && !has_steps) {
    complain(
        fmt::format(
            "{} would reach nobody: without B:, Slurm sends it only to programs that srun started.",
            signal),
        {trapped ? send_to_script : Advice{"Start the program that handles it with srun."}});
  } else if (!to_script && trapped && (number == SIGUSR1 || number == SIGUSR2) &&
             submission.called.empty()) {
    complain(fmt::format("The script's trap would never run: without B:, {} goes only to programs "
                         "that srun started.",
                         signal),
             {send_to_script});
  } else if (to_script && !trapped && !runs("exec") && number != SIGKILL && number != SIGTERM) {
    complain(fmt::format("With B:, {} goes only to the script's own shell, which has no trap for "
                         "it. Your program would not get it.",
                         signal),
             {{"Start the program with exec, so that it takes the shell's place, or start it with "
               "srun and drop the B:."}});
  } else if (to_script && trapped && !runs("wait") && !runs("exec") && !runs("sleep")) {
    complain(fmt::format("The trap for {} would run too late: the shell acts on a signal only once "
                         "the command in the foreground has ended.",
                         signal),
             {{"End the long command's line with &, and put this on the next line:", {"wait"}}});
  }
}

// Only notes: the option may come later on the command line, or from the site.
void check_request_variables(const Submission& submission, Complaints& complaints) {
  for (const auto& variable : submission.script.request_variables) {
    // --ntasks-per-node and the like imply --ntasks.
    const bool is_asked = std::ranges::any_of(submission.options, [&](const Directive& given) {
      return given.option.starts_with(variable.option);
    });
    if (is_asked) continue;
    complaints.push_back({"empty-variable",
                          variable.quote,
                          fmt::format("This line needs ${}, which would be empty.", variable.name),
                          {variable.advice},
                          true});
  }
}

}  // namespace

void check_commands(const Submission& submission, Complaints& complaints) {
  check_task_counts(submission, complaints);
  check_request_variables(submission, complaints);
  if (submission.script.commands_cut) return;  // The wait or the trap may be further down.
  check_background(submission, complaints);
  check_signal(submission, complaints);
}

}  // namespace diag
