#include <strings.h>

#include <array>
#include <bitset>
#include <climits>
#include <cstring>
#include <limits>

#include "epilog/inspect/signatures/literals.h"

namespace diag {
namespace {

constexpr int kFilterBits = 17;
constexpr int kBucketBits = 14;
constexpr size_t kMargin = 2;  // The bytes beside a gram that the second filter looks at.
constexpr size_t kFullOf = 200;
constexpr size_t kShortStride = 2;
constexpr int kSampleWeight = 64;  // Having been seen outweighs any guess.
constexpr std::uint32_t kLowerCaseBits = 0x20202020;
constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;

std::uint32_t gram_at(const char* text) {
  std::uint32_t gram = 0;
  std::memcpy(&gram, text, sizeof gram);
  return gram | kLowerCaseBits;
}

std::uint32_t slot_of(std::uint32_t gram, int bits) { return gram * kGoldenRatio >> (32 - bits); }

// Of the kMargin + kShortestLiteral bytes at `text`.
std::uint32_t wide_slot_at(const char* text) {
  return slot_of(gram_at(text) * kGoldenRatio + gram_at(text + kMargin), kFilterBits);
}

// How often logs hold each byte, on a rough logarithmic scale.
constexpr auto kCommonness = [] {
  std::array<std::uint8_t, 256> table{};
  const auto rate = [&](std::string_view bytes, std::uint8_t value) {
    for (const char c : bytes) table[static_cast<unsigned char>(c)] = value;
  };
  rate("bwkvy,_/", 1);
  rate("hfgump:-", 2);
  rate("cdl .", 3);
  rate("etaoinsr", 4);
  rate("0123456789", 6);
  return table;
}();

// Words that healthy logs are full of, and that many literals share.
const auto kInCommonWord = [] {
  constexpr std::string_view kWords = " error: failed warning file loss step time memory ";
  std::bitset<1U << kBucketBits> slots;
  for (size_t i = 0; i + kShortestLiteral <= kWords.size(); ++i) {
    slots[slot_of(gram_at(&kWords[i]), kBucketBits)] = true;
  }
  return slots;
}();

inline int commonness(std::uint32_t gram) {
  const auto of_byte = [&](int index) { return kCommonness[gram >> index * CHAR_BIT & UCHAR_MAX]; };
  const int sum = of_byte(0) + of_byte(1) + of_byte(2) + of_byte(3);
  return kInCommonWord[slot_of(gram, kBucketBits)] ? 2 * sum : sum;
}

}  // namespace

LiteralIndex::LiteralIndex(size_t stride, std::string_view sample)
    : stride_(stride),
      filter_(1U << kFilterBits),
      wide_filter_(stride == 1 ? 0 : filter_.size()),
      in_sample_(sample.empty() ? 0 : filter_.size()),
      buckets_(1U << kBucketBits) {
  for (size_t i = 0; i + kShortestLiteral <= sample.size(); ++i) {
    auto& count = in_sample_[slot_of(gram_at(&sample[i]), kFilterBits)];
    if (count < UCHAR_MAX) ++count;
  }
}

int LiteralIndex::times_in_sample(std::uint32_t gram) const {
  return in_sample_.empty() ? 0 : in_sample_[slot_of(gram, kFilterBits)];
}

// Of the `stride_` grams in a row that text is least likely to hold.
std::uint32_t LiteralIndex::rarest_offset(std::string_view literal) const {
  const auto cost_at = [&](size_t offset) {
    const std::uint32_t gram = gram_at(&literal[offset]);
    return commonness(gram) + kSampleWeight * times_in_sample(gram);
  };
  std::uint32_t rarest = 0;
  int least = std::numeric_limits<int>::max();
  int cost = 0;
  for (size_t last = 0; last + kShortestLiteral <= literal.size(); ++last) {
    cost = stride_ == 1 ? cost_at(last)
                        : cost + cost_at(last) - (last < stride_ ? 0 : cost_at(last - stride_));
    if (last + 1 < stride_ || cost >= least) continue;
    least = cost;
    rarest = last + 1 - stride_;
  }
  return rarest;
}

void LiteralIndex::add(std::string_view literal, bool any_case, std::uint32_t owner) {
  if (literal.size() < (stride_ == 1 ? kShortestLiteral : kShortestSifted)) return;
  const std::uint32_t first = rarest_offset(literal);
  size_t seen = 0;
  for (size_t i = 0; i < stride_; ++i) seen += times_in_sample(gram_at(&literal[first + i]));
  false_starts_ += seen;
  if (seen > kFullOf && stride_ <= kShortStride) return;
  for (std::uint32_t offset = first; offset < first + stride_; ++offset) {
    const std::uint32_t gram = gram_at(&literal[offset]);
    auto& bucket = buckets_[slot_of(gram, kBucketBits)];
    grams_.push_back({gram, offset, static_cast<std::uint32_t>(literals_.size()), bucket});
    bucket = grams_.size();
    filter_[slot_of(gram, kFilterBits)] = 1;
    if (wide_filter_.empty()) continue;
    const bool room_after = offset + kShortestLiteral + kMargin <= literal.size();
    wide_filter_[wide_slot_at(&literal[room_after ? offset : offset - kMargin])] = 1;
  }
  literals_.push_back({literal, owner, any_case});
}

void LiteralIndex::search(std::string_view text, std::vector<Hit>& hits) const {
  // Gathering a stretch's candidates without a branch keeps the loop at a cycle or two a step.
  constexpr size_t kSteps = 512;
  std::array<std::uint16_t, kSteps> storage;
  std::uint16_t* const candidates = storage.data();
  const std::uint8_t* const filter = filter_.data();
  const size_t stride = stride_;
  hits.clear();
  for (size_t start = 0; start + kShortestLiteral <= text.size(); start += kSteps * stride) {
    const char* const stretch = text.data() + start;
    const size_t length = std::min(kSteps * stride, text.size() - start - (kShortestLiteral - 1));
    size_t count = 0;
    for (size_t i = 0; i < length; i += stride) {
      candidates[count] = i;
      count += filter[slot_of(gram_at(stretch + i), kFilterBits)];
    }
    if (!wide_filter_.empty()) count = narrow_down(text, start, {candidates, count});
    for (size_t i = 0; i < count; ++i) confirm(text, start + candidates[i], hits);
  }
}

// Prose shares four bytes with some literal at every few words, but six bytes far less often.
size_t LiteralIndex::narrow_down(std::string_view text, size_t start,
                                 std::span<std::uint16_t> candidates) const {
  size_t count = 0;
  for (const std::uint16_t candidate : candidates) {
    const size_t position = start + candidate;
    const char* const gram = text.data() + position;
    const bool at_edge = position < kMargin || position + kShortestLiteral + kMargin > text.size();
    candidates[count] = candidate;
    count +=
        at_edge ? 1 : wide_filter_[wide_slot_at(gram)] | wide_filter_[wide_slot_at(gram - kMargin)];
  }
  return count;
}

void LiteralIndex::confirm(std::string_view text, size_t position, std::vector<Hit>& hits) const {
  const std::uint32_t bytes = gram_at(text.data() + position);
  for (auto link = buckets_[slot_of(bytes, kBucketBits)]; link != 0; link = grams_[link - 1].next) {
    const Gram& gram = grams_[link - 1];
    if (gram.bytes != bytes || position < gram.offset) continue;
    const Literal& literal = literals_[gram.literal];
    const size_t start = position - gram.offset;
    const size_t length = literal.text.size();
    // The ends reject most candidates without a call.
    if (length > text.size() - start || (text[start] | ' ') != (literal.text.front() | ' ') ||
        (text[start + length - 1] | ' ') != (literal.text.back() | ' ')) {
      continue;
    }
    const int order = literal.any_case ? ::strncasecmp(&text[start], literal.text.data(), length)
                                       : std::memcmp(&text[start], literal.text.data(), length);
    if (order == 0) hits.push_back({literal.owner, gram.literal, start});
  }
}

}  // namespace diag
