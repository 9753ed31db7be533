#include "common/config.h"

#include <sys/stat.h>

#include "common/strings.h"
#include "tests/unit/catch.h"
#include "tests/unit/scratch.h"

namespace diag::testing {

TEST_CASE("a configuration of format 1 is read whole, also with a BOM and CRLF") {
  const Scratch folder;
  const auto saved = read_file(DIAG_SOURCE_DIR "/tests/unit/gather/fixtures/config-1.toml", kMiB);
  std::string text = *saved;
  if (GENERATE(false, true)) {
    text = "\xef\xbb\xbf";
    for (const auto line : split(*saved, '\n')) text.append(line).append("\r\n");
  }
  folder.write("config.toml", text);
  const Config config = load_config(folder.path());
  CHECK(config.problems.empty());
  CHECK(config.deadline == 20 * kSecond);
  CHECK(config.fan_in == 8);
  CHECK_FALSE(config.address_samples);
  CHECK(config.fallback_folder == "/scratch/reports");
  CHECK(config.support.address == "help@example.org");
  CHECK(config.support.job_url == "https://example.org/{cluster}/{job}");
  CHECK(config.support.cause_urls.at("disk-quota") == "https://example.org/quota");
}

TEST_CASE("a wrong setting keeps its default and is named with its line") {
  const Scratch folder;
  const std::string wrong = GENERATE("deadline = 0", "deadline = '9'", "dedline = 9", "format = 2",
                                     "fallback_folder = 'here'", "support.cause_urls.oom = 'x'");
  folder.write("config.toml", "fan_in = 4\n" + wrong);
  const Config config = load_config(folder.path());
  CHECK(config.fan_in == 4);
  CHECK(config.deadline == Config{}.deadline);
  REQUIRE(config.problems.size() == 1);
  CHECK(config.problems[0].contains("config.toml:2: "));
}

TEST_CASE("a missing configuration is fine, and a broken one is named") {
  const Scratch folder;
  CHECK(load_config(folder.path()).problems.empty());
  CHECK_FALSE(is_disabled(folder.path()));
  folder.write("config.toml", GENERATE("deadline = = 3", "[=", "[[#support]]", "[ .support]",
                                       "délai = 3", "é = 3"));
  folder.write("disabled", "");
  CHECK(load_config(folder.path()).problems.size() == 1);
  CHECK(is_disabled(folder.path()));
}

TEST_CASE("a configuration that others could change is ignored") {
  const Scratch folder;
  folder.write("config.toml", "fan_in = 4");
  ::chmod((folder / GENERATE("config.toml", ".")).c_str(), 0777);
  const Config config = load_config(folder.path());
  CHECK(config.fan_in == Config{}.fan_in);
  CHECK(config.problems.at(0).contains("Writable by others"));
}

}  // namespace diag::testing
