#include "epilog/inspect/logs/wording.h"

#include <algorithm>
#include <array>

#include "epilog/text/text.h"

namespace diag {
namespace {

constexpr size_t kWidestCapture = 100;

bool concerns_a_file(Cause cause) {
  return cause == Cause::file_not_found || cause == Cause::permission_denied ||
         cause == Cause::disk_full || cause == Cause::disk_quota ||
         cause == Cause::filesystem_error || cause == Cause::windows_line_endings;
}

// Where a message may name its file, and what in that place would be the message's own words.
struct PathPlace {
  Pattern place;
  Pattern prose;
};

// In order of trust. A name with no slash or suffix is known only by its place in the message.
const auto& path_places() {
  static const auto places = std::to_array<PathPlace>({
      {Pattern(R"(cannot move .* to ['‘](?P<path>[^'’]+)['’]: No such file)")},
      {Pattern(R"((?:NotFound|NoSuchFile|AccessDenied)Exception: (?P<path>[^\s:]+)(?:$| \())")},
      {Pattern(R"(filesystem error: .*(?:or directory|denied) \[(?P<path>[^\]]+)\])")},
      {Pattern(R"re((?:^|[\s(=:])b?['"`‘](?P<path>[^'"`’]*[^\s'"`’])['"’](?:$|\W))re"),
       Pattern("(?i)^main$|no such file|not found|permission denied")},
      {Pattern(R"(: (?P<path>[^\s:'"]+): Cannot \w+: )")},
      {Pattern(R"((?:(?::|(?i:open|opening|read|reading|write|create|access|stat|load|file|folder|)"
               R"(directory))\s+(?P<path>[^\s:'"()‘]+)|\s(?P<path2>[^\s:'"()]*[/._\d][^\s:'"()]*)))"
               R"((?: ?: | \()(?:No such file|Permission denied|Not a dir|Is a dir))"),
       Pattern(R"((?i)^(?:files?|director(?:y|ies)|folder|path|input|output|fail(?:ed|ure)?|error|)"
               R"(fatal|warning|f?open(?:dir)?|l?stat|mkdir|chdir|getcwd|exec\w{0,3})$)")},
      {Pattern(R"(\s(?P<path>[\w.~+-]*/[^\s:,;'"()]*\w|[\w+-]+(?:\.[A-Za-z]\w*)+))"
               R"(\.?(?:$|[\s,;]|: ))")},
  });
  return places;
}

void capture_path(std::string_view message, Captures& captures) {
  for (const auto& [place, prose] : path_places()) {
    if (captures.contains("path")) return;
    Captures found;
    place.capture(message, found);
    if (!found.empty() && !prose.matches(found.at("path"))) captures.merge(found);
  }
}

// Lines show a carriage return as \r; probes and commands need the real name.
std::string with_real_returns(std::string text) {
  for (size_t at = 0; (at = text.find("\\r", at)) != std::string::npos;) text.replace(at, 2, "\r");
  return text;
}

// Empty if `text` needs a capture that is missing. "${name}" is the shell's, and is left alone.
std::string filled(std::string_view text, const Captures& captures, bool for_shell) {
  static const Pattern placeholder(R"(\{[a-z_]+\})");
  std::string result;
  while (const auto found = placeholder.find(text)) {
    result += text.substr(0, found->data() - text.data());
    text.remove_prefix(found->data() - text.data() + found->size());
    if (result.ends_with('$')) {
      result += *found;
      continue;
    }
    const auto value = captures.find(std::string(found->substr(1, found->size() - 2)));
    if (value == captures.end()) return {};
    result += for_shell ? shell_quote(with_real_returns(value->second))
                        : shorten(safe_text(value->second), kWidestCapture);
  }
  return result += text;
}

std::string headline_from(const Wording& wording, const Captures& captures) {
  for (const auto& headline : wording.headlines) {
    if (auto text = filled(headline, captures, false); !text.empty()) return text;
  }
  return {};
}

Advice advice_from(const Wording& wording, const Captures& captures) {
  Advice advice{.text = filled(wording.advice, captures, false)};
  for (const auto& command : wording.commands) {
    advice.commands.push_back(filled(command, captures, true));
  }
  return std::ranges::any_of(advice.commands, &std::string::empty) ? Advice{} : advice;
}

}  // namespace

void word_finding(Finding& finding, std::string_view message, const Wording& own,
                  const Wording& fallback) {
  auto& captures = finding.captures;
  if (concerns_a_file(finding.cause)) capture_path(message, captures);
  finding.headline = headline_from(own, captures);
  if (finding.headline.empty()) finding.headline = headline_from(fallback, captures);
  finding.advice = advice_from(own, captures);
  if (finding.advice.text.empty()) finding.advice = advice_from(fallback, captures);
  for (auto& entry : captures) entry.second = with_real_returns(std::move(entry.second));
}

}  // namespace diag
