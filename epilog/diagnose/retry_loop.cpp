// Jobs that spent their last time idly repeating one error, which looks like progress in a log.
#include <algorithm>
#include <cctype>

#include "epilog/diagnose/ending.h"
#include "epilog/diagnose/rules.h"

namespace diag {
namespace {

constexpr double kComputingCpus = 0.1;
constexpr double kOpeningLines = 10;
constexpr std::ptrdiff_t kFewestRepeats = 3;

std::string without_figures(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0; });
  return text;
}

bool tells_of_retrying(const Quote& line) {
  return line.text.contains("etry") || line.text.contains("ttempt") ||
         line.text.contains("rying again");
}

const Finding* repeated_error(const LogFile& log) {
  const auto last = std::find_if(log.findings.rbegin(), log.findings.rend(), [](const auto& found) {
    return is_fault(found.kind) && found.priority >= kErrnoPriority;
  });
  if (last == log.findings.rend()) return nullptr;
  const auto form = without_figures(last->quote.text);
  const auto repeats = [&](const Quote& line) { return without_figures(line.text) == form; };
  const auto is_in_loop = [&](const Quote& line) {
    return repeats(line) || tells_of_retrying(line);
  };
  const auto& lines = log.last_lines;
  return std::ranges::count_if(lines, repeats) >= kFewestRepeats &&
                 std::ranges::all_of(lines, is_in_loop) &&
                 std::ranges::any_of(lines, tells_of_retrying)
             ? &*last
             : nullptr;
}

// Whether nothing but that log shows life in the last quarter of the run.
bool only_wrote(const Case& c, const LogFile& log) {
  const Millis since = c.usage.ended - c.usage.elapsed() / 4;
  const auto computed = [&](const StepRecord& step) {
    return step.updated > since && cpus_since(step, since) >= kComputingCpus;
  };
  const auto writes_too = [&](const LogFile& other) {
    return &other != &log && other.work > kOpeningLines;
  };
  const auto& summary = c.facts.summary;
  return c.usage.measured && summary.nodes_missing == 0 && !summary.gpu_opened &&
         std::ranges::none_of(summary.steps, computed) &&
         std::ranges::none_of(c.facts.logs, writes_too);
}

}  // namespace

std::optional<Verdict> judge_retry_loop(const Case& c) {
  for (const auto& log : c.facts.logs) {
    const Finding* error = repeated_error(log);
    if (error == nullptr || !only_wrote(c, log)) continue;
    Verdict verdict{.cause = error->cause,
                    .confidence = Confidence::possible,
                    .owner = error->owner.value_or(info(error->cause).owner),
                    .headline = error->headline + ", and kept trying until its time ran out",
                    .signature = error->signature,
                    .state_note = "but the job was only repeating a failed attempt",
                    .evidence = {error->quote},
                    .events = {ending_event(c)},
                    .advice = {error->advice}};
    verdict.events.front().text += " More time helps only if the error goes away by itself.";
    return verdict;
  }
  return std::nullopt;
}

}  // namespace diag
