#include "epilog/inspect/logs/sieve.h"

#include <algorithm>

#include "epilog/inspect/logs/lines.h"

namespace diag {
namespace {

constexpr size_t kLinesPerSignature = 4;
constexpr size_t kStride = 4;
static_assert(kShortestSifted >= kShortestLiteral + kStride - 1);
constexpr size_t kMostFalseStarts = 4000;
constexpr size_t kPieceBytes = 32 * kKiB;  // Of a sample, and of one search, to bound its hits.
constexpr int kCommonInSample = 4;
constexpr int kStretchesPerTuning = 24;
constexpr int kHitsPerLiteral = 48;  // In one stretch.
constexpr int kNewLineCost = 3;      // In hits: a line unlike any before goes to the pattern.
constexpr size_t kMostTried = 1 << 16;
constexpr size_t kLineReach = 2 * kKiB;

std::string_view line_around(std::string_view text, size_t position) {
  const size_t floor = position - std::min(position, kLineReach);
  const size_t begin = floor + (text.substr(floor, position - floor).rfind('\n') + 1);
  const auto rest = text.substr(begin, position - begin + kLineReach);
  return rest.substr(0, rest.find('\n'));
}

std::string_view first_piece(std::string_view text) {
  const auto piece = text.substr(0, kPieceBytes);
  const size_t end = piece.rfind('\n');
  return end == std::string_view::npos ? piece : piece.substr(0, end + 1);
}

// Of a line whose numbers count only as zero or not, since 0 is the status that is well.
std::uint64_t hash_without_figures(std::string_view line, std::uint64_t seed) {
  std::uint64_t hash = hash_on(0, seed + 1);
  bool in_number = false;
  for (const unsigned char c : line) {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit || !in_number) hash = hash_on(hash, is_digit && c != '0' ? '1' : c);
    in_number = is_digit || (in_number && (c == '.' || c == ':'));
  }
  return hash;
}

bool is_worth_sifting(const Signature& signature) {
  return signature.kind != LineKind::benign && signature.kind != LineKind::topic;
}

LiteralIndex index_without(const std::unordered_set<const char*>& common,
                           const SignatureSet& signatures, size_t stride, std::string_view sample) {
  LiteralIndex index(stride, sample);
  for (std::uint32_t owner = 0; owner < signatures.all().size(); ++owner) {
    const Signature& signature = signatures.all()[owner];
    if (!is_worth_sifting(signature)) continue;
    const bool any_case = ignores_case(signature.pattern.source());
    for (const auto& literal : signature.literals) {
      if (!common.contains(literal.data())) {
        index.add(literal, any_case, owner);
      }
    }
  }
  return index;
}

}  // namespace

LogSieve::LogSieve(const SignatureSet& signatures)
    : signatures_(signatures), shapes_(signatures.all().size()) {}

std::vector<size_t> LogSieve::sift(std::string_view text) {
  std::vector<size_t> picked;
  const bool is_trial = stretches_until_tuning_-- <= 0;
  if (is_trial) tune_to(first_piece(text), picked);
  const size_t common_in_sample = common_.size();
  std::vector<int> tries(index_.size());
  std::vector<LiteralIndex::Hit> hits;
  for (size_t start = 0; start < text.size();) {
    const auto piece = first_piece(text.substr(start));
    index_.search(piece, hits);
    for (const auto& hit : hits) {
      int& tried = tries[hit.literal];
      try_hit(hit, text, start + hit.position, tried, picked);
      if (is_trial && tried > kHitsPerLiteral) common_.insert(index_.literal(hit).data());
    }
    start += piece.size();
  }
  // A literal that uses up its tries in every stretch costs much, and most of its lines go unread.
  if (common_.size() > common_in_sample) reindex(first_piece(text));
  std::ranges::sort(picked);
  return picked;
}

// Reads the sample with every literal, and makes an index without those that it is full of.
void LogSieve::tune_to(std::string_view sample, std::vector<size_t>& picked) {
  const LiteralIndex& full = signatures_.index();
  std::vector<LiteralIndex::Hit> hits;
  full.search(sample, hits);
  std::vector<int> tries(full.size());
  std::vector<int> counts(full.size());
  common_.clear();
  for (const auto& hit : hits) {
    const int count = ++counts[hit.literal];
    if (count <= kCommonInSample) try_hit(hit, sample, hit.position, tries[hit.literal], picked);
    if (count == kCommonInSample) common_.insert(full.literal(hit).data());
  }
  reindex(sample);
  stretches_until_tuning_ = kStretchesPerTuning;
}

void LogSieve::reindex(std::string_view sample) {
  index_ = index_without(common_, signatures_, kStride, sample);
  // A shorter stride needs fewer rare bytes in a row from each literal.
  if (index_.false_starts() > kMostFalseStarts) {
    index_ = index_without(common_, signatures_, kStride / 2, sample);
  }
}

void LogSieve::try_hit(const LiteralIndex::Hit& hit, std::string_view text, size_t position,
                       int& tries, std::vector<size_t>& picked) {
  if (++tries > kHitsPerLiteral || shapes_[hit.owner].size() >= kLinesPerSignature ||
      !is_worth_sifting(signatures_.all()[hit.owner])) {
    return;
  }
  const auto line = line_around(text, position);
  if (tried_.size() == kMostTried) tried_.clear();
  if (!tried_.insert(hash_without_figures(line, hit.owner)).second) return;
  tries += kNewLineCost;
  if (is_new_match(hit.owner, line)) picked.push_back(position);
}

bool LogSieve::is_new_match(std::uint32_t owner, std::string_view raw_line) {
  auto& shapes = shapes_[owner];
  const Excerpt excerpt{.text = std::string(raw_line)};
  for (const auto& line : split_lines(excerpt)) {
    if (!signatures_.all()[owner].matches(line.message())) continue;
    auto shape = shape_of(line.message());
    if (std::ranges::find(shapes, shape) != shapes.end()) continue;
    shapes.push_back(std::move(shape));
    return true;
  }
  return false;
}

}  // namespace diag
