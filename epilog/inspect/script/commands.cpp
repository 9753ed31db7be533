#include "epilog/inspect/script/commands.h"

#include <cctype>
#include <climits>
#include <map>
#include <optional>
#include <span>

#include "epilog/inspect/probes/paths.h"
#include "epilog/inspect/script/launchers.h"
#include "epilog/inspect/script/sbatch_options.h"
#include "epilog/inspect/script/values.h"

namespace diag {
namespace {

// Variables can double in size with each line; past this, expansions count as unknown.
constexpr size_t kExpansionBudget = 4 * kMiB;
constexpr size_t kMaxTracedCommands = 5000;

bool is_wrapper(std::string_view name) {
  return (is_launcher(name) && name != "srun") ||
         is_one_of(name, {"exec", "time", "env", "nohup", "nice", "timeout", "stdbuf", "setsid",
                          "ibrun"});
}

// How many of `words`, from the first, are a wrapper's own arguments.
size_t wrapper_arguments(std::span<const std::string> words) {
  size_t next = 0;
  while (next < words.size()) {
    const auto& word = words[next];
    if (is_one_of(word, {"--mca", "-mca", "-genv", "-env"})) {
      next += 3;
    } else if (is_one_of(word, {"-n", "-np", "--np", "-ppn", "-x", "-f", "-o", "--bind-to",
                                "--host", "--map-by", "-hostfile", "--hostfile", "-machinefile"})) {
      next += 2;
    } else if (word.starts_with('-') || word.contains("=") ||
               std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
      next += 1;
    } else {
      break;
    }
  }
  return next;
}

size_t find_program(std::span<const std::string> words) {
  size_t program = 0;
  for (int wrappers = 0; wrappers < kMaxShellNesting; ++wrappers) {
    const auto name = base_name(words[program]);
    if (name != "srun" && !is_wrapper(name)) break;
    const auto arguments = words.subspan(program + 1);
    const size_t own = name == "srun" ? parse_options(arguments).end : wrapper_arguments(arguments);
    if (own >= arguments.size()) break;
    program += 1 + own;
  }
  return program;
}

class CommandTracer {
 public:
  CommandTracer(const ShellScript& script, const Surroundings& start, ScriptFacts& facts)
      : script_(script),
        optional_(optional_words(script)),
        facts_(facts),
        folders_(script.enclosing.size()) {
    folders_[0] = start.folder;
    for (const auto& entry : start.environment) variables_[entry.name] = entry.value;
  }

  void trace(const ShellCommand& shell, const SourceText& source) {
    subshell_ = shell.subshell;
    conditional_ = shell.conditional;
    if (shell.loop_variable != nullptr) variables_[shell.loop_variable->text] = kUnknownText;
    note_inputs(shell);
    if (shell.words.empty()) {
      for (const Token* word : shell.assignments) assign(expand(*word));
    }
    if (shell.words.empty() || (shell.words.size() == 1 && shell.words[0]->is("exec"))) {
      for (auto& output : outputs_of(shell)) facts_.outputs.push_back(std::move(output));
      return;
    }
    ScriptCommand command{.quote = source.quote(shell.line),
                          .background = shell.background,
                          .in_pipeline = shell.in_pipeline,
                          .stderr_piped = shell.stderr_piped,
                          .tested = shell.tested,
                          .retried = shell.retried,
                          .conditional = shell.conditional,
                          .gives_value = shell.substituted_in != nullptr && !shell.tested &&
                                         !optional_.contains(shell.substituted_in),
                          .folder = folder(),
                          .outputs = outputs_of(shell)};
    for (const Token* word : shell.words) {
      command.words.push_back(word->text);
      command.expanded.push_back(expand(*word));
    }
    command.program = find_program(command.expanded);
    run_builtin(command.expanded);
    facts_.commands.push_back(std::move(command));
  }

 private:
  [[nodiscard]] std::string folder() const {
    size_t subshell = subshell_;
    while (!folders_[subshell]) subshell = script_.enclosing[subshell];
    return folders_[subshell].value_or("");
  }

  [[nodiscard]] std::string value_of(const std::string& name) const {
    if (is_one_of(name, {"PWD", "cwd"}) && !folder().empty()) return folder();
    const auto found = variables_.find(name);
    return found == variables_.end() || name == "PWD" ? std::string{kUnknownText} : found->second;
  }

  std::string expand(const Token& word) {
    std::string text;
    for (const auto& part : word.parts) {
      if (!part.variable) {
        text += part.text;
      } else if (expanded_bytes_ > kExpansionBudget) {
        text += kUnknownText;
      } else {
        const auto value = value_of(part.text);
        expanded_bytes_ += value.size();
        text += value;
      }
    }
    return text;
  }

  void set_variable(const std::string& name, std::string value) {
    if (value.starts_with("~/")) value.replace(0, 1, value_of("HOME"));
    const auto [entry, is_new] = variables_.try_emplace(name, value);
    const bool in_doubt = conditional_ && !is_new && entry->second != value;
    entry->second = in_doubt ? std::string{kUnknownText} : value;
  }

  void assign(std::string_view assignment) {
    const std::string name(assignment.substr(0, name_length(assignment)));
    const auto rest = assignment.substr(name.size());
    if (name.empty() || rest.empty()) return;
    set_variable(name,
                 rest.starts_with('=') ? std::string(rest.substr(1)) : std::string{kUnknownText});
  }

  void change_folder(const std::vector<std::string>& words) {
    const std::string target = words.size() == 1 ? value_of("HOME") : words.back();
    const bool known = words[0] != "popd" && target != "-" && is_exact(target) && !conditional_;
    const auto path = known ? resolve_path(folder(), target) : "";
    folders_[subshell_] = path.size() < PATH_MAX ? path : "";
  }

  void run_builtin(const std::vector<std::string>& words) {
    const auto& name = words[0];
    const std::vector arguments(words.begin() + 1, words.end());
    if (is_one_of(name, {"cd", "pushd", "popd", "chdir"})) {
      change_folder(words);
    } else if (is_one_of(name, {"export", "local", "declare", "typeset", "readonly"})) {
      for (const auto& argument : arguments) assign(argument);
    } else if (is_one_of(name, {"read", "unset"})) {
      for (const auto& argument : arguments) variables_[argument] = kUnknownText;
    } else if (name == "setenv" && arguments.size() == 2) {
      set_variable(arguments[0], arguments[1]);
    } else if (name == "set" && arguments.size() > 1 && arguments[1] == "=") {
      set_variable(arguments[0], arguments.size() == 3 ? arguments[2] : std::string{kUnknownText});
    } else if (name == "set" && arguments.size() == 1 && arguments[0].contains("=")) {
      assign(arguments[0]);
    } else if (name == "set" && subshell_ == 0 && !conditional_) {
      apply_shell_options(arguments, facts_);
    }
  }

  void note_inputs(const ShellCommand& shell) {
    for (const auto& redirection : shell.redirections) {
      if (!redirection.operation->is("<")) continue;
      auto path = resolve_path(folder(), expand(*redirection.target));
      if (!path.empty()) facts_.inputs.push_back(std::move(path));
    }
  }

  std::vector<OutputFile> outputs_of(const ShellCommand& shell) {
    std::vector<OutputFile> outputs;
    for (const auto& redirection : shell.redirections) {
      const auto& operation = redirection.operation->text;
      auto target = expand(*redirection.target);
      if (!operation.contains(">")) continue;
      if (operation.ends_with('&') && (target == "-" || leading_integer(target))) {
        if (operation == "2>&" && !outputs.empty()) outputs.back().has_stderr = true;
        continue;
      }
      if (auto path = resolve_path(folder(), target); !path.empty()) target = std::move(path);
      outputs.push_back({target, operation.starts_with('2') || operation.contains("&")});
    }
    return outputs;
  }

  const ShellScript& script_;
  std::set<const Token*> optional_;
  ScriptFacts& facts_;
  std::vector<std::optional<std::string>> folders_;  // By subshell, once it has changed folder.
  std::map<std::string, std::string> variables_;
  size_t expanded_bytes_ = 0;
  size_t subshell_ = 0;
  bool conditional_ = false;
};

}  // namespace

void apply_shell_options(const std::vector<std::string>& arguments, ScriptFacts& facts) {
  bool on = false;
  for (const auto& argument : arguments) {
    if (argument == "--") break;
    if (argument.starts_with("--")) continue;
    if (argument.starts_with('-') || argument.starts_with('+')) {
      on = argument.starts_with('-');
      if (argument.contains("e")) facts.errexit = on;
    }
    if (argument == "errexit") facts.errexit = on;
    if (argument == "pipefail") facts.pipefail = on;
  }
}

void trace_commands(const ShellScript& script, const SourceText& source, const Surroundings& start,
                    ScriptFacts& facts) {
  CommandTracer tracer(script, start, facts);
  facts.commands_cut = script.commands.size() > kMaxTracedCommands;
  for (const auto& command :
       std::span(script.commands).first(std::min(script.commands.size(), kMaxTracedCommands))) {
    tracer.trace(command, source);
  }
}

}  // namespace diag
