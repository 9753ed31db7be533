// What the text of a job script says. Nothing in it is ever run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "epilog/diagnose/verdict.h"

namespace diag {

// One option on an #SBATCH line.
struct Directive {
  std::string option;  // The long name, without dashes.
  std::string value;
  Quote quote;
  std::string ignored;  // Why sbatch did not see it ("it comes after the first command"), or empty.
  bool maybe_disabled = false;  // Ignored in a way that people also use to switch a line off.
  std::string refused;          // Why sbatch would reject it, as a sentence, or empty.
  bool known = true;            // False for an option that only a plugin could define.
  int component = 0;            // Of a heterogeneous job.
};

// A fault in the text of the script, or of a file that it sources.
struct ScriptProblem {
  Cause cause = Cause::unknown;
  Quote quote;
  std::string text;
  Advice advice;
  std::string missing_command;  // What the shell could not find because of it, if anything.
};

// A use of a variable that is empty unless the job has that option.
struct RequestVariable {
  std::string name;
  std::string option;  // The long name, without dashes.
  Quote quote;
  Advice advice;
};

// A file to which a command's output is redirected.
struct OutputFile {
  std::string path;  // Expanded, like ScriptCommand::expanded.
  bool has_stderr = false;
};

// One simple command, outside comments and here-documents.
struct ScriptCommand {
  std::vector<std::string> words;  // Unquoted, but not expanded.
  Quote quote;
  bool background = false;
  bool in_pipeline = false;
  bool stderr_piped = false;  // By `2>&1 |`, `|&` or `2> >(...)`.
  bool tested = false;        // In the condition of if, while or until, or left of || or &&.
  bool retried = false;       // Run again when it fails: `until x`, `x && break`, `x || x`.
  bool conditional = false;   // In a branch, a loop or a function, so it may never run.
  bool gives_value = false;   // In `$(...)`, for more than printing, with no default to stand in.
  // `words` with the variables filled in. A `*` stands for each part that only running would tell.
  std::vector<std::string> expanded;
  size_t program = 0;  // The index of the word that runs, past srun, time, env and the like.
  std::string folder;  // Where it runs, after the script's `cd`s; empty if unknown.
  std::vector<OutputFile> outputs;
};

struct ScriptFacts {
  std::string interpreter;  // From the #! line, past `env`.
  std::vector<Directive> directives;
  std::vector<ScriptProblem> problems;
  std::vector<ScriptCommand> commands;
  std::vector<RequestVariable> request_variables;
  bool commands_cut = false;  // There were too many, and only the first are here.
  bool errexit = false;       // set -e
  bool pipefail = false;
  std::vector<OutputFile> outputs;  // Of `exec` and of whole blocks, absolute where that is known.
  std::vector<std::string> inputs;  // The absolute paths after `<`.

  // The last directive with that long name that sbatch saw, or that it ignored.
  [[nodiscard]] const Directive* directive(std::string_view option, bool ignored = false) const {
    const Directive* found = nullptr;
    for (const auto& entry : directives) {
      if (entry.option == option && entry.ignored.empty() != ignored) found = &entry;
    }
    return found;
  }
};

}  // namespace diag
