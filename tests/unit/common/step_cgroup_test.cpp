#include "common/step_cgroup.h"

#include <fmt/core.h>

#include "tests/unit/catch.h"
#include "tests/unit/scratch.h"

namespace diag::testing {
namespace {

void plant(const Scratch& scratch, const std::string& folder,
           std::initializer_list<std::pair<const char*, const char*>> files) {
  std::filesystem::create_directories(scratch / folder);
  for (const auto& file : files)
    scratch.write(fmt::format("{}/{}", folder, file.first), file.second);
}

}  // namespace

TEST_CASE("each controller is found in its own hierarchy, also where both versions are mounted") {
  const Scratch scratch;
  plant(scratch, "uni fied", {{"cgroup.controllers", "io pids\n"}});
  scratch.write("mounts",
                fmt::format("overlay / overlay rw,memory,lowerdir={} 0 0\n"
                            "cgroup2 {}/uni\\040fied cgroup2 rw,memory_recursiveprot 0 0\n"
                            "cgroup /cg/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0\n"
                            "cgroup /cg/memory cgroup rw,relatime,memory 0 0\n"
                            "cgroup /container/memory cgroup rw,memory 0 0\n",
                            std::string(20'000, 'x'), scratch.path()));
  const CgroupMounts mount_of((scratch / "mounts").c_str());

  CHECK(mount_of("memory") == "/cg/memory");
  CHECK(mount_of("cpuacct") == "/cg/cpu,cpuacct");
  CHECK(mount_of("pids") == scratch / "uni fied");
  CHECK(mount_of("cpuset").empty());
  CHECK(CgroupMounts((scratch / "missing").c_str())("memory").empty());
}

TEST_CASE("a step on cgroup v2 is read at its user half") {
  const Scratch scratch;
  plant(scratch, "s.scope/job_7",
        {{"memory.max", "8192\n"}, {"cpu.stat", "throttled_usec 5000\n"}});
  plant(scratch, "s.scope/job_7/step_3/slurm", {{"cgroup.procs", "9\n"}});
  plant(scratch, "s.scope/job_7/step_3/user/task_0", {{"cgroup.procs", "10\n11\n"}});
  plant(scratch, "s.scope/job_7/step_3/user",
        {{"memory.max", "max\n"},
         {"memory.current", "1600\n"},
         {"memory.peak", "2000\n"},
         {"memory.swap.current", "20\n"},
         {"memory.stat",
          "anon_thp 7\nanon 1000\nfile 500\npagetables 30\nshmem 200\nslab_reclaimable 70\n"},
         {"memory.events", "oom 5\noom_kill 2\noom_group_kill 9\n"},
         {"cpu.stat", "usage_usec 1500000\n"},
         {"io.pressure", "some avg10=0.00 total=7000\nfull avg10=0.00 total=1000\n"},
         {"cpuset.cpus.effective", "0-3\n"}});
  const char* membership = "0::/s.scope/job_7/step_3/user/task_0\n";
  const auto mount = [&](const char*) { return scratch.path(); };
  const StepCgroup cgroup(membership, 3, mount);

  CHECK(StepCgroup::step_of(membership) == 3);
  CHECK(cgroup.pids() == std::vector{10, 11});
  CHECK(cgroup.holds(membership));
  CHECK_FALSE(cgroup.holds("0::/s.scope/job_7/step_3/slurm\n"));
  CHECK_FALSE(cgroup.holds("0::/s.scope/job_7/step_30/user/task_0\n"));
  const auto memory = cgroup.memory().value();
  CHECK(std::tie(memory.split.programs, memory.split.shared, memory.split.cache) ==
        std::tuple(1050, 200, 370));
  CHECK(memory.peak == 2000);
  CHECK(std::pair(cgroup.step_limit(), cgroup.job_limit()) == std::pair<Bytes, Bytes>(0, 8192));
  CHECK(cgroup.oom_kills() == 2);
  const auto times = cgroup.times();
  CHECK(std::tie(*times.cpu, times.io_stall, times.throttled) == std::tuple(1500, 7, 5));
  CHECK(cgroup.cpu_list() == "0-3");

  // slurmd may itself run inside some other step.
  CHECK_FALSE(StepCgroup(membership, kBatchStep, mount).tracks_processes());
}

TEST_CASE("a step on cgroup v1 is read in each hierarchy that has it") {
  const Scratch scratch;
  plant(scratch, "memory/job_7/step_batch/task_0",
        {{"memory.oom_control", "oom_kill_disable 0\noom_kill 1\n"}});
  plant(scratch, "memory/job_7", {{"memory.limit_in_bytes", "9223372036854771712\n"}});
  plant(
      scratch, "memory/job_7/step_batch",
      {{"memory.limit_in_bytes", "4096\n"},
       {"memory.max_usage_in_bytes", "3000\n"},
       {"memory.stat", "rss 1\ntotal_cache 900\ntotal_rss 1000\ntotal_shmem 400\ntotal_swap 5\n"}});
  plant(scratch, "cpuacct/job_7/step_batch", {{"cpuacct.usage", "2000000000\n"}});
  plant(scratch, "freezer/job_7/step_batch", {{"cgroup.procs", "12\n"}});
  const StepCgroup cgroup(
      "5:cpuset:/\n4:freezer:/job_7/step_batch\n3:cpu,cpuacct:/job_7/step_batch/task_0\n"
      "2:memory:/job_7/step_batch/task_0\n0::/system.slice/slurmd.service\n",
      kBatchStep, [&](const char* controller) { return scratch / controller; });
  const auto memory = cgroup.memory().value();
  CHECK(std::tie(memory.split.programs, memory.split.shared, memory.split.cache) ==
        std::tuple(1005, 400, 500));
  CHECK(std::pair(cgroup.step_limit(), cgroup.job_limit()) == std::pair<Bytes, Bytes>(4096, 0));
  CHECK(cgroup.oom_kills() == 1);
  CHECK(cgroup.times().cpu == 2000);
  CHECK(cgroup.pids() == std::vector{12});
  CHECK(cgroup.cpu_list().empty());
}

TEST_CASE("a step without cgroups has no readings") {
  const StepCgroup cgroup("0::/system.slice/slurmd.service\n", 0);
  CHECK_FALSE(cgroup.memory());
  CHECK_FALSE(cgroup.times().cpu);
  CHECK(cgroup.pids().empty());
  CHECK(cgroup.job_limit() == 0);
}

}  // namespace diag::testing
