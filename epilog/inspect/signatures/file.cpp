#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/fd.h"
#include "common/toml.h"
#include "epilog/inspect/signatures/literals.h"
#include "epilog/inspect/signatures/signature.h"

namespace diag {
namespace {

constexpr int kSignatureFormat = 1;
constexpr size_t kLargestSignatureFile = kMiB;
constexpr int kLargestNumber = 100;
constexpr std::array<std::string_view, 12> kKindNames{"fatal",   "error",    "warning", "setup",
                                                      "exit",    "knock-on", "ending",  "recovery",
                                                      "success", "restart",  "benign",  "topic"};
constexpr std::array<std::string_view, 3> kConfidenceNames{"possible", "likely", "certain"};
constexpr std::array<std::string_view, 3> kOwnerNames{"nobody", "user", "site"};

// Mistakes are thrown as toml++ throws its own, so that both carry a line number.
[[noreturn]] void reject(const toml::node& node, const std::string& reason) {
  throw toml::parse_error(reason.c_str(), node.source());
}

std::string text_of(toml::node& node) {
  if (!node.is_string()) reject(node, "expected a string");
  return std::move(node.as_string()->get());
}

toml::table& table_of(toml::node& node) {
  if (!node.is_table()) reject(node, "expected a table");
  return *node.as_table();
}

std::vector<std::string> texts_of(toml::node& node) {
  if (!node.is_array()) return {text_of(node)};
  std::vector<std::string> texts;
  for (auto& element : *node.as_array()) texts.push_back(text_of(element));
  return texts;
}

int number_of(const toml::node& node) {
  const auto number = node.value_exact<std::int64_t>();
  if (!number || *number < 0 || *number > kLargestNumber) {
    reject(node, fmt::format("expected a whole number from 0 to {}", kLargestNumber));
  }
  return static_cast<int>(*number);
}

template <typename Enum>
Enum choice_of(toml::node& node, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, text_of(node));
  if (found == names.end()) reject(node, fmt::format("expected one of {}", fmt::join(names, ", ")));
  return static_cast<Enum>(found - names.begin());
}

Cause cause_named(std::string_view id, const toml::node& node) {
  const auto cause = parse_cause(id);
  if (!cause) reject(node, fmt::format("'{}' is not a cause id", id));
  return *cause;
}

void read_wording_field(std::string_view key, toml::node& node, Wording& wording) {
  if (key == "headline") {
    wording.headlines = texts_of(node);
  } else if (key == "advice") {
    wording.advice = text_of(node);
  } else if (key == "commands") {
    wording.commands = texts_of(node);
  } else {
    reject(node, fmt::format("there is no field '{}'", key));
  }
}

void read_signature_field(std::string_view key, toml::node& node, Signature& signature) {
  if (key == "id") {
    signature.id = text_of(node);
  } else if (key == "cause") {
    signature.cause = cause_named(text_of(node), node);
  } else if (key == "kind") {
    signature.kind = choice_of<LineKind>(node, kKindNames);
  } else if (key == "priority") {
    signature.priority = number_of(node);
  } else if (key == "pattern") {
    signature.pattern = Pattern(text_of(node));
  } else if (key == "unless") {
    signature.unless = Pattern(text_of(node));
  } else if (key == "preceded_by") {
    signature.preceded_by = Pattern(text_of(node));
  } else if (key == "followed_by") {
    signature.followed_by = Pattern(text_of(node));
  } else if (key == "continues") {
    signature.continues = number_of(node);
  } else if (key == "explains") {
    for (const auto& id : texts_of(node)) signature.explains.push_back(cause_named(id, node));
  } else if (key == "confidence") {
    signature.confidence = choice_of<Confidence>(node, kConfidenceNames);
  } else if (key == "owner") {
    signature.owner = choice_of<Owner>(node, kOwnerNames);
  } else if (key == "advice_for") {
    for (auto&& [id, text] : table_of(node)) {
      signature.advice_for[cause_named(id.str(), text)] = text_of(text);
    }
  } else if (key == "examples") {
    signature.examples = texts_of(node);
  } else if (key == "near_misses") {
    signature.near_misses = texts_of(node);
  } else {
    read_wording_field(key, node, signature.wording);
  }
}

Signature read_signature(toml::node& node) {
  Signature signature;
  for (auto&& [key, value] : table_of(node)) read_signature_field(key.str(), value, signature);
  if (signature.id.empty() || signature.pattern.empty()) {
    reject(node, "a signature needs an id and a pattern");
  }
  const bool needs_cause = is_fault(signature.kind) || signature.kind == LineKind::ending ||
                           signature.kind == LineKind::topic;
  if (needs_cause && signature.cause == Cause::unknown) {
    reject(node, fmt::format("{} needs a cause", signature.id));
  }
  signature.literals = required_literals(signature.pattern.source());
  signature.reads_figures = tells_digits_apart(signature.pattern.source());
  if (signature.literals.empty()) {
    reject(node, fmt::format("the pattern of {} is malformed, or has an alternative without {} "
                             "literal characters in a row",
                             signature.id, kShortestLiteral));
  }
  return signature;
}

void read_defaults(toml::node& node, std::map<Cause, Wording>& defaults) {
  for (auto&& [id, fields] : table_of(node)) {
    Wording& wording = defaults[cause_named(id.str(), fields)];
    for (auto&& [key, value] : table_of(fields)) read_wording_field(key.str(), value, wording);
  }
}

SignatureFile read_signature_document(toml::table& document) {
  if (document["format"].value_exact<std::int64_t>() != kSignatureFormat) {
    reject(document, fmt::format("this release reads only 'format = {}'", kSignatureFormat));
  }
  SignatureFile file;
  for (auto&& [key, value] : document) {
    if (key == "signature" && value.is_array()) {
      for (auto& entry : *value.as_array()) file.signatures.push_back(read_signature(entry));
    } else if (key == "default") {
      read_defaults(value, file.defaults);
    } else if (key != "format") {
      reject(value, "expected [[signature]] or [default.<cause>]");
    }
  }
  return file;
}

}  // namespace

Result<SignatureFile> parse_signature_file(std::string_view toml_text) {
  try {
    toml::table document = toml::parse(toml_text);
    return read_signature_document(document);
  } catch (const toml::parse_error& error) {
    return Error{fmt::format("line {}: {}", error.source().begin.line, error.description())};
  }
}

Result<SignatureFile> load_signature_file(const std::string& path) {
  const auto text = read_file(path, kLargestSignatureFile + 1);
  if (!text) return text.error();
  if (text->size() > kLargestSignatureFile) {
    return Error{fmt::format("{}: larger than {}", path, show_bytes(kLargestSignatureFile))};
  }
  auto file = parse_signature_file(*text);
  if (!file) return Error{fmt::format("{}: {}", path, file.error().message)};
  return file;
}

void SignatureFile::take_over(SignatureFile later) {
  for (auto& [cause, wording] : later.defaults) defaults[cause] = std::move(wording);
  for (auto& signature : later.signatures) {
    const auto same = std::ranges::find(signatures, signature.id, &Signature::id);
    (same == signatures.end() ? signatures.emplace_back() : *same) = std::move(signature);
  }
}

}  // namespace diag
