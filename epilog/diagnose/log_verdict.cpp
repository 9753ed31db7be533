#include "epilog/diagnose/log_verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "common/strings.h"
#include "epilog/diagnose/asides.h"
#include "epilog/diagnose/log_root.h"
#include "epilog/diagnose/lookup.h"
#include "epilog/diagnose/wording.h"

namespace diag {
namespace {

constexpr int kSurePriority = 7;  // Of texts such as "No space left on device".
constexpr size_t kMostEvidence = 6;
// Lines of ordinary output.
constexpr double kFarewell = 5;  // What a script prints after its work: dates, `echo done`.
constexpr double kBriefFarewell = 2;
constexpr double kNearby = 10;
constexpr double kWorkedOn = 30;  // So much shows that the job went on with its work.
constexpr double kLongRun = 300;

using Clues = std::span<const Clue>;

Clues before(Clues clues, const Clue& clue) { return clues.first(&clue - clues.data()); }

template <typename Test>
const Clue* first_clue(Clues clues, Test test) {
  const auto found = std::ranges::find_if(clues, test);
  return found == clues.end() ? nullptr : &*found;
}

// The kernel's word comes first, then Slurm's reason, then a cancellation that gives none.
const Clue* ending_in(Clues clues) {
  const auto ending = [&](auto is_meant) {
    return first_clue(clues, [&](const Clue& clue) {
      return clue.kind == LineKind::ending && !clue.dismissed && is_meant(clue.cause());
    });
  };
  const Clue* oom = ending([](Cause cause) { return cause == Cause::out_of_memory; });
  const Clue* other = ending([](Cause cause) { return cause == Cause::node_failure; });
  if (!other) {
    other = ending([](Cause c) { return c != Cause::out_of_memory && c != Cause::cancelled; });
  }
  if (!other) other = ending([](Cause cause) { return cause == Cause::cancelled; });
  return oom && (!other || oom->work_after < kWorkedOn) ? oom : other;
}

// How much output may follow an error that was a program's last words. The less sure the wording,
// the less.
double farewell_after(const Finding& error) {
  if (error.maybe_caught) return kBriefFarewell / 2;
  return error.priority < kDefaultPriority ? kBriefFarewell : kFarewell;
}

// A program that turns its arguments or its input down does no work before it or after.
bool is_refusal(const Clue& clue) {
  const Finding& finding = *clue.finding;
  const bool is_usage = clue.kind == LineKind::warning && clue.cause() == Cause::bad_arguments;
  const bool is_error =
      clue.kind == LineKind::error && !finding.maybe_caught && !names_specific_cause(clue) &&
      (finding.quote.text.starts_with("ERROR") || finding.quote.text.starts_with("Error"));
  return (is_usage || is_error) && finding.work <= kFarewell && clue.work_after < 1;
}

// With no failing status to go by, the log itself must show that harm was done.
bool shows_harm(Clues clues, const Clue& clue, bool exited_well) {
  if (clue.dismissed) return false;
  if (is_refusal(clue)) return true;
  if (clue.kind == LineKind::warning) return false;
  if (clue.at != 0) return true;
  // Reports and test suites also print "FATAL", of things that stop nothing.
  if (clue.kind == LineKind::fatal && clue.finding->priority <= kCatchAllPriority) {
    return clue.work_after <= kLongRun;
  }
  if (clue.kind == LineKind::fatal || clue.kind == LineKind::exit) return true;
  const Cause cause = clue.cause();
  const bool is_last = clue.work_after < 1;
  if (cause == Cause::background_killed) return is_last;
  if (clue.kind == LineKind::knock_on) {
    // A missing file that an earlier command had failed to write.
    return cause == Cause::file_not_found &&
           first_clue(before(clues, clue), [&](const Clue& earlier) {
             return (earlier.kind == LineKind::error || earlier.kind == LineKind::setup) &&
                    !earlier.dismissed && earlier.work_after - clue.work_after <= kFarewell;
           }) != nullptr;
  }
  if (clue.finding->offhand && clue.finding->priority < kSurePriority) return false;
  if (is_last && !exited_well) return clue.finding->priority > kLastWordsPriority;
  if (clue.kind == LineKind::setup)
    return info(cause).group == "Script" && clue.work_after <= kFarewell;
  if (cause == Cause::disk_full || cause == Cause::disk_quota) return true;
  // Many programs lose a connection while they shut down.
  if (!names_specific_cause(clue) || cause == Cause::network) return false;
  return clue.work_after <= farewell_after(*clue.finding) ||
         first_clue(before(clues, clue),
                    [&](const Clue& earlier) { return prepares(earlier, cause); }) != nullptr;
}

// The job's failing status, as if it were the last line of the log.
Finding status_as_finding(int status) {
  Finding finding;
  switch (reported_signal(status)) {
    case SIGKILL: finding.cause = Cause::killed; break;
    case SIGSEGV: finding.cause = Cause::segmentation_fault; break;
    case SIGILL: finding.cause = Cause::illegal_instruction; break;
    case SIGBUS: finding.cause = Cause::bus_error; break;
    case SIGFPE: finding.cause = Cause::floating_point; break;
    default: break;
  }
  return finding;
}

// The shell's exit code 127 tells which kind of error ended the job, whatever was printed after it,
// as by the rest of a pipeline.
const Clue* missing_command_in(Clues clues, std::optional<int> status) {
  if (exit_code_of(status.value_or(0)) != kNotFoundCode) return nullptr;
  const auto last = std::find_if(clues.rbegin(), clues.rend(), [](const Clue& clue) {
    return !clue.dismissed && clue.cause() == Cause::command_not_found;
  });
  return last == clues.rend() ? nullptr : &*last;
}

Root find_root(const Facts& facts, Clues clues, std::optional<int> status) {
  if (const Clue* ending = ending_in(clues)) return trace_back(before(clues, *ending), *ending);
  if (status.value_or(0) != 0 || facts.job.state == JobState::failed) {
    const Finding finding = status_as_finding(status.value_or(0));
    const Clue failure{.finding = &finding, .kind = LineKind::exit};
    const Root root = trace_back(clues, failure);
    const bool is_guess =
        root.clue == &failure || root.clue->finding->priority <= kLastWordsPriority;
    if (const Clue* missing = is_guess ? missing_command_in(clues, status) : nullptr)
      return trace_back(before(clues, *missing), *missing);
    return root.clue == &failure ? Root{} : root;
  }
  const auto harm = std::find_if(clues.rbegin(), clues.rend(), [&](const Clue& clue) {
    return shows_harm(clues, clue, status.has_value()) && !is_aside(facts, *clue.finding);
  });
  if (harm == clues.rend()) return {};
  // Neither the status nor the root being sure, a guess would only raise false alarms.
  const Root root = trace_back(before(clues, *harm), *harm);
  return root.doubtful && harm->cause() == Cause::unknown && harm->work_after > kFarewell ? Root{}
                                                                                          : root;
}

// Whether a fault with another cause came just before, and might as well have been the root.
bool has_rival(Clues clues, const Clue& root) {
  return root.kind != LineKind::ending &&
         first_clue(before(clues, root), [&](const Clue& other) {
           return !other.dismissed && other.kind <= LineKind::error &&
                  other.cause() != root.cause() &&
                  (names_specific_cause(other) || other.kind == LineKind::fatal) &&
                  other.finding->priority > kCatchAllPriority &&
                  other.work_after - root.work_after <= kBriefFarewell;
         }) != nullptr;
}

// Whether the root is a general rule's, while a line near it names a cause that may be the real
// one.
bool is_contested(Clues clues, const Clue& root) {
  return !names_specific_cause(root) && root.finding->priority < kDefaultPriority &&
         first_clue(
             clues,
             [&](const Clue& other) {
               const bool may_follow = &other > &root && !is_grave(other.cause());
               return !other.dismissed && other.kind <= LineKind::error && !may_follow &&
                      names_specific_cause(other) &&
                      std::abs(other.work_after - root.work_after) <= kNearby;
             }) != nullptr;
}

// Whether the job worked on after the root, an error of a kind that is often harmless, and then met
// another that may as well be its own.
bool may_be_bygone(Clues clues, const Clue& root) {
  return root.kind == LineKind::error && !is_grave(root.cause()) &&
         first_clue(clues, [&](const Clue& later) {
           const bool went_on = root.cause() == Cause::command_not_found
                                    ? &later > &root
                                    : root.work_after - later.work_after >= kBriefFarewell;
           return went_on && !later.dismissed && later.kind <= LineKind::error &&
                  later.cause() != root.cause() && later.finding->priority > kCatchAllPriority &&
                  !prepares(root, later.cause());
         }) != nullptr;
}

// Many scripts load a module, or change to a folder, that has long been gone and is not needed. A
// missing command shows that it was; a library's trouble may be its own.
bool may_be_unneeded(Clues clues, const Clue& root) {
  if (root.kind != LineKind::setup) return false;
  const Clue* next = first_clue(clues.subspan(&root - clues.data() + 1), [&](const Clue& later) {
    return !later.dismissed && later.kind <= LineKind::error && prepares(root, later.cause());
  });
  if (next == nullptr) return false;
  if (next->cause() == Cause::missing_package) return root.cause() == Cause::file_not_found;
  return next->cause() == Cause::version_conflict || next->finding->quote.text.contains("symbol");
}

// `module` was missing, but a program then ran, and failed without missing anything.
bool may_have_done_without(Clues clues, const Clue& root, std::optional<int> status) {
  return root.kind == LineKind::setup && root.cause() == Cause::command_not_found &&
         root.work_after > 0 && exit_code_of(status.value_or(0)) != kNotFoundCode &&
         first_clue(clues.subspan(&root - clues.data() + 1), [](const Clue& later) {
           return later.kind != LineKind::setup && names_specific_cause(later);
         }) == nullptr;
}

// Login scripts and site hooks fail before a job's first word, and the job runs all the same. If
// its output goes elsewhere, nothing but Slurm's ending shows that it did.
bool may_precede_the_work(Clues clues, const Clue& root) {
  const Clues later = clues.subspan(&root - clues.data() + 1);
  return root.kind == LineKind::fatal && !is_grave(root.cause()) && root.finding->work < 1 &&
         ending_in(later) != nullptr &&
         first_clue(later, [](const Clue& clue) { return clue.kind == LineKind::exit; }) == nullptr;
}

// The words of any unspecific error in the root's own outburst may point to a cause.
const Guess* guess_near(Clues clues, const Clue& root) {
  if (root.cause() != Cause::application_error) return nullptr;
  const bool may_borrow = root.finding->confidence == Confidence::possible;
  const Clue* found = first_clue(clues.subspan(&root - clues.data()), [&](const Clue& clue) {
    return clue.finding->guess && (&clue == &root || (may_borrow && !clue.dismissed &&
                                                      root.work_after - clue.work_after < 1));
  });
  return found ? &*found->finding->guess : nullptr;
}

Confidence confidence_in(Clues clues, const Root& root, std::optional<int> status) {
  const Clue& clue = *root.clue;
  const bool is_last_resort = clue.kind == LineKind::exit || clue.kind == LineKind::knock_on;
  if (root.doubtful || has_rival(clues, clue) ||
      (is_last_resort && clue.cause() == Cause::application_error)) {
    return Confidence::possible;
  }
  // The exit record settles that this error ended its process.
  if (clue.at != 0) return std::max(clue.finding->confidence, Confidence::likely);
  if (is_contested(clues, clue) || may_be_bygone(clues, clue) || may_be_unneeded(clues, clue) ||
      may_have_done_without(clues, clue, status) || may_precede_the_work(clues, clue) ||
      (clue.kind == LineKind::knock_on && clue.cause() != Cause::file_not_found)) {
    return Confidence::possible;
  }
  return clue.finding->confidence;
}

// The decisive line and the rest of its message, a second witness, and what it led to.
std::vector<Quote> evidence_for(Clues clues, const Clue& root) {
  std::vector<Quote> evidence{root.finding->quote};
  evidence.insert(evidence.end(), root.finding->context.begin(), root.finding->context.end());
  const auto add = [&](const Clue& clue) {
    const Quote& quote = clue.finding->quote;
    const bool is_new = evidence.size() < kMostEvidence &&
                        std::ranges::count(evidence, quote.text, &Quote::text) == 0;
    if (is_new) evidence.push_back(quote);
    return is_new;
  };
  const Clues later = clues.subspan(&root - clues.data() + 1);
  // A warning before it often has the detail that the fatal message lacks.
  for (const Clues side : {later, before(clues, root)}) {
    for (const Clue& clue : side) {
      if (clue.cause() == root.cause() && names_specific_cause(clue) && add(clue)) break;
    }
  }
  const Clue* next = later.empty() ? nullptr : &later.front();
  if (next && next->kind <= LineKind::error && next->work_after == root.work_after) add(*next);
  std::vector<Cause> told{root.cause(), Cause::unknown, Cause::application_error};
  for (const Clue& clue : later) {
    if (clue.dismissed || std::ranges::count(told, clue.cause()) > 0) continue;
    told.push_back(clue.cause());
    add(clue);
  }
  return evidence;
}

void take_guess(const Guess& guess, Verdict& verdict) {
  verdict.cause = guess.cause;
  verdict.confidence = Confidence::possible;
  verdict.signature = guess.signature;
  verdict.headline = "probably " + guess.headline;
  verdict.advice = {guess.advice};
  std::erase_if(verdict.evidence,
                [&](const Quote& quote) { return quote.text == guess.quote.text; });
  verdict.evidence.insert(verdict.evidence.begin(), guess.quote);
}

bool bears_on(const Probe& probe, const Finding& finding) {
  if (probe.kind == Probe::Kind::space) {
    return probe.shows && (finding.cause == Cause::disk_full || finding.cause == Cause::disk_quota);
  }
  return std::ranges::any_of(finding.captures,
                             [&](const auto& capture) { return capture.second == probe.subject; });
}

// A probe's advice is about the very file, so it replaces the general words.
void add_probes(const Facts& facts, const Finding& finding, Verdict& verdict) {
  const auto command = finding.captures.find("command");
  for (const ScriptProblem& problem : facts.script.problems) {
    if (command == finding.captures.end() || problem.missing_command != command->second) continue;
    verdict.cause = problem.cause;
    verdict.headline = "has a mistake in a script, which made a command of " + command->second;
    verdict.checks.push_back(problem.text);
    verdict.advice = {problem.advice};
    return;
  }
  std::vector<Advice> advice;
  for (const Probe& probe : facts.probes) {
    if (!bears_on(probe, finding) || probe.text.empty()) continue;
    verdict.checks.push_back(probe.text);
    advice.insert(advice.end(), probe.advice.begin(), probe.advice.end());
    const bool text_at_fault =
        probe.shows == Cause::windows_line_endings || probe.shows == Cause::bad_characters;
    const bool not_executable =
        probe.shows == Cause::permission_denied && verdict.cause == Cause::command_not_found;
    if ((!text_at_fault && !not_executable) || verdict.cause == probe.shows) continue;
    verdict.cause = *probe.shows;
    if (not_executable) {
      verdict.headline = "was not allowed to run " + probe.subject;
    } else if (!verdict.headline.empty()) {
      verdict.headline += verdict.cause == Cause::windows_line_endings
                              ? ", because of Windows line endings"
                              : ", because of a curly quote, a long dash or an invisible character";
    }
  }
  for (const ScriptProblem& problem : facts.script.problems) {
    if (problem.cause != verdict.cause || !advice.empty()) continue;
    verdict.checks.push_back(problem.text);
    advice.push_back(problem.advice);
  }
  if (!advice.empty()) verdict.advice = std::move(advice);
}

// A workflow manager's user cannot edit #SBATCH lines, and needs to know which job to look at.
void add_workflow(const Facts& facts, Clues clues, const Clue& root, Verdict& verdict) {
  for (const auto& log : facts.logs) {
    for (const auto& finding : log.findings) {
      const auto own = finding.advice_for.find(verdict.cause);
      if (own != finding.advice_for.end()) verdict.advice = {{own->second}};
    }
  }
  const auto names_job = [](const Clue& clue) {
    return !clue.dismissed && clue.finding->captures.contains("job");
  };
  const Clue* child = names_job(root) ? &root : first_clue(clues, names_job);
  if (!child) return;
  const std::string& job = child->finding->captures.at("job");
  if (job.find_first_not_of("0123456789_") != std::string::npos) return;
  if (verdict.headline.find(job) == std::string::npos) {
    verdict.headline += fmt::format(", in its child job {}", job);
  }
  verdict.advice.push_back({"To see what happened to the child job:", {"slurm-diag " + job}});
}

}  // namespace

std::optional<Verdict> judge_logs(const Facts& facts) {
  const auto status = job_status(facts);
  auto clues = gather_clues(facts, status);
  if (!clues.empty() && has_exit_records(facts)) weigh_against_exits(facts, clues);
  const Root root = find_root(facts, clues, status);
  if (!root.clue || root.clue->cause() == Cause::unknown) return std::nullopt;

  const Finding& finding = *root.clue->finding;
  Verdict verdict{.cause = finding.cause,
                  .confidence = confidence_in(clues, root, status),
                  .headline = finding.headline,
                  .deliberate = finding.cause == Cause::cancelled,
                  .signature = finding.signature,
                  .at = root.clue->at,
                  .evidence = evidence_for(clues, *root.clue)};
  if (!finding.advice.text.empty()) verdict.advice.push_back(finding.advice);
  if (const Guess* guess = guess_near(clues, *root.clue)) take_guess(*guess, verdict);
  add_probes(facts, finding, verdict);
  add_workflow(facts, clues, *root.clue, verdict);
  verdict.owner = finding.owner.value_or(info(verdict.cause).owner);
  if (verdict.headline.empty()) verdict.headline = "failed";
  return verdict;
}

std::optional<Quote> unweighed_error(const Facts& facts) {
  const auto clues = gather_clues(facts, job_status(facts));
  const bool weighed = has_exit_records(facts);
  const auto last = std::find_if(clues.rbegin(), clues.rend(), [&](const Clue& clue) {
    if (clue.dismissed || clue.finding->offhand || !names_specific_cause(clue)) return false;
    return weighed ? is_aside(facts, *clue.finding) : clue.kind == LineKind::error;
  });
  return last == clues.rend() ? std::nullopt : std::optional(last->finding->quote);
}

}  // namespace diag
