#include "epilog/diagnose/asides.h"

#include <algorithm>
#include <csignal>
#include <functional>

#include "common/strings.h"
#include "epilog/diagnose/lookup.h"
#include "epilog/diagnose/wording.h"

namespace diag {
namespace {

std::string_view captured(const Finding& finding, const std::string& name) {
  const auto found = finding.captures.find(name);
  return found == finding.captures.end() ? std::string_view() : found->second;
}

// The command that was missing, or that put its name before the message.
std::string_view tool_of(const Finding& finding) {
  std::string_view text = finding.quote.text;
  const auto missing = captured(finding, "command");
  return missing.empty() ? take_until(text, ':') : missing;
}

// Whether the job's own script missed a command, and each of its uses passes the test.
template <typename Test>
bool every_use(const Facts& facts, const Finding& finding, Test test) {
  const auto name = captured(finding, "command");
  if (name.empty() || !finding.quote.text.contains("/slurm_script: ")) return false;
  const auto commands = commands_naming(facts, name);
  return !commands.empty() && std::ranges::all_of(commands, test);
}

// `pigz f || gzip f`
bool has_fallback(const Facts& facts, const Finding& finding) {
  return every_use(facts, finding, [&](const ScriptCommand* command) {
    if (!command->tested || command == &facts.script.commands.back()) return false;
    const ScriptCommand& next = *std::next(command);
    const auto& line = command->quote.text;
    return next.quote.line == command->quote.line && line.contains("||") && !line.contains("&&") &&
           !is_one_of(next.words.front(), {"echo", "printf", "true", ":", "exit", "return"}) &&
           next.words.size() > 1 && next.words.back() == command->words.back();
  });
}

bool only_logs_the_commit(const Facts& facts, const Finding& finding) {
  const auto changes_files = [](const ScriptCommand* command) {
    return std::ranges::any_of(command->words, [](const std::string& word) {
      return is_one_of(word, {"clone", "pull", "checkout", "submodule", "apply", "commit", "push"});
    });
  };
  return (captured(finding, "command") == "git" ||
          finding.quote.text.contains("not a git repository")) &&
         std::ranges::none_of(commands_naming(facts, "git"), changes_files);
}

bool asks_for_no_work(const ScriptCommand& command) {
  const auto& words = command.words;
  const bool lists_packages =
      is_one_of(words[command.program], {"pip", "pip3", "conda", "mamba"}) &&
      is_one_of(words.back(), {"list", "freeze", "info"});
  return words.front() == "which" || lists_packages ||
         is_one_of(words.back(), {"--version", "-version", "-V", "--hardware", "--show"});
}

bool does_work(const ScriptCommand& command) {
  const auto name = base_name(command.expanded[command.program]);
  return !command.conditional && !is_reporter(name) && !is_monitor(name) &&
         !is_one_of(name,
                    {"echo",  "printf", "exit",   "cd",    "pwd",       "export", "set",  "source",
                     ".",     "[",      "[[",     "test",  "true",      ":",      "wait", "module",
                     "conda", "ls",     "rm",     "rmdir", "cp",        "mv",     "ln",   "mkdir",
                     "touch", "chmod",  "cat",    "head",  "wc",        "grep",   "sort", "rsync",
                     "tar",   "gzip",   "sbatch", "kill",  "deactivate"});
}

// A checkpoint or an old result that was not there to be moved or shown before the work began.
bool missed_a_file_before_the_work(const Facts& facts, const Finding& finding) {
  const auto tool = tool_of(finding);
  const bool moves = is_one_of(tool, {"cp", "mv"}) && finding.quote.text.contains(": cannot stat");
  if (finding.cause != Cause::file_not_found ||
      !(moves || is_one_of(tool, {"cat", "head", "tail", "ls"})))
    return false;
  auto uses = commands_naming(facts, tool);
  const auto names_it = [&](const ScriptCommand* command) {
    return std::ranges::count(command->expanded, captured(finding, "path")) > 0;
  };
  if (std::ranges::any_of(uses, names_it)) std::erase_if(uses, std::not_fn(names_it));
  const auto passes_data_on = [](const ScriptCommand* command) {
    return command->in_pipeline || !command->outputs.empty() || command->gives_value;
  };
  const auto& all = facts.script.commands;
  return !uses.empty() && std::ranges::none_of(uses, passes_data_on) &&
         std::none_of(all.data(), uses.front(), does_work) &&
         std::any_of(std::next(uses.back()), all.data() + all.size(), does_work);
}

}  // namespace

bool is_reporter(std::string_view name) {
  return is_one_of(
      name, {"lscpu",    "lspci",  "lsblk",       "lstopo", "lsb_release", "hostname", "uname",
             "free",     "quota",  "tree",        "sacct",  "scontrol",    "seff",     "sinfo",
             "squeue",   "sstat",  "jobstats",    "mail",   "mailx",       "sendmail", "ping",
             "ifconfig", "ibstat", "ibv_devinfo", "column"});
}

bool discards_stderr(const ScriptCommand* command) {
  return std::ranges::any_of(command->outputs, [](const OutputFile& file) {
    return file.has_stderr && file.path == "/dev/null";
  });
}

bool is_routine_exit(const Exit& exit) {
  const int signal = reported_signal(exit.status);
  if (signal == SIGPIPE || signal == SIGTERM || signal == SIGHUP) return true;
  return exit.name.ends_with("grep") || is_reporter(exit.name) ||
         is_one_of(exit.name,
                   {"test", "[", "diff", "cmp", "which", "pkill", "kill", "timeout", "rm", "rmdir",
                    "ls", "df", "du", "tput", "stty", "tty", "expr", "false"});
}

bool is_unchecked_work(const Facts& facts, const Exit& exit) {
  const auto is_unchecked = [&](const ScriptCommand* command) {
    return does_work(*command) && !command->tested && !command->background &&
           !discards_stderr(command) && !asks_for_no_work(*command);
  };
  const auto uses = commands_naming(facts, exit.name);
  return !is_routine_exit(exit) && !uses.empty() && std::ranges::all_of(uses, is_unchecked);
}

bool was_only_asked_its_version(const Facts& facts, const Finding& finding) {
  return every_use(facts, finding, [](const auto* command) { return asks_for_no_work(*command); });
}

bool is_aside(const Facts& facts, const Finding& finding) {
  const std::string_view text = finding.quote.text;
  const auto command = captured(finding, "command");
  const auto path = captured(finding, "path");
  const bool reads_the_system =
      text.starts_with("cat: ") &&
      (is_within(path, "/etc") || is_within(path, "/proc") || is_within(path, "/sys"));
  return reads_the_system || only_logs_the_commit(facts, finding) || is_reporter(command) ||
         is_one_of(command, {"deactivate", "bc"}) ||
         (text.starts_with("ln: ") && text.ends_with("File exists")) ||
         has_fallback(facts, finding) || missed_a_file_before_the_work(facts, finding);
}

bool left_a_value_empty(const Facts& facts, const Finding& finding) {
  const auto tool = tool_of(finding);
  const auto uses = commands_naming(facts, tool);
  return tool != "git" && !uses.empty() && std::ranges::all_of(uses, &ScriptCommand::gives_value);
}

bool may_explain(const Facts& facts, const Finding& aside, const Finding* later) {
  const auto name = base_name(captured(aside, "path"));
  return is_one_of(tool_of(aside), {"cp", "bc"}) || left_a_value_empty(facts, aside) ||
         (later != nullptr && !name.empty() && base_name(captured(*later, "path")) == name);
}

}  // namespace diag
