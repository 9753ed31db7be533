#include "epilog/cli/doctor/doctor.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/build_info.h"
#include "common/fd.h"
#include "common/proc.h"
#include "common/strings.h"
#include "epilog/cli/json.h"
#include "epilog/cli/slurm_access.h"
#include "epilog/cli/subprocess.h"
#include "epilog/gather/site.h"
#include "epilog/report/page.h"

namespace diag {
namespace {

using Grade = Checkup::Grade;

constexpr size_t kMaxMapsBytes = 4 * kMiB;
constexpr size_t kMaxEpilogBytes = 64 * kKiB;
constexpr size_t kGradeWidth = 7;
constexpr size_t kTopicWidth = 12;

Checkup check_release(const SiteSettings& site) {
  const auto built = built_for_slurm();
  if (site.version.starts_with(built)) {
    return {"slurm", Grade::ok,
            fmt::format("{} answers, and slurm-diag is built for {}", site.version, built)};
  }
  // A controller may be newer than the nodes during an upgrade; the next check decides.
  return {
      "slurm", Grade::gap,
      fmt::format("the controller runs {}, and slurm-diag is built for {}", site.version, built),
      "Slurm loads a plugin only in its own release: rebuild slurm-diag when this host is "
      "upgraded."};
}

std::string plugstack_path(const SiteSettings& site) {
  if (!site.plugstack.empty()) return site.plugstack;
  return std::filesystem::path(site.conf_path).replace_filename("plugstack.conf");
}

// srun lists a plugin's options only if it has found, accepted and loaded it.
Checkup check_plugin(const SiteSettings& site) {
  const auto help = run_program({.words = {"srun", "--help"}});
  if (!help) return {"plugin", Grade::gap, help.error().message, "Put Slurm's commands on PATH."};
  if (help->output.contains("--diag-verbose"))
    return {"plugin", Grade::ok, "Slurm loads it on this host"};
  for (const auto line : split(help->output, '\n')) {
    if (!line.contains("spank_diag")) continue;
    return {"plugin", Grade::fault, fmt::format("Slurm refuses it: {}", line),
            "Install the build of slurm-diag for this release of Slurm."};
  }
  return {"plugin", Grade::fault, "Slurm does not load it on this host",
          fmt::format("Add the line `include {}/plugstack.conf` to {}, and restart slurmd.",
                      kDataDir, plugstack_path(site))};
}

// slurmd decides when it starts whether there is an epilog hook to call.
Checkup check_slurmd() {
  int daemons = 0;
  for (const int pid : numbered_entries("/proc")) {
    if (trim(read_kernel_file(AT_FDCWD, proc_path(pid, "comm"))) != "slurmd") continue;
    const auto maps = read_file(proc_path(pid, "maps"), kMaxMapsBytes);
    // A busy slurmd has short-lived children of its own name.
    if (maps ? maps->empty() : maps.error().code != EACCES) continue;
    if (!maps) {
      return {"slurmd", Grade::gap, "only root can see whether slurmd has loaded the plugin",
              "Run `slurm-diag doctor` as root."};
    }
    if (!maps->contains(base_name(kPluginPath))) {
      return {"slurmd", Grade::fault,
              fmt::format("slurmd (pid {}) was started without the plugin, so no report is written",
                          pid),
              "Restart slurmd."};
    }
    ++daemons;
  }
  return {"slurmd", Grade::ok,
          daemons > 0 ? "it has loaded the plugin"
                      : "none runs here; run doctor on a compute node too"};
}

Checkup check_accounting(const SiteSettings& site) {
  if (!site.has_accounting) {
    return {
        "accounting", Grade::gap,
        "there is no slurmdbd, so nobody knows who cancelled a job, and old jobs are not listed",
        "It is optional. To have it, set AccountingStorageType=accounting_storage/slurmdbd."};
  }
  const auto answer = ask_accounting({.job_id = 1, .usage = false});
  if (answer) return {"accounting", Grade::ok, "slurmdbd answers"};
  return {"accounting", Grade::gap, answer.error().message, "Start slurmdbd, and read its log."};
}

// Slurm drains a node whose Epilog is missing or fails.
void check_site_epilog(std::vector<Checkup>& results, const SiteSettings& site) {
  const auto name = base_name(kEpilogPath);
  const auto fix =
      fmt::format("Make the Epilog a script of your own, with the line `{} || true`.", kEpilogPath);
  const auto calls_ours = [&](std::string_view script) {
    const auto text = read_file(std::string(script), kMaxEpilogBytes);
    return text && text->contains(name);
  };
  const auto scripts = split(site.epilog, ' ');
  if (std::ranges::count(scripts, kEpilogPath) > 0) {
    results.push_back(
        {"epilog", Grade::gap,
         fmt::format("{} is itself an Epilog, so Slurm drains any node that lacks it", name), fix});
  } else if (site.epilog_runs_in_job && std::ranges::none_of(scripts, calls_ours)) {
    results.push_back({"epilog", site.epilog.empty() ? Grade::fault : Grade::gap,
                       "with PrologFlags=RunInJob, Slurm skips the hook that writes reports", fix});
  }
}

void add_setting_gaps(std::vector<Checkup>& results, const SiteSettings& site) {
  if (!site.tracks_by_cgroup) {
    results.push_back({"tracking", Grade::gap, "jobs' processes are not tracked by cgroup",
                       "Set ProctrackType=proctrack/cgroup and TaskPlugin=task/cgroup."});
  }
  if (!site.measures_steps) {
    results.push_back(
        {"sstat", Grade::gap,
         "Slurm measures no step's memory, so `slurm-diag ID` cannot look into running jobs",
         "Set JobAcctGatherType=jobacct_gather/cgroup."});
  }
}

std::vector<Checkup> check_slurm() {
  if (!slurm_is_set_up()) {
    return {{"slurm", Grade::fault, "no valid slurm.conf is found on this host",
             "Make `scontrol ping` work first."}};
  }
  const auto reached = reach_slurm();
  const auto site = reached ? load_site_settings() : reached.error();
  if (!site)
    return {{"slurm", Grade::fault, site.error().message, "Make `scontrol ping` work first."}};
  std::vector results{check_release(*site), check_plugin(*site), check_slurmd(),
                      check_accounting(*site)};
  check_site_epilog(results, *site);
  add_setting_gaps(results, *site);
  return results;
}

std::string doctor_line(const Checkup& result, const Output& output) {
  Page page;
  page.field(result.topic, result.finding, kGradeWidth, kTopicWidth);
  if (!result.fix.empty()) page.field("", "Fix: " + result.fix, kGradeWidth, kTopicWidth);
  constexpr std::array kStyles{Style::green, Style::yellow, Style::red};
  const auto grade = name_of(result.grade);
  return (output.colour ? styled(grade, kStyles.at(static_cast<size_t>(result.grade)))
                        : std::string(grade)) +
         page.str().substr(grade.size());
}

}  // namespace

std::string_view name_of(Checkup::Grade grade) {
  constexpr std::array kNames{"ok", "gap", "fault"};
  return kNames.at(static_cast<size_t>(grade));
}

int run_doctor(const Output& output) {
  auto results = check_slurm();
  std::ranges::move(check_host(), std::back_inserter(results));
  const auto faults = std::ranges::count(results, Grade::fault, &Checkup::grade);
  if (output.json) {
    print(doctor_json(results));
  } else {
    const auto gaps = std::ranges::count(results, Grade::gap, &Checkup::grade);
    print_answer(fmt::format("slurm-diag {} {} on this host: {}, {}.\n\n", kVersion,
                             faults > 0 ? "is not working properly" : "is ready",
                             show_count(faults, "fault"), show_count(gaps, "gap")),
                 output);
    for (const auto& result : results) print(doctor_line(result, output));
  }
  return faults > 0 ? kExitProblem : kExitOk;
}

}  // namespace diag
