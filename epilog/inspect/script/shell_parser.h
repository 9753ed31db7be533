// Finds the simple commands among a script's tokens, and how each is used. It accepts any tokens.
#pragma once

#include <vector>

#include "epilog/inspect/script/shell_lexer.h"

namespace diag {

struct Redirection {
  const Token* operation = nullptr;
  const Token* target = nullptr;
};

// It points into the tokens. The flags are those of ScriptCommand.
struct ShellCommand {
  int line = 0;
  std::vector<const Token*> assignments;
  std::vector<const Token*> words;  // None for assignments alone, or a block's redirections.
  std::vector<Redirection> redirections;
  const Token* loop_variable = nullptr;
  const Token* substituted_in = nullptr;  // The word whose `$(...)` holds it.
  size_t subshell = 0;  // An index into `enclosing`; 0 for the script's own shell.
  bool background = false;
  bool in_pipeline = false;
  bool stderr_piped = false;
  bool tested = false;
  bool retried = false;
  bool conditional = false;
};

struct ShellScript {
  std::vector<ShellCommand> commands;
  std::vector<const Token*> examined;  // The words of `for`, `case` and `[[`.
  std::vector<size_t> enclosing{0};    // For each subshell, the one around it.
};

[[nodiscard]] ShellScript parse_shell(const std::vector<Token>& tokens, Dialect dialect);

}  // namespace diag
