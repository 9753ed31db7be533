#include "plugin/watcher.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>

#include "common/spool.h"
#include "common/strings.h"
#include "plugin/headroom.h"
#include "plugin/log.h"
#include "plugin/recorder.h"
#include "plugin/wakeup_timer.h"

namespace diag {
namespace {

constexpr auto kHookPatience = std::chrono::seconds(5);
constexpr Millis kFirstSave = 500;
constexpr Millis kShortestSaveInterval = 2 * kSecond;
constexpr Millis kLongestSaveInterval = 5 * kMinute;
constexpr Millis kAgePerSaveInterval = 3;
constexpr double kUrgentSaveBurst = 8;
constexpr double kUrgentSavesPerSecond = 1.0 / 60;
constexpr Millis kUrgentSaveGap = 500;

// Signals belong to Slurm, and a new thread inherits the mask of the one that starts it.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &saved_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

// The `sleep` that slurmstepd's main thread starts to hold the extern step open.
int extern_placeholder() {
  const int self = ::getpid();
  const auto children =
      read_kernel_file(AT_FDCWD, proc_path(self, fmt::format("task/{}/children", self)));
  const auto pids = split(children, ' ');
  return pids.empty() ? self : static_cast<int>(leading_integer(pids.back()).value_or(self));
}

}  // namespace

class Watcher::Loop {
 public:
  Loop(StepRecord record, WatchSettings settings)
      : described_(std::move(record)), settings_(std::move(settings)) {
    if (!wake_) throw std::system_error(errno, std::generic_category(), "eventfd");
  }

  // From a hook. True if the thread has done it. While it is behind, only the last call waits.
  bool call(std::function<void(Loop&)> action, bool last = false) {
    std::unique_lock lock(mutex_);
    const bool behind = pending_ > 0;
    actions_.push_back(std::move(action));
    ++pending_;
    ::eventfd_write(wake_.get(), 1);
    return (last || !behind) && idle_.wait_for(lock, kHookPatience, [&] { return pending_ == 0; });
  }

  void run() {
    WakeupTimer timer;
    while (!finished_) {
      std::array<pollfd, 3> waits{pollfd{wake_.get(), POLLIN, 0}, pollfd{-1}, pollfd{-1}};
      // In this order: a source that wakes between the two calls is then in one or the other.
      const auto due = next_due();
      if (due) std::ranges::copy(recorder_->waits(), waits.begin() + 1);
      const Millis timeout = due ? std::max<Millis>(0, *due - clock_.now()) : -1;
      timer.before_sleep();
      ::poll(waits.data(), waits.size(), static_cast<int>(timeout));
      if (const auto late = timer.after_sleep(); late && due) {
        recorder_->note_wakeup({waits[1], waits[2]}, clock_.micros() - *late);
      }
      if (waits[0].revents != 0) run_actions();
      if (finished_ || !next_due()) continue;
      guard([&] {
        recorder_->step({waits[1], waits[2]});
        if (clock_.now() >= save_due()) save(recorder_->record());
      });
    }
  }

  // Begins to record with the step's first process, and holds the reserve while any is alive.
  Recorder& watch(int member) {
    headroom_.hold_while_alive(member);
    if (!recorder_) {
      recorder_.emplace(described_, member, notes_, clock_, settings_.address_samples);
      next_save_ = clock_.now() + kFirstSave;
      for (const auto& problem : recorder_->problems()) complain(problem, LOG_INFO);
    }
    return *recorder_;
  }

  void end_task(int pid, int rank, int status) {
    headroom_.task_ended();
    if (!recorder_) return;
    recorder_->end_task(pid, rank, status);
    // finish() nearly always follows at once, but never comes for a step that cannot be killed.
    if (!recorder_->next_due()) next_save_ = (last_save_ = clock_.now()) + kUrgentSaveGap;
  }

  void finish() {
    finished_ = true;
    if (recorder_) recorder_->stop();
    auto record = recorder_ ? recorder_->record() : described_;
    if (!recorder_) record.updated = clock_.now();
    record.finished = true;
    save(record);
  }

  [[nodiscard]] const LaunchNotes& notes() const { return notes_; }

 private:
  // After a failure nothing more is watched, so that it cannot repeat without end.
  template <typename Action>
  void guard(Action action) {
    try {
      action();
    } catch (const std::exception& error) {
      complain(error.what());
      broken_ = true;
    }
  }

  void complain(std::string_view problem, int priority = LOG_WARNING) const {
    log_line(priority, fmt::format("job {}: {}", described_.job_id, problem));
  }

  void run_actions() {
    eventfd_t count = 0;
    ::eventfd_read(wake_.get(), &count);
    std::unique_lock lock(mutex_);
    while (!actions_.empty()) {
      const auto action = std::move(actions_.front());
      actions_.pop_front();
      lock.unlock();
      guard([&] { action(*this); });
      lock.lock();
      --pending_;
    }
    idle_.notify_all();
  }

  [[nodiscard]] Millis save_due() const {
    if (!recorder_->has_news()) return next_save_;
    return std::min(next_save_, std::max(urgent_saves_.ready_at(), last_save_ + kUrgentSaveGap));
  }

  [[nodiscard]] std::optional<Millis> next_due() const {
    if (!recorder_ || broken_) return {};
    if (const auto due = recorder_->next_due()) return std::min(*due, save_due());
    return recorder_->has_news() ? std::optional(save_due()) : std::nullopt;
  }

  void save(const StepRecord& record) {
    const Millis now = clock_.now();
    if (now < next_save_) urgent_saves_.spend(1, now);
    last_save_ = now;
    next_save_ = now + std::clamp((now - record.started) / kAgePerSaveInterval,
                                  kShortestSaveInterval, kLongestSaveInterval);
    // Opened anew each time, in case an administrator has removed or repaired it.
    const auto spool = Spool::open(record.node, settings_.spool);
    if (spool && !std::exchange(begun_, true))
      alive_ = spool->begin_step(record.job_id, record.step_id);
    const auto written = spool ? spool->write(record) : spool.error();
    if (!written && !std::exchange(complained_, true)) complain(written.error().message);
  }

  StepClock clock_;
  StepRecord described_;
  WatchSettings settings_;
  LaunchNotes notes_;
  Fd wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

  std::mutex mutex_;
  std::condition_variable idle_;
  std::deque<std::function<void(Loop&)>> actions_;
  int pending_ = 0;

  // The thread's own.
  std::optional<Recorder> recorder_;
  Headroom headroom_;
  Fd alive_;
  Allowance urgent_saves_{kUrgentSaveBurst, kUrgentSavesPerSecond};
  Millis last_save_ = 0;
  Millis next_save_ = 0;
  bool begun_ = false;
  bool complained_ = false;
  bool broken_ = false;
  bool finished_ = false;
};

Watcher::Watcher(StepRecord record, WatchSettings settings)
    : loop_(std::make_shared<Loop>(std::move(record), std::move(settings))) {
  const AllSignalsBlocked blocked;
  thread_ = std::thread([loop = loop_] {
    try {
      loop->run();
    } catch (const std::exception& error) {
      log_line(LOG_WARNING, error.what());
    }
  });
  ::pthread_setname_np(thread_.native_handle(), "slurm-diag");
}

Watcher::~Watcher() {
  bool done = false;
  try {
    done = loop_->call(&Loop::finish, true);
  } catch (const std::exception& error) {
    log_line(LOG_WARNING, error.what());
  }
  // The library is linked never to be unloaded, so an abandoned thread keeps its code.
  done ? thread_.join() : thread_.detach();
}

const LaunchNotes& Watcher::notes() const { return loop_->notes(); }

void Watcher::add_task(int pid, int rank) {
  loop_->call([=](Loop& loop) { loop.watch(pid).add_task(pid, rank); });
}

void Watcher::adopt() {
  loop_->call([](Loop& loop) { loop.watch(extern_placeholder()); });
}

void Watcher::end_task(int pid, int rank, int status) {
  loop_->call([=](Loop& loop) { loop.end_task(pid, rank, status); });
}

}  // namespace diag
