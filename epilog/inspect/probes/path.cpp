// Why a path is not there, and the probes of paths and of output files.
#include <fmt/format.h>
#include <unistd.h>

#include <climits>
#include <filesystem>

#include "common/fd.h"
#include "common/strings.h"
#include "epilog/inspect/probes/near_name.h"
#include "epilog/inspect/probes/parts.h"
#include "epilog/inspect/script/characters.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

bool is_from_own_computer(std::string_view path) {
  const bool has_drive =
      path.size() > 2 && path[1] == ':' && std::string_view("\\/").contains(path.substr(2, 1));
  const auto holds = [&](std::string_view folder) { return is_within(path, folder); };
  return has_drive || holds("/Users") || holds("/Volumes") || holds("/mnt/c") ||
         holds("/content") || holds("/kaggle");
}

bool explain_broken_link(const std::string& path, Probe& probe) {
  std::error_code not_a_link;
  const auto target = std::filesystem::read_symlink(path, not_a_link);
  if (not_a_link) return false;
  const bool refused = !may(path, F_OK) && errno == EACCES;
  if (refused) probe.shows = Cause::permission_denied;
  say(probe,
      fmt::format("{} is a link to {}, which {}.", show_path(path), show_path(target.native()),
                  refused ? "is in a folder that you may not enter" : "leads nowhere"));
  return true;
}

bool suggest_quotes(const std::vector<std::string>& names, std::string_view name, Probe& probe) {
  const auto start = std::string(name) + " ";
  const auto whole = std::ranges::find_if(
      names, [&](const std::string& candidate) { return candidate.starts_with(start); });
  if (whole == names.end()) return false;
  say(probe, fmt::format("There is {}, whose name has a blank in it.", shell_quote(*whole)));
  probe.advice.push_back(
      {"The shell splits a name at its blanks. Put the name, or the variable that holds it, in "
       "double quotes."});
  return true;
}

bool suggest_near_name(const std::string& folder, std::string_view name, Probe& probe) {
  const auto names = list_folder(folder);
  const auto near = near_name(name, names);
  if (!near) return suggest_quotes(names, name, probe);
  say(probe, fmt::format("There is a similar name beside it: {}.", show_path(*near)));
  probe.advice.push_back({fmt::format("If you meant {}, use exactly that name in place of {}.",
                                      show_path(*near), show_path(name))});
  return true;
}

void mention_local_disk(const std::string& path, const std::string& reached,
                        const ProbeContext& context, Probe& probe) {
  const auto scratch = local_scratch_of(path);
  const bool works_there = local_scratch_of(context.folder) == scratch && may(context.folder, F_OK);
  const bool only_here = !scratch.empty()
                             ? !works_there
                             : reached != "/" && is_on_local_disk(reached) &&
                                   !context.home.empty() && !is_on_local_disk(context.home);
  if (!only_here) return;
  say(probe, fmt::format("Each machine has its own {}, so this is probably on another machine, "
                         "such as the login node.",
                         show_path(scratch.empty() ? reached : scratch)));
  probe.advice.push_back(
      {"Keep the job's files on a shared filesystem, such as your home or project folder."});
}

// What the shell would have expanded, had it been written outside quotes in a script.
bool explain_unexpanded(Probe& probe) {
  if (probe.subject.starts_with("~/")) {
    say(probe,
        "The ~ was taken as a folder's name: only the shell turns it into your home folder, and "
        "not inside quotes.");
    probe.advice.push_back({"Write the full path in place of ~."});
  } else if (probe.subject.contains("$")) {
    say(probe, "The name still holds a $, so a variable in it was never filled in.");
  } else if (probe.subject.contains("*")) {
    say(probe,
        "The name still holds a *: either nothing matches the pattern, or it was in quotes.");
  } else {
    return false;
  }
  return true;
}

void look_elsewhere(const ProbeContext& context, Probe& probe) {
  for (const auto& folder : context.other_folders) {
    const auto there = resolve_path(folder, probe.subject);
    if (!context.view.can_see(there) || !may(there, F_OK)) continue;
    say(probe, fmt::format("It does exist in {}.", show_path(folder)));
    probe.advice.push_back(
        {"If that is the one you meant, give its full path:", {shell_quote(there)}});
    return;
  }
}

void suggest_making_folder(const std::string& path, const std::string& reached, Probe& probe) {
  const auto folder = parent_of(path);
  const bool is_explained = !probe.advice.empty() || path.find_first_of("~$*") != std::string::npos;
  std::error_code unseen;
  if (is_explained || reached == folder || reached != parent_of(folder) || !is_folder(reached) ||
      !may(reached, W_OK) || std::filesystem::is_symlink(folder, unseen)) {
    return;
  }
  probe.advice = {
      {"If the job was to read that file, correct the path."},
      {"If it was to write it, create the folder first:", {"mkdir -p " + shell_quote(folder)}}};
}

void explain_unreachable(const std::string& path, Cause complaint, const ProbeContext& context,
                         Probe& probe) {
  const auto reached = nearest_existing(path);
  if (complaint == Cause::permission_denied && is_folder(reached) && may(reached, X_OK)) {
    if (may(reached, W_OK))
      return say(probe, fmt::format("{} does not exist now.", show_path(path)));
    explain_refusal(reached, W_OK, probe);
  } else {
    explain_absence(path, context, probe);
    if (!explain_unexpanded(probe) && !probe.subject.starts_with('/')) {
      say(probe, fmt::format("The path is relative, and the script runs the command in {}.",
                             show_path(context.folder)));
      look_elsewhere(context, probe);
    }
    if (complaint == Cause::file_not_found) suggest_making_folder(path, reached, probe);
  }
  if (is_from_own_computer(path)) {
    say(probe, "That looks like a path on another computer, not on the cluster.");
  } else if (reached == "/" && probe.subject.starts_with('/') &&
             std::ranges::count(path, '/') <= 2) {
    say(probe, "If the script puts a variable before that first /, the variable is empty.");
  }
}

bool starts_like_program(const std::string& path) {
  constexpr std::string_view kElfMagic = "\177ELF";
  const auto head = read_file(path, kElfMagic.size());
  return head && (head->starts_with("#!") || *head == kElfMagic);
}

void explain_present(const std::string& path, Cause complaint, const ProbeContext& context,
                     Probe& probe) {
  const bool folder = is_folder(path);
  if (complaint == Cause::permission_denied) {
    const bool runs = context.runs_it || (!folder && !may(path, X_OK) && starts_like_program(path));
    if ((folder || runs) && !may(path, X_OK)) return explain_refusal(path, X_OK, probe);
    if (!may(path, R_OK)) return explain_refusal(path, R_OK, probe);
    if (!runs && !may(path, W_OK)) return explain_refusal(path, W_OK, probe);
    // To delete or rename a file takes leave to write to its folder.
    if (!runs && !folder && !may(parent_of(path), W_OK))
      return explain_refusal(parent_of(path), W_OK, probe);
  } else if (may(path, X_OK) && explain_first_line(path, context, probe)) {
    return;
  }
  say(probe,
      fmt::format("{} {} now.", show_path(path), folder ? "exists, as a folder," : "exists"));
  if (complaint != Cause::file_not_found) return;
  if (context.in_container) {
    say(probe, "A container sees only the folders that are bound into it.");
    probe.advice.push_back({"If the program runs in Apptainer or Singularity, add:",
                            {"--bind " + shell_quote(folder ? path : parent_of(path))}});
  } else {
    say(probe, "It may have appeared later, or the program looked from another folder or node.");
  }
}

void explain_unopenable(const std::string& path, bool makes_folders, const ProbeContext& context,
                        Probe& probe) {
  const auto reached = nearest_existing(path);
  const auto folder = parent_of(path);
  if (is_folder(path)) {
    probe.shows = Cause::output_not_writable;
    say(probe, fmt::format("{} is a folder, and Slurm needs the name of a file.", show_path(path)));
    probe.advice.push_back(
        {"Name a file in it:", {"#SBATCH --output=" + shell_quote(path + "/%j.out")}});
  } else if (reached == path) {
    if (!may(path, W_OK)) explain_refusal(path, W_OK, probe);
  } else if (base_name(path).size() > NAME_MAX) {
    probe.shows = Cause::output_not_writable;
    say(probe, fmt::format("The file's name is longer than {} bytes.", NAME_MAX));
  } else if (!is_folder(reached) || !may(reached, X_OK)) {
    explain_absence(path, context, probe);
  } else if (reached != folder && (!makes_folders || !may(reached, W_OK))) {
    explain_absence(path, context, probe);
    if (folder.contains("/~") || folder.contains("$")) {
      say(probe, "Slurm does not fill in ~ or variables on #SBATCH lines.");
      probe.advice = {
          {"Write the path out in full. Slurm replaces %u with your user name, and %j with the "
           "job's id."}};
    } else if (may(reached, W_OK)) {
      probe.advice.push_back({"Slurm does not create that folder. Create it before you submit:",
                              {"mkdir -p " + shell_quote(folder)}});
    } else {
      say(probe, fmt::format("You may not create it in {}.", show_path(reached)));
    }
  } else if (!may(reached, W_OK)) {
    explain_refusal(reached, W_OK, probe);
  } else if (reached == folder && explain_broken_link(path, probe)) {
    probe.shows = Cause::file_not_found;
  }
}

}  // namespace

bool explain_stray_characters(Probe& probe) {
  if (probe.subject.contains("\r")) {
    probe.shows = Cause::windows_line_endings;
    say(probe, fmt::format("The name {} holds an invisible carriage return (\\r): it comes from a "
                           "file with Windows line endings.",
                           shell_quote(probe.subject)));
  } else if (looks_pasted(probe.subject) || looks_pasted(base_name(probe.subject))) {
    probe.shows = Cause::bad_characters;
    say(probe,
        "The name holds a curly quote, a long dash or an invisible space, as pasted text often "
        "does.");
  }
  return probe.shows.has_value();
}

void explain_absence(const std::string& path, const ProbeContext& context, Probe& probe) {
  const auto reached = nearest_existing(path);
  if (reached == path) return;
  probe.shows = Cause::file_not_found;
  if (!is_folder(reached))
    return say(probe, fmt::format("{} is a file, not a folder.", show_path(reached)));
  if (!may(reached, X_OK)) return explain_refusal(reached, X_OK, probe);
  auto rest = std::string_view(path).substr(reached == "/" ? 1 : reached.size() + 1);
  const auto name = take_until(rest, '/');
  const auto absent = resolve_path(reached, name);
  if (explain_broken_link(absent, probe)) return;
  say(probe,
      rest.empty()
          ? fmt::format("There is nothing named {} in {}.", show_path(name), show_path(reached))
          : fmt::format("There is no folder {} in {}.", show_path(name), show_path(reached)));
  if (!suggest_near_name(reached, name, probe)) mention_local_disk(path, reached, context, probe);
}

std::optional<Probe> probe_path(const std::string& subject, Cause complaint,
                                const ProbeContext& context) {
  Probe probe{.kind = Probe::Kind::path, .subject = subject};
  if (subject.contains("://")) return {};
  if (!subject.starts_with('/') && is_from_own_computer(subject)) {
    probe.shows = Cause::file_not_found;
    say(probe, "That is a path on a Windows computer, not on the cluster.");
    probe.advice.push_back({"Copy the file to the cluster, and use its path there."});
    return probe;
  }
  const auto path = resolve_path(context.folder, subject);
  if (!context.view.can_see(path)) return {};
  if (may(path, F_OK)) {
    explain_present(path, complaint, context, probe);
  } else if (!explain_stray_characters(probe)) {
    explain_unreachable(path, complaint, context, probe);
  } else if (trim(path) != path && may(std::string(trim(path)), F_OK)) {
    say(probe, "Without it, the file exists.");
  }
  return probe;
}

std::optional<Probe> probe_output(const std::string& path, bool makes_folders,
                                  const ProbeContext& context) {
  const auto resolved = resolve_path(context.folder, path);
  if (!context.view.can_see(resolved)) return {};
  Probe probe;
  explain_unopenable(resolved, makes_folders, context, probe);
  if (auto space = probe.shows ? std::nullopt : probe_space(resolved, context);
      space && space->shows) {
    probe = std::move(*space);
  }
  if (!probe.shows)
    say(probe, fmt::format("Nothing stops you from writing {} now.", show_path(path)));
  probe.kind = Probe::Kind::output;
  probe.subject = path;
  return probe;
}

}  // namespace diag
