#include "common/config.h"

#include <fmt/format.h>

#include <cmath>

#include "common/cause.h"
#include "common/fd.h"
#include "common/toml.h"
#include "common/trust.h"

namespace diag {
namespace {

constexpr std::int64_t kConfigFormat = 1;
constexpr size_t kMaxConfigSize = 64 * kKiB;
constexpr double kLeastDeadline = 1;
constexpr double kGreatestDeadline = 300;
constexpr std::int64_t kLeastFanIn = 2;
constexpr std::int64_t kGreatestFanIn = 64;

class ConfigReader {
 public:
  ConfigReader(Config& config, std::string path) : config_(config), path_(std::move(path)) {}

  void read(const toml::table& table) {
    for (const auto& [key, node] : table) read_setting(key.str(), node);
  }

 private:
  void read_setting(std::string_view key, const toml::node& node) {
    if (key == "format") {
      if (node.value_exact<std::int64_t>() != kConfigFormat) {
        complain(node, key, "is not 1; the settings that this release knows were read");
      }
    } else if (key == "deadline") {
      if (const auto seconds = number(node, key, kLeastDeadline, kGreatestDeadline)) {
        config_.deadline = std::llround(*seconds * kSecond);
      }
    } else if (key == "fan_in") {
      config_.fan_in = number(node, key, kLeastFanIn, kGreatestFanIn).value_or(config_.fan_in);
    } else if (key == "address_samples") {
      if (!node.is_boolean()) return complain(node, key, "must be true or false");
      config_.address_samples = node.value_or(true);
    } else if (key == "fallback_folder") {
      const std::string folder = text(node, key);
      if (folder.empty() || folder.starts_with('/')) {
        config_.fallback_folder = folder;
      } else {
        complain(node, key, "must be an absolute path");
      }
    } else if (key == "support" && node.is_table()) {
      for (const auto& [name, value] : *node.as_table()) read_support(name.str(), value);
    } else {
      complain(node, key, "is not a setting");
    }
  }

  void read_support(std::string_view key, const toml::node& node) {
    if (key == "address") {
      config_.support.address = text(node, key);
    } else if (key == "job_url") {
      config_.support.job_url = text(node, key);
    } else if (key == "cause_urls" && node.is_table()) {
      for (const auto& [id, value] : *node.as_table()) read_cause_url(id.str(), value);
    } else {
      complain(node, key, "is not a setting of [support]");
    }
  }

  void read_cause_url(std::string_view id, const toml::node& node) {
    if (!parse_cause(id)) return complain(node, id, "is not the id of a cause");
    if (auto url = text(node, id); !url.empty()) config_.support.cause_urls.emplace(id, url);
  }

  template <typename Number>
  std::optional<Number> number(const toml::node& node, std::string_view key, Number least,
                               Number greatest) {
    const auto value = node.is_number() ? node.value<Number>() : std::nullopt;
    if (value && *value >= least && *value <= greatest) return value;
    complain(node, key, fmt::format("must be a number from {} to {}", least, greatest));
    return std::nullopt;
  }

  std::string text(const toml::node& node, std::string_view key) {
    if (!node.is_string()) complain(node, key, "must be text in quotes");
    return node.value_or(std::string());
  }

  void complain(const toml::node& node, std::string_view key, std::string_view fault) {
    config_.problems.push_back(
        fmt::format("{}:{}: {} {}", path_, node.source().begin.line, key, fault));
  }

  Config& config_;
  std::string path_;
};

Result<std::string> read_config_text(const std::string& path) {
  if (const auto trusted = check_trusted(path); !trusted) return trusted.error();
  auto text = read_file(path, kMaxConfigSize + 1);
  if (text && text->size() > kMaxConfigSize) {
    return Error{fmt::format("{}: Larger than {}", path, show_bytes(kMaxConfigSize)), EFBIG};
  }
  return text;
}

}  // namespace

Config load_config(const std::string& folder) {
  Config config;
  const std::string path = folder + "/config.toml";
  const auto text = read_config_text(path);
  if (!text) {
    if (text.error().code != ENOENT) config.problems.push_back(text.error().message);
    return config;
  }
  try {
    ConfigReader(config, path).read(toml::parse(*text));
  } catch (const toml::parse_error& error) {
    config.problems.push_back(
        fmt::format("{}:{}: {}", path, error.source().begin.line, error.description()));
  }
  return config;
}

bool is_disabled(const std::string& folder) {
  return ::access((folder + "/disabled").c_str(), F_OK) == 0;
}

}  // namespace diag
