#include "epilog/inspect/script/script.h"

#include <set>

#include "common/fd.h"
#include "epilog/inspect/script/characters.h"
#include "epilog/inspect/script/directives.h"
#include "epilog/inspect/script/request_variables.h"

namespace diag {
namespace {

constexpr size_t kMaxCalledFiles = 16;
constexpr size_t kMaxCalledBytes = 128 * kKiB;

struct Call {
  std::string path;
  std::string shell;  // Empty if the file's own #! line decides.
  std::string folder;
};

std::optional<Call> call_of(const ScriptCommand& command, const std::string& caller) {
  const auto words = std::span(command.expanded).subspan(command.program);
  const bool sources = is_one_of(words[0], {"source", "."});
  Call call{.folder = command.folder};
  if (sources || dialect_of(words[0])) {
    const auto arguments = words.subspan(1);
    const auto file = std::ranges::find_if(
        arguments, [](const std::string& word) { return word == "-c" || !word.starts_with('-'); });
    if (file == arguments.end() || *file == "-c") return {};
    call.path = *file;
    call.shell = sources ? caller : words[0];
  } else if (words[0].contains("/")) {
    call.path = words[0];
  }
  if (call.path.empty() || !is_exact(call.path)) return {};
  call.path = resolve_path(call.folder, call.path);
  return call;
}

// Other interpreters accept Windows line endings, but the kernel, which reads the #! line, does
// not.
ScriptFacts analyse_called(const Call& call, std::string_view text, const Surroundings& start) {
  const auto interpreter = interpreter_words(text);
  const bool is_shell =
      !call.shell.empty() ||
      (interpreter.empty() ? call.path.ends_with(".sh") : dialect_of(interpreter[0]).has_value());
  if (is_shell)
    return analyse_script(text, call.path, {call.folder, start.environment}, call.shell);
  ScriptFacts facts;
  if (!interpreter.empty()) find_encoding_problems({call.path, text}, 1, facts.problems);
  return facts;
}

}  // namespace

std::vector<std::string> interpreter_words(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (!text.starts_with("#!")) return {};
  std::string line(text.substr(2, text.find_first_of("\r\n") - 2));
  std::ranges::replace(line, '\t', ' ');
  std::vector<std::string> words;
  bool after_env = false;
  for (const auto word : split(line, ' ')) {
    const bool is_env = base_name(word) == "env";
    after_env |= is_env;
    if (!words.empty() || !(is_env || (after_env && word.starts_with('-'))))
      words.emplace_back(word);
  }
  return words;
}

std::optional<Dialect> dialect_of(std::string_view interpreter) {
  const auto name = base_name(interpreter);
  if (is_one_of(name, {"csh", "tcsh"})) return Dialect::csh;
  if (is_one_of(name, {"sh", "bash", "dash", "ksh", "zsh"})) return Dialect::bourne;
  return {};
}

ScriptFacts analyse_script(std::string_view text, const std::string& file,
                           const Surroundings& start, std::string_view shell) {
  const SourceText source(file, text);
  ScriptFacts facts;
  const auto first_line = interpreter_words(text);
  facts.interpreter = shell.empty() && !first_line.empty() ? first_line[0] : shell;
  find_encoding_problems(source, source.lines.size(), facts.problems);
  if (text.find('\0') != std::string_view::npos) return facts;

  const auto dialect = facts.interpreter.empty() ? Dialect::bourne : dialect_of(facts.interpreter);
  const auto tokens = dialect ? lex_shell(source.text, *dialect) : Tokens{};
  if (shell.empty()) {
    auto directives = read_directives(source, dialect ? &tokens.comment_lines : nullptr);
    find_pasted_in_directives(source, directives.words, facts.problems);
    facts.directives = std::move(directives.options);
  }
  if (dialect) {
    const auto script = parse_shell(tokens.tokens, *dialect);
    if (shell.empty()) apply_shell_options(first_line, facts);
    trace_commands(script, source, start, facts);
    find_pasted_in_commands(source, tokens, script, facts.problems);
    find_broken_continuations(source, script, facts.problems);
    facts.request_variables = find_request_variables(script, source);
  }
  return facts;
}

std::vector<ScriptFacts> analyse_called_scripts(const ScriptFacts& script,
                                                const Surroundings& start, const FileView& view) {
  std::vector<ScriptFacts> called;
  called.reserve(kMaxCalledFiles);  // The loop below holds references into it.
  std::set<std::string> seen;
  for (size_t next = 0; next <= called.size(); ++next) {
    const ScriptFacts& caller = next == 0 ? script : called[next - 1];
    for (const auto& command : caller.commands) {
      const auto call = call_of(command, caller.interpreter.empty() ? "sh" : caller.interpreter);
      if (!call || is_system_path(call->path) || seen.contains(call->path)) continue;
      if (seen.size() == kMaxCalledFiles) return called;
      seen.insert(call->path);
      if (!view.can_see(call->path)) continue;
      const auto text = read_file(call->path, kMaxCalledBytes);
      if (text) called.push_back(analyse_called(*call, *text, start));
    }
  }
  return called;
}

}  // namespace diag
