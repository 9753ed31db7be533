#include "epilog/inspect/probes/job_probes.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "epilog/gather/slurm_compat.h"

namespace diag {
namespace {

constexpr size_t kProbedAtEachEnd = 4;  // Of a log's findings.
constexpr size_t kMaxSubjects = 16;
constexpr size_t kMaxSpaceFolders = 12;

bool is_about_space(const Finding& finding) {
  return finding.cause == Cause::disk_full || finding.cause == Cause::disk_quota;
}

// The last ones, which end a run, and the first, which start its trouble.
std::vector<const Finding*> telling_findings(const LogFile& log) {
  std::vector<const Finding*> findings;
  for (const auto& finding : log.findings) {
    if (is_worth_probing(finding)) findings.push_back(&finding);
  }
  if (findings.size() > 2 * kProbedAtEachEnd) {
    findings.erase(findings.begin() + kProbedAtEachEnd, findings.end() - kProbedAtEachEnd);
  }
  return findings;
}

// A path made from `dirname $0`, which leads into the folder of Slurm's copy of the script.
std::optional<Probe> probe_script_copy(const Scene& scene, const std::string& subject) {
  const Job& job = scene.facts.job;
  if (!subject.contains(fmt::format("/job{:05}/", job.id)) || subject.ends_with("/slurm_script") ||
      !subject.contains("slurm")) {
    return {};
  }
  return Probe{.subject = subject,
               .text =
                   "Slurm runs a copy of the script from a folder of its own, so $0 does not "
                   "lead to the files beside the original.",
               .advice = {{"Start from the folder where you ran sbatch: write "
                           "\"$SLURM_SUBMIT_DIR\" in place of \"$(dirname $0)\"."}}};
}

std::optional<Probe> probe_capture(const Scene& scene, const Finding& finding,
                                   std::string_view name, const std::string& subject) {
  if (auto probe = probe_script_copy(scene, subject)) return probe;
  const auto context = scene.context_of(finding, subject);
  if (name == "command") return probe_command(subject, context);
  if (name == "library") return probe_library(subject, context);
  if (name == "package") {
    return finding.quote.text.contains("No module named") ? probe_python_module(subject, context)
                                                          : std::nullopt;
  }
  if (finding.quote.text.contains("Is a directory")) return {};  // The message has said it all.
  // The log has shown the carriage return, and the captured name may be without it.
  if (finding.cause == Cause::windows_line_endings && !subject.contains("\r")) {
    auto probe = probe_path(subject, finding.cause, context);
    return probe && probe->shows == finding.cause ? probe : std::nullopt;
  }
  if (is_about_space(finding)) return probe_space(subject, context);
  return probe_path(subject, finding.cause, context);
}

void probe_findings(const Scene& scene, std::vector<Probe>& probes) {
  std::set<std::string> subjects;
  for (const auto& log : scene.facts.logs) {
    for (const Finding* finding : telling_findings(log)) {
      for (const auto& [name, subject] : finding->captures) {
        if (!is_one_of(name, {"path", "command", "library", "package"})) continue;
        if (subjects.size() == kMaxSubjects || !subjects.insert(subject).second) continue;
        if (auto probe = probe_capture(scene, *finding, name, subject))
          probes.push_back(std::move(*probe));
      }
    }
  }
}

std::vector<Probe> probe_outputs(const Scene& scene) {
  std::vector<Probe> probes;
  for (const auto& path : {scene.out_path, scene.err_path}) {
    auto probe = probe_output(path, slurm::kMakesOutputFolders, scene.job_context());
    if (probe && (probes.empty() || probes[0].text != probe->text))
      probes.push_back(std::move(*probe));
  }
  const auto shows_nothing = [](const Probe& probe) { return !probe.shows; };
  if (!std::ranges::all_of(probes, shows_nothing)) std::erase_if(probes, shows_nothing);
  return probes;
}

// A full disk cannot log its own error, and a log that tells of one may not say which.
std::vector<std::string> folders_that_may_be_full(const Scene& scene, const ProbeContext& context) {
  const bool logged = std::ranges::any_of(scene.facts.logs, [](const LogFile& log) {
    return std::ranges::any_of(log.findings, is_about_space);
  });
  if (!logged && !scene.ended_badly() && scene.failed.empty()) return {};
  std::vector folders{parent_of(scene.out_path), parent_of(scene.err_path), context.folder};
  for (const auto& command : scene.facts.script.commands) {
    if (folders.size() >= kMaxSpaceFolders || !scene.has_failed(command)) continue;
    folders.push_back(command.folder);
    if (!command.outputs.empty()) folders.push_back(parent_of(command.outputs[0].path));
  }
  // When the shell itself cannot write, no process of the command's name fails.
  if (!scene.facts.script.commands.empty())
    folders.push_back(scene.facts.script.commands.back().folder);
  if (logged) folders.insert(folders.end(), {context.temporary, "/tmp", "/dev/shm", context.home});
  return folders;
}

void probe_own_folders(const Scene& scene, std::vector<Probe>& probes) {
  const auto context = scene.job_context();
  std::set<dev_t> devices;
  const auto is_new_device = [&](const std::string& path) {
    struct stat status{};
    return scene.view.can_see(path) && ::stat(path.c_str(), &status) == 0 &&
           devices.insert(status.st_dev).second;
  };
  for (const auto& probe : probes) {
    if (probe.kind == Probe::Kind::space)
      is_new_device(resolve_path(context.folder, probe.subject));
  }
  for (const auto& folder : folders_that_may_be_full(scene, context)) {
    auto probe = is_new_device(folder) ? probe_space(folder, context) : std::nullopt;
    if (probe && probe->shows) probes.push_back(std::move(*probe));
  }
}

}  // namespace

bool is_worth_probing(const Finding& finding) {
  return !finding.dismissed && finding.kind <= LineKind::knock_on && !finding.captures.empty();
}

std::vector<Probe> probe_job(const Scene& scene) {
  if (scene.never_started()) return probe_outputs(scene);
  std::vector<Probe> probes;
  probe_findings(scene, probes);
  probe_own_folders(scene, probes);
  return probes;
}

}  // namespace diag
