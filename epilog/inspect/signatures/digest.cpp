#include "epilog/inspect/signatures/digest.h"

#include <cstring>
#include <type_traits>

namespace diag {
namespace {

// Writing and reading walk the fields with the same code, so they cannot disagree.
template <bool kWriting>
class DigestCodec {
 public:
  std::conditional_t<kWriting, std::string, std::string_view> bytes;

  template <typename... Fields>
  void pass(Fields&... fields) {
    (field(fields), ...);
  }

 private:
  void raw(void* data, size_t size) {
    if constexpr (kWriting) {
      bytes.append(static_cast<const char*>(data), size);
    } else {
      std::memcpy(data, bytes.data(), size);
      bytes.remove_prefix(size);
    }
  }

  std::uint32_t count(std::uint32_t size) {
    field(size);
    return size;
  }

  template <typename Scalar>
  std::enable_if_t<std::is_scalar_v<Scalar>> field(Scalar& value) {
    raw(&value, sizeof value);
  }

  void field(std::string& text) {
    text.resize(count(text.size()));
    raw(text.data(), text.size());
  }

  template <typename Item>
  void field(std::vector<Item>& items) {
    items.resize(count(items.size()));
    for (auto& item : items) field(item);
  }

  template <typename Value>
  void field(std::map<Cause, Value>& map) {
    std::vector<Cause> keys;
    keys.reserve(map.size());
    for (const auto& entry : map) keys.push_back(entry.first);
    field(keys);
    for (const Cause key : keys) field(map[key]);
  }

  void field(std::optional<Owner>& owner) {
    if (count(owner ? 1 : 0) != 0) field(owner.emplace(owner.value_or(Owner::nobody)));
  }

  void field(Pattern& pattern) {
    std::string source = pattern.source();
    field(source);
    pattern = Pattern(std::move(source));
  }

  void field(Wording& wording) { pass(wording.headlines, wording.advice, wording.commands); }

  void field(Signature& s) {
    pass(s.id, s.cause, s.kind, s.priority, s.pattern, s.unless, s.preceded_by, s.followed_by,
         s.literals, s.reads_figures, s.continues, s.explains, s.confidence, s.owner, s.wording,
         s.advice_for);
  }
};

}  // namespace

std::string digest_of(SignatureFile file) {
  DigestCodec<true> codec;
  codec.pass(file.signatures, file.defaults);
  return std::move(codec.bytes);
}

SignatureFile from_digest(std::string_view digest) {
  DigestCodec<false> codec;
  codec.bytes = digest;
  SignatureFile file;
  codec.pass(file.signatures, file.defaults);
  return file;
}

}  // namespace diag
