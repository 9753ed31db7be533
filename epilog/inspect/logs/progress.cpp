#include "epilog/inspect/logs/progress.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/strings.h"
#include "epilog/inspect/signatures/signature.h"

namespace diag {
namespace {

constexpr size_t kMostSeries = 64;
constexpr std::int64_t kPercent = 100;

// A label without digits, then the two numbers. Capturing them would take several times as long.
const Pattern& count_pattern() {
  static const Pattern pattern(
      R"((?i)(?:(?:epoch|step|iter|batch|chunk|sample|frame|trial|round|fold|generation|cycle|run)"
      R"(|task|file|simulation|process|complete|finish|done|progress)[a-z]*[\s:=#\[(]*|\| *|^\[?))"
      R"(\d{1,12}(?: ?/ ?| of | out of )\d{1,12}(?:$|[^\d/.]|\.(?:$|\D)))");
  return pattern;
}

// By its first letters, so that "iter" and "iteration" are one.
std::string label_of(std::string_view count) {
  constexpr size_t kLetters = 4;
  const auto start = count.substr(0, kLetters);
  return {start.begin(),
          std::ranges::find_if(start, [](unsigned char c) { return std::isalpha(c) == 0; })};
}

std::int64_t take_number(std::string_view& text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto* const first = std::ranges::find_if(text, is_digit);
  std::int64_t number = 0;
  text = {std::from_chars(first, text.end(), number).ptr, text.end()};
  return number;
}

const Pattern& percent_pattern() {
  static const Pattern pattern(
      R"((?i)progress[\s:=]*\d{1,3}(?:\.[.\d]*)? ?%|\b\d{1,3}(?:\.[.\d]*)? ?% (?:complete|done|finished))");
  return pattern;
}

}  // namespace

std::vector<CountPlace> find_counts(std::string_view message) {
  std::vector<CountPlace> places;
  if (!message.contains('/') && !message.contains('%') && !message.contains(" of ")) return places;
  const auto add = [&](std::string label, const char* start) {
    places.push_back({std::move(label), static_cast<size_t>(start - message.data())});
  };
  for (auto rest = message; const auto match = count_pattern().find(rest);) {
    add(label_of(*match), match->data());
    rest = {match->end(), rest.end()};
  }
  if (!places.empty() || !message.contains('%')) return places;
  if (const auto match = percent_pattern().find(message)) add("%", match->data());
  return places;
}

void ProgressTracker::see(const LogLine& line, const std::vector<CountPlace>& places) {
  for (const auto& place : places) {
    auto text = line.message().substr(place.start);
    const auto done = take_number(text);
    count(place.label, done, place.label == "%" ? kPercent : take_number(text), line);
  }
}

void ProgressTracker::count(const std::string& label, std::int64_t done, std::int64_t total,
                            const LogLine& line) {
  if (total < 2 || done > total) return;
  const double fraction = static_cast<double>(done) / static_cast<double>(total);
  auto series = std::ranges::find_if(
      series_, [&](const Series& known) { return known.label == label && known.total == total; });
  if (series == series_.end()) {
    if (series_.size() == kMostSeries) return;
    series = series_.insert(series, {label, total, {.first = fraction, .last = fraction}});
  }
  series->restarted = series->restarted || fraction < series->progress.last;
  series->progress.last = fraction;
  series->progress.quote.line = line.number;
  series->progress.quote.text = line.text.substr(line.text.find_first_not_of(' '));
}

std::optional<Progress> ProgressTracker::result() const {
  for (const auto& series : series_) {
    const Progress& progress = series.progress;
    if (series.restarted || progress.last >= 1) continue;
    if (progress.last > progress.first) return progress;
    // Still in the first epoch: any count that follows is only that epoch's.
    if (is_one_of(series.label, {"epoc", "Epoc", "EPOC", "fold", "Fold"})) break;
  }
  return std::nullopt;
}

}  // namespace diag
