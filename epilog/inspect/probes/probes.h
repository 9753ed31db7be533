// Looks at what an error names, with the rights of the calling user. Each probe gives nothing where
// it cannot see what the job saw.
#pragma once

#include <optional>
#include <string>

#include "epilog/inspect/probes/facts.h"
#include "epilog/inspect/probes/paths.h"

namespace diag {

// Where the program that failed was running.
struct ProbeContext {
  FileView view;
  std::string folder;                      // For relative paths; empty if unknown.
  std::vector<std::string> other_folders;  // That the user may have had in mind.
  std::string home;
  std::string search_path;  // The job's PATH.
  std::string temporary;    // Its TMPDIR.
  bool runs_it = false;     // The script runs the subject as a command.
  bool in_container = false;
};

// Why a path is absent or refused. `complaint` is the cause that the log gave.
[[nodiscard]] std::optional<Probe> probe_path(const std::string& subject, Cause complaint,
                                              const ProbeContext& context);

// Why a command was not found.
[[nodiscard]] std::optional<Probe> probe_command(const std::string& subject,
                                                 const ProbeContext& context);

// Where a shared library that the loader missed, or another version of it, can be found.
[[nodiscard]] std::optional<Probe> probe_library(const std::string& subject,
                                                 const ProbeContext& context);

// Where the user's project has a module that Python did not find.
[[nodiscard]] std::optional<Probe> probe_python_module(const std::string& subject,
                                                       const ProbeContext& context);

// The blocks, inodes and quota left where `subject` is or would be. A network filesystem does not
// tell its quota, so there it writes one byte to a temporary file that has no name.
[[nodiscard]] std::optional<Probe> probe_space(const std::string& subject,
                                               const ProbeContext& context);

// Why Slurm could not open `path` for a job's output. It neither creates nor changes the file.
// `makes_folders`: this Slurm creates missing ones.
[[nodiscard]] std::optional<Probe> probe_output(const std::string& path, bool makes_folders,
                                                const ProbeContext& context);

}  // namespace diag
