// What watching a step costs: in a steady job, in memory, and in a job that only spawns processes.
// There is no Slurm here and so no cgroup: the watcher finds the step's processes in /proc.
#include <fmt/core.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>

#include <cmath>
#include <deque>
#include <numeric>
#include <sstream>
#include <thread>
#include <utility>

#include "common/proc.h"
#include "common/strings.h"
#include "plugin/clock.h"
#include "tests/unit/plugin/local_step.h"

namespace diag::testing {
namespace {

constexpr auto kSettling = std::chrono::seconds(5);
constexpr auto kSteadyRun = std::chrono::seconds(150);
constexpr int kSpawns = 6000;
constexpr int kSpawnRounds = 15;

std::string own_program() { return read_link("/proc/self/exe"); }

// The jobs are this program too, with `--threads N` or `--spawn`.
void hold_threads(int count) {
  for (int i = 1; i < count; ++i) std::thread(::pause).detach();
  ::pause();
}

// Kernel work, like a spawn, that no listener hears of.
void do_reference_work() {
  constexpr size_t kSize = 32 * kKiB;
  constexpr int kTimes = 4;
  for (int i = 0; i < kTimes; ++i) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    ::munmap(::mmap(nullptr, kSize, PROT_READ | PROT_WRITE, flags, -1, 0), kSize);
  }
}

// A shared machine's speed drifts by more than the targets. So beside the time of its spawns, the
// job prints the CPU time that reference work took between them.
void spawn_many() {
  std::array<char*, 2> arguments{const_cast<char*>("/bin/true"), nullptr};
  const Micros began = read_clock(CLOCK_MONOTONIC);
  Micros reference = 0;
  for (int i = 0; i < kSpawns; ++i) {
    pid_t pid = 0;
    if (::posix_spawn(&pid, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0)
      ::waitpid(pid, nullptr, 0);
    reference += cpu_cost_of(do_reference_work);
  }
  fmt::print("{} {}\n", read_clock(CLOCK_MONOTONIC) - began - reference, reference);
}

Bytes own_memory() { return read_process(::getpid())->resident.programs; }

// All of this process's threads but the main one are watchers.
Micros watchers_cpu() {
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

// In a process of its own, so that the jobs can be measured side by side.
pid_t measure_steady(const char* what, const std::string& script) {
  const pid_t pid = ::fork();
  if (pid != 0) return pid;
  {
    const LocalStep step(script, kDay);
    std::this_thread::sleep_for(kSettling);
    const Micros before = watchers_cpu();
    std::this_thread::sleep_for(kSteadyRun);
    const auto share = static_cast<double>(watchers_cpu() - before) /
                       std::chrono::microseconds(kSteadyRun).count();
    fmt::print("Steady job, {}: {:.4f}% of a core (target 0.02%)\n", what, 100 * share);
  }
  std::fflush(stdout);
  ::_exit(0);
}

void measure_memory() {
  const Bytes before = own_memory();
  LocalStep step(
      "for i in {1..600}; do cp /bin/false f$i; (./f$i; true); done; for i in {1..64}; do sleep "
      "600 & done; sleep 8; >full; wait");
  while (::access((step.folder() / "full").c_str(), F_OK) != 0)
    std::this_thread::sleep_for(std::chrono::seconds(1));
  fmt::print("Memory with 64 processes and 600 kinds of failure: {} (target 2 MiB)\n",
             show_bytes(own_memory() - before));
}

struct SpawnTimes {
  double elapsed = 0;
  double reference = 0;
  double watching = 0;  // The CPU time of all watchers meanwhile.

  [[nodiscard]] double corrected() const { return elapsed / reference; }
};

SpawnTimes times_in(const Scratch& folder) {
  SpawnTimes times;
  if (!(std::istringstream(folder.read("log")) >> times.elapsed >> times.reference)) std::abort();
  return times;
}

SpawnTimes unwatched_spawn() {
  const Scratch scratch;
  if (std::system(fmt::format("{} --spawn >{}", own_program(), scratch / "log").c_str()) != 0)
    std::abort();
  return times_in(scratch);
}

SpawnTimes watched_spawn(int steps) {
  std::deque<LocalStep> neighbours;
  for (int i = 1; i < steps; ++i) neighbours.emplace_back("exec sleep 600", kDay);
  std::this_thread::sleep_for(std::chrono::milliseconds(steps > 1 ? 1500 : 0));
  const Micros before = watchers_cpu();
  LocalStep step(own_program() + " --spawn", kDay);
  step.wait();
  auto times = times_in(step.folder());
  times.watching = static_cast<double>(watchers_cpu() - before);
  return times;
}

// The median with its 95% interval, which spans the root of the count of values on either side.
std::string spread_of(std::vector<double> shares) {
  std::ranges::sort(shares);
  const size_t middle = shares.size() / 2;
  const auto reach = static_cast<size_t>(std::ceil(std::sqrt(shares.size())));
  return fmt::format("{:+.1f}% (95% interval {:+.1f}% to {:+.1f}%)", 100 * shares[middle],
                     100 * shares[middle - reach], 100 * shares[middle + reach]);
}

void measure_spawning(int steps, int target) {
  std::vector<double> corrected;
  std::vector<double> elapsed;
  std::vector<double> watching;
  auto after = unwatched_spawn();
  for (int round = 0; round < kSpawnRounds; ++round) {
    const auto watched = watched_spawn(steps);
    const auto before = std::exchange(after, unwatched_spawn());
    const double baseline = std::midpoint(before.elapsed, after.elapsed);
    corrected.push_back(watched.corrected() / std::midpoint(before.corrected(), after.corrected()) -
                        1);
    elapsed.push_back(watched.elapsed / baseline - 1);
    watching.push_back(watched.watching / baseline);
  }
  fmt::print(
      "Spawning beside {}: time {} (target {}%)\n    with the drift left in: {}\n    watchers' "
      "CPU: {}\n",
      show_count(steps, "listener"), spread_of(corrected), target, spread_of(elapsed),
      spread_of(watching));
}

// So the job has to wait for the watchers, and no migration adds noise.
void keep_to_one_cpu() {
  cpu_set_t cpus{};
  CPU_SET(::sched_getcpu(), &cpus);
  ::sched_setaffinity(0, sizeof cpus, &cpus);
}

void measure_all() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::array steady{
      measure_steady("1 process", "exec sleep 600"),
      measure_steady("64 processes", "for i in {1..64}; do sleep 600 & done; wait"),
      measure_steady("1,000 threads", own_program() + " --threads 1000")};
  for (const pid_t pid : steady) ::waitpid(pid, nullptr, 0);
  measure_memory();
  keep_to_one_cpu();
  measure_spawning(1, 2);
  measure_spawning(64, 15);
}

}  // namespace
}  // namespace diag::testing

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "--threads") {
    diag::testing::hold_threads(static_cast<int>(diag::leading_integer(argv[2]).value_or(1)));
  } else if (mode == "--spawn") {
    diag::testing::spawn_many();
  } else {
    diag::testing::measure_all();
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
