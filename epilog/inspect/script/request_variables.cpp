#include "epilog/inspect/script/request_variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/strings.h"
#include "epilog/inspect/script/values.h"

namespace diag {
namespace {

struct KnownVariable {
  const char* name;
  const char* option;
  const char* example;
};

constexpr KnownVariable kKnownVariables[] = {{"SLURM_ARRAY_TASK_ID", "array", "1-10"},
                                             {"SLURM_CPUS_PER_TASK", "cpus-per-task", "4"},
                                             {"SLURM_NTASKS", "ntasks", "4"}};

// The variable, and those that have been given its value.
class Carriers {
 public:
  explicit Carriers(std::string_view name) : names_{name} {}

  // With a `:-` or the like, the script has thought of an empty value.
  [[nodiscard]] bool are_in(const Token* word) const {
    return !word->text.contains(":-") && std::ranges::any_of(word->parts, [&](const auto& part) {
      return part.variable && names_.contains(part.text);
    });
  }

  void assign(const Token* word) {
    const auto name = std::string_view(word->text).substr(0, name_length(word->text));
    if (name.empty() || !word->text.substr(name.size()).starts_with('=')) return;
    if (are_in(word)) {
      names_.insert(name);
    } else {
      names_.erase(name);
    }
  }

 private:
  std::set<std::string_view> names_;
};

const ShellCommand* first_use(const ShellScript& script, const std::set<const Token*>& optional,
                              std::string_view variable) {
  Carriers carriers(variable);
  const auto carries = [&](const Token* word) { return carriers.are_in(word); };
  const auto needs = [&](const Token* word) { return carries(word) && !optional.contains(word); };
  for (const auto& command : script.commands) {
    const std::string_view name =
        command.words.empty() ? std::string_view() : command.words[0]->text;
    if (is_one_of(name, {"", "export", "local", "declare", "readonly"})) {
      for (const auto* words : {&command.assignments, &command.words}) {
        for (const Token* word : *words) carriers.assign(word);
      }
    } else if (is_one_of(name, {"[", "test", "[["})) {
      if (std::ranges::any_of(name == "[[" ? script.examined : command.words, carries)) break;
    } else if (std::ranges::any_of(command.words, needs)) {
      return &command;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<RequestVariable> find_request_variables(const ShellScript& script,
                                                    const SourceText& source) {
  std::vector<RequestVariable> found;
  for (const auto& [name, option, example] : kKnownVariables) {
    if (!source.text.contains(name) || source.text.contains(fmt::format("{}:=", name))) continue;
    const auto* use = first_use(script, optional_words(script), name);
    if (use == nullptr) continue;
    found.push_back(
        {name,
         option,
         source.quote(use->line),
         {fmt::format("Slurm sets ${} only with --{}. Add a line like this, with your own numbers:",
                      name, option),
          {fmt::format("#SBATCH --{}={}", option, example)}}});
  }
  return found;
}

}  // namespace diag
