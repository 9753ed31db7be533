#include <random>
#include <set>

#include "common/strings.h"
#include "epilog/inspect/logs/marks.h"
#include "epilog/inspect/signatures/digest.h"
#include "epilog/inspect/signatures/set.h"
#include "tests/fuzz/log_properties.h"
#include "tests/unit/catch.h"
#include "tests/unit/scratch.h"

namespace diag {
namespace {

constexpr const char* kBuiltIn = DIAG_SOURCE_DIR "/epilog/signatures";

bool names_a_line(const SignatureSet& set, const Signature& signature, const std::string& text) {
  if (signature.kind == LineKind::topic) return set.topic_of(text) == &signature;
  const Excerpt excerpt{.text = text};
  return std::ranges::count(mark_lines(split_lines(excerpt), set), &signature, &Mark::signature) >
         0;
}

TEST_CASE("every built-in signature names its examples and not its near misses") {
  const SignatureSet set({kBuiltIn});
  for (const auto& signature : set.all()) {
    CAPTURE(signature.id);
    CHECK(!signature.examples.empty());
    for (const auto& example : signature.examples) {
      CAPTURE(example);
      CHECK(names_a_line(set, signature, example));
    }
    for (const auto& miss : signature.near_misses) {
      CAPTURE(miss);
      CHECK(!names_a_line(set, signature, miss));
    }
    for (const auto* pattern :
         {&signature.unless, &signature.preceded_by, &signature.followed_by}) {
      CHECK(!pattern->matches("\x01"));
    }
  }
  for (const auto& problem : set.problems()) FAIL_CHECK(problem);
}

TEST_CASE("built-in ids are unique, and every cause has its wording") {
  std::set<std::string> ids;
  for (const auto& name : list_directory(AT_FDCWD, kBuiltIn)) {
    const auto file = parse_signature_file(*read_file(kBuiltIn + ("/" + name), kMiB));
    REQUIRE(file);
    for (const auto& signature : file->signatures) {
      CAPTURE(signature.id);
      CHECK(ids.insert(signature.id).second);
    }
  }
  const SignatureSet set({kBuiltIn});
  for (const auto& cause : all_causes().subspan(2)) {
    CAPTURE(cause.id);
    const Wording& wording = set.default_wording(cause.cause);
    REQUIRE(!wording.headlines.empty());
    CHECK(!wording.headlines.back().contains("{"));
    CHECK(!wording.advice.empty());
  }
}

TEST_CASE("the digest in the program is that of the signature files") {
  const SignatureSet built_in(std::vector<std::string>{});
  const SignatureSet from_files({kBuiltIn});
  CHECK(built_in.all().size() > 400);
  CHECK(digest_of({built_in.all()}) == digest_of({from_files.all()}));
}

TEST_CASE("a site file of format 1 is read whole") {
  LogScanner scanner({DIAG_SOURCE_DIR "/tests/unit/logs/fixtures/format-1"});
  const auto log =
      scan_text("volume s1\npurged file a b;c\ngiving up\nlicense has expired\n", scanner);
  REQUIRE(log.findings.size() == 2);
  const Finding& found = log.findings[0];
  CHECK(found.signature == "site-purged");
  CHECK(found.kind == LineKind::fatal);
  CHECK(found.confidence == Confidence::certain);
  CHECK(found.owner == Owner::site);
  CHECK(found.explains == std::vector{Cause::bad_input});
  CHECK(found.headline == "lost a b;c on s1");
  CHECK(found.advice.commands == std::vector<std::string>{"restore 'a b;c' ${HOME}"});
  CHECK(found.advice_for.at(Cause::out_of_memory) == "Use the large nodes.");
  CHECK(log.findings[1].cause == Cause::licence);
  CHECK(scan_text("purged file a.dat\ngiving up\n", scanner).findings.empty());
  CHECK(scanner.problems().empty());
}

TEST_CASE("a site signature replaces the built-in one with its id") {
  const testing::Scratch site;
  site.write("a.toml",
             "format = 1\n[[signature]]\nid = 'errno-quota'\ncause = 'disk-quota'\n"
             "pattern = 'over the limit'\nadvice = 'Run myquota.'\n");
  LogScanner scanner({site.path()});
  CHECK(scan_text("over the limit", scanner).findings.at(0).advice.text == "Run myquota.");
  CHECK(scan_text("EDQUOT", scanner).findings.empty());
}

TEST_CASE("a broken site file is named and skipped, and the rest still work") {
  const std::string start = "format = 1\n[[signature]]\nid = 'x'\n";
  const auto [text, reason] = GENERATE_REF(table<std::string, std::string>({
      {"format = 2\n", "only 'format = 1'"},
      {"format = 1\n[[signature]\n", "line 2"},
      {start + "cause = 'oops'\npattern = 'some words'", "line 4: 'oops' is not a cause id"},
      {start + "cause = 'licence'\npatern = 'some words'", "no field 'patern'"},
      {start + "cause = 'licence'\npattern = 'long enough|a.c'", "4 literal characters"},
      {start + "cause = 'licence'\npattern = 'unclosed (group'", "malformed"},
      {start + "pattern = 'some words'", "x needs a cause"},
      {start + "kind = 'grave'\npattern = 'some words'", "expected one of fatal, error"},
      {std::string(2 * kMiB, '#'), "larger than"},
  }));
  const testing::Scratch site;
  site.write("broken.toml", text);
  site.write("good.toml",
             "format = 1\n[[signature]]\nid = 'y'\ncause = 'licence'\npattern = 'no seat'\n");
  LogScanner scanner({site.path()});
  CHECK(scan_text("no seat", scanner).findings.size() == 1);
  REQUIRE(scanner.problems().size() == 1);
  CHECK(scanner.problems()[0].contains("broken.toml"));
  CHECK(scanner.problems()[0].contains(reason));
}

TEST_CASE("a pattern that RE2 refuses is named once a log needs it") {
  const testing::Scratch site;
  site.write("a.toml",
             "format = 1\n[[signature]]\nid = 'y'\ncause = 'licence'\npattern = 'seat [z-a]'\n");
  LogScanner scanner({site.path()});
  CHECK(scan_text("seat 1", scanner).findings.empty());
  CHECK(scanner.problems().at(0).contains("signature y"));
}

TEST_CASE("an empty log loads no signatures") {
  const testing::Scratch site;
  site.write("broken.toml", "");
  LogScanner scanner({site.path()});
  CHECK(scan_text("", scanner).unreadable.empty());
  CHECK(scanner.problems().empty());
  CHECK(scan_text("text", scanner).last_lines.size() == 1);
  CHECK(scanner.problems().at(0).contains("broken.toml"));
}

TEST_CASE("literals are the longest that every match must hold") {
  using Strings = std::vector<std::string>;
  CHECK(required_literals(R"(\d+ files? lost\.)") == Strings{" files lost.", " file lost."});
  CHECK(required_literals("^(?P<x>alpha|beta).*ab") == Strings{"alpha", "beta"});
  CHECK(required_literals("[Ee]rror") == Strings{"Error", "error"});
  CHECK(required_literals("(?:optional)?abc").empty());
  CHECK(required_literals("abcd*").empty());
}

TEST_CASE("a line is ruled out if it lacks any literal of every alternative") {
  const auto pattern = R"(cd: (?P<path>.+): No such file|(?:line \d+: )?can't cd)";
  CHECK(may_match(pattern, "bash: cd: data: No such file"));
  CHECK(may_match(pattern, "can't cd"));
  CHECK_FALSE(may_match(pattern, "cat: data: No such file"));
  CHECK_FALSE(may_match(pattern, "CAN'T CD"));
  CHECK(may_match("(?i)can't cd", "CAN'T CD"));
  CHECK(may_match("(?i)échec", "ÉCHEC"));
  CHECK(may_match("(unclosed", "anything"));
}

TEST_CASE("a pattern tells digits apart if it names one") {
  for (const auto* blind : {R"(code \d{1,3}\b)", "(?P<path2>[0-9a-f]+) lost", R"(\w+ [^:]*)"}) {
    CAPTURE(blind);
    CHECK_FALSE(tells_digits_apart(blind));
  }
  for (const auto* sighted :
       {"code [1-9]", "code (?:137)?", "code 0*", R"(code \x31)", "[+-0-9]", "0-9", "(unclosed"}) {
    CAPTURE(sighted);
    CHECK(tells_digits_apart(sighted));
  }
}

TEST_CASE("a line is read afresh where only its digits differ from harmless ones") {
  LogScanner scanner({});
  const auto log = scan_text(
      "NVRM: Xid (PCI:0000:3b:00): 13, pid=1\nNVRM: Xid (PCI:0000:3b:00): 79, pid=2\n", scanner);
  const auto fault = std::ranges::find(log.findings, Cause::gpu_fault, &Finding::cause);
  REQUIRE(fault != log.findings.end());
  CHECK(fault->quote.line == 2);
}

TEST_CASE("the prefilter passes every line that a random pattern matches") {
  const std::vector<std::string> atoms{
      "ab",    "abab",  "ba",         "b",     "A",    "é", ".",   "\\.",    "\\w",     "\\b",
      "[ab]",  "[^a]",  "|",          "?",     "*",    "+", "{2}", "(ab|b)", "(?:aab)", "(?i:a)",
      "\\x61", "(a.A)", "(?:A.+é|b)", "{0,2}", "(?i)", "^", "$",   "??"};
  const std::vector<std::string> letters{"a", "b", "ab", "abab", "A", ".", "é"};
  std::mt19937 random(1);
  const auto some = [&](const auto& pieces, int count) {
    std::string text;
    while (count-- > 0) text += pieces[random() % pieces.size()];
    return text;
  };
  for (int round = 0; round < 4000; ++round) {
    const std::string pattern = some(atoms, 5);
    const std::string line = some(letters, 1 << (round % 6));
    CAPTURE(pattern, line);
    REQUIRE(literals_are_sound(pattern, line));
  }
}

}  // namespace
}  // namespace diag
