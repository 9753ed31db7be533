#include "epilog/inspect/logs/reader.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/strings.h"
#include "epilog/inspect/logs/messages.h"
#include "epilog/inspect/logs/progress.h"
#include "epilog/inspect/logs/wording.h"

namespace diag {
namespace {

constexpr size_t kKeptPerSignature = 16;  // Half of them the first, half the last.
constexpr size_t kLastLines = 8;
constexpr size_t kLinesAtOffset = 3;
constexpr size_t kParagraphLines = 6;
constexpr size_t kBannerLines = 4;
constexpr double kTypicalLineBytes = 80;
constexpr double kAtOnce = 2.5;  // Work between two lines that still tell of one event.

// A message, before the cost of making a Finding of it is spent.
struct Sighting {
  Message message;
  const Signature* signature = nullptr;
  double work = 0;
};

// "Retrying" speaks for whatever failed just before. Words of a lower priority may as well come
// from the next program, so they must follow at once; the vaguest, such as "skipping", excuse no
// death.
void dismiss_recovered(std::vector<Sighting>& earlier, const Sighting& recovery) {
  const int priority = recovery.signature->priority;
  const double reach = priority < kDefaultPriority ? 0 : kAtOnce;
  double edge = recovery.work;
  for (auto it = earlier.rbegin(); it != earlier.rend() && edge - it->work <= reach; ++it) {
    if (it->message.kind == LineKind::recovery) break;
    // A warning claims no failure, so a retry takes nothing from it.
    if (it->message.kind == LineKind::warning && priority <= kDefaultPriority) continue;
    const bool died = it->message.kind == LineKind::fatal || it->message.kind == LineKind::exit ||
                      it->message.kind == LineKind::ending;
    if (died && priority <= kCatchAllPriority) break;
    if (it->message.kind == LineKind::ending && it->signature->cause != Cause::out_of_memory) break;
    it->message.dismissed = true;
    edge = it->work;
  }
}

// An error is fatal if its process is said to have failed straight after it.
void promote_last_error(std::vector<Sighting>& earlier, const Sighting& exit) {
  if (exit.message.dismissed || exit.signature->cause == Cause::killed) return;
  for (auto it = earlier.rbegin(); it != earlier.rend() && exit.work - it->work <= kAtOnce; ++it) {
    if (it->message.dismissed || it->message.kind == LineKind::warning) continue;
    if (it->message.kind == LineKind::error) it->message.kind = LineKind::fatal;
    break;
  }
}

bool sounds_like_error(std::string_view message) {
  static const Pattern pattern(
      R"((?i)error|fail|fatal|exception|cannot|can't|could ?no?'?t|unable|denied|exceeded|^\S+: |^\[E)");
  return pattern.matches(message);
}

// What an ordinary line tells by its words, whatever its digits are.
struct Form {
  explicit Form(std::string_view message)
      : work(work_shown_by(message)), counts(find_counts(message)) {}

  double work;
  std::vector<CountPlace> counts;
  std::optional<std::string> shape;  // Once it has been needed.
};

// Sees where a second run of the script begins, by the return of a line that opened the first.
class BannerWatch {
 public:
  void see_job_end() { job_ended_ = true; }
  void see_failure() { failed_ = true; }

  bool starts_again(std::string_view message, Form& form) {
    static const Pattern about_the_job(R"((?i)\bjob[ _]?(?:id|\d|start)|slurm|starting job)");
    static const Pattern resuming(
        R"((?i)\b(?:resum(?:ing|ed)|restart(?:ing|ed)|continuing) (?:\w+ )?(?:from|at)\b|loading checkpoint)");
    if (job_ended_ && resuming.matches(message)) {
      job_ended_ = failed_ = false;
      return true;
    }
    if (seen_ >= kBannerLines && banners_.empty()) return false;
    const std::string& shape = form.shape ? *form.shape : form.shape.emplace(shape_of(message));
    const auto known = std::ranges::find(banners_, shape);
    if (known == banners_.end()) {
      if (seen_++ < kBannerLines && !failed_ && !job_ended_ && !shape.empty()) {
        banners_.push_back(shape);
      }
      return false;
    }
    const bool again = job_ended_ || (failed_ && about_the_job.matches(message));
    // A line that returns by itself belongs to a loop.
    if (!again && !restarted_) banners_.erase(known);
    restarted_ = restarted_ || again;
    job_ended_ = failed_ = false;
    return again;
  }

 private:
  std::vector<std::string> banners_;
  size_t seen_ = 0;
  bool job_ended_ = false;
  bool failed_ = false;
  bool restarted_ = false;
};

class LogReader {
 public:
  LogReader(const SignatureSet& signatures, LogFile& log) : signatures_(signatures), log_(log) {}

  void read(const Excerpt& excerpt, const std::vector<Bytes>& offsets) {
    if (end_ > 0) log_.work += static_cast<double>(excerpt.offset - end_) / kTypicalLineBytes;
    end_ = excerpt.offset + static_cast<Bytes>(excerpt.text.size());
    lines_ = split_lines(excerpt);
    marks_ = mark_lines(lines_, signatures_);
    follow_ordinary_lines();
    keep(find_messages());
    for (const Bytes offset : offsets) {
      if (offset > excerpt.offset && offset <= end_) note_lines_at(offset);
    }
    if (auto last = lines_before(lines_.size(), kLastLines); !last.empty()) {
      log_.last_lines = std::move(last);
    }
  }

  void finish() {
    for (auto& entry : kept_) std::ranges::move(entry.second, std::back_inserter(log_.findings));
    std::ranges::stable_sort(log_.findings, {}, &Finding::offset);
    log_.progress = progress_.result();
    if (log_.progress) log_.progress->quote.file = log_.path;
  }

 private:
  [[nodiscard]] Quote quote(size_t index) const {
    return {log_.path, lines_[index].number, std::string(trim(lines_[index].text))};
  }

  void follow_ordinary_lines() {
    std::vector<std::optional<Form>> forms;
    for (size_t i = 0; i < lines_.size(); ++i) {
      const Mark& mark = marks_[i];
      LogLine& line = lines_[i];
      line.work = log_.work;
      if (mark.is(LineKind::ending) && mark.signature->cause != Cause::out_of_memory) {
        banners_.see_job_end();
      } else if (mark.stops || opens_traceback(line.message())) {
        banners_.see_failure();
      } else if (!mark.in_traceback && (!mark.signature || mark.is(LineKind::benign))) {
        if (line.form >= forms.size()) forms.resize(line.form + 1);
        auto& known = forms[line.form];
        Form& form = known ? *known : known.emplace(line.message());
        if (banners_.starts_again(line.message(), form)) note_restart(i);
        log_.work += form.work;
        progress_.see(line, form.counts);
      }
    }
  }

  void note_restart(size_t index) {
    kept_[nullptr] = {{.quote = quote(index),
                       .offset = lines_[index].offset,
                       .kind = LineKind::restart,
                       .work = log_.work}};
    progress_ = {};
  }

  [[nodiscard]] std::vector<Sighting> find_messages() const {
    std::vector<Sighting> found;
    for (size_t i = 0; i < lines_.size();) {
      if (!marks_[i].signature) {
        ++i;
        continue;
      }
      const Message message = read_message(lines_, marks_, i);
      const Sighting sighting{message, marks_[message.named].signature, lines_[i].work};
      if (message.kind == LineKind::recovery) dismiss_recovered(found, sighting);
      if (message.kind == LineKind::exit) promote_last_error(found, sighting);
      if (message.kind != LineKind::benign || !sighting.signature->advice_for.empty()) {
        found.push_back(sighting);
        // What comes next is measured from the message's end.
        found.back().work = lines_[message.end - 1].work;
      }
      i = message.end;
    }
    return found;
  }

  void keep(const std::vector<Sighting>& sightings) {
    std::map<const Signature*, size_t> remaining;
    for (const auto& sighting : sightings) ++remaining[sighting.signature];
    for (const auto& sighting : sightings) {
      auto& kept = kept_[sighting.signature];
      const bool among_last = remaining[sighting.signature]-- <= kKeptPerSignature / 2;
      if (kept.size() >= kKeptPerSignature / 2 && !among_last) continue;
      if (kept.size() == kKeptPerSignature) kept.erase(kept.begin() + kKeptPerSignature / 2);
      kept.push_back(finding_of(sighting));
    }
  }

  [[nodiscard]] Finding finding_of(const Sighting& sighting) const {
    const Signature& signature = *sighting.signature;
    const Message& message = sighting.message;
    Finding finding{.signature = signature.id,
                    .cause = signature.cause,
                    .quote = quote(message.quoted),
                    .offset = lines_[message.named].offset,
                    .captures = captures_at(signature, lines_, message.named),
                    .kind = message.kind,
                    .priority = signature.priority,
                    .confidence = signature.confidence,
                    .owner = signature.owner,
                    .explains = signature.explains,
                    .advice_for = signature.advice_for,
                    .work = sighting.work,
                    .dismissed = message.dismissed,
                    .maybe_caught = message.maybe_caught,
                    .offhand = message.kind == LineKind::error &&
                               !sounds_like_error(lines_[message.named].message())};
    for (const size_t index : message.context) finding.context.push_back(quote(index));
    word_finding(finding, lines_[message.named].message(), signature.wording,
                 signatures_.default_wording(signature.cause));
    if (signature.cause == Cause::application_error && signature.priority <= kErrnoPriority) {
      finding.guess = guess_from(message);
    }
    return finding;
  }

  // The lines to look for a topic in, likeliest first.
  [[nodiscard]] std::vector<size_t> paragraph_of(const Message& message) const {
    std::vector<size_t> indexes{message.quoted};
    // What came before an abort counts only if it was out of the ordinary, and so is quoted.
    if (message.kind != LineKind::exit) {
      indexes.insert(indexes.end(), message.context.begin(), message.context.end());
    }
    if (marks_[message.named].signature->confidence != Confidence::possible) return indexes;
    for (size_t step = 1; step <= kParagraphLines; ++step) {
      for (const size_t index : {message.quoted + step, message.quoted - step}) {
        if (index < lines_.size() && !marks_[index].signature && !is_routine_line(lines_, index) &&
            std::abs(lines_[index].work - lines_[message.quoted].work) <= kAtOnce &&
            is_complaint(lines_[index].message())) {
          indexes.push_back(index);
        }
      }
    }
    return indexes;
  }

  [[nodiscard]] std::optional<Guess> guess_from(const Message& message) const {
    for (const size_t index : paragraph_of(message)) {
      const auto text = lines_[index].message();
      const Signature* topic = marks_[index].in_traceback ? nullptr : signatures_.topic_of(text);
      if (!topic) continue;
      Finding worded{.cause = topic->cause, .captures = captures_at(*topic, lines_, index)};
      word_finding(worded, text, topic->wording, signatures_.default_wording(topic->cause));
      return Guess{topic->id, topic->cause, std::move(worded.headline), std::move(worded.advice),
                   quote(index)};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Quote> lines_before(size_t end, size_t most) const {
    std::vector<Quote> quotes;
    while (end-- > 0 && quotes.size() < most) {
      const bool is_rule = lines_[end].message().find_first_not_of("-=*#_ ") == std::string::npos;
      const bool hidden = is_rule || (lines_[end].redrawn && !quotes.empty());
      if (!hidden && !is_slurm_message(lines_[end].message())) quotes.push_back(quote(end));
    }
    std::ranges::reverse(quotes);
    return quotes;
  }

  void note_lines_at(Bytes offset) {
    if (std::ranges::count(log_.lines_at, offset, &LinesAt::offset) > 0) return;
    const auto next = std::ranges::lower_bound(lines_, offset, {}, &LogLine::offset);
    log_.lines_at.push_back({offset, lines_before(next - lines_.begin(), kLinesAtOffset),
                             next == lines_.end() ? log_.work : next->work});
  }

  const SignatureSet& signatures_;
  LogFile& log_;
  Bytes end_ = 0;  // Of the last excerpt.
  LogLines lines_;
  std::vector<Mark> marks_;
  std::map<const Signature*, std::vector<Finding>> kept_;
  ProgressTracker progress_;
  BannerWatch banners_;
};

}  // namespace

void read_excerpts(const std::vector<Excerpt>& excerpts, const std::vector<Bytes>& offsets,
                   const SignatureSet& signatures, LogFile& log) {
  LogReader reader(signatures, log);
  for (const auto& excerpt : excerpts) reader.read(excerpt, offsets);
  reader.finish();
}

}  // namespace diag
