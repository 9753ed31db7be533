#include "epilog/inspect/logs/marks.h"

#include <algorithm>

#include "common/strings.h"

namespace diag {
namespace {

constexpr size_t kNeighbours = 12;
constexpr size_t kLastWordsLines = 4;
constexpr size_t kLevelReach = 160;
constexpr size_t kLongestIpythonTraceback = 1000;

// Whether the neighbours fit; the nearest that does gives its groups to `captures`.
bool neighbours_fit(const Signature& signature, const LogLines& lines, size_t index,
                    Captures& captures) {
  bool before = signature.preceded_by.empty();
  bool after = signature.followed_by.empty();
  for (size_t step = 1; step <= kNeighbours && !(before && after); ++step) {
    before = before || (step <= index &&
                        signature.preceded_by.capture(lines[index - step].message(), captures));
    after = after || (index + step < lines.size() &&
                      signature.followed_by.capture(lines[index + step].message(), captures));
  }
  return before && after;
}

// The first word that looks like a logger's level decides.
bool has_mild_level(std::string_view message) {
  static const Pattern level(
      R"(\b(?:WARN|WARNING|[Ww]arn|[Ww]arning|INFO|DEBUG|NOTE|Note|NOTICE)\b|[a-z]Warning: )"
      R"(|^\[?[WI]\d{3,4} |^[WI] \w+/|\[W::|\[[Ii]nfo\])"
      R"(|(?i:error|fatal|exception|critical|severe|abort|fail|cannot))");
  // NCCL has no level above WARN.
  if (message.contains("NCCL WARN")) return false;
  static const Pattern severe("(?i)error|fatal|exception|critical|severe|abort|fail|cannot");
  const auto word = level.find(message.substr(0, kLevelReach));
  return word && !severe.matches(*word);
}

// "Warning message:" and the like put their text on the lines below.
bool is_under_warning(const LogLines& lines, size_t index) {
  if (index > 0 && is_exception_line(lines[index].message()) &&
      lines[index - 1].message().contains("WARN") && has_mild_level(lines[index - 1].message())) {
    return true;
  }
  for (size_t step = 1; step <= std::min(index, kNeighbours); ++step) {
    const auto above = lines[index - step].message();
    if (above.ends_with(':') && !lines[index - step].indented && has_mild_level(above)) return true;
    const LogLine& below = lines[index - step + 1];
    if (!below.indented && !below.message().starts_with("In ")) return false;
  }
  return false;
}

bool outranks(const Signature& one, const Signature& other, std::string_view message) {
  if (one.priority != other.priority) return one.priority > other.priority;
  if ((one.kind == LineKind::benign) != (other.kind == LineKind::benign)) {
    return one.kind == LineKind::benign;
  }
  if (is_fault(one.kind) != is_fault(other.kind)) return is_fault(one.kind);
  const bool one_is_vague = one.cause == Cause::application_error;
  if (one_is_vague != (other.cause == Cause::application_error)) return !one_is_vague;
  return one.pattern.find(message)->size() > other.pattern.find(message)->size();
}

// Scripts print themselves or their program, and workflow managers the script that failed.
bool is_source_text(const LogLine& line) {
  static const Pattern statement(
      R"(^(?:(?:echo|printf) +["'-]|print\(f?["']|class \w+\(|def \w+\(|except\b.*:(?:$|  #))"
      R"(|(?:el)?if .*(?::|; then)(?:$|  #)))");
  return (line.indented && line.message().contains("echo ")) || statement.matches(line.message());
}

Mark mark_line(const LogLines& lines, size_t index, const std::vector<const Signature*>& matches) {
  const auto message = lines[index].message();
  Mark mark;
  const Signature* recovery = nullptr;
  for (const Signature* match : matches) {
    if (Captures unused; !neighbours_fit(*match, lines, index, unused)) continue;
    auto& best = match->kind == LineKind::recovery ? recovery : mark.signature;
    if (!best || outranks(*match, *best, message)) best = match;
    mark.stops = mark.stops || match->kind == LineKind::fatal || match->kind == LineKind::exit;
    mark.continues = std::max<int>(mark.continues, match->continues);
  }
  if (!mark.signature && !recovery) return mark;
  if (is_source_text(lines[index])) return {};
  mark.recovers = recovery != nullptr;
  // "ERROR: attempt 1 failed, retrying" tells of the retry, not of a new fault.
  if (recovery && (!mark.signature || mark.signature->cause == Cause::unknown ||
                   mark.signature->priority <= kCatchAllPriority)) {
    mark.signature = recovery;
  }
  mark.mild = has_mild_level(message) || is_under_warning(lines, index);
  return mark;
}

// The prose after a fault is its explanation, not a new complaint.
bool follows_a_fault(const std::vector<Mark>& marks, size_t index) {
  const auto end = marks.begin() + index;
  return std::any_of(end - std::min(index, kNeighbours), end, [](const Mark& mark) {
    return mark.stops || (mark.is(LineKind::error) && !mark.mild &&
                          mark.signature->priority > kLastWordsPriority);
  });
}

// A program that no signature knows still tends to end on a complaint.
void mark_last_words(const LogLines& lines, std::vector<Mark>& marks, size_t end) {
  static const Signature last_words{.id = "last-words",
                                    .cause = Cause::application_error,
                                    .priority = kLastWordsPriority,
                                    .confidence = Confidence::possible};
  for (size_t index = end; index-- > 0 && end - index <= kLastWordsLines;) {
    if (marks[index].signature || marks[index].in_traceback) return;
    const auto message = lines[index].message();
    if (!is_complaint(message) || work_shown_by(message) == 0 || has_mild_level(message) ||
        is_under_warning(lines, index) || is_routine_line(lines, index)) {
      continue;
    }
    marks[index].signature = &last_words;
  }
}

// IPython names the exception in its heading, and again where its frames and their source end.
// Returns the index of that line, or 0.
size_t end_of_ipython_frames(const LogLines& lines, size_t heading) {
  auto message = lines[heading].message();
  if (!opens_ipython_traceback(message)) return 0;
  const auto name = take_until(message, ' ');
  for (size_t i = heading + 1; i < std::min(lines.size(), heading + kLongestIpythonTraceback);
       ++i) {
    message = lines[i].message();
    if (opens_traceback(message)) break;
    if (take_until(message, ':') == name) return i;
  }
  return 0;
}

}  // namespace

bool is_exception_line(std::string_view message) {
  const auto name = message.substr(0, message.find(':'));
  return !name.contains(" ") && name != "Error" &&
         (name.ends_with("Error") || name.ends_with("Exception"));
}

bool is_complaint(std::string_view message) {
  static const Pattern pattern(
      R"((?i)\b(?:not|no|cannot|can't|couldn't|doesn't|invalid|missing|unable|fail(?:ed|ure|s))"
      R"(|bad|wrong|already|too (?:many|few|large|small|big|long|short)|must|unknown|illegal)"
      R"(|abort(?:ed|ing)?|exceed(?:s|ed)|insufficient|premature|unexpected|unsupported|corrupt\w*)"
      R"(|mismatch|expired|refused|denied|nan|negative [a-z]+)\b|error\b[^\d]*$)");
  return pattern.matches(message);
}

bool is_routine_line(const LogLines& lines, size_t index) {
  return index > 0 && lines[index].message() != lines[index - 1].message() &&
         shape_of(lines[index].message()) == shape_of(lines[index - 1].message());
}

bool opens_traceback(std::string_view message) {
  return message.contains("Traceback (most recent call last)");
}

bool opens_ipython_traceback(std::string_view message) {
  const auto name = take_until(message, ' ');
  return trim(message) == "Traceback (most recent call last)" && !name.ends_with(':');
}

bool is_catching_frame(std::string_view message) { return message.starts_with("> File \""); }

bool is_python_frame(std::string_view message) {
  return (message.starts_with("File \"") || is_catching_frame(message)) &&
         message.contains(", line ");
}

std::vector<Mark> mark_lines(const LogLines& lines, const SignatureSet& signatures) {
  std::vector<Mark> marks(lines.size());
  std::vector<SignatureSet::FormMemory> forms(lines.size());
  size_t frame = 0;
  size_t frames_end = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    // Source text is indented more deeply than the frame that it belongs to. From Python 3.13 it
    // can be a whole statement, whose lines go in and out.
    const bool is_source =
        i > 0 && marks[i - 1].in_traceback && lines[i].indented &&
        !lines[i - 1].message().starts_with("╰") &&
        (lines[i].start >= lines[i - 1].start || lines[i].start > lines[frame].start);
    const auto message = lines[i].message();
    // The `rich` package draws a box round a traceback.
    const bool is_boxed = i > 0 && (message.starts_with("│") || message.starts_with("╰")) &&
                          (marks[i - 1].in_traceback || opens_traceback(lines[i - 1].message()));
    if (i < frames_end || is_source || is_boxed || is_python_frame(message)) {
      marks[i].in_traceback = true;
      if (is_boxed || is_python_frame(message)) frame = i;
      continue;
    }
    const auto matches = signatures.matching(message, forms[lines[i].form]);
    if (matches.empty()) continue;
    marks[i] = mark_line(lines, i, matches);
    frames_end = end_of_ipython_frames(lines, i);
  }
  for (size_t i = 0; i <= lines.size(); ++i) {
    const bool fails_here =
        i == lines.size() || marks[i].is(LineKind::exit) ||
        (marks[i].is(LineKind::knock_on) && is_slurm_message(lines[i].message()));
    if (fails_here && !follows_a_fault(marks, i)) mark_last_words(lines, marks, i);
  }
  return marks;
}

Captures captures_at(const Signature& signature, const LogLines& lines, size_t index) {
  Captures captures;
  signature.pattern.capture(lines[index].message(), captures);
  neighbours_fit(signature, lines, index, captures);
  return captures;
}

}  // namespace diag
