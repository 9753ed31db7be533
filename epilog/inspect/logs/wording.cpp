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

// A word of the message itself, as in "cannot open file: No such file or directory".
bool is_prose(std::string_view word) {
  static const Pattern prose(
      R"((?i)^(?:files?|director(?:y|ies)|folder|path|fail(?:ed|ure)?|error|fatal|warning|reading|)"
      R"(writing|f?open(?:dir)?|l?stat|mkdir|chdir|getcwd|exec\w{0,3}|\w+\(\))$|)"
      R"(no such file|not found|permission denied|^‘’$)");
  return prose.matches(word);
}

// In order of trust. A name with no slash or suffix is known only by its place in the message.
void capture_path(std::string_view message, Captures& captures) {
  static const std::array places{
      Pattern(R"(cannot move .* to ['‘](?P<path>[^'’]+)['’]: No such file)"),
      Pattern(R"(Exception: (?P<path>[^\s:]+) \((?:No such file|Permission denied|Is a dir))"),
      Pattern(R"re((?:^|[\s(=:])b?['"`‘](?P<path>[^'"`’]*[^\s'"`’])['"’](?:$|\W))re"),
      Pattern(R"(: (?P<path>[^\s:'"]+): Cannot \w+: )"),
      Pattern(R"((?:(?::|(?i:open|opening|read|reading|write|create|access|stat|load|file|folder|)"
              R"(directory))\s+(?P<path>[^\s:'"()]+)|\s(?P<path2>[^\s:'"()]*[/._\d][^\s:'"()]*)))"
              R"((?: ?: | \()(?:No such file|Permission denied|Not a dir|Is a dir))"),
      Pattern(
          R"([\s[](?P<path>[\w.~+-]*/[^\s:,;'"()]*\w|[\w+-]+(?:\.[A-Za-z]\w*)+)\.?(?:$|[\s,;\]]|: ))")};
  for (const Pattern& place : places) {
    if (captures.contains("path")) return;
    Captures found;
    place.capture(message, found);
    if (!found.empty() && !is_prose(found.at("path"))) captures.merge(found);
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
