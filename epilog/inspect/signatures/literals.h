// Finds, in one pass over text, the few signatures that are worth trying on it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace diag {

inline constexpr size_t kShortestLiteral = 4;
inline constexpr size_t kShortestSifted = 7;

// Strings of which every match of the RE2 `pattern` holds one, ignoring case where the pattern
// does. Empty if there are none of kShortestLiteral bytes or more.
[[nodiscard]] std::vector<std::string> required_literals(std::string_view pattern);

// False if `line` lacks some literal text, however short, that every match of `pattern` needs.
[[nodiscard]] bool may_match(std::string_view pattern, std::string_view line);

// False if changing one digit of a line for another can never change whether `pattern` matches.
[[nodiscard]] bool tells_digits_apart(std::string_view pattern);

// Whether any part of the pattern is matched without regard to case.
[[nodiscard]] inline bool ignores_case(std::string_view pattern) {
  return pattern.find("(?i") != std::string_view::npos;
}

// Knows each literal by the hash of its rarest four bytes, so that a search costs the same however
// many literals there are.
class LiteralIndex {
 public:
  struct Hit {
    std::uint32_t owner = 0;
    std::uint32_t literal = 0;  // Below size().
    size_t position = 0;
  };

  // Finds every literal.
  LiteralIndex() : LiteralIndex(1, {}) {}
  // Looks at only every `stride`th position, of 4 at most, and so ignores literals shorter than
  // kShortestSifted. It is fastest on text like `sample`. At a stride of 2, it
  // also ignores literals of which the sample is full of every part.
  LiteralIndex(size_t stride, std::string_view sample);

  // How many of the sample's positions look like some literal at first sight. Each costs time.
  [[nodiscard]] size_t false_starts() const { return false_starts_; }

  // The index refers to `literal`, which must outlive it.
  void add(std::string_view literal, bool any_case, std::uint32_t owner);
  [[nodiscard]] size_t size() const { return literals_.size(); }
  [[nodiscard]] std::string_view literal(const Hit& hit) const {
    return literals_[hit.literal].text;
  }

  // Replaces `hits` with every occurrence in `text`, roughly in order.
  void search(std::string_view text, std::vector<Hit>& hits) const;

 private:
  struct Literal {
    std::string_view text;
    std::uint32_t owner = 0;
    bool any_case = false;
  };

  struct Gram {
    std::uint32_t bytes = 0;
    std::uint32_t offset = 0;  // In its literal.
    std::uint32_t literal = 0;
    std::uint32_t next = 0;  // The next gram of the bucket, from 1; 0 after the last.
  };

  [[nodiscard]] int times_in_sample(std::uint32_t gram) const;
  [[nodiscard]] std::uint32_t rarest_offset(std::string_view literal) const;
  // Moves those that pass the second filter to the front, and counts them.
  [[nodiscard]] size_t narrow_down(std::string_view text, size_t start,
                                   std::span<std::uint16_t> candidates) const;
  void confirm(std::string_view text, size_t position, std::vector<Hit>& hits) const;

  size_t stride_;
  size_t false_starts_ = 0;
  std::vector<std::uint8_t> filter_;
  std::vector<std::uint8_t> wide_filter_;  // Empty at a stride of 1.
  std::vector<std::uint8_t> in_sample_;    // How often, for each slot of the filter.
  std::vector<std::uint32_t> buckets_;
  std::vector<Gram> grams_;
  std::vector<Literal> literals_;
};

}  // namespace diag
