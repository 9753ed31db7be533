"""What must hold on every supported site, and what is particular to each."""

import pytest
from harness import Job, cases, given
from harness.sites import CONFIG, EPILOG, SITE_EPILOG_LOG
from harness.traces import assert_nothing_left, commands, empty_spool

CONTAINED = ("contained", "contain-spank")
HIDDEN_CRASH = Job("sh -c 'kill -SEGV $$' | cat; echo done")
HEALTHY = Job("seq 100000 | head -n 1; srun sleep 1", "-N2")
LAST_NODE_CRASHES = Job("srun sh -c '[ $SLURM_PROCID = 3 ] && kill -BUS $$; sleep 1'; :", "-N4")
OOM = Job("srun tail /dev/zero; echo done", "--mem=48M")


@pytest.mark.smoke
@cases(
    "job, cause",
    healthy=(HEALTHY, "ok"),
    hidden_crash=(HIDDEN_CRASH, "segmentation-fault"),
    crash_on_last_node=(LAST_NODE_CRASHES, "bus-error"),
    log=(Job("python3 -c 'import no_such_package'"), "missing-package"),
    cancelled=(Job("touch ready; sleep 600", then="scancel $JOB"), "cancelled"),
    unwritable=(Job("true", "--output=/proc/nowhere/out"), "output-not-writable"),
    srun=(Job("kill -ILL $$", command="srun ./job.sh"), "illegal-instruction"),
)
def test_cause_on_every_site(job, cause):
    assert job.cause == cause
    assert len(job.reports) == 1


@pytest.mark.smoke
@pytest.mark.needs("cgroups")
@given(OOM)
def test_oom_kill_on_every_site(job):
    assert job.cause == "out-of-memory"
    assert "tail" in job.report


@pytest.mark.smoke
@given(HEALTHY)
def test_no_evidence_is_called_missing_from_a_healthy_job(job):
    assert "record" not in job.report


@pytest.mark.site("minimal")
@given(Job("python3 -c 'b\"x\" * (200 << 20)'", "--mem=64M"))
def test_passing_a_limit_that_nothing_enforces_is_no_failure(job):
    assert job.cause == "ok"


@pytest.mark.site(*CONTAINED)
@given(HIDDEN_CRASH)
def test_site_epilog_still_runs(cluster, job):
    assert str(job.id) in cluster.run(f"cat {SITE_EPILOG_LOG}").split()


@pytest.mark.site("run-in-job")
@pytest.mark.disturbs
def test_node_without_the_package_stays_in_service(cluster):
    with cluster.replaced({EPILOG: None}):
        assert not cluster.run_job(HIDDEN_CRASH).reports
    assert cluster.unhealthy_nodes() == ""
    empty_spool(cluster)


@pytest.mark.site(*CONTAINED)
@given(Job("kill -SEGV $$", "--output=/tmp/private.out"))
def test_report_stays_out_of_a_private_tmp(cluster, job):
    assert job.cause == "segmentation-fault"
    assert cluster.run(f"find /tmp -name 'slurm-{job.id}.*'") == ""


@pytest.mark.site(*CONTAINED)
@given(HIDDEN_CRASH)
def test_private_data_hides_a_job_from_other_users(cluster, job):
    assert "segmentation-fault" in cluster.run(f"slurm-diag {job.id} || true", user="user1")
    refused = cluster.attempt(f"cd; slurm-diag {job.id}", user="user2")
    assert refused.code != 0
    assert "segmentation-fault" not in refused.stdout


@pytest.mark.site("two-machines")
@given(HIDDEN_CRASH)
def test_report_reaches_a_home_that_squashes_root(cluster, job):
    assert cluster.attempt(f"touch {job.folder}/by-root").code != 0
    assert job.files[f"slurm-{job.id}.diag"].uid == job.files["job.sh"].uid


@pytest.mark.site("two-machines")
@pytest.mark.disturbs
def test_silent_file_server_holds_no_node(cluster):
    """The job itself works in /tmp; only its report is bound for the home directory."""
    script = "touch /tmp/begun; until [ -e /tmp/silent ]; do sleep 1; done; exit 3"
    submit = f"SLURM_DIAG_DIR=$PWD sbatch --parsable --chdir=/tmp -w n4 --wrap='{script}'"
    node = cluster.machine_of("n4")
    with cluster.replaced({CONFIG: "deadline = 3\n"}):
        job = int(cluster.run(f"cd; {submit}", user="user1"))
        # A shell looks at the folder that it was submitted from as it starts.
        node.run("until [ -e /tmp/begun ]; do sleep 1; done")
        with commands(cluster, "systemctl stop nfs-server", "systemctl start nfs-server"):
            node.run("touch /tmp/silent")
            ended = f"squeue --noheader --states=FAILED --jobs={job} | grep ' F '"
            cluster.wait_until(ended, timeout=60)
            assert cluster.unhealthy_nodes() == ""
    assert cluster.run_job(Job("exit 3", "--nodelist=n4")).reports


@pytest.mark.disturbs
@pytest.mark.long
def test_dead_slurmdbd_costs_only_the_canceller(cluster):
    with commands(cluster, "systemctl stop slurmdbd", "systemctl start slurmdbd"):
        job = cluster.run_job(Job("touch ready; sleep 600", then="scancel $JOB"))
    empty_spool(cluster)
    assert job.cause == "cancelled"
    assert "by you" not in job.prose


@pytest.mark.disturbs
@pytest.mark.long
def test_controller_down_during_the_epilog(cluster):
    """Only the controller can start an epilog, so it is stopped from within one."""
    wrapper = f"""#!/bin/sh
        controller=$(pgrep --oldest --exact slurmctld)
        kill -STOP $controller; {EPILOG}.saved; kill -CONT $controller
    """
    with (
        cluster.replaced({EPILOG: wrapper}),
        commands(cluster, "true", "kill -CONT $(pgrep --exact slurmctld)"),
    ):
        job = cluster.run_job(Job("kill -SEGV $$"))
    assert_nothing_left(cluster)
    empty_spool(cluster)
    assert job.cause == "segmentation-fault"
    assert "controller" in job.prose
