// What must be true of the reading of any log, and of any signature file.
#pragma once

#include <re2/re2.h>
#include <sys/mman.h>

#include <algorithm>
#include <string_view>

#include "common/fd.h"
#include "epilog/diagnose/log_verdict.h"
#include "epilog/inspect/logs/scanner.h"
#include "epilog/inspect/signatures/literals.h"
#include "epilog/inspect/signatures/signature.h"
#include "epilog/text/text.h"

namespace diag {

inline LogScanner& built_in_scanner() {
  static LogScanner scanner(std::vector<std::string>{});
  return scanner;
}

inline Fd file_holding(std::string_view text) {
  Fd fd(::memfd_create("log", MFD_CLOEXEC));
  if (!write_all(fd.get(), text)) return {};
  ::lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

inline LogFile scan_text(std::string_view text, LogScanner& scanner = built_in_scanner()) {
  return scanner.scan_whole(file_holding(text).get(), "job.out");
}

// Names the first property that does not hold; empty if all do.
inline std::string_view broken_log_property(std::string_view text) {
  Facts facts{.source = Source::logs, .logs = {scan_text(text)}};
  const LogFile& log = facts.logs.front();
  const auto lines = std::ranges::count(text, '\n') + 1;
  const auto is_sound = [&](const Quote& quote) {
    return quote.line >= 1 && quote.line <= lines && clean(quote.text) == quote.text;
  };
  if (!std::ranges::is_sorted(log.findings, {}, &Finding::offset)) return "findings are in order";
  if (!std::ranges::all_of(log.findings, is_sound, &Finding::quote) ||
      !std::ranges::all_of(log.last_lines, is_sound)) {
    return "a quote is clean, and is on a line";
  }
  for (const std::optional<int> status : {std::optional<int>(), {0}, {1 << 8}, {137 << 8}}) {
    facts.job.status = status;
    const auto verdict = judge_logs(facts);
    if (!verdict) continue;
    if (verdict->cause == Cause::ok || verdict->cause == Cause::unknown)
      return "a verdict is a fault";
    if (verdict->evidence.empty() || verdict->headline.empty()) return "a verdict has its proof";
  }
  return {};
}

// The prefilter must never hide a line that the pattern matches.
inline bool literals_are_sound(const std::string& pattern, std::string_view line) {
  const auto literals = required_literals(pattern);
  if (!RE2::PartialMatch(std::string(line), RE2(pattern, RE2::Quiet))) return true;
  if (!may_match(pattern, line)) return false;
  if (literals.empty()) return true;
  LiteralIndex index;
  for (const auto& literal : literals) index.add(literal, ignores_case(pattern), 0);
  std::vector<LiteralIndex::Hit> hits;
  index.search(line, hits);
  return !hits.empty();
}

}  // namespace diag
