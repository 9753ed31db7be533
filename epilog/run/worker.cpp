#include "epilog/run/worker.h"

#include <fmt/core.h>

#include "common/strings.h"
#include "epilog/gather/account.h"
#include "epilog/gather/job_fields.h"
#include "epilog/inspect/inspect.h"
#include "epilog/report/access.h"
#include "epilog/report/naming.h"
#include "epilog/report/report.h"
#include "epilog/run/policy.h"
#include "epilog/run/privilege.h"

namespace diag {

void list_fields(Fields& field, WorkerNews& news) {
  field.choice("stage", news.stage, WorkerNews::Stage::finished);
  field.choice("cause", news.outcome.cause, all_causes().back().cause);
  field("report", news.outcome.report);
  field("withdrawn", news.outcome.withdrawn);
  field("problems", news.outcome.problems);
}

namespace {

constexpr std::string_view kNewsKind = "news";
constexpr Bytes kNoticeWindow = 4 * kMiB;

Identity identity_of(const Facts& facts) {
  const Job& job = facts.job;
  const auto& context = facts.summary.context;
  const bool recorded = context && context->uid == job.uid && !context->groups.empty();
  return {job.uid, job.gid, recorded ? context->groups : groups_of(job.user, job.gid)};
}

void find_home(Job& job, const Summary& summary) {
  job.home = context_variable(summary, "HOME");
  if (!job.home.starts_with('/')) job.home = find_account(job.uid).value_or(Account{}).home;
}

// The late batch host's report takes the place of a stand-in's only if it has found something.
IfNewer precedence(IfNewer planned, Cause cause) {
  const bool found_something = !is_one_of(info(cause).group, {"None", "Slurm"});
  return planned == IfNewer::displace_other_cause && !found_something ? IfNewer::withdraw : planned;
}

Parcel make_parcel(const Task& task, const Diagnosis& diagnosis, const Config& config) {
  const Facts& facts = task.facts;
  const ReportStyle style{.verbose = task.options.verbose, .support = config.support};
  Parcel parcel{.text = render_text(facts, diagnosis, style),
                .json = task.options.json ? render_json(facts, diagnosis, style) : "",
                .cause = diagnosis.verdict.cause,
                .sources = quoted_sources(facts, diagnosis),
                .if_newer = precedence(task.if_newer, diagnosis.verdict.cause),
                .since = task.newer_since};
  if (facts.summary.context) parcel.private_mounts = facts.summary.context->private_mounts;

  const auto folders = report_folders(facts.job, task.options, config.fallback_folder);
  if (!folders.usual.empty()) parcel.folders.push_back(folders.usual);
  if (!task.options.folder.empty()) parcel.folder_to_make = folders.usual;
  // Whoever asks for a report and discards the output means the working directory.
  const bool asked = task.options.when == When::always || task.options.verbose || task.options.json;
  if (diagnosis.is_problem()) {
    parcel.folders.insert(parcel.folders.end(), folders.fallbacks.begin(), folders.fallbacks.end());
  } else if (folders.usual.empty() && asked) {
    parcel.folders.push_back(facts.job.work_dir);
  }
  return parcel;
}

class Worker {
 public:
  Worker(Task task, const Channel& root, Millis deadline)
      : task_(std::move(task)), root_(root), deadline_(deadline) {}

  void run(const Config& config) {
    Facts& facts = task_.facts;
    if (const auto dropped = become_user(identity_of(facts), deadline_ - steady_clock());
        !dropped) {
      outcome_.problems.push_back(dropped.error().message);
      return tell(WorkerNews::Stage::finished);
    }
    rediagnose();
    if (task_.options.when == When::never) return tell(WorkerNews::Stage::finished);
    tell(WorkerNews::Stage::inspecting);
    find_home(facts.job, facts.summary);
    read_files();
    if (task_.may_ask && (diagnosis_.is_problem() || may_have_been_ended())) ask_for_job();

    if (diagnosis_.is_problem() || when_due(task_.options, facts) == When::always) {
      tell(WorkerNews::Stage::delivering);
      auto receipt = deliver(facts.job, make_parcel(task_, diagnosis_, config));
      outcome_.report = std::move(receipt.path);
      outcome_.withdrawn = receipt.withdrawn;
      std::ranges::move(receipt.refusals, std::back_inserter(outcome_.problems));
    }
    tell(WorkerNews::Stage::finished);
  }

 private:
  void tell(WorkerNews::Stage stage) const {
    root_.send(encode_news({stage, outcome_}), deadline_);
  }

  void rediagnose() {
    diagnosis_ = diagnose(task_.facts);
    outcome_.cause = diagnosis_.verdict.cause;
  }

  void read_files() {
    Facts& facts = task_.facts;
    if (task_.skip_files.empty()) {
      outcome_.problems = inspect(facts);
    } else if (!facts.job.stdout_path.empty()) {
      facts.logs.push_back({.path = facts.job.stdout_path, .unreadable = task_.skip_files});
    }
    rediagnose();
  }

  [[nodiscard]] bool may_have_been_ended() const {
    return task_.find_notice && (!task_.skip_files.empty() || may_hold_end_notice(task_.facts));
  }

  void ask_for_job() {
    tell(WorkerNews::Stage::wants_job);
    auto job = decode<Job>(kJobKind, root_.receive(kMaxEncodedSize, deadline_).value_or(""));
    if (!job) return;
    job->home = task_.facts.job.home;
    task_.facts.job = std::move(*job);
    rediagnose();
  }

  Task task_;
  const Channel& root_;
  Millis deadline_;
  Diagnosis diagnosis_;
  Outcome outcome_;
};

}  // namespace

std::string encode_news(const WorkerNews& news) { return encode(kNewsKind, news); }

std::optional<WorkerNews> decode_news(std::string_view bytes) {
  auto news = decode<WorkerNews>(kNewsKind, bytes);
  return news ? std::optional(std::move(*news)) : std::nullopt;
}

void run_worker(Task task, const Config& config, const Channel& root, Millis deadline) {
  Worker(std::move(task), root, deadline).run(config);
}

bool may_hold_end_notice(const Facts& facts) {
  const auto& context = facts.summary.context;
  const auto& path = facts.job.stderr_path;
  const auto hides_it = [&](const std::string& mount) { return is_within(path, mount); };
  if (!context || std::ranges::any_of(context->private_mounts, hides_it)) return true;
  const auto file = open_regular(path);
  if (!file) return true;

  // The notice is near the end, followed only by what the job wrote while it cleaned up.
  const Bytes size = ::lseek(file->get(), 0, SEEK_END);
  const Bytes start = std::max<Bytes>({context->start_offsets.err, size - kNoticeWindow, 0});
  const auto text = read_at(file->get(), kNoticeWindow, start);
  return !text || text->contains(fmt::format("*** JOB {} ON ", facts.job.id));
}

}  // namespace diag
