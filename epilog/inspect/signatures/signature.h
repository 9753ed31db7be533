// A description of a line that programs print. docs/signatures.md gives each field's meaning.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"
#include "epilog/inspect/logs/facts.h"

namespace re2 {
class RE2;
}

namespace diag {

using Captures = std::map<std::string, std::string>;

// A regular expression that is compiled when it is first needed. One that does not compile, like an
// empty one, matches nothing.
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(std::string source) : source_(std::move(source)) {}

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] bool matches(std::string_view text) const;
  // The part of `text` that matches first.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;
  // Adds the named groups that matched something, keeping any that `captures` already has.
  bool capture(std::string_view text, Captures& captures) const;
  // Why it did not compile; empty if it did, or has not been used.
  [[nodiscard]] std::string error() const;

 private:
  const re2::RE2& compiled() const;
  [[nodiscard]] bool is_ruled_out(std::string_view text) const;

  std::string source_;
  mutable std::shared_ptr<const re2::RE2> compiled_;
  mutable int looks_ = 0;
};

struct Wording {
  std::vector<std::string> headlines;
  std::string advice;
  std::vector<std::string> commands;
};

struct Signature {
  std::string id;
  Cause cause = Cause::unknown;
  LineKind kind = LineKind::error;
  int priority = kDefaultPriority;
  Pattern pattern;
  Pattern unless;
  Pattern preceded_by;
  Pattern followed_by;
  std::vector<std::string> literals;  // Every line that `pattern` matches holds one of these.
  bool reads_figures = false;         // `pattern` tells one digit from another.
  int continues = 0;
  std::vector<Cause> explains;
  Confidence confidence = Confidence::likely;
  std::optional<Owner> owner;
  Wording wording;
  std::map<Cause, std::string> advice_for;
  std::vector<std::string> examples;
  std::vector<std::string> near_misses;

  [[nodiscard]] bool matches(std::string_view line) const {
    return pattern.matches(line) && !unless.matches(line);
  }
};

struct SignatureFile {
  std::vector<Signature> signatures;
  std::map<Cause, Wording> defaults;

  // Adds what `later` holds, in place of any signature with the same id.
  void take_over(SignatureFile later);
};

// The error names the line of the first mistake.
[[nodiscard]] Result<SignatureFile> parse_signature_file(std::string_view toml_text);
// The error also names the file.
[[nodiscard]] Result<SignatureFile> load_signature_file(const std::string& path);

}  // namespace diag
