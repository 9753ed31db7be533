// All the signatures in force, indexed by their literals.
#pragma once

#include <string>
#include <vector>

#include "epilog/inspect/signatures/literals.h"
#include "epilog/inspect/signatures/signature.h"

namespace diag {

class SignatureSet {
 public:
  // The built-in signatures, then *.toml in each folder that exists, by name. A signature replaces
  // an earlier one with its id.
  explicit SignatureSet(const std::vector<std::string>& folders);
  SignatureSet(const SignatureSet&) = delete;

  [[nodiscard]] const std::vector<Signature>& all() const { return loaded_.signatures; }
  // A hit's owner is a position in all(). Topics are left out.
  [[nodiscard]] const LiteralIndex& index() const { return index_; }
  [[nodiscard]] const Wording& default_wording(Cause cause) const;

  // Kept by the caller for lines that differ only in digits, which it makes quicker to rule out.
  struct FormMemory {
    bool fitted_no_pattern = false;
  };

  // Those, but for topics, whose `pattern` matches the line and whose `unless` does not.
  [[nodiscard]] std::vector<const Signature*> matching(std::string_view line,
                                                       FormMemory& form) const;
  // The first topic of the highest priority that matches the line, if any.
  [[nodiscard]] const Signature* topic_of(std::string_view line) const;

  // The files that were skipped, and the patterns used so far that did not compile.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  [[nodiscard]] std::vector<const Signature*> matching(const LiteralIndex& index,
                                                       std::string_view line,
                                                       FormMemory& form) const;

  std::vector<std::string> skipped_;
  SignatureFile loaded_;
  LiteralIndex index_;
  mutable std::vector<LiteralIndex::Hit> hits_;  // Kept for its room.
  mutable std::optional<LiteralIndex> topics_;   // Few logs need it.
};

}  // namespace diag
