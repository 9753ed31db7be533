#include <map>

#include "epilog/gather/controller.h"
#include "epilog/gather/hosts.h"
#include "epilog/gather/local_job.h"
#include "epilog/gather/output_path.h"
#include "epilog/gather/reconcile.h"
#include "epilog/gather/slurm_values.h"
#include "tests/unit/catch.h"
#include "tests/unit/gather/records.h"

namespace diag::testing {
namespace {

Result<EpilogEnvironment> epilog_with(std::map<std::string, std::string> variables) {
  variables.insert({{"SLURM_JOB_ID", "7"},
                    {"SLURM_JOB_UID", "1000"},
                    {"SLURM_JOB_GID", "100"},
                    {"SLURMD_NODENAME", "a"},
                    {"SLURM_JOB_WORK_DIR", "/w"},
                    {"SLURM_JOB_EXIT_CODE", "0"}});
  return read_environment([&](const char* name) { return variables[name]; });
}

Summary batch_running(std::string script, std::vector<Variable> variables = {}) {
  auto record = step(kBatchStep, "a", 0, 9000);
  record.context = JobContext{.script = std::move(script), .environment = std::move(variables)};
  return summary_of({record});
}

Ending ending_of(const Summary& summary, std::map<std::string, std::string> variables = {}) {
  const auto environment = epilog_with(std::move(variables));
  return judge_ending(*environment, job_from_evidence(*environment, summary), summary);
}

}  // namespace

TEST_CASE("output patterns expand as in slurmstepd") {
  Job job{.id = 15, .label = "12_3", .array_task = true, .name = "fit", .user = "ann"};
  job.batch_host = "cn1";
  job.work_dir = "/w";
  CHECK(expand_output("", job) == "/w/slurm-12_3.out");
  CHECK(expand_output("/l/%x-%u-%N.%j.%J.%s", job) == "/l/fit-ann-cn1.15.15.batch");
  CHECK(expand_output("%A_%4a.%n%t.100%%.%z%", job) == "/w/12_0003.00.100%.%z%");
  CHECK(expand_output("/l/\\%j", job) == "/l/%j");
  CHECK(expand_output("%A.%a", {.id = 9, .label = "9", .work_dir = "/"}) == "/9.4294967294");
}

TEST_CASE("Slurm's sizes, lists and exit codes are read") {
  CHECK(parse_slurm_size(tres_value("cpu=4,mem=1.50G,node=1", "mem")) == 1536 * kMiB);
  CHECK(parse_slurm_size("nonsense") == 0);
  CHECK(total_cpus("8(x3),4") == 28);
  CHECK(compress_hosts(expand_hosts("cn[08-10],cn12")) == "cn[08-10,12]");

  const auto after = [](std::uint32_t code) {
    Job job;
    set_exit_code(job, code);
    return job;
  };
  CHECK(after(3 << 8).status == 3 << 8);
  CHECK(after(4021).output_unopenable);
  CHECK(after(4020).launch_failed);
  CHECK_FALSE(after(253).status);
  CHECK_FALSE(after(NO_VAL).status);
}

TEST_CASE("only a node's epilog with a real user is accepted") {
  CHECK(epilog_with({}));
  CHECK_FALSE(epilog_with({{"SLURM_JOB_UID", ""}}));
  CHECK_FALSE(epilog_with({{"SLURM_JOB_UID", "4294967295"}}));
  CHECK_FALSE(epilog_with({{"SLURM_SCRIPT_CONTEXT", "prolog_slurmd"}}));
}

TEST_CASE("a job is described without Slurm, and gets no state on a guess") {
  const auto summary = batch_running("#!/bin/sh\ntrue", {{"SLURM_JOB_NAME", "fit"},
                                                         {"SLURM_ARRAY_JOB_ID", "5"},
                                                         {"SLURM_ARRAY_TASK_ID", "0"},
                                                         {"SLURM_MEM_PER_NODE", "512"}});
  const Job job = job_from_evidence(*epilog_with({}), summary);
  CHECK(job.label == "5_0");
  CHECK(job.name == "fit");
  CHECK(job.memory_per_node == 512 * kMiB);
  CHECK(job.stdout_path == "/w/slurm-5_0.out");
  CHECK(job.state == JobState::unknown);
  CHECK(job_from_evidence(*epilog_with({{"SLURM_JOB_EXIT_CODE", "256"}}), summary).state ==
        JobState::failed);
}

TEST_CASE("exit code 0 is a clean ending only if SIGTERM would have shown") {
  CHECK(ending_of(batch_running("#!/bin/bash\n./fit")) == Ending::clean);
  for (const char* script : {"#!/bin/bash\ntrap 'exit 0' TERM", "#!/bin/sh\nexec ./fit",
                             "#!/bin/sh\n. ./lib", "#!/usr/bin/env python3\nfit()"}) {
    CHECK(ending_of(batch_running(script)) == Ending::clean_unless_logged);
  }
  CHECK(ending_of(batch_running("#!/bin/sh\n"), {{"SLURM_JOB_RESTART_COUNT", "1"}}) ==
        Ending::doubtful);
  CHECK(ending_of({}) == Ending::doubtful);
  CHECK(ending_of(summary_of({step(0, "a", 0, 9000)})) == Ending::clean);
  CHECK(ending_of(summary_of({step(0, "a", 0, 70'000)})) == Ending::doubtful);
}

TEST_CASE("a late epilog does not take the next attempt for its own") {
  const auto summary = batch_running("");
  const Job local = job_from_evidence(*epilog_with({}), summary);
  Job next{.id = 7, .state = JobState::completed, .attempt = 1, .started = kEpoch + kHour};
  const Job job = with_controller(local, next, summary);
  CHECK(job.will_rerun);
  CHECK(job.attempt == 0);
  CHECK(job.started == kEpoch);

  Job first{.id = 7, .uid = 1000, .state = JobState::node_fail, .started = kEpoch - kSecond};
  next.uid = 1000;
  CHECK(with_accounting(job, *find_attempt(job, {first, next})).state == JobState::node_fail);
  first.state = JobState::running;
  CHECK_FALSE(find_attempt(job, {first, next}));
}

TEST_CASE("an ending counts before accounting has heard whose job it was") {
  const Job job{.id = 7, .uid = 1000, .started = kEpoch};
  Job ending{.id = 7, .state = JobState::cancelled, .started = kEpoch - kSecond};
  ending.uid = 0;
  ending.name = "allocation";
  ending.cancelled_by_uid = 1001;
  const auto found = find_attempt(job, {ending});
  REQUIRE(found);
  CHECK(with_accounting(job, *found).cancelled_by_uid == 1001U);
  CHECK(with_accounting(job, *found).name.empty());

  ending.started = kEpoch - 10 * kMinute;
  CHECK_FALSE(find_attempt(job, {ending}));
  ending.started = kEpoch;
  ending.uid = 1002;
  CHECK_FALSE(find_attempt(job, {ending}));
}

TEST_CASE("a cancellation is whole only with its canceller") {
  CHECK_FALSE(has_whole_ending({.state = JobState::cancelled}));
  CHECK(has_whole_ending({.state = JobState::cancelled, .cancelled_by_uid = 0}));
  CHECK(has_whole_ending({.state = JobState::node_fail}));
}

TEST_CASE("slurmdbd is asked only when it can add something") {
  const auto summary = batch_running("");
  CHECK_FALSE(needs_accounting({.state = JobState::failed}, summary));
  CHECK_FALSE(needs_accounting({.state = JobState::preempted, .will_rerun = true}, summary));
  CHECK(needs_accounting({.state = JobState::requeued, .will_rerun = true}, summary));
  CHECK(needs_accounting({.state = JobState::cancelled}, summary));
}

}  // namespace diag::testing
