#include "epilog/gather/enquiry.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "epilog/gather/accounting.h"
#include "epilog/gather/child.h"
#include "epilog/gather/controller.h"
#include "epilog/gather/job_fields.h"
#include "epilog/gather/node_state.h"
#include "epilog/gather/reconcile.h"

namespace diag {
namespace {

constexpr std::string_view kAnswerKind = "answer";
// slurmdbd hears of a job's end from the controller, usually a moment after the node does.
constexpr std::array<Millis, 2> kAccountingPauses{300, 1200};
// A daemon that was given less than this has not shown that it is down.
constexpr Millis kFairChance = 2 * kSecond;

// The child sends one before each question, so that being killed loses no earlier answer.
struct Answer {
  Job job;
  bool complete = false;
  Daemon asking = Daemon::controller;
  std::vector<std::string> problems;
};

void list_fields(Fields& field, Answer& answer) {
  field("job", answer.job);
  field("complete", answer.complete);
  field.choice("asking", answer.asking, Daemon::accounting);
  field("problems", answer.problems);
}

std::uint32_t component_out_of_memory(const Summary& summary) {
  const auto step = std::ranges::min_element(summary.steps, {}, [](const StepRecord& record) {
    return record.oom_kills.empty() ? INT64_MAX : record.oom_kills.front().at;
  });
  return step == summary.steps.end() || step->oom_kills.empty() ? 0 : step->job_id;
}

// On such a node it may be we who were slow.
bool node_is_overloaded() {
  constexpr double kOverload = 2;
  double load = 0;
  return ::getloadavg(&load, 1) == 1 && load > kOverload * ::sysconf(_SC_NPROCESSORS_ONLN);
}

// The child's side.
class Enquiry {
 public:
  Enquiry(Job local, const Summary& summary, const std::string& state_folder,
          const Channel& channel, Millis deadline)
      : answer_{std::move(local)},
        summary_(summary),
        state_(state_folder),
        channel_(channel),
        deadline_(deadline) {}

  void run() {
    if (ask_controller()) ask_for_limits();
    if (needs_accounting(answer_.job, summary_)) ask_accounting();
    answer_.complete = true;
    tell(answer_.asking);
  }

 private:
  void tell(Daemon asking) {
    answer_.asking = asking;
    channel_.send(encode(kAnswerKind, answer_), deadline_);
  }

  bool ask_controller() {
    if (state_.is_silent(Daemon::controller)) {
      answer_.problems.emplace_back("slurmctld was not asked, as it has just failed to answer");
      return false;
    }
    auto job = controller_job(answer_.job.id, component_out_of_memory(summary_));
    if (job && job->uid == answer_.job.uid) {
      state_.note_answer(Daemon::controller);  // Another epilog may have given up meanwhile.
      answer_.job = with_controller(answer_.job, std::move(*job), summary_);
      return true;
    }
    if (job || job.error().code == ESLURM_INVALID_JOB_ID) {
      answer_.job.controller_silent = false;  // It has forgotten the job.
    } else {
      answer_.problems.push_back(job.error().message);
      state_.note_silence(Daemon::controller);
    }
    return false;
  }

  void ask_for_limits() {
    Job& job = answer_.job;
    job.limits = state_.cached_limits(job.partition);
    if (job.limits) return;
    tell(Daemon::controller);
    if (const auto limits = partition_limits(job.partition)) {
      job.limits = *limits;
      state_.cache_limits(job.partition, *limits);
    }
  }

  void ask_accounting() {
    if (state_.is_silent(Daemon::accounting)) return;
    tell(Daemon::accounting);
    Job& job = answer_.job;
    auto attempt = accounted_attempt();
    for (const Millis pause : kAccountingPauses) {
      const bool settled = !attempt || (*attempt && has_whole_ending(**attempt));
      if (settled || job.controller_silent || steady_clock() + kFairChance > deadline_) break;
      sleep_for(pause);
      attempt = accounted_attempt();
    }
    if (!attempt) return give_up_accounting(attempt.error());
    if (*attempt) job = with_accounting(std::move(job), **attempt);
  }

  [[nodiscard]] Result<std::optional<Job>> accounted_attempt() const {
    const Job& job = answer_.job;
    const auto attempts =
        accounted_jobs({.job_id = job.id, .usage = job.gpus > 0 || summary_.records == 0});
    if (!attempts) return attempts.error();
    return find_attempt(job, *attempts);
  }

  void give_up_accounting(const Error& error) {
    if (error.code == ENOTSUP) return;
    answer_.problems.push_back(error.message);
    state_.note_silence(Daemon::accounting);
  }

  Answer answer_;
  const Summary& summary_;
  NodeState state_;
  const Channel& channel_;
  Millis deadline_;
};

}  // namespace

Job ask_slurm(const Job& local, const Summary& summary, const std::string& state_folder,
              Millis deadline, std::vector<std::string>& problems) {
  Answer answer{local};
  answer.job.controller_silent = true;  // Until its answer takes the job's place.
  const auto child = Child::start([&](const Channel& channel) {
    Enquiry(answer.job, summary, state_folder, channel, deadline).run();
  });
  if (!child) {
    problems.push_back(child.error().message);
    return answer.job;
  }

  Millis asked_at = steady_clock();
  while (!answer.complete) {
    const auto bytes = child->channel().receive(kMaxEncodedSize, deadline);
    auto next = decode<Answer>(kAnswerKind, bytes.value_or(""));
    if (!next) break;
    answer = std::move(*next);
    asked_at = steady_clock();
  }
  std::ranges::move(answer.problems, std::back_inserter(problems));
  if (!answer.complete) {
    problems.emplace_back(answer.asking == Daemon::controller ? "slurmctld did not answer"
                                                              : "slurmdbd did not answer");
    if (steady_clock() - asked_at >= kFairChance && !node_is_overloaded()) {
      NodeState(state_folder).note_silence(answer.asking);
    }
  }
  return answer.job;
}

}  // namespace diag
