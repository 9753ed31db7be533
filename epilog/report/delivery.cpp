#include "epilog/report/delivery.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <random>

#include "common/proc.h"
#include "common/strings.h"
#include "epilog/report/access.h"
#include "epilog/report/naming.h"

namespace diag {
namespace {

constexpr int kMostNamesTried = 64;

// Fails with EEXIST rather than replace anything. NFS can only link, and some filesystems cannot.
Result<> move_within(int folder, const std::string& from, const std::string& to) {
  if (::renameat2(folder, from.c_str(), folder, to.c_str(), RENAME_NOREPLACE) == 0) return {};
  if (errno == EEXIST || ::linkat(folder, from.c_str(), folder, to.c_str(), 0) != 0) {
    return os_error(to);
  }
  ::unlinkat(folder, from.c_str(), 0);
  return {};
}

// A whole file under a name that nobody can guess. It is removed unless it was moved.
class Draft {
 public:
  explicit Draft(int folder) : folder_(folder) {
    std::random_device random;
    name_ = fmt::format(".slurm-diag-{:08x}{:08x}", random(), random());
  }
  Draft(const Draft&) = delete;
  ~Draft() { ::unlinkat(folder_, name_.c_str(), 0); }

  [[nodiscard]] const std::string& name() const { return name_; }

  Result<> write(std::string_view text, const std::vector<FileAccess>& sources) const {
    // On a frozen filesystem this blocks too, and unlike creating the file it leaves nothing behind
    // when a worker that was killed meanwhile wakes up.
    ::unlinkat(folder_, name_.c_str(), 0);
    auto file =
        open_at(folder_, name_, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (!file) return file.error();
    share_like(file->get(), folder_, sources);
    if (auto written = write_all(file->get(), text); !written) return written;
    // A network filesystem tells of a full quota only now.
    return ::close(file->release()) == 0 ? Result<>{} : os_error("close");
  }

 private:
  int folder_;
  std::string name_;
};

// One job's reports in one folder.
class Shelf {
 public:
  Shelf(int folder, const Job& job) : folder_(folder), job_(job) {}

  // Moves `file` to the first free name from that number on, and gives the number.
  Result<int> place(const std::string& file, int first, std::string_view suffix = {}) const {
    for (int number = first, tries = 0;; ++tries) {
      const auto moved = move_within(folder_, file, name(number, suffix));
      if (moved) return number;
      if (moved.error().code != EEXIST || tries == kMostNamesTried) return moved.error();
      number = number == 0 ? next_number() : number + 1;
    }
  }

  [[nodiscard]] int next_number() const {
    const auto reports = list_reports(folder_, job_);
    return reports.empty() ? 1 : reports.back().number + 1;
  }

  void set_aside_latest() const {
    const bool has_twin = has_json_twin(folder_, job_, 0);
    const auto number = place(name(0), next_number());
    if (number && has_twin) static_cast<void>(place(name(0, kJsonSuffix), *number, kJsonSuffix));
  }

  // Reports from before this job's attempts are those of another job that had its id, and stay.
  void drop_oldest_attempt() const {
    if (static_cast<size_t>(job_.attempt) <= kKeptAttempts) return;
    auto reports = list_reports(folder_, job_);
    std::erase_if(reports, [](const StoredReport& report) { return report.number == 0; });
    if (reports.size() <= kKeptAttempts) return;
    const int number = reports[reports.size() - kKeptAttempts - 1].number;
    if (has_json_twin(folder_, job_, number)) {
      ::unlinkat(folder_, name(number, kJsonSuffix).c_str(), 0);
    }
    ::unlinkat(folder_, name(number).c_str(), 0);
  }

  [[nodiscard]] std::string name(int number, std::string_view suffix = {}) const {
    return report_name(job_, number).append(suffix);
  }

 private:
  int folder_;
  const Job& job_;
};

IfNewer settle_with(const std::optional<StoredReport>& earlier, const Parcel& parcel) {
  if (!earlier || earlier->modified < parcel.since) return IfNewer::displace;
  if (parcel.if_newer != IfNewer::displace_other_cause) return parcel.if_newer;
  return earlier->cause == info(parcel.cause).id ? IfNewer::withdraw : IfNewer::displace;
}

// What the job saw there was its own, and is gone. The node's folder of that name is another.
Result<Fd> open_report_folder(const std::string& path, const Parcel& parcel) {
  const auto is_private = [&](const std::string& name) {
    return std::ranges::any_of(parcel.private_mounts,
                               [&](const std::string& mount) { return is_within(name, mount); });
  };
  const Error refusal{"It was private to the job"};
  if (is_private(path)) return refusal;
  std::error_code ignored;  // Opening it gives the reason.
  if (path == parcel.folder_to_make) std::filesystem::create_directories(path, ignored);
  auto folder = open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY);
  if (folder && is_private(read_link(fmt::format("/proc/self/fd/{}", folder->get()))))
    return refusal;
  return folder;
}

Result<> place_json(int folder, const Shelf& shelf, int number, const Parcel& parcel) {
  const Draft draft(folder);
  if (auto written = draft.write(parcel.json, parcel.sources); !written) return written;
  const auto placed = shelf.place(draft.name(), number, kJsonSuffix);
  return placed ? Result<>{} : placed.error();
}

std::string refusal_by(std::string_view what, const Error& error) {
  // The draft's random name, which a system error starts with, would only mislead.
  return error.code != 0 ? os_error(what, error.code).message
                         : fmt::format("{}: {}", what, error.message);
}

Result<> deliver_into(const std::string& path, const Job& job, const Parcel& parcel,
                      Receipt& receipt) {
  const auto folder = open_report_folder(path, parcel);
  if (!folder) return folder.error();
  const auto earlier = read_report(folder->get(), job, 0);
  const IfNewer course = settle_with(earlier, parcel);
  receipt.withdrawn = course == IfNewer::withdraw;
  if (receipt.withdrawn) return {};

  const Draft draft(folder->get());
  if (auto written = draft.write(parcel.text, parcel.sources); !written) return written;
  const Shelf shelf(folder->get(), job);
  if (earlier && course == IfNewer::displace) shelf.set_aside_latest();
  const auto number = shelf.place(draft.name(), 0);
  if (!number) return number.error();
  receipt.path = std::filesystem::path(path) / shelf.name(*number);
  if (!parcel.json.empty()) {
    const auto placed = place_json(folder->get(), shelf, *number, parcel);
    if (!placed) receipt.refusals.push_back(refusal_by(receipt.path + ".json", placed.error()));
  }
  shelf.drop_oldest_attempt();
  return {};
}

}  // namespace

Receipt deliver(const Job& job, const Parcel& parcel) {
  Receipt receipt;
  for (const auto& folder : parcel.folders) {
    const auto delivered = deliver_into(folder, job, parcel, receipt);
    if (delivered) break;
    receipt.refusals.push_back(refusal_by(folder, delivered.error()));
  }
  return receipt;
}

}  // namespace diag
