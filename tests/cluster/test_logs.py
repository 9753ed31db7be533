"""Causes that come from a job's output, weighed against its exit records."""

import pytest
from harness import Job, cases, each, given

ENDINGS = """\
slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7001.batch.
slurmstepd: error: *** JOB 7001 ON cn1 CANCELLED AT 2024-04-20T09:09:37 DUE TO TIME LIMIT ***
"""
FAILS = "def load():\n    return {}['bmi']\nprint('loading')\nload()\n"
CATCHES = "import traceback\ntry:\n    {}['bmi']\nexcept KeyError:\n    traceback.print_exc()\n"
FLAKY = "import os\nif not os.path.exists('tried'):\n    open('tried', 'w')\n    open('absent')\n"
PROGRAMS = {"fails.py": FAILS, "catches.py": CATCHES, "flaky.py": FLAKY}


def python_job(script, *options, **more):
    return Job(script, "--diag-json", *options, files=PROGRAMS, **more)


@pytest.mark.quick
@each(
    plain=python_job("python3 fails.py; echo finished"),
    separate_stderr=python_job("python3 fails.py; echo finished", "--error=job.err"),
    in_a_step=python_job("srun --label python3 fails.py; echo finished", "--ntasks=2"),
    own_log=python_job("python3 fails.py >fit.log 2>&1; echo finished"),
    mid_log=python_job("seq 200000; python3 fails.py; sleep 1; seq 200000"),
)
def test_traceback_of_a_failed_process_is_the_cause(job):
    assert job.state == "COMPLETED"
    assert job.cause == "application-error"
    assert "KeyError: 'bmi'" in job.json["verdict"]["evidence"][0]["text"]


@pytest.mark.quick
@each(
    caught=python_job("python3 catches.py; echo finished"),
    caught_then_grep=python_job("python3 catches.py; grep absent job.sh.none; echo finished"),
    retried=python_job("until python3 flaky.py; do sleep 1; done"),
    only_printed=Job("echo 'Segmentation fault (core dumped)'; echo 'ERROR: Disk quota exceeded'"),
    quotes_the_run_before=Job("tail before.out; echo restarted", files={"before.out": ENDINGS}),
    reads_the_system=Job("cat /etc/absent-release; sleep 1"),
    asks_slurm=Job("scontrol update jobid=$SLURM_JOB_ID timelimit=900; echo finished"),
    links_twice=Job("ln -s job.sh in; ln -s job.sh in; sleep 1"),
    falls_back=Job("seq 9 >a; absent_zip a || gzip a; echo finished"),
    no_old_results=Job("mv results results.old; cp last.ckpt in; python3 -c 'print(1)' >results"),
    first_of_a_chain=Job("N=$(cat restarts)\necho restart ${N:-0}\npython3 -V"),
    tidying=Job("rm absent; ls absent; echo finished"),
    harmless_cd=Job("cd absent; echo finished"),
    appended=python_job(
        "echo finished",
        "--output=job.log",
        "--open-mode=append",
        before="python3 fails.py >job.log 2>&1 || true",
    ),
)
def test_errors_that_did_no_harm_raise_no_alarm(job):
    assert job.cause == "ok"


@given(
    python_job(
        "python3 -c 'import absent_package'",
        "--output=job.log",
        "--open-mode=append",
        before="python3 fails.py >job.log 2>&1 || true",
    )
)
def test_an_appended_log_is_read_from_this_attempt(job):
    assert job.cause == "missing-package"
    decisive = job.json["verdict"]["evidence"][0]
    assert job.text("job.log").splitlines()[decisive["line"] - 1] == decisive["text"]


@pytest.mark.quick
@cases(
    "job, cause",
    no_environment=(
        Job("source venv/bin/activate; python3 -c 'import absent_package'; echo finished"),
        "environment-not-activated",
    ),
    no_folder=(Job("cd absent; ./solve; echo finished"), "file-not-found"),
    no_command=(Job("srun absent-program; echo finished"), "command-not-found"),
    full_disk=(Job("cp job.sh /dev/full; cat result"), "disk-full"),
    large_step=(Job("srun --ntasks=64 true"), "task-mismatch"),
    csh=(Job("#!/bin/tcsh\nif (1 2) then\nendif\n"), "script-syntax"),
)
def test_cause_from_the_log(job, cause):
    assert job.cause == cause


@pytest.mark.quick
@given(Job(command="sbatch --partition=absent job.sh 2>&1 | slurm-diag explain"))
def test_explain_reads_a_refusal_of_sbatch(job):
    assert "names no partition that exists" in " ".join(job.launch.stdout.split())


@given(Job("srun sh -c '[ $SLURM_PROCID != 3 ] || exec cat shard3.bin'", "-N2", "-n4"))
def test_the_rank_that_wrote_the_error_is_named(job):
    assert job.cause == "file-not-found"
    assert "rank 3 of step 0) exited with code 1 on n" in job.prose
