#include "epilog/diagnose/log_clues.h"

#include <algorithm>
#include <csignal>
#include <span>

#include "epilog/diagnose/wording.h"

namespace diag {
namespace {

// A job that Slurm is ending may still flush some output, and take leave.
constexpr double kWorkOfNewAttempt = 8;
constexpr double kWorkBetweenEndings = 2;

bool ends_attempt(const Finding& finding) {
  return finding.kind == LineKind::ending && finding.cause != Cause::out_of_memory &&
         !finding.dismissed;
}

bool is_ended_by_signal(std::optional<int> status) {
  return status && (reported_signal(*status) == SIGTERM || reported_signal(*status) == SIGKILL);
}

// Whether what follows the ending, which is the first of `rest`, is a later attempt's output.
bool is_followed_by_attempt(std::span<const Finding> rest, const LogFile& log,
                            std::optional<int> status) {
  const Finding& ending = rest.front();
  const bool runs_again = ending.cause == Cause::requeued || ending.cause == Cause::preempted ||
                          ending.cause == Cause::node_failure;
  for (const auto& later : rest.subspan(1)) {
    const double work = later.work - ending.work;
    if (later.kind == LineKind::success && status == 0) return true;
    if (ends_attempt(later) && work >= kWorkBetweenEndings) return true;
    if (is_fault(later.kind) && work >= kWorkOfNewAttempt && !is_ended_by_signal(status))
      return true;
  }
  const double work = log.work - ending.work;
  if (status == 0) return work >= (runs_again ? kWorkBetweenEndings : kWorkOfNewAttempt);
  return runs_again && work >= kWorkOfNewAttempt && !is_ended_by_signal(status);
}

// The epilog knows where its attempt starts. Anywhere else, an appended log must tell.
std::span<const Finding> last_attempt(const Facts& facts, const LogFile& log,
                                      std::optional<int> status) {
  const std::span findings(log.findings);
  if (facts.source == Source::epilog && log.role != LogFile::Role::followed) return findings;
  for (size_t i = findings.size(); i-- > 0;) {
    if (findings[i].kind == LineKind::restart) return findings.subspan(i + 1);
    if (!ends_attempt(findings[i]) || !is_followed_by_attempt(findings.subspan(i), log, status)) {
      continue;
    }
    // The earlier attempt's dying words go with it.
    const double end = findings[i].work + kWorkBetweenEndings / 2;
    while (i < findings.size() && findings[i].work < end) ++i;
    return findings.subspan(i);
  }
  return findings;
}

// Whatever fails once Slurm is ending the job fails for that reason.
void add_clues(std::span<const Finding> findings, const LogFile& log, bool may_have_been_ended,
               std::vector<Clue>& clues) {
  const auto ending =
      may_have_been_ended ? std::ranges::find_if(findings, ends_attempt) : findings.end();
  const double end = ending == findings.end() ? log.work : ending->work;
  for (auto it = findings.begin(); it != findings.end(); ++it) {
    if (it > ending && it->kind != LineKind::ending) continue;
    clues.push_back({.finding = &*it,
                     .log = &log,
                     .work_after = std::max(end - it->work, 0.0),
                     .kind = it->kind,
                     .dismissed = it->dismissed});
  }
}

void dismiss_before_success(std::vector<Clue>& clues, bool job_failed) {
  bool succeeded = false;
  for (auto it = clues.rbegin(); it != clues.rend(); ++it) {
    succeeded = succeeded || it->kind == LineKind::success;
    // If the job failed all the same, the supervisor did not see everything.
    const bool stands = it->kind == LineKind::ending || (job_failed && it->kind == LineKind::fatal);
    if (succeeded && !stands) it->dismissed = true;
  }
}

}  // namespace

std::vector<Clue> gather_clues(const Facts& facts, std::optional<int> status) {
  std::vector<Clue> clues;
  const bool may_have_been_ended = !was_left_alone(facts);
  // Between equals, a program's own log comes before the job's, and stderr has the last word.
  for (const auto role : {LogFile::Role::followed, LogFile::Role::out, LogFile::Role::err}) {
    for (const auto& log : facts.logs) {
      if (log.role != role) continue;
      // A followed log may be a child job's.
      add_clues(last_attempt(facts, log, status), log,
                may_have_been_ended || role == LogFile::Role::followed, clues);
    }
  }
  std::ranges::stable_sort(clues, std::greater(), &Clue::work_after);
  dismiss_before_success(clues, status.value_or(0) != 0);
  // A step is also cancelled when one of its tasks fails, and exit records tell what was left
  // running.
  const bool may_have_left_steps = status == 0 && !has_exit_records(facts);
  std::erase_if(clues, [&](const Clue& clue) {
    return clue.kind > LineKind::ending ||
           (clue.cause() == Cause::background_killed && !may_have_left_steps);
  });
  return clues;
}

}  // namespace diag
