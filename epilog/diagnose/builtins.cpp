// Commands of the shell itself that fail a script without a word, and without an exit record.
#include <algorithm>

#include "common/strings.h"
#include "epilog/diagnose/rules.h"

namespace diag {
namespace {

bool is_test(const ScriptCommand& command) {
  return is_one_of(command.words.front(), {"[", "[[", "test"});
}

// With no terminal, `read -p` shows nothing, and fails at once.
bool is_prompt(const ScriptCommand& command) {
  const auto& words = command.words;
  return words.size() > 1 && words[0] == "read" && words[1].starts_with('-') &&
         words[1].ends_with('p') && !command.conditional;
}

bool is_increment(const ScriptCommand& command) {
  const auto& words = command.words;
  return (words[0] == "let" || words[0].starts_with("((")) &&
         std::ranges::any_of(words, [](const std::string& word) { return word.contains("++"); });
}

// `[ ... ] && command` as the last line.
const ScriptCommand* closing_test(const ScriptFacts& script) {
  if (script.commands.empty() || script.commands_cut) return nullptr;
  const auto line = script.commands.back().quote.line;
  const auto& first = *std::ranges::find(script.commands, line,
                                         [](const auto& command) { return command.quote.line; });
  const auto text = trim(first.quote.text);
  const bool stands_alone = !first.conditional && text.starts_with(first.words[0]);
  return is_test(first) && stands_alone && !text.contains("||") && !text.contains(";") ? &first
                                                                                       : nullptr;
}

const ScriptCommand* first_unchecked(const ScriptFacts& script,
                                     bool (*is_meant)(const ScriptCommand&)) {
  const auto found = std::ranges::find_if(script.commands, [&](const ScriptCommand& command) {
    return !command.tested && is_meant(command);
  });
  return script.errexit && found != script.commands.end() ? &*found : nullptr;
}

}  // namespace

void blame_builtin(const Case& c, Verdict& verdict) {
  const auto& script = c.facts.script;
  const auto blame = [&](const ScriptCommand& command, Cause cause, std::string_view what,
                         Advice advice) {
    verdict.cause = cause;
    verdict.confidence = Confidence::possible;
    verdict.headline = "probably " + std::string(what);
    verdict.events.insert(verdict.events.begin(),
                          {0, "The script has this line:", {command.quote}});
    verdict.advice = {std::move(advice)};
  };
  const bool only_the_script_failed = c.failures.size() <= 1;
  const auto suspect = [&](bool (*is_meant)(const ScriptCommand&)) {
    return only_the_script_failed ? first_unchecked(script, is_meant) : nullptr;
  };
  if (const auto* prompt = suspect(is_prompt)) {
    blame(*prompt, Cause::needs_input,
          "stopped at a question, as a job has no keyboard to answer it",
          {"Give the answer as an argument instead: `sbatch job.sh ANSWER` makes it $1."});
  } else if (!c.usage.measured || script_runs(c.facts, "exit")) {
    return;
  } else if (const auto* increment = suspect(is_increment)) {
    blame(*increment, Cause::application_error, "stopped at a counter, under `set -e`",
          {"`((i++))` counts as a failure when i was 0. Write `i=$((i + 1))` in its place."});
  } else if (const auto* test = suspect(is_test)) {
    blame(*test, Cause::application_error, "stopped at a test that was false, under `set -e`",
          {"Check what that line tests. To have it say so, end it with:",
           {"|| { echo \"line $LINENO is false\"; exit 1; }"}});
  } else if (const auto* last = only_the_script_failed ? closing_test(script) : nullptr) {
    blame(*last, Cause::application_error,
          "ran to its end, and shows as failed because its last line is a test that was false",
          {"A script's exit code is that of its last command. If the test may be false, write it "
           "as `if ...; then ...; fi`."});
  }
}

}  // namespace diag
