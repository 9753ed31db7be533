#include "epilog/inspect/script/characters.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "epilog/text/text.h"

namespace diag {
namespace {

constexpr size_t kMaxPastedLines = 20;
constexpr size_t kLongestShortOption = 3;  // -np, -xzf

enum class Pasted : std::uint8_t { quote, dash, space };

struct PastedCharacter {
  std::string_view bytes;
  Pasted kind;
  std::string_view plain;
};

constexpr auto kPastedCharacters = std::to_array<PastedCharacter>({
    {"\u201c", Pasted::quote, "\""},
    {"\u201d", Pasted::quote, "\""},
    {"\u201e", Pasted::quote, "\""},
    {"\u2018", Pasted::quote, "'"},
    {"\u2019", Pasted::quote, "'"},
    {"\u2010", Pasted::dash, "-"},
    {"\u2011", Pasted::dash, "-"},
    {"\u2212", Pasted::dash, "-"},
    {"\u2012", Pasted::dash, "--"},
    {"\u2013", Pasted::dash, "--"},
    {"\u2014", Pasted::dash, "--"},
    {"\u00a0", Pasted::space, " "},
    {"\u2009", Pasted::space, " "},
    {"\u202f", Pasted::space, " "},
    {"\u3000", Pasted::space, " "},
    {"\u200b", Pasted::space, ""},
    {"\u2060", Pasted::space, ""},
    {"\ufeff", Pasted::space, ""},
});

struct LineRepair {
  std::set<Pasted> kinds;
  std::map<std::string, std::string> replacements;
};
using Repairs = std::map<int, LineRepair>;

// In hexadecimal, which survives being shown, pasted and run in any locale.
std::string sed_text(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    const bool plain = c <= '~' && c != '\'';
    escaped += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return escaped;
}

std::string sed_command(std::string_view program, const SourceText& source) {
  const auto* guard = source.file.starts_with('-') ? "./" : "";
  return fmt::format("sed -i {} {}", shell_quote(program), shell_quote(guard + source.file));
}

bool is_letter(unsigned char c) { return std::isalpha(c) != 0; }

const PastedCharacter* dash_at_start(std::string_view text) {
  const auto* found = std::ranges::find_if(kPastedCharacters, [&](const PastedCharacter& entry) {
    return entry.kind == Pasted::dash && text.starts_with(entry.bytes);
  });
  return found == kPastedCharacters.end() ? nullptr : found;
}

// A long dash stands for "-" or for "--"; the length of the option's name tells which.
void repair_dashes(std::string_view word, size_t longest_short, LineRepair& repair) {
  auto rest = word;
  std::string plain;
  int dashes = 0;
  bool pasted = false;
  for (;; ++dashes) {
    const auto* dash = dash_at_start(rest);
    if (dash == nullptr && !rest.starts_with('-')) break;
    pasted |= dash != nullptr;
    plain = dash != nullptr ? dash->plain : "-";
    rest.remove_prefix(dash != nullptr ? dash->bytes.size() : 1);
  }
  if (!pasted) return;
  const size_t letters = std::ranges::find_if_not(rest, is_letter) - rest.begin();
  if (letters <= longest_short && !rest.substr(letters).starts_with('-')) plain = "-";
  if (dashes > 1) plain = "--";
  const auto written = word.substr(0, word.size() - rest.size() + letters);
  repair.kinds.insert(Pasted::dash);
  repair.replacements[std::string(written)] = plain + std::string(rest.substr(0, letters));
}

// As in --cpus-per-task, whose hyphens a web page has kept from breaking.
void repair_inner_dashes(std::string_view word, LineRepair& repair) {
  if (!word.starts_with('-') && dash_at_start(word) == nullptr) return;
  auto name = word.substr(0, word.find('='));
  name.remove_prefix(std::ranges::find_if(name, is_letter) - name.begin());
  for (const auto& entry : kPastedCharacters) {
    if (entry.kind != Pasted::dash || !name.contains(entry.bytes)) continue;
    repair.kinds.insert(Pasted::dash);
    repair.replacements[std::string(entry.bytes)] = "-";
  }
}

void repair_all(std::string_view text, Pasted kind, LineRepair& repair) {
  for (const auto& entry : kPastedCharacters) {
    if (entry.kind != kind || !text.contains(entry.bytes)) continue;
    repair.kinds.insert(kind);
    repair.replacements[std::string(entry.bytes)] = entry.plain;
  }
}

// In the middle of a word, a curly quote is more likely an apostrophe in a file's name.
bool opens_with_curly_quote(std::string_view word) {
  return std::ranges::any_of(kPastedCharacters, [&](const PastedCharacter& entry) {
    const size_t at = entry.kind == Pasted::quote ? word.find(entry.bytes) : std::string_view::npos;
    return at == 0 || (at != std::string_view::npos && word[at - 1] == '=');
  });
}

void examine_word(const SourceText& source, const Token& word, size_t longest_short,
                  Repairs& repairs) {
  if (std::ranges::all_of(word.bare, [](unsigned char c) { return c <= '~'; })) return;
  if (repairs.size() >= kMaxPastedLines) return;
  LineRepair& repair = repairs[word.line];
  repair_all(word.bare, Pasted::space, repair);
  repair_dashes(word.bare, longest_short, repair);
  repair_inner_dashes(word.bare, repair);
  if (opens_with_curly_quote(word.bare) && !repair.kinds.contains(Pasted::quote)) {
    repair_all(source.lines[word.line - 1], Pasted::quote, repair);
  }
  if (repair.kinds.empty()) repairs.erase(word.line);
}

// A string that opens with a plain quote and closes with a curly one.
void examine_unclosed_quotes(const SourceText& source, Repairs& repairs) {
  int number = 0;
  for (const auto line : source.lines) {
    ++number;
    const bool odd = std::ranges::count(line, '"') % 2 + std::ranges::count(line, '\'') % 2 > 0;
    if (!odd || trim(line).starts_with('#')) continue;
    LineRepair repair;
    repair_all(line, Pasted::quote, repair);
    if (repair.kinds.empty()) continue;
    repairs.try_emplace(number, repair);
    return;
  }
}

std::string describe_pasted(Pasted kind) {
  switch (kind) {
    case Pasted::quote: return "curly quotes in place of plain ones";
    case Pasted::dash: return "a long dash in place of an option's - or --";
    case Pasted::space: return "an invisible character that is not a plain space";
  }
  return {};
}

void add_repairs(const SourceText& source, const Repairs& repairs,
                 std::vector<ScriptProblem>& problems) {
  for (const auto& [line, repair] : repairs) {
    std::vector<std::string> faults;
    faults.reserve(repair.kinds.size());
    for (const Pasted kind : repair.kinds) faults.push_back(describe_pasted(kind));
    std::string program;
    // Longest first, since one option's name can start another's.
    for (auto it = repair.replacements.rbegin(); it != repair.replacements.rend(); ++it) {
      program += fmt::format("{}{}s/{}/{}/g", program.empty() ? "" : ";", line, sed_text(it->first),
                             sed_text(it->second));
    }
    Advice advice{"Type that line again, or repair it with:", {sed_command(program, source)}};
    if (source.file == kUnnamedScript) advice = {"Type that line again."};
    problems.push_back(
        {Cause::bad_characters, source.quote(line),
         fmt::format(
             "Line {} of {} has {}, as text pasted from a web page or a document often does.", line,
             base_name(source.file), join_words(faults)),
         advice});
  }
}

}  // namespace

ScriptProblem line_ending_problem(const SourceText& source, size_t line) {
  const bool old_mac = source.lines.size() == 1 && std::ranges::count(source.text, '\r') > 1;
  return {
      Cause::windows_line_endings,
      source.quote(line),
      fmt::format("{} has {} line endings: an invisible carriage return spoils the end of line {}.",
                  base_name(source.file), old_mac ? "old Mac" : "Windows", line),
      {"Convert the file to Unix line endings:",
       {sed_command(old_mac ? R"(s/\r/\n/g)" : R"(s/\r$//)", source)}}};
}

void find_encoding_problems(const SourceText& source, size_t lines,
                            std::vector<ScriptProblem>& problems) {
  const auto name = base_name(source.file);
  if (source.text.starts_with("\xff\xfe") || source.text.starts_with("\xfe\xff")) {
    const auto file = shell_quote(source.file);
    problems.push_back(
        {Cause::bad_characters,
         {source.file, 1},
         fmt::format("{} is saved as UTF-16, which neither Slurm nor the shell can read.", name),
         {"Save it as UTF-8, or convert it with:",
          {fmt::format("iconv -f UTF-16 -t UTF-8 -o {0} {0}", file)}}});
    return;
  }
  if (source.has_mark) {
    problems.push_back(
        {Cause::bad_characters,
         source.quote(1),
         fmt::format(
             "{} starts with a byte-order mark, an invisible character that spoils its first line.",
             name),
         {"Remove the mark:", {sed_command(R"(1s/^\xef\xbb\xbf//)", source)}}});
  }
  for (size_t line = 0; line < std::min(lines, source.lines.size()); ++line) {
    if (!source.lines[line].ends_with('\r')) continue;
    problems.push_back(line_ending_problem(source, line + 1));
    return;
  }
}

bool looks_pasted(std::string_view word) {
  return std::ranges::any_of(kPastedCharacters, [&](const PastedCharacter& entry) {
    return entry.kind == Pasted::space ? word.contains(entry.bytes) : word.starts_with(entry.bytes);
  });
}

void find_pasted_in_directives(const SourceText& source, std::span<const Token> words,
                               std::vector<ScriptProblem>& problems) {
  Repairs repairs;
  for (const auto& word : words) examine_word(source, word, 1, repairs);
  add_repairs(source, repairs, problems);
}

void find_broken_continuations(const SourceText& source, const ShellScript& script,
                               std::vector<ScriptProblem>& problems) {
  for (const auto& command : script.commands) {
    if (command.words.empty() || !is_one_of(command.words.back()->text, {" ", "\t"})) continue;
    const size_t number = command.words.back()->line;
    if (number == 0 || number >= source.lines.size()) continue;
    const auto line = source.lines[number - 1];
    if (!trim(line).ends_with('\\') || line.ends_with('\\')) continue;
    problems.push_back(
        {Cause::script_syntax,
         source.quote(number),
         fmt::format("Line {} of {} has a blank after its `\\`, so the command ends there.", number,
                     base_name(source.file)),
         {"Remove such blanks:", {sed_command(R"(s/\\[ \t]\+$/\\/)", source)}}});
    return;
  }
}

void find_pasted_in_commands(const SourceText& source, const Tokens& tokens,
                             const ShellScript& script, std::vector<ScriptProblem>& problems) {
  Repairs repairs;
  const auto examine = [&](const Token* word) {
    examine_word(source, *word, kLongestShortOption, repairs);
  };
  for (const auto& command : script.commands) {
    std::ranges::for_each(command.assignments, examine);
    for (const auto& redirection : command.redirections) examine(redirection.target);
    const bool only_prints = !command.words.empty() && !command.in_pipeline &&
                             command.subshell == 0 &&
                             is_one_of(command.words[0]->text, {"echo", "printf", ":"});
    if (!only_prints) std::ranges::for_each(command.words, examine);
  }
  if (tokens.unclosed_quote) examine_unclosed_quotes(source, repairs);
  add_repairs(source, repairs, problems);
}

}  // namespace diag
