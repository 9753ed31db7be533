#include "epilog/inspect/signatures/set.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/fd.h"
#include "epilog/inspect/signatures/digest.h"

namespace diag {
namespace {

std::vector<std::string> toml_files_in(const std::string& folder) {
  auto paths = list_directory(AT_FDCWD, folder);
  std::erase_if(paths, [](const auto& name) { return name[0] == '.' || !name.ends_with(".toml"); });
  std::ranges::sort(paths);
  for (auto& path : paths) path.insert(0, folder + "/");
  return paths;
}

// Of the topics, or of all the rest.
LiteralIndex index_of(const std::vector<Signature>& signatures, bool topics) {
  LiteralIndex index;
  for (std::uint32_t owner = 0; owner < signatures.size(); ++owner) {
    const Signature& signature = signatures[owner];
    if ((signature.kind == LineKind::topic) != topics) continue;
    const bool any_case = ignores_case(signature.pattern.source());
    for (const auto& literal : signature.literals) index.add(literal, any_case, owner);
  }
  return index;
}

SignatureFile load_all(const std::vector<std::string>& folders, std::vector<std::string>& skipped) {
  SignatureFile all = from_digest(built_in_digest());
  for (const auto& folder : folders) {
    for (const auto& path : toml_files_in(folder)) {
      if (auto file = load_signature_file(path)) {
        all.take_over(std::move(*file));
      } else {
        skipped.push_back("skipped " + file.error().message);
      }
    }
  }
  return all;
}

}  // namespace

SignatureSet::SignatureSet(const std::vector<std::string>& folders)
    : loaded_(load_all(folders, skipped_)), index_(index_of(all(), false)) {}

const Wording& SignatureSet::default_wording(Cause cause) const {
  static const Wording none;
  const auto found = loaded_.defaults.find(cause);
  return found == loaded_.defaults.end() ? none : found->second;
}

std::vector<const Signature*> SignatureSet::matching(std::string_view line,
                                                     FormMemory& form) const {
  return matching(index_, line, form);
}

const Signature* SignatureSet::topic_of(std::string_view line) const {
  if (!topics_) topics_ = index_of(all(), true);
  FormMemory fresh;
  const auto topics = matching(*topics_, line, fresh);
  return topics.empty() ? nullptr : *std::ranges::max_element(topics, {}, &Signature::priority);
}

std::vector<const Signature*> SignatureSet::matching(const LiteralIndex& index,
                                                     std::string_view line,
                                                     FormMemory& form) const {
  index.search(line, hits_);
  if (form.fitted_no_pattern) {
    std::erase_if(hits_, [&](const auto& hit) { return !all()[hit.owner].reads_figures; });
    if (hits_.empty()) return {};
  }
  std::ranges::sort(hits_, {}, &LiteralIndex::Hit::owner);
  std::vector<const Signature*> found;
  bool fitted = false;
  for (size_t i = 0; i < hits_.size(); ++i) {
    if (i > 0 && hits_[i].owner == hits_[i - 1].owner) continue;
    const Signature& signature = all()[hits_[i].owner];
    if (!signature.pattern.matches(line)) continue;
    fitted = true;
    if (!signature.unless.matches(line)) found.push_back(&signature);
  }
  if (!fitted) form.fitted_no_pattern = true;
  return found;
}

std::vector<std::string> SignatureSet::problems() const {
  auto problems = skipped_;
  for (const auto& entry : all()) {
    for (const auto* pattern :
         {&entry.pattern, &entry.unless, &entry.preceded_by, &entry.followed_by}) {
      if (const auto error = pattern->error(); !error.empty()) {
        problems.push_back(fmt::format("skipped a pattern of signature {}: {}", entry.id, error));
      }
    }
  }
  return problems;
}

}  // namespace diag
