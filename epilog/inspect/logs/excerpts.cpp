#include "epilog/inspect/logs/excerpts.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "common/fd.h"
#include "common/strings.h"
#include "epilog/inspect/logs/sieve.h"

namespace diag {
namespace {

constexpr Bytes kHeadBytes = 64 * kKiB;
constexpr Bytes kTailBytes = 192 * kKiB;
constexpr Bytes kBeforeBytes = 8 * kKiB;  // Of an offset or a matching line.
constexpr Bytes kAfterBytes = 4 * kKiB;
constexpr size_t kMostOffsets = 24;
constexpr Bytes kMiddleBytes = 2 * kMiB;
constexpr size_t kLongestExcerpt = 384 * kKiB;
constexpr size_t kBufferBytes = 2 * kMiB;
constexpr Bytes kLargestFile = 16 * kGiB;
constexpr Bytes kLargestStream = 2 * kGiB;
constexpr Millis kLongestStream = 15 * kSecond;

struct ByteRange {
  Bytes begin = 0;
  Bytes end = 0;
};

// Where the first whole line, or redraw, at or after `position` starts; `position` if far away.
size_t next_line_start(std::string_view text, size_t position) {
  if (position == 0 || position >= text.size()) return std::min(position, text.size());
  const size_t end = text.substr(position - 1, kAfterBytes / 2).find_first_of("\r\n");
  return end == std::string_view::npos ? position : position + end;
}

std::vector<ByteRange> ranges_to_read(Bytes start, Bytes size, const std::vector<Bytes>& offsets) {
  std::vector<ByteRange> wanted{{start, start + kHeadBytes}, {size - kTailBytes, size}};
  for (const Bytes offset : offsets) {
    if (offset < start || offset > size || wanted.size() >= kMostOffsets + 2) continue;
    wanted.push_back({offset - kBeforeBytes, offset + kAfterBytes});
  }
  std::ranges::sort(wanted, {}, &ByteRange::begin);
  std::vector<ByteRange> merged;
  for (const auto& range : wanted) {
    const Bytes end = std::min(range.end, size);
    if (!merged.empty() && range.begin <= merged.back().end) {
      merged.back().end = std::max(merged.back().end, end);
    } else {
      merged.push_back({std::max(range.begin, start), end});
    }
  }
  return merged;
}

// Judged by the start of the input. A hole of zeros there does not count if text follows.
std::string why_not_text(std::string_view start) {
  constexpr size_t kSample = 4 * kKiB;
  constexpr size_t kControlsPerHundred = 5;
  if (start.starts_with("\x1f\x8b")) return "It is compressed; pipe it through zcat";
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    return "It is UTF-16 text; pipe it through iconv -f utf-16";
  }
  const auto sample = start.substr(std::min(start.find_first_not_of('\0'), start.size()), kSample);
  const auto is_control = [](unsigned char c) { return c < '\a' || (c > '\r' && c < '\x1b'); };
  const auto text = sample.substr(0, sample.find_last_not_of('\0') + 1);
  const auto controls = static_cast<size_t>(std::ranges::count_if(text, is_control));
  const bool binary = text.empty() || controls * 100 > text.size() * kControlsPerHundred;
  return binary && !start.empty() ? "It holds binary data, not a log" : "";
}

// A window that slides over the input. The last kTailBytes in it are not sifted until more come.
class StreamExcerpter {
 public:
  StreamExcerpter(int fd, const struct stat& info,
                  const std::function<const SignatureSet&()>& signatures)
      : fd_(fd),
        is_stream_(!S_ISREG(info.st_mode)),
        limit_(is_stream_ || info.st_size == 0 ? kLargestStream : info.st_size),
        deadline_(is_stream_ && ::isatty(fd) == 0 ? steady_clock() + kLongestStream : 0),
        signatures_(signatures) {}

  Result<Excerpts> run() {
    for (bool ended = false; !ended;) {
      const auto filled = fill();
      if (!filled) return filled.error();
      ended = used_ < kBufferBytes;
      if (base_ == 0) {
        if (auto why = why_not_text(window()); !why.empty()) return Error{std::move(why)};
        keep(0, next_line_start(window(), kHeadBytes));
        sifted_ = kept_;
      }
      const size_t tail = next_line_start(window(), used_ - std::min<size_t>(used_, kTailBytes));
      sift_up_to(tail);
      ended ? keep(tail, used_) : slide(tail - kBeforeBytes);
    }
    result_.size = base_ + static_cast<Bytes>(used_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string_view window() const { return {buffer_.get(), used_}; }

  // Where a position in the input lies in the window, or 0 if before it.
  [[nodiscard]] size_t in_window(Bytes offset) const { return std::max<Bytes>(offset - base_, 0); }

  bool input_arrives() {
    if (deadline_ == 0) return true;
    pollfd waiting{.fd = fd_, .events = POLLIN};
    const Millis left = deadline_ - steady_clock();
    if (left > 0 && ::poll(&waiting, 1, static_cast<int>(left)) != 0) return true;
    result_.unread = fmt::format("The input had not ended after {}; the rest was not read.",
                                 show_duration(kLongestStream));
    return false;
  }

  Result<> fill() {
    while (used_ < kBufferBytes && input_arrives()) {
      const Bytes allowed = limit_ - base_ - static_cast<Bytes>(used_);
      if (allowed == 0 && is_stream_) {
        result_.unread =
            fmt::format("Only the first {} of the input were read.", show_bytes(limit_));
      }
      const ssize_t got =
          ::read(fd_, buffer_.get() + used_, std::min<size_t>(kBufferBytes - used_, allowed));
      if (got == 0) break;
      if (got > 0) {
        used_ += got;
      } else if (errno != EINTR && errno != EAGAIN) {
        return os_error("read");
      }
    }
    return {};
  }

  void sift_up_to(size_t end) {
    const size_t begin = in_window(sifted_);
    if (begin >= end) return;
    if (!sieve_) sieve_.emplace(signatures_());
    for (const size_t found : sieve_->sift(window().substr(begin, end - begin))) {
      if (kept_bytes_ > kHeadBytes + kMiddleBytes) break;
      const size_t line = begin + found;
      keep(next_line_start(window(), line - std::min<size_t>(line, kBeforeBytes)),
           next_line_start(window(), line + kAfterBytes));
    }
    sifted_ = base_ + static_cast<Bytes>(end);
  }

  void keep(size_t begin, size_t end) {
    begin = std::max(begin, in_window(kept_));
    if (begin >= end) return;
    auto& parts = result_.parts;
    const Bytes offset = base_ + static_cast<Bytes>(begin);
    if (parts.empty() || offset != kept_ || parts.back().text.size() > kLongestExcerpt) {
      parts.push_back({.offset = offset, .first_line = line_at(begin)});
    }
    parts.back().text += window().substr(begin, end - begin);
    kept_ = base_ + static_cast<Bytes>(end);
    kept_bytes_ += static_cast<Bytes>(end - begin);
  }

  std::int64_t line_at(size_t position) {
    const size_t from = in_window(counted_);
    if (position > from) {
      line_ += count_lines(window().substr(from, position - from));
      counted_ = base_ + static_cast<Bytes>(position);
    }
    return line_;
  }

  void slide(size_t by) {
    line_at(by);
    std::memmove(buffer_.get(), buffer_.get() + by, used_ - by);
    used_ -= by;
    base_ += static_cast<Bytes>(by);
  }

  int fd_;
  bool is_stream_;
  Bytes limit_;
  Millis deadline_;  // 0 for none.
  const std::function<const SignatureSet&()>& signatures_;
  std::optional<LogSieve> sieve_;
  // Left uninitialised, so that a small log touches only the pages that it fills.
  std::unique_ptr<char[]> buffer_{new char[kBufferBytes]};
  size_t used_ = 0;
  // Offsets in the input: of the window, and of how far it has been sifted, kept and counted.
  Bytes base_ = 0;
  Bytes sifted_ = 0;
  Bytes kept_ = 0;
  Bytes counted_ = 0;
  std::int64_t line_ = 1;  // At `counted_`.
  Bytes kept_bytes_ = 0;
  Excerpts result_;
};

}  // namespace

Result<Excerpts> excerpt_parts(int fd, Bytes size, const LogParts& parts) {
  // A log that is shorter than at the start was truncated since, and is all this attempt's.
  const Bytes start = parts.start > size ? 0 : std::max<Bytes>(parts.start, 0);
  Excerpts result{.size = size - start};
  for (const auto& range : ranges_to_read(start, size, parts.offsets)) {
    auto text = read_at(fd, range.end - range.begin, range.begin);
    if (!text) return text.error();
    const size_t partial = range.begin == start ? 0 : next_line_start(*text, 1);
    text->erase(0, partial);
    if (text->empty()) continue;
    result.parts.push_back({.offset = range.begin + static_cast<Bytes>(partial),
                            .first_line = range.begin == 0 ? 1 : 0,
                            .text = std::move(*text)});
  }
  // Line numbers are worth a bounded read of what earlier attempts wrote.
  if (start > 0 && start <= kTailBytes && !result.parts.empty()) {
    if (const auto earlier = read_at(fd, start)) {
      result.parts.front().first_line = count_lines(*earlier) + 1;
    }
  }
  return result;
}

Result<Excerpts> excerpt_whole(int fd, const std::function<const SignatureSet&()>& signatures) {
  struct stat info{};
  if (::fstat(fd, &info) != 0) return os_error("stat");
  if (S_ISDIR(info.st_mode)) return Error{"Is a directory", EISDIR};
  if (!S_ISREG(info.st_mode) || info.st_size <= kLargestFile) {
    return StreamExcerpter(fd, info, signatures).run();
  }
  auto ends = excerpt_parts(fd, info.st_size, {});
  if (ends) {
    ends->unread = fmt::format("It is larger than {}, so only its start and end were read.",
                               show_bytes(kLargestFile));
  }
  return ends;
}

}  // namespace diag
