#include "epilog/inspect/logs/lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "common/strings.h"
#include "epilog/inspect/signatures/signature.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

constexpr size_t kLongestLine = 2000;
constexpr size_t kMostStrayReturns = 8;
constexpr double kProseWork = 0.3;
constexpr double kResultWork = 3.5;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kTracebackHeading = "Traceback (most recent call last):";

// What launchers and loggers put before a program's own words.
const Pattern& line_prefix() {
  static const Pattern pattern(
      R"(^(?:(?:)"
      R"( *\d+: |\[(?:rank|default)\d+\]: ?|\[\d+,\d+\]<std\w+>: ?|\[\d+\] )"
      R"(|\([\w. ]+ pid=\d+[^)]*\) |[a-z][a-z-]*\d[\da-z-]*\d: )"
      R"(|(?:ERROR|CRITICAL) \d\d-\d\d [\d:]+ \[?\S+:\d+\] )"
      R"(|\[?(?:\d{4}[-/]\d\d[-/]\d\d[ T_])?\d\d:\d\d:\d\d[.,]?\d*(?:Z| ?[+-]\d\d:?\d\d)?\]?:? (?:[-|] )?)"
      R"(| *\| |[a-z][\w-]*\d(?:\.[\w-]+)* \d+: |\d{1,5}:\b))+)");
  return pattern;
}

constexpr std::string_view kStackFrame =
    R"(0x[0-9a-fA-F]{5}|\b0000[0-9A-F]{12}\b|^(?:at|@|from|frame|File|Image|Stacktrace:)(?: |$))"
    R"(|^\d+\. +[│├└▆]|^#\d+ |^\*\*\* |^\[[\w.-]+:\d+\]|^(?:time|host|rank|exitcode|error_file|traceback) +: )";

// A compiler's notes, MPICH's box round a dead rank, and listings of files, of modules and
// of `scontrol show job`.
constexpr std::string_view kDetailLine =
    R"(^\d+ \| |:\d+: note: |^In file included from |^= +(?:RANK|PID|BAD TERMINATION|EXIT CODE))"
    R"(|^[-dl](?:[-r][-w][-xsStT]){3}[.+]? +\d|^total \d+\w?$)"
    R"(|^Currently Loaded Module|^\d+\) [A-Za-z]\S*(?:$| +(?:\d+\)|\(\w)))"
    R"(|^(?:(?:Job|User)Id|Priority|JobState|Requeue|(?:Run|Submit|Accrue|Start|Suspend)Time)"
    R"(|Partition=\S+ AllocNode:Sid|\w*NodeList|BatchHost|NumNodes|\w*TRES|Socks/Node|MinCPUsNode)"
    R"(|Features=\S+ DelayBoot|OverSubscribe|Command|WorkDir|Std[EIO]\w+)=)";

// What scripts and sites print as a job ends, however it went.
const Pattern& farewell() {
  static const Pattern pattern(
      R"(^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +\w+ +\w+ [\w :+-]*$|^(?:real|user|sys) +\d)"
      R"(|^(?i:job|end|finish|elapsed|cluster|user|state|nodes|cores|cpu|memory|wall)[\w /()-]{0,24}(?: at |: ))");
  return pattern;
}

// What each process says as it is being stopped.
constexpr std::string_view kStopNotice = R"(SIGTERM|[Ss]ignal:? 15\b|\bTerminated\b)";

// A line of a usage text.
constexpr std::string_view kOptionHelp = R"(^(?:\[?--?[A-Za-z@].*(?:  |\t)\S|or: |[Oo]ptions:$))";

const Pattern& result_claim() {
  static const Pattern pattern(
      R"((?i)\b(?:saved|wrote|written to|normal termination|successfully)\b|^OK$)");
  return pattern;
}

// A carriage return inside a name, read from a file with Windows line endings, is followed by the
// rest of that name or message. One that redraws a progress bar is followed by a new line's text.
bool is_stray_return(std::string_view line, size_t position) {
  const std::string_view rest = line.substr(position + 1);
  if (position == 0 || rest.empty()) return false;
  if (rest.starts_with("’") || rest.starts_with("”") ||
      std::string_view("'\":_").contains(rest.substr(0, 1))) {
    return true;
  }
  // A warning that starts with its file's path may follow a bar, or the blanks that wipe one.
  const bool after_name = std::isalnum(static_cast<unsigned char>(line[position - 1])) != 0;
  return after_name && !line.starts_with('\r') && rest.find_first_of("./") == 0 &&
         rest.size() > 1 && std::isalpha(static_cast<unsigned char>(rest[1])) != 0;
}

// The end of a long line often holds the reason, so the middle goes. It is cut at blanks, so that
// a secret is either kept whole, to be masked, or dropped whole.
std::string bounded(std::string_view raw) {
  if (raw.size() <= kLongestLine) return std::string(raw);
  std::string_view head = raw.substr(0, kLongestLine * 3 / 4);
  std::string_view tail = raw.substr(raw.size() - kLongestLine / 4);
  head = head.substr(0, head.rfind(' '));
  tail.remove_prefix(std::min(tail.find(' '), tail.size()));
  return std::string(head) + " ..." + std::string(tail);
}

std::string made_visible(std::string_view raw) {
  std::string visible = bounded(raw);
  for (size_t at = 0; (at = visible.find('\r', at)) != std::string::npos;)
    visible.replace(at, 1, "\\r");
  return clean(visible);
}

// The hash and the equality of texts in which all digits count as one.
struct ButForDigits {
  static char blur(char c) { return c >= '0' && c <= '9' ? '0' : c; }

  size_t operator()(std::string_view text) const {
    std::uint64_t hash = 0;
    for (const char c : text) hash = hash_on(hash, blur(c));
    return hash;
  }

  bool operator()(std::string_view one, std::string_view other) const {
    return std::ranges::equal(one, other,
                              [](char a, char b) { return a == b || blur(a) == blur(b); });
  }
};

class LineSplitter {
 public:
  LogLines split(const Excerpt& excerpt) && {
    std::string_view rest = excerpt.text;
    lines_.reserve(count_lines(rest) + 1);
    for (std::int64_t number = excerpt.first_line; !rest.empty(); number += number > 0 ? 1 : 0) {
      // A file that was truncated while open has a hole of zeros before its next words.
      rest.remove_prefix(std::min(rest.find_first_not_of('\0'), rest.size()));
      const Bytes offset = excerpt.offset + static_cast<Bytes>(excerpt.text.size() - rest.size());
      const auto raw = take_until(rest, '\n');
      if (raw.size() <= kLongestLine && is_plain(raw)) {
        add({.text = raw, .number = number, .offset = offset});
      } else {
        add_redraws(raw, number, offset);
      }
    }
    return std::move(lines_);
  }

 private:
  [[nodiscard]] const LogLine* twin_of(std::string_view text) const {
    if (!lines_.empty() && ButForDigits()(text, lines_.back().text)) return &lines_.back();
    const auto first = forms_.find(text);
    return first == forms_.end() ? nullptr : &lines_[first->second];
  }

  // False for a blank one.
  bool add(LogLine line) {
    line.text = line.text.substr(0, line.text.find_last_not_of(' ') + 1);
    if (line.text.empty()) return false;
    if (const LogLine* twin = twin_of(line.text)) {
      line.form = twin->form;
      line.start = twin->start;
      line.indented = twin->indented;
    } else {
      const size_t prefix = prefix_size(line.text);
      const size_t start = line.text.find_first_not_of(' ', prefix);
      if (start == std::string::npos) return false;
      line.form = forms_.size();
      line.start = start;
      line.indented = start > prefix;
      forms_.emplace(line.text, lines_.size());
    }
    if (line.text.ends_with(kTracebackHeading)) {
      tag_ = line.text.substr(0, line.text.size() - kTracebackHeading.size());
    } else if (!line.indented) {
      tag_ = {};
    }
    lines_.push_back(std::move(line));
    return true;
  }

  [[nodiscard]] size_t prefix_size(std::string_view text) const {
    // The blank lets a label with nothing after it be seen as one.
    const size_t known = line_prefix().find(std::string(text) + ' ').value_or("").size();
    const bool is_tagged = !trim(tag_).empty() && ButForDigits()(text.substr(0, tag_.size()), tag_);
    return is_tagged ? std::max(known, tag_.size()) : known;
  }

  void add_redraws(std::string_view raw, std::int64_t number, Bytes offset) {
    raw = raw.substr(0, raw.find_last_not_of('\r') + 1);
    const bool may_be_stray =
        static_cast<size_t>(std::ranges::count(raw, '\r')) <= kMostStrayReturns;
    const size_t lines_before = lines_.size();
    for (size_t start = 0, end = 0; start < raw.size(); start = end + 1) {
      end = raw.find('\r', start);
      while (may_be_stray && end != std::string_view::npos && is_stray_return(raw, end)) {
        end = raw.find('\r', end + 1);
      }
      end = std::min(end, raw.size());
      auto cleaned =
          std::make_unique<const std::string>(made_visible(raw.substr(start, end - start)));
      const std::string_view text = *cleaned;
      const size_t count = lines_.size();
      const bool added =
          add({text, std::move(cleaned), number, offset + static_cast<Bytes>(start)});
      if (added && count > lines_before) lines_[count - 1].redrawn = true;
    }
  }

  LogLines lines_;
  // Within a traceback, what stood before its heading: some wrappers put that before every line.
  std::string_view tag_;
  // The index of each form's first line.
  std::unordered_map<std::string_view, size_t, ButForDigits, ButForDigits> forms_;
};

}  // namespace

LogLines split_lines(const Excerpt& excerpt) { return LineSplitter().split(excerpt); }

std::int64_t count_lines(std::string_view text) {
  // Blocks of a fixed size, counted in a byte, are what compilers turn into vector code at -O2.
  constexpr size_t kBlock = 128;
  std::int64_t lines = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    const char* const block = text.data();
    std::uint8_t in_block = 0;
    for (size_t i = 0; i < kBlock; ++i) in_block += block[i] == '\n' ? 1 : 0;
    lines += in_block;
  }
  return lines + std::ranges::count(text, '\n');
}

std::string shape_of(std::string_view message) {
  constexpr std::string_view kCalendar =
      "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
  std::string shape;
  for (const auto word : split(message, ' ')) {
    if (word.size() == 3 && kCalendar.contains(word)) continue;
    const size_t digit = word.find_first_of(kDigits);
    // Of "key=12" the key stays; of a name such as "cn041", nothing.
    shape += digit == std::string_view::npos ? word : word.substr(0, word.rfind('=', digit) + 1);
  }
  return shape;
}

bool is_slurm_message(std::string_view message) {
  return message.starts_with("srun: ") || message.starts_with("slurmstepd") ||
         message.starts_with("error: *** ") || message.starts_with("error: Detected ");
}

double work_shown_by(std::string_view message) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0; };
  static const Pattern no_work(
      fmt::format("{}|{}|{}|{}", kStackFrame, kOptionHelp, kStopNotice, kDetailLine));
  if (std::ranges::none_of(message, is_word) || is_slurm_message(message) ||
      no_work.matches(message)) {
    return 0;
  }
  if (result_claim().matches(message)) return kResultWork;
  const bool has_figures = message.find_first_of(kDigits) != std::string_view::npos;
  return has_figures && !farewell().matches(message) ? 1 : kProseWork;
}

}  // namespace diag
