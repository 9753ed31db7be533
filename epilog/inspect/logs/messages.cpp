#include "epilog/inspect/logs/messages.h"

#include <algorithm>
#include <optional>

#include "common/strings.h"

namespace diag {
namespace {

constexpr size_t kChainReach = 12;  // From an exception to the words that link it to the next.
constexpr size_t kInterleaved = 3;  // Other processes' lines that may interrupt a traceback.
constexpr size_t kLongestCell = 300;
constexpr size_t kRuleAndHeading = 3;
constexpr int kAfterHeading = 4;
constexpr size_t kLongestBareHeading = 60;  // A longer one says something by itself.
constexpr size_t kLastWordsReach = 4;
constexpr size_t kMostContext = 2;

// How much a signature says about why something failed.
int detail_of(const Signature& signature) {
  if (signature.priority <= kCatchAllPriority) return 0;
  if (signature.cause == Cause::unknown) return 1;
  if (signature.cause == Cause::application_error) {
    return signature.priority < kDefaultPriority && is_fault(signature.kind) ? 1 : 2;
  }
  return is_fault(signature.kind) || signature.kind == LineKind::ending ? 4 : 3;
}

// Of equals the first stays, as the root of a chain. But programs often look for a file or package
// in one place, catch the failure, and only then meet their real trouble.
bool says_more(const Signature& later, const Signature& earlier) {
  if (detail_of(later) != detail_of(earlier)) return detail_of(later) > detail_of(earlier);
  if (!is_fault(later.kind)) return false;
  if (later.cause == earlier.cause) return later.priority > earlier.priority;
  // An argument is tried as data, and then as a file's name.
  if (earlier.cause == Cause::bad_input && later.cause == Cause::file_not_found) return true;
  return (earlier.cause == Cause::file_not_found || earlier.cause == Cause::missing_package ||
          earlier.cause == Cause::bad_arguments || earlier.priority < kErrnoPriority) &&
         later.priority >= earlier.priority;
}

// Python prints an uncaught exception from the top of the stack, and a caught one only from the
// function that caught it.
bool is_top_of_stack(std::string_view frame) {
  return frame.contains(" in <module>") || frame.ends_with(" in _run_module_as_main") ||
         frame.ends_with(" in _bootstrap") || frame.starts_with("Cell In");
}

bool is_users_frame(std::string_view frame) {
  return (frame.contains(".py\"") && !frame.contains("/lib/python") &&
          !frame.contains("-packages/") && !frame.contains("/lib64/"));
}

bool looks_like_exception(std::string_view message) {
  static const Pattern pattern(R"(^[A-Za-z_][\w.]*[A-Za-z]{2}\w*(?::|$))");
  return pattern.matches(message);
}

bool is_heading(std::string_view message) {
  return message.ends_with(':') || is_one_of(message, {"ERROR", "FATAL", "Error"});
}

bool tells_of_failure(std::string_view message) {
  static const Pattern pattern("(?i)fail|error|exception|could not|unable|unavailable");
  return pattern.matches(message);
}

class MessageReader {
 public:
  MessageReader(const LogLines& lines, const std::vector<Mark>& marks, size_t first)
      : lines_(lines),
        marks_(marks),
        first_(first),
        message_{.end = first + 1, .named = first, .quoted = first} {}

  Message read() {
    const Mark& head = marks_[first_];
    if (opens_traceback(text(first_))) {
      read_tracebacks();
    } else if (is_fault(head.signature->kind) || head.continues > 0) {
      stops_ = head.stops;
      mild_ = head.mild;
      read_continuation(first_);
      read_java_causes();
    } else {
      mild_ = head.mild;
      if (head.is(LineKind::exit) && head.signature->cause == Cause::application_error &&
          head.signature->priority > kCatchAllPriority) {
        quote_last_words();
      }
    }
    settle_kind();
    choose_context();
    return message_;
  }

 private:
  [[nodiscard]] std::string_view text(size_t index) const {
    return index < lines_.size() ? lines_[index].message() : std::string_view();
  }

  void consider(size_t index) {
    const Signature* signature = marks_[index].signature;
    if (!signature || signature->kind > LineKind::ending) return;
    considered_.push_back(index);
    if (says_more(*signature, *marks_[message_.named].signature)) {
      message_.named = message_.quoted = index;
    }
  }

  // Takes in the lines that explain the one at `opener`.
  void read_continuation(size_t opener) {
    const int most =
        std::max<int>(marks_[opener].continues, is_heading(text(opener)) ? kAfterHeading : 0);
    for (int taken = 0; taken < most && message_.end < lines_.size(); ++taken, ++message_.end) {
      if (starts_another_message(message_.end)) break;
      stops_ = stops_ || marks_[message_.end].stops;
      consider(message_.end);
    }
    const size_t quoted = message_.quoted;
    const bool is_bare = is_heading(text(quoted)) && text(quoted).size() <= kLongestBareHeading;
    if (quoted < opener || (quoted > opener && !is_bare)) return;
    size_t next = quoted + 1;
    while (next < message_.end && work_shown_by(text(next)) == 0) ++next;
    if (next >= message_.end) return;
    // A heading may introduce source lines first, and the exception last.
    for (size_t later = next; is_bare && later < message_.end; ++later) {
      if (is_exception_line(text(later)) && !is_exception_line(text(next))) next = later;
    }
    if (is_bare) message_.quoted = next;
    details_.push_back(is_bare ? quoted : next);
    if (is_heading(text(next)) && next + 1 < message_.end) details_.push_back(next + 1);
  }

  // A line such as "Aborted" gives no reason, but the program's last words before it may.
  void quote_last_words() {
    for (size_t index = first_; index-- > 0 && first_ - index <= kLastWordsReach;) {
      if (marks_[index].signature || marks_[index].in_traceback) return;
      if (work_shown_by(text(index)) == 0) continue;
      const bool is_routine = is_routine_line(lines_, index);
      if (!is_routine) message_.quoted = index;
      details_.push_back(is_routine ? index : first_);
      return;
    }
  }

  void choose_context() {
    const Cause cause = marks_[message_.named].signature->cause;
    const auto witness = std::ranges::find_if(considered_, [&](size_t index) {
      return marks_[index].signature->cause == cause && text(index) != text(message_.quoted);
    });
    if (witness != considered_.end()) details_.push_back(*witness);
    if (user_frame_) details_.push_back(*user_frame_);
    for (const size_t index : details_) {
      if (index == message_.quoted || std::ranges::count(message_.context, index) > 0) continue;
      if (message_.context.size() < kMostContext) message_.context.push_back(index);
    }
  }

  [[nodiscard]] bool starts_another_message(size_t index) const {
    const Mark& mark = marks_[index];
    if (!mark.signature) return false;
    if (opens_traceback(text(index)) || is_slurm_message(text(index))) return true;
    if (mark.is(LineKind::knock_on)) return mark.signature->cause == Cause::file_not_found;
    return !is_fault(mark.signature->kind) ||
           (mark.signature == marks_[first_].signature && mark.continues > 0);
  }

  void read_java_causes() {
    for (; message_.end < lines_.size(); ++message_.end) {
      const auto line = text(message_.end);
      if (line.starts_with("Caused by: ")) {
        consider(message_.end);
      } else if (!lines_[message_.end].indented ||
                 !(line.starts_with("at ") || line.starts_with("... "))) {
        break;
      }
    }
  }

  void read_tracebacks() {
    do {
      read_frames();
      read_exception();
    } while (follow_chain() || follow_into_quoted());
    stops_ = stops_ || is_quoted_;
    mild_ = marks_[first_].mild;
    if (first_ == 0) return;
    // The line before may say that the program caught it, and is only logging it.
    const Mark& before = marks_[first_ - 1];
    benign_ = benign_ || text(first_ - 1).starts_with("Exception ignored");
    mild_ = mild_ || (!stops_ && (before.mild || before.recovers || before.is(LineKind::benign)));
    stops_ = stops_ && !(before.recovers && tells_of_failure(text(first_ - 1)));
  }

  void read_frames() {
    const size_t top = message_.end;
    stops_ = is_top_of_stack(text(top)) ||
             (stops_ && (text(top - 1).starts_with("Original") || text(top - 2).starts_with("+-")));
    for (size_t strangers = 0; message_.end < lines_.size(); ++message_.end) {
      const auto line = text(message_.end);
      if (marks_[message_.end].in_traceback) {
        if ((is_python_frame(line) && is_users_frame(line)) || line.starts_with("Cell In"))
          user_frame_ = message_.end;
        stops_ = stops_ && !is_catching_frame(line);
        strangers = 0;
      } else if (!opens_traceback(line) &&
                 (marks_[message_.end].signature || looks_like_exception(line) ||
                  ++strangers > kInterleaved)) {
        break;
      }
    }
  }

  void read_exception() {
    const size_t index = exception_ = message_.end;
    if (index >= lines_.size() || is_slurm_message(text(index))) return;
    ++message_.end;
    if (message_.named == first_) message_.quoted = index;
    benign_ = marks_[index].is(LineKind::benign);
    consider(index);
    read_continuation(index);
  }

  // An exception's text may be only the heading for another process's traceback. A notebook's
  // runner prints the cell between the two.
  bool follow_into_quoted() {
    const bool from_notebook = text(exception_).contains("ExecutionError:");
    if (!from_notebook && !is_heading(text(exception_))) return false;
    const size_t limit =
        std::min(lines_.size(), exception_ + (from_notebook ? kLongestCell : kRuleAndHeading));
    size_t next = message_.end;
    while (next < limit && !opens_traceback(text(next))) ++next;
    if (next >= limit || (from_notebook && !opens_ipython_traceback(text(next)))) return false;
    message_ = {.end = next + 1, .named = first_, .quoted = first_};
    considered_.clear();
    details_.clear();
    is_quoted_ = is_quoted_ || stops_;
    return true;
  }

  bool follow_chain() {
    const size_t limit = std::min(lines_.size(), message_.end + kChainReach);
    size_t next = message_.end;
    while (next < limit && !opens_traceback(text(next))) ++next;
    if (next == limit) return false;
    const auto link = text(next - 1);
    if (!link.starts_with("The above exception was") && !link.starts_with("During handling of") &&
        !link.starts_with("+-") && !text(next).starts_with("Original Traceback")) {
      return false;
    }
    for (; message_.end < next; ++message_.end) consider(message_.end);
    ++message_.end;
    return true;
  }

  void settle_kind() {
    const Mark& named = marks_[message_.named];
    message_.kind = benign_ ? LineKind::benign : named.signature->kind;
    const bool is_detail = message_.named != first_ && message_.kind == LineKind::warning;
    if (message_.kind == LineKind::error || is_detail) {
      message_.kind = stops_ || named.stops ? LineKind::fatal : marks_[first_].signature->kind;
      if (!is_fault(message_.kind) || (!is_detail && message_.kind == LineKind::warning)) {
        message_.kind = LineKind::error;
      }
    }
    const bool can_be_mild = message_.kind == LineKind::fatal || message_.kind == LineKind::error ||
                             message_.kind == LineKind::exit || message_.kind == LineKind::knock_on;
    const bool recovered = named.recovers && message_.kind != LineKind::warning &&
                           (message_.named == first_ || !stops_);
    message_.maybe_caught = message_.kind == LineKind::error &&
                            (opens_traceback(text(first_)) || marks_[first_].continues > 0 ||
                             is_exception_line(text(first_)));
    message_.dismissed = (can_be_mild && mild_) || recovered;
  }

  const LogLines& lines_;
  const std::vector<Mark>& marks_;
  size_t first_;
  Message message_;
  size_t exception_ = 0;  // The line that ends the latest traceback.
  std::vector<size_t> considered_;
  std::vector<size_t> details_;
  std::optional<size_t> user_frame_;  // The innermost one outside installed packages.
  bool stops_ = false;
  bool is_quoted_ = false;  // By an exception that was not caught.
  bool mild_ = false;
  bool benign_ = false;
};

}  // namespace

Message read_message(const LogLines& lines, const std::vector<Mark>& marks, size_t first) {
  return MessageReader(lines, marks, first).read();
}

}  // namespace diag
