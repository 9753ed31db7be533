// Where a Python module of the user's own lies, when Python did not find it.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "epilog/inspect/probes/parts.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

constexpr size_t kMaxEntriesEntered = 64;

// A folder without code, such as the logs that wandb leaves, is no module.
std::optional<std::string> module_in(const std::string& folder, const std::string& name,
                                     const FileView& view) {
  const auto path = resolve_path(folder, name);
  if (!view.can_see(path) || !view.can_see(path + ".py")) return {};
  if (may(path + ".py", F_OK)) return path + ".py";
  const auto is_code = [](const std::string& file) { return file.ends_with(".py"); };
  return std::ranges::any_of(list_folder(path), is_code) ? std::optional(path) : std::nullopt;
}

std::vector<std::string> project_folders(const ProbeContext& context) {
  auto folders = context.other_folders;
  folders.insert(folders.begin(), context.folder);
  if (!context.view.can_see(context.folder)) return folders;
  const auto entries = list_folder(context.folder);
  if (entries.size() > kMaxEntriesEntered) return folders;
  for (const auto& entry : entries) folders.push_back(resolve_path(context.folder, entry));
  return folders;
}

}  // namespace

std::optional<Probe> probe_python_module(const std::string& subject, const ProbeContext& context) {
  if (subject.contains(".")) return {};  // Its package was found.
  for (const auto& folder : project_folders(context)) {
    const auto path = module_in(folder, subject, context.view);
    if (!path) continue;
    return Probe{
        .subject = subject,
        .text = fmt::format(
            "There is {}. Python looks beside the file that it runs, and not in the current "
            "folder or in subfolders.",
            show_path(*path)),
        .advice = {{"If that is the module, add this before the command:",
                    {fmt::format("export PYTHONPATH={}:$PYTHONPATH", shell_quote(folder))}},
                   {"Otherwise, activate the environment that has the package."}}};
  }
  return {};
}

}  // namespace diag
