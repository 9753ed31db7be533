#include "tests/unit/diagnose/scenario.h"

using namespace diag;
using namespace diag::test;

TEST_CASE("a job that computes silently to its limit is no hang") {
  Scenario s(8 * kHour);
  s.times_out();
  s.writes_until = 0;
  CHECK(s.cause() == "time-limit");
  CHECK(s.says("#SBATCH --time=16:00:00"));
}

TEST_CASE("the time needed follows from the log's progress") {
  Scenario s(8 * kHour);
  s.times_out();
  s.logs = {{.progress = Progress{0.001, 0.4}}};
  CHECK(s.says("needs about 20h 00m"));
  CHECK(s.says("#SBATCH --time=1-01:00:00"));
  s.logs.front().progress->last = 0.05;
  CHECK(s.says("checkpoints"));
  CHECK_FALSE(s.says("--time="));
}

TEST_CASE("waiting for disks is named as what slowed a job") {
  Scenario s(8 * kHour);
  s.times_out();
  s.io_stall_share = 0.1;
  CHECK_FALSE(s.says("waiting for disk I/O"));
  s.io_stall_share = 0.75;
  CHECK(s.says("75% of its time waiting for disk I/O"));
}

TEST_CASE("a job that sleeps past its limit is offered the time of its sleeps") {
  Scenario s(kHour);
  s.times_out();
  s.idles_from(0);
  s.waits("sleep", Wait::timer);
  s.script.commands = {{.expanded = {"sleep", "4h", "1800"}},
                       {.background = true, .expanded = {"sleep", "9h"}},
                       {.expanded = {"timeout", "5", "sleep", "9h"}, .program = 2},
                       {.expanded = {"sleep", "9*"}}};
  CHECK(s.says("alone take 4h 30m"));
  CHECK(s.says("#SBATCH --time=05:30:00"));
  SECTION("but not if it was still working") {
    s.idles_from(kHour);
    CHECK(s.says("Try twice the time"));
  }
}

TEST_CASE("the repeated notices of a queued srun are no progress") {
  Scenario s(8 * kHour);
  s.times_out();
  s.cpus = [](Millis) { return 0; };
  s.logs = {
      {.findings = {
           {.signature = "slurm-step-waiting", .cause = Cause::hang, .kind = LineKind::warning}}}};
  SECTION("so an idle job has hung") {
    CHECK(s.says("hang (likely"));
    CHECK(s.says("that another step held"));
    CHECK_FALSE(s.says("--time="));
  }
  SECTION("but a job whose other step computes has not") {
    s.cpus = [](Millis) { return 7.5; };
    CHECK(s.cause() == "time-limit");
  }
  SECTION("nor has one that wrote more afterwards") {
    s.logs.front().work = 1;
    CHECK(s.cause() == "time-limit");
  }
  SECTION("with the notices in a separate stderr, stdout decides") {
    s.logs.front().role = LogFile::Role::err;
    s.logs.push_back({.work = 480});
    s.writes_errors_until = kDay;
    CHECK(s.cause() == "time-limit");
    s.writes_until = kHour;
    CHECK(s.cause() == "hang");
  }
  SECTION("with the notices in stdout, a progress bar in a separate stderr is progress") {
    s.logs.push_back({.role = LogFile::Role::err, .work = 480});
    s.writes_errors_until = kDay;
    CHECK(s.cause() == "time-limit");
  }
  SECTION("nor one whose step started after all") {
    s.logs.front().findings.front().dismissed = true;
    CHECK(s.cause() == "time-limit");
  }
}

TEST_CASE("a job that only retried until its limit") {
  Scenario s(8 * kHour);
  s.times_out();
  s.cpus = [](Millis) { return 0.0; };
  const Quote refused{.text = "Connection refused, retry 7"};
  s.logs = {{.findings = {{.cause = Cause::network, .quote = refused, .headline = "failed"}},
             .last_lines = {refused, refused, {.text = "Connection refused, retry 8"}}}};
  SECTION("has that error as its cause") { CHECK(s.cause() == "network"); }
  SECTION("unless it was computing") {
    s.cpus = [](Millis) { return 1.0; };
    CHECK(s.cause() == "time-limit");
  }
  SECTION("or got on between the errors") {
    s.logs.front().last_lines.push_back({.text = "fetched 40 of 90"});
    CHECK(s.cause() == "time-limit");
  }
  SECTION("or in another log") {
    s.logs.push_back({.work = 480});
    CHECK(s.cause() == "time-limit");
  }
}

TEST_CASE("an idle job") {
  Scenario s(8 * kHour);
  s.times_out();
  s.idles_from(2 * kHour);
  s.waits("python3", Wait::lock);
  SECTION("has hung") {
    CHECK(s.says("hang (likely"));
    CHECK(s.says("7.5 of 8 while working"));
  }
  SECTION("may be working on its GPU") {
    s.batch.gpu_opened = true;
    CHECK(s.says("hang (possible"));
  }
  SECTION("may be working on a silent node") {
    s.nodes_missing = 1;
    CHECK(s.says("hang (possible"));
    s.waits("srun", Wait::lock, 151);
    CHECK(s.cause() == "time-limit");
  }
  SECTION("may be a notebook") {
    s.waits("jupyter-lab", Wait::poll, 151);
    CHECK(s.cause() == "time-limit");
    CHECK(s.verdict().deliberate);
  }
  SECTION("may be the site's filesystem") {
    s.waits("cp", Wait::disk, 151);
    CHECK(s.verdict().owner == Owner::site);
  }
  SECTION("may have lost a worker long before") {
    s.fails("python3", SIGKILL, kMinute, {150, "python3"});
    CHECK(s.cause() == "killed");
    CHECK(s.says("More time would not help"));
  }
  SECTION("is not explained by a command that failed at its start") {
    s.fails("mkdir", exited(1), kSecond);
    CHECK(s.cause() == "hang");
  }
}

TEST_CASE("a short pause before the limit is no hang") {
  Scenario s(8 * kHour);
  s.times_out();
  s.idles_from(8 * kHour - 20 * kMinute);
  s.waits("python3", Wait::lock);
  CHECK(s.cause() == "time-limit");
}

TEST_CASE("spinning takes several bursts, and every thread") {
  Scenario s(8 * kHour);
  s.times_out();
  s.writes_until = kHour;
  const auto burst = [](int hour, double share) {
    return Burst{kStart + hour * kHour, 8, 1600, share, "libmpi.so.40"};
  };
  s.batch.bursts = {burst(2, 0), burst(4, 0.01)};
  CHECK(s.cause() == "time-limit");
  s.batch.bursts.push_back(burst(6, 0));
  CHECK(s.says("hang (likely"));
  CHECK(s.says("libmpi.so.40"));
  s.batch.bursts.push_back(burst(7, 0.2));
  CHECK(s.cause() == "time-limit");
}

TEST_CASE("a crash that Slurm's own signal set off is no cause") {
  Scenario s;
  s.ends(JobState::cancelled, SIGTERM);
  s.job.cancelled_by_uid = s.job.uid;
  s.fails("solver", SIGSEGV, kHour);
  CHECK(s.cause() == "cancelled");
  CHECK(s.verdict().deliberate);
}

TEST_CASE("the cluster's own endings say what happens next") {
  Scenario s;
  s.ends(GENERATE(JobState::preempted, JobState::node_fail), SIGTERM);
  CHECK(s.says("not your fault"));
  CHECK(s.says("submit it again"));
  s.job.will_rerun = true;
  CHECK(s.says("back in the queue"));
}

TEST_CASE("sizing") {
  Scenario s(4 * kHour);
  SECTION("leaves a well-sized job alone") { CHECK_FALSE(s.says("#SBATCH")); }
  SECTION("trims memory with headroom") {
    s.memory = [](Millis) { return 4 * kGiB; };
    CHECK(s.says("#SBATCH --mem=5G"));
  }
  SECTION("trims a time limit that is far too long") {
    s.job.time_limit = 2 * kDay;
    CHECK(s.says("#SBATCH --time=08:00:00"));
  }
  SECTION("does not trim memory that is growing") {
    s.memory = [](Millis t) { return kGiB * t / kHour; };
    CHECK_FALSE(s.says("--mem="));
  }
  SECTION("names a GPU that was never opened") {
    s.job.gpus = 2;
    CHECK(s.says("never opened one"));
  }
  SECTION("never advises fewer CPUs for a confined step") {
    s.cpus = [](Millis) { return 0.0; };
    s.steps = {{.job_id = s.job.id,
                .node = "cn041",
                .started = kStart,
                .updated = kStart + 4 * kHour,
                .finished = true,
                .cpus = 1,
                .cpus_allowed = 1,
                .job_cpus = 8,
                .cpu = 4 * kHour,
                .peak_cpus = 1,
                .peak_threads = 8}};
    CHECK(s.says("confined to 1 of the job's 8 CPUs"));
    CHECK_FALSE(s.says("#SBATCH --cpus-per-task"));
  }
}
