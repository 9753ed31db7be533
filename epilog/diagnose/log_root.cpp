#include "epilog/diagnose/log_root.h"

#include <algorithm>

#include "common/strings.h"

namespace diag {
namespace {

// Lines of ordinary output between two clues.
constexpr double kSameBreath = 1;
constexpr double kSameEvent = 3;
constexpr double kSameStage = 10;
constexpr double kSamePipeline = 60;

constexpr std::ptrdiff_t kTimesToBeRoutine = 4;

bool is_among(Cause cause, std::initializer_list<Cause> causes) {
  return std::ranges::find(causes, cause) != causes.end();
}

// What a program reports when an earlier one, or a peer, did not deliver.
bool is_symptom(Cause cause) {
  return is_among(
      cause, {Cause::file_not_found, Cause::bad_input, Cause::network, Cause::collective_timeout});
}

bool is_missing_software(Cause cause) {
  return is_among(
      cause, {Cause::command_not_found, Cause::missing_package, Cause::shared_library,
              Cause::version_conflict, Cause::module_not_found, Cause::environment_not_activated});
}

bool is_fatal_signal(Cause cause) { return cause == Cause::killed || info(cause).group == "Crash"; }

bool is_catch_all(const Clue& clue) { return clue.finding->priority <= kCatchAllPriority; }

// It tells of a failure whose reason lies elsewhere.
bool is_secondary(const Clue& clue) {
  return clue.kind == LineKind::exit || clue.kind == LineKind::knock_on;
}

bool is_uninformative(const Clue& clue) {
  return !names_specific_cause(clue) && (is_secondary(clue) || is_catch_all(clue));
}

// An error, such as a bare RuntimeError, that may be about anything.
bool is_vague(const Clue& clue) {
  return is_uninformative(clue) || (clue.cause() == Cause::application_error &&
                                    clue.finding->confidence == Confidence::possible);
}

// A complaint from the housekeeping that scripts do before and after their real work.
bool is_chore(const Clue& clue) {
  const std::string_view text = clue.finding->quote.text;
  return !is_grave(clue.cause()) &&
         is_one_of(text.substr(0, text.find(':')),
                   {"cp", "mv", "ln", "scp", "rsync", "touch", "chmod", "curl", "ssh"});
}

// Whether the script went on after `first`, to a program that failed in words of its own.
bool is_outlived(const Clue& first, const Clue& then) {
  if (is_secondary(then) || names_specific_cause(then)) return false;
  const double work = first.work_after - then.work_after;
  if (first.cause() == Cause::command_not_found) return work > 0;
  return is_chore(first) ? work >= kSameBreath : !is_grave(first.cause()) && work > kSameEvent;
}

// An environment that was not set up leaves "$TOOL_HOME/data" as "/data", and moves no other file.
bool may_lack_a_prefix(const Clue& clue) {
  const auto path = clue.finding->captures.find("path");
  if (clue.cause() != Cause::file_not_found) return false;
  if (path == clue.finding->captures.end()) return true;
  const std::string_view name = path->second;
  return name.starts_with('/') &&
         !is_one_of(name.substr(0, name.find('/', 1)),
                    {"/home", "/users", "/scratch", "/work", "/proj", "/project", "/projects",
                     "/gpfs", "/lustre", "/mnt", "/nfs"});
}

// Whether a shell made both complaints about one line of a script.
bool share_a_line(const Clue& first, const Clue& then) {
  const std::string_view text = first.finding->quote.text;
  const size_t place = text.find(": line ");
  if (place == std::string_view::npos) return false;
  return then.finding->quote.text.starts_with(text.substr(0, text.find(':', place + 1) + 1));
}

bool lists(const Clue& clue, Cause later) {
  return std::ranges::count(clue.finding->explains, later) > 0;
}

// Among lines that give no reason: a signal, then a lost peer or file, then an abort, then nothing.
int secondary_rank(const Clue& clue) {
  if (clue.cause() == Cause::unknown) return 0;
  if (clue.cause() == Cause::application_error) return 1;
  return is_fatal_signal(clue.cause()) ? 3 : 2;
}

bool secondary_explains(const Clue& first, const Clue& then, double gap) {
  const bool crashed = first.kind == LineKind::exit && is_fatal_signal(first.cause());
  if (first.cause() == Cause::unknown ||
      (gap > kSameStage && !(crashed && then.cause() == Cause::unknown)))
    return false;
  const bool died = first.kind == LineKind::exit;
  if (is_secondary(then)) {
    // Launchers kill the other ranks when one aborts, and later commands miss its output.
    return secondary_rank(first) >= secondary_rank(then) ||
           (died && is_among(then.cause(), {Cause::killed, Cause::file_not_found}));
  }
  if (crashed) {
    return is_symptom(then.cause()) || is_uninformative(then);
  }
  if (died) return then.cause() == Cause::file_not_found && then.kind != LineKind::fatal;
  if (first.cause() == Cause::file_not_found && then.cause() == Cause::file_not_found) return true;
  return is_uninformative(then) && gap <= kSameEvent;
}

bool warning_explains(const Clue& first, const Clue& then, double gap) {
  if (gap > kSameStage) return false;
  if (is_uninformative(then) || lists(first, then.cause())) return true;
  return first.finding->explains.empty() && info(then.cause()).group == "Crash";
}

bool death_explains(const Clue& first, const Clue& then, double gap) {
  const bool near = gap <= kSameStage;
  if (is_uninformative(then) && is_secondary(then)) return true;
  // A shell tells of a killed pipeline member only once the others have complained of their input.
  if (then.cause() == Cause::killed && then.kind == LineKind::fatal && gap < 1 &&
      first.cause() == Cause::bad_input) {
    return false;
  }
  if (is_secondary(then)) return near || !is_fatal_signal(then.cause());
  if (first.cause() == then.cause()) {
    return near && first.finding->priority >= std::min(then.finding->priority, kErrnoPriority - 1);
  }
  if (is_symptom(then.cause()) || is_catch_all(then)) {
    return gap <= kSamePipeline || names_specific_cause(first);
  }
  // Peers often complain before the rank that failed gets its word in.
  if (is_among(first.cause(), {Cause::network, Cause::collective_timeout})) {
    return near && (!is_grave(then.cause()) || then.cause() == Cause::killed);
  }
  if (first.cause() == Cause::killed && is_fatal_signal(then.cause())) return false;
  if (then.cause() == Cause::gpu_fault) return false;
  if (names_specific_cause(first)) return near || (!is_grave(then.cause()) && gap <= kSamePipeline);
  if (!near) return false;
  if (is_fatal_signal(then.cause())) return true;
  // A script's last lines often call a tool that only login nodes have.
  if (then.cause() == Cause::command_not_found && then.kind == LineKind::error &&
      first.finding->priority > kCatchAllPriority && !first.finding->guess) {
    return true;
  }
  // An error with no detail is often only the heading of the line that has it.
  return !is_catch_all(first) && !is_grave(then.cause()) && first.work_after > then.work_after;
}

bool error_explains(const Clue& first, const Clue& then, double gap) {
  const Cause cause = first.cause();
  if (cause == Cause::command_not_found && then.kind == LineKind::setup) return false;
  if (is_outlived(first, then)) return false;
  // A missing command in `$(...)` leaves a gap in the command around it.
  if (cause == Cause::command_not_found && gap < 1 && share_a_line(first, then)) return true;
  if (then.cause() == Cause::killed) return gap <= kSameEvent && is_grave(cause);
  if (!names_specific_cause(first)) {
    if (is_secondary(then)) return gap <= kSameStage && !is_fatal_signal(then.cause());
    if (first.finding->guess && then.cause() == Cause::file_not_found) {
      return gap <= kSameEvent && first.finding->guess->cause != Cause::file_not_found &&
             then.kind != LineKind::fatal;
    }
    return gap <= kSameEvent && !names_specific_cause(then) &&
           first.finding->priority >= then.finding->priority;
  }
  if (is_uninformative(then)) return gap <= (is_grave(cause) ? kSamePipeline : kSameStage);
  if (is_vague(then) && cause != Cause::command_not_found &&
      gap <= (cause == Cause::gpu_fault ? kSamePipeline : kSameEvent)) {
    return true;
  }
  if (is_symptom(then.cause())) {
    return gap <= (is_symptom(cause) ? kSameStage : kSamePipeline) &&
           (!is_missing_software(cause) || cause == Cause::command_not_found || gap <= kSameEvent);
  }
  if (gap > kSameStage || then.cause() == Cause::gpu_fault) return false;
  if (cause == then.cause()) return then.kind != LineKind::fatal;
  const bool is_known = first.finding->priority >= kDefaultPriority;
  const bool then_is_sure = then.kind == LineKind::fatal &&
                            then.finding->priority >= kDefaultPriority && is_grave(then.cause());
  if (is_grave(cause)) return first.finding->priority > kErrnoPriority || !then_is_sure;
  if (is_known && gap < 1 && cause != Cause::command_not_found && cause != Cause::file_not_found &&
      !then_is_sure)
    return true;
  // Scripts often call a tool that is missing and go on, and that crashes nothing and fills no
  // disk.
  if (cause == Cause::command_not_found &&
      (is_grave(then.cause()) || is_fatal_signal(then.cause())))
    return false;
  if (cause == Cause::command_not_found && then.kind != LineKind::fatal) return true;
  if (is_fatal_signal(then.cause())) return gap <= kSameEvent;
  if (is_missing_software(then.cause())) {
    if (cause == Cause::network) return then.cause() != Cause::shared_library;
    return cause == Cause::permission_denied || cause == Cause::command_not_found;
  }
  return then.cause() == Cause::application_error && then.kind != LineKind::fatal;
}

// A job that idles after a fault is ended by its time limit, or by its owner.
bool explains_ending(const Clue& first, const Clue& ending, double gap) {
  if (!is_among(ending.cause(), {Cause::time_limit, Cause::cancelled}) || gap > kSameEvent) {
    return false;
  }
  return (first.kind == LineKind::fatal && first.finding->priority > kLastWordsPriority) ||
         lists(first, ending.cause()) ||
         (first.kind == LineKind::exit && info(first.cause()).group == "Crash");
}

// What was survived once, or logged as a warning, may be the only reason that a failure ever gets.
bool dismissed_explains(const Clue& first, const Clue& then, double gap) {
  if (first.finding->maybe_caught && then.cause() == Cause::unknown && gap < 1) return true;
  if (!is_vague(then) || !names_specific_cause(first)) return false;
  if (first.work_after == then.work_after && !is_missing_software(first.cause())) return true;
  const bool retries_ran_out = first.cause() == Cause::network && is_catch_all(then);
  return gap <= (first.kind == LineKind::fatal ? kSameStage : kSameEvent) &&
         (is_secondary(then) || is_grave(first.cause()) || retries_ran_out);
}

bool explains(const Clue& first, const Clue& then, double gap) {
  if (first.kind == LineKind::ending) return false;
  if (then.kind == LineKind::ending) return !first.dismissed && explains_ending(first, then, gap);
  if (first.dismissed) return dismissed_explains(first, then, gap);
  // A guess gives way to anything better.
  if (then.dismissed || then.kind == LineKind::warning) {
    return first.kind == LineKind::fatal ? gap <= kSamePipeline && names_specific_cause(first)
                                         : first.cause() == then.cause() && gap <= kSameStage;
  }
  if (prepares(first, then.cause())) return true;
  if (first.left_a_gap && gap <= kSameEvent &&
      is_among(then.cause(), {Cause::bad_arguments, Cause::application_error})) {
    return true;
  }
  const bool only_sounds_bad =
      first.finding->priority == kLastWordsPriority && !first.finding->guess;
  if (only_sounds_bad && info(then.cause()).group == "Crash") return false;
  // The shell meets the rest of a broken command only after its first half has failed.
  if (then.cause() == Cause::script_syntax && lists(then, first.cause()) && gap <= kSameEvent)
    return false;
  if (is_chore(then) && !is_chore(first) && first.kind <= LineKind::error && gap <= kSameEvent &&
      first.finding->priority > kLastWordsPriority) {
    return true;
  }
  switch (first.kind) {
    case LineKind::fatal: return death_explains(first, then, gap);
    case LineKind::error: return error_explains(first, then, gap);
    case LineKind::warning: return warning_explains(first, then, gap);
    case LineKind::setup:
      return gap <= kSameStage &&
             (is_uninformative(then) || may_lack_a_prefix(then) || then.cause() == first.cause());
    default: return secondary_explains(first, then, gap);
  }
}

bool is_long_before(const Clue& first, const Clue& then) {
  return first.work_after - then.work_after > kSamePipeline;
}

// Whether the error may be at the end of the log by chance: it is only a line that sounds like a
// complaint, or one that the job had often worked on after.
bool may_be_chatter(std::span<const Clue> earlier, const Clue& error) {
  if (error.kind != LineKind::error || error.at != 0) return false;
  if (error.finding->priority == kLastWordsPriority) return !error.finding->guess;
  return std::ranges::count_if(earlier, [&](const Clue& clue) {
           return clue.finding->signature == error.finding->signature &&
                  is_long_before(clue, error);
         }) >= kTimesToBeRoutine;
}

// The last death or grave error that chatter at the end of the log would hide, if any.
const Clue* fault_behind(std::span<const Clue> earlier, const Clue& root) {
  if (is_grave(root.cause()) || !may_be_chatter(earlier, root)) return nullptr;
  const auto fault = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Clue& clue) {
    return !clue.dismissed && !is_catch_all(clue) && is_long_before(clue, root) &&
           (clue.kind == LineKind::fatal ||
            (clue.kind == LineKind::error && is_grave(clue.cause())));
  });
  return fault == earlier.rend() ? nullptr : &*fault;
}

}  // namespace

bool is_grave(Cause cause) {
  return cause != Cause::application_error && !is_symptom(cause) && !is_missing_software(cause) &&
         !is_among(cause, {Cause::permission_denied, Cause::bad_arguments, Cause::script_syntax,
                           Cause::gpu_unavailable, Cause::no_display});
}

bool names_specific_cause(const Clue& clue) {
  return clue.cause() != Cause::unknown && clue.cause() != Cause::application_error;
}

bool prepares(const Clue& clue, Cause later) {
  if (clue.dismissed || clue.kind == LineKind::warning) return false;
  if (!clue.finding->explains.empty()) return lists(clue, later);
  return clue.kind == LineKind::setup && is_missing_software(later);
}

Root trace_back(std::span<const Clue> earlier, const Clue& last) {
  const Clue* root = &last;
  // Gaps are measured to the start of the run of complaints that leads up to the root.
  double edge = last.work_after;
  for (auto clue = earlier.rbegin(); clue != earlier.rend(); ++clue) {
    const double gap = clue->work_after - edge;
    if (explains(*clue, *root, gap)) {
      root = &*clue;
      edge = clue->work_after;
    } else if (gap <= kSameEvent && !clue->dismissed && root->kind != LineKind::ending) {
      edge = clue->work_after;
    }
  }
  if (const Clue* fault = fault_behind(earlier, *root)) return {fault, true};
  if (root->cause() != Cause::unknown) {
    const bool only_a_hint = root->kind == LineKind::warning && root->finding->explains.empty() &&
                             root->cause() != Cause::numerical;
    return {root, root->dismissed || only_a_hint};
  }
  // Something failed without a word, so an error from further back may be worth naming.
  const auto error = std::find_if(earlier.rbegin(), earlier.rend(), [](const Clue& clue) {
    return !clue.dismissed && clue.kind == LineKind::error && !is_catch_all(clue) &&
           (is_grave(clue.cause()) || clue.finding->maybe_caught);
  });
  return error == earlier.rend() ? Root{root} : Root{&*error, true};
}

}  // namespace diag
