// An empty variable shifts a program's arguments or garbles a file's name, and no message says so.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "epilog/diagnose/rules.h"

namespace diag {
namespace {

constexpr std::array kMayFollowFromOne{Cause::unknown,        Cause::application_error,
                                       Cause::file_not_found, Cause::bad_arguments,
                                       Cause::script_syntax,  Cause::task_mismatch};

bool blame_request(const Facts& facts, Verdict& verdict) {
  const auto& context = facts.summary.context;
  if (!context || facts.summary.context_step != kBatchStep) return false;
  const auto& used = facts.script.request_variables;
  const auto empty = std::ranges::find_if(
      used, [&](const RequestVariable& one) { return context->variable(one.name).empty(); });
  if (empty == used.end()) return false;
  verdict.checks.insert(verdict.checks.begin(),
                        fmt::format("Line {} of the script needs ${}, which was empty in this job.",
                                    empty->quote.line, empty->name));
  verdict.advice.insert(verdict.advice.begin(), empty->advice);
  return true;
}

// The word that gives this name if the variables whose values we do not know are empty.
const std::string* word_behind(const ScriptCommand& command, std::string_view name) {
  for (size_t i = 0; i < command.words.size(); ++i) {
    auto rest = command.expanded[i];
    const auto& word = command.words[i];
    if (word.contains('$') && !word.contains('*') && std::erase(rest, '*') > 0 && rest == name)
      return &word;
  }
  return nullptr;
}

Advice advise_on_empty_name(const Facts& facts) {
  if (facts.job.array_task) {
    return {
        fmt::format("If the task's number picks it from a list, check that the list has an entry "
                    "for {}. Bash arrays count from 0, and the lines of a file from 1.",
                    facts.job.label.substr(facts.job.label.find('_') + 1))};
  }
  return {
      "Check where the script sets that variable, and its spelling. Braces keep the text after "
      "it out of its name, as in `${SAMPLE}_R1.fq`."};
}

void blame_name(const Facts& facts, Verdict& verdict) {
  if (verdict.cause != Cause::file_not_found || verdict.evidence.empty()) return;
  for (const Probe& probe : facts.probes) {
    if (probe.shows != Cause::file_not_found || !verdict.evidence[0].text.contains(probe.subject))
      continue;
    for (const auto& command : facts.script.commands) {
      const auto* word = word_behind(command, probe.subject);
      if (word == nullptr) continue;
      verdict.checks = {fmt::format(
          "Line {} of the script writes that name as {}, so a variable in it was empty.",
          command.quote.line, *word)};
      verdict.advice = {advise_on_empty_name(facts)};
      return;
    }
  }
}

}  // namespace

void blame_empty_variables(const Facts& facts, Verdict& verdict) {
  if (std::ranges::count(kMayFollowFromOne, verdict.cause) == 0) return;
  if (!blame_request(facts, verdict)) blame_name(facts, verdict);
}

}  // namespace diag
