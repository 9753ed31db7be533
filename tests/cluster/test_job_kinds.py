"""Arrays, heterogeneous jobs, srun and salloc, and what each costs the controller."""

import re

import pytest
from harness import Job, cases, each, given
from harness.jobs import cause_in
from harness.sites import EPILOG

CRASH = "kill -SEGV $$"
TRAP = "trap 'echo saved; exit 0' TERM; touch ready; while :; do sleep 1 & wait; done"
TWO_COMPONENTS = ("-wn1", "--mem=200M", ":", "-N2", "-wn[2-3]", "--mem=48M")


@pytest.mark.quick
@given(Job(f"[ $SLURM_ARRAY_TASK_ID = 2 ] && {CRASH}; true", "--array=1-3"))
def test_only_the_failed_array_task_gets_a_report(job):
    assert list(job.reports) == [f"slurm-{job.id}_2.diag"]
    assert job.reports[f"slurm-{job.id}_2.diag"].startswith(f"Job {job.id}_2 ")


@given(Job("true", "--array=4", "--diag=always"))
def test_array_task_gets_a_report_on_request(job):
    assert cause_in(job.text(f"slurm-{job.id}_4.diag")) == "ok"


@given(Job("sbatch --wrap=true", "--array=1"))
def test_job_from_an_array_task_is_no_task(job):
    assert list(job.reports) == [f"slurm-{job.records[-1].id}.diag"]


@each(
    srun=Job("true", command="srun -N2 ./job.sh"),
    salloc=Job("true", command="salloc srun ./job.sh"),
    stepless=Job(command="salloc true"),
    workflow=Job("# NEXTFLOW TASK: align\ntrue"),
)
def test_no_report_without_a_problem(job):
    assert job.state == "COMPLETED"
    assert not job.reports


@pytest.mark.quick
@each(
    srun=Job(CRASH, command="srun -N2 ./job.sh"),
    hidden_in_srun=Job(f"sh -c '{CRASH}' | cat", command="srun ./job.sh"),
    salloc=Job(CRASH, command="salloc sh -c 'srun ./job.sh; true'"),
    workflow=Job(f"# NEXTFLOW TASK: align\n{CRASH}"),
    side_by_side=Job(
        f"srun -n1 --mem=50 sleep 2 & srun -n1 --mem=50 sh -c '{CRASH}' & wait", "-n2"
    ),
)
def test_report_on_a_problem(job):
    assert job.cause == "segmentation-fault"


@cases(
    "job, cause",
    cancelled=(Job(TRAP, then="scancel $JOB"), "cancelled"),
    no_log=(Job(TRAP, "-o", "/dev/null", "--diag=always", then="scancel $JOB"), "cancelled"),
    timed_out=(Job(TRAP, "--time=1"), "time-limit"),
    srun=(
        Job(
            "trap 'exit 0' TERM; while :; do echo on; sleep 1 & wait; done",
            command="srun -t1 --diag=always ./job.sh",
        ),
        "time-limit",
    ),
)
def test_trapped_signal_hides_no_ending(job, cause):
    assert job.cause in (cause, "hang")


@pytest.mark.quick
@given(Job("touch ready; sleep 600", then="scancel $JOB", then_as="root"))
@pytest.mark.needs("accounting")
def test_canceller_is_named(job):
    assert re.search("root|administrator", job.prose)


@pytest.mark.quick
@cases(
    "job, cause",
    healthy=(Job("srun --het-group=0,1 true", *TWO_COMPONENTS), "ok"),
    unused_component=(Job("true", *TWO_COMPONENTS), "ok"),
    crash=(Job(f"srun --het-group=1 sh -c '{CRASH}'; true", *TWO_COMPONENTS), "segmentation-fault"),
    oom=(Job("srun --het-group=1 tail /dev/zero; true", *TWO_COMPONENTS), "out-of-memory"),
)
def test_heterogeneous_job_gets_one_report(job, cause):
    assert len(job.reports) == 1
    assert job.cause == cause
    assert cause == "ok" or re.search("n[23]", job.prose)
    assert "record" not in job.prose


def job_queries(cluster):
    counted = r"REQUEST_(?:JOB_INFO_SINGLE|FED_INFO) .*?count:(\d+)"
    return sum(map(int, re.findall(counted, cluster.run("sdiag"))))


@pytest.mark.disturbs
def test_clean_jobs_cost_no_query_and_a_failed_one_costs_one(cluster):
    before = job_queries(cluster)
    cluster.run_jobs(
        Job("srun true", "-N3"),
        Job("trap 'echo bye' EXIT; grep -q nothing /dev/null; true"),
        Job("true", "--array=1-3"),
        Job("true", command="srun ./job.sh"),
        Job(command="salloc true"),
        Job(CRASH, "--diag=never"),
    )
    assert job_queries(cluster) == before
    cluster.run_jobs(Job("srun false", "-N4"), Job(f"sh -c '{CRASH}' | cat"))
    assert job_queries(cluster) == before + 2


@pytest.mark.disturbs
@pytest.mark.long
def test_running_as_site_epilog_too_changes_nothing(cluster):
    with cluster.reconfigured(Epilog=EPILOG):
        assert f"{EPILOG} || true" in cluster.run("slurm-diag doctor --json")
        jobs = cluster.run_jobs(Job(CRASH), Job(f"srun sh -c '{CRASH}'", "-N3"))
    for job in jobs:
        assert list(job.reports) == [f"slurm-{job.id}.diag"]
        assert job.cause == "segmentation-fault"
        assert len(re.findall(rf"^job={job.id} ", cluster.syslog(), re.MULTILINE)) == 1
