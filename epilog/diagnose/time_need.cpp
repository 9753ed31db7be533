#include "epilog/diagnose/time_need.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

namespace diag {
namespace {

const Progress* progress_of(const Facts& facts) {
  for (const auto& log : facts.logs) {
    if (log.progress && log.progress->last > 0 && log.progress->last < 1) return &*log.progress;
  }
  return nullptr;
}

// How long a run like this one needs, by its own count.
Millis estimate_time(const Progress& progress, Millis elapsed) {
  // A run that resumed from a checkpoint starts its count above zero.
  constexpr double kResumedAbove = 0.5;
  const bool resumed =
      progress.first < progress.last && progress.first > kResumedAbove * progress.last;
  const double before = resumed ? progress.first : 0;
  return static_cast<Millis>(static_cast<double>(elapsed) * (1 - before) /
                             (progress.last - before));
}

// Of an argument of `sleep`, such as "90" or "2h"; 0 if it is anything else.
Millis sleep_length(std::string_view word) {
  constexpr Millis kLongestSleep = 1000 * kDay;
  std::uint32_t count = 0;
  const std::string_view unit(std::from_chars(word.begin(), word.end(), count).ptr, word.end());
  for (const auto& [suffix, length] :
       {std::pair{"", kSecond}, {"s", kSecond}, {"m", kMinute}, {"h", kHour}, {"d", kDay}}) {
    if (unit == suffix) return std::min(count * length, kLongestSleep);
  }
  return 0;
}

// The sleeps that the script surely waits for.
Millis time_asleep(const ScriptFacts& script) {
  Millis total = 0;
  for (const auto& command : script.commands) {
    const auto& words = command.expanded;
    if (command.program >= words.size() || words[command.program] != "sleep" ||
        command.background || command.conditional || command.in_pipeline ||
        std::ranges::count(words, "timeout") > 0) {
      continue;
    }
    for (const auto& word : std::span(words).subspan(command.program + 1)) {
      total += sleep_length(word);
    }
  }
  return total;
}

}  // namespace

TimeNeed time_need(const Facts& facts, const Usage& usage, Millis had) {
  const Millis asleep = time_asleep(facts.script);
  if (asleep > had && usage.is_long_tail(usage.idle_since)) {
    return {asleep, asleep + had,
            fmt::format("The script's `sleep` commands alone take {}.", show_duration(asleep))};
  }
  if (const auto* progress = progress_of(facts)) {
    const Millis need = std::max(had + 1, estimate_time(*progress, usage.elapsed()));
    return {need, need + need / 4,
            fmt::format("By its own count the job was {:.0f}% done, so it needs about {}.",
                        100 * progress->last, show_duration(need))};
  }
  return {had + 1, 2 * had, "The log does not show how much work was left.", "Try twice the time:"};
}

}  // namespace diag
