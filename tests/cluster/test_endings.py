"""Time limits and cancels: was the job working, waiting or hung?"""

import re

import pytest
from harness import Job, cases, given

COUNTING = 'for i in $(seq 1000); do echo "step $i/1000"; read -t 1 <> <(:); done'
DEAD_THREAD = """
import queue, threading
results = queue.Queue()
threading.Thread(target=lambda: results.put({}["k"])).start()
results.get()
"""
RETRIES = """
import socket, time
while True:
    try:
        socket.create_connection(("127.0.0.1", 9))
    except OSError as error:
        print(f"connect failed: {error}; retrying")
        time.sleep(2)
"""
POOL = """
import multiprocessing, os
def work(n):
    if n == 1:
        os.kill(os.getpid(), {signal})
if __name__ == "__main__":
    print("starting", flush=True)
    multiprocessing.Pool(2).map(work, range(4), 1)
"""
DEADLOCK = "import multiprocessing as m\nlock = m.Lock()\nlock.acquire()\n" + (
    "p = m.Process(target=lock.acquire)\np.start()\np.join()\n"
)


@pytest.mark.quick
@given(Job(COUNTING, "--time=1"))
def test_time_is_estimated_from_progress(job):
    assert (job.state, job.cause) == ("TIMEOUT", "time-limit")
    assert "still working" in job.prose
    hours, minutes = re.search(r"--time=(\d\d):(\d\d):00", job.report).groups()
    assert 60 * int(hours) + int(minutes) >= 1000 / 60


@given(Job("python3 -u retries.py", "--time=1", files={"retries.py": RETRIES}))
def test_endless_retries_are_not_told_to_ask_for_more_time(job):
    assert (job.state, job.cause) == ("TIMEOUT", "network")
    assert "--time=" not in job.report


@given(Job("while true; do sleep 20; done &\necho done\nwait", "--time=1"))
def test_waiting_for_an_endless_loop_is_named(job):
    assert job.cause == "hang"
    assert "A plain `wait`" in job.prose


@given(Job(COUNTING, "--time=1", "-psmall"))
def test_checkpoints_when_no_limit_would_do(job):
    assert job.cause == "time-limit"
    assert "checkpoints" in job.prose
    assert "--time=" not in job.report


@given(Job("sleep 600", "--time=1"))
def test_long_sleep_is_no_hang(job):
    assert job.cause == "time-limit"
    assert "was sleeping" in job.prose
    assert "alone take 10m" in job.prose


@pytest.mark.quick
@given(Job(f"#SBATCH --signal=B:USR1@10\n{COUNTING}", "--time=1"))
def test_ended_by_its_own_warning(job):
    assert (job.state, job.cause) == ("FAILED", "time-limit")
    assert "SIGUSR1" in job.prose


@given(Job(f"#SBATCH --signal=USR1@10\n{COUNTING}", "--time=1"))
def test_warning_that_reached_nobody(job):
    assert job.cause == "time-limit"
    assert "--signal=B:SIGUSR1@10" in job.report


@pytest.mark.quick
@cases(
    "job, wait",
    pipe=(Job("echo starting; mkfifo p; cat p", "--time=1"), "waiting on a pipe"),
    after_a_harmless_error=(Job("git describe; mkfifo p; cat p", "--time=1"), "waiting on a pipe"),
    file_lock=(Job("exec 3>l; flock 3; flock l true", "--time=1"), "a lock on a file"),
    lock=(Job("python3 d.py", "--time=1", files={"d.py": DEADLOCK}), "waiting on a lock"),
    cpus=(Job("srun sleep 600 & sleep 5; srun true", "--time=1"), "another step held"),
    cpus_for_long=(Job("srun sleep 600 & sleep 5; srun true", "--time=3"), "another step held"),
    cpus_with_own_stderr=(
        Job("echo read 12 files; srun sleep 600 & sleep 5; srun true", "--time=3", "--error=err"),
        "another step held",
    ),
)
def test_hang(job, wait):
    assert (job.state, job.cause) == ("TIMEOUT", "hang")
    assert wait in job.prose
    assert "More time would not help" in job.prose
    assert "--time=" not in job.report


@pytest.mark.quick
@cases(
    "job, cause",
    killed=(Job("python3 p.py", "--time=1", files={"p.py": POOL.format(signal=9)}), "killed"),
    crashed=(
        Job("python3 p.py", "--time=1", files={"p.py": POOL.format(signal=11)}),
        "segmentation-fault",
    ),
    thread=(Job("python3 t.py", "--time=1", files={"t.py": DEAD_THREAD}), "application-error"),
    oom=(
        Job("mkfifo p; (hold_memory 300 0 && echo >p) & cat p", "--time=1", "--mem=100M"),
        "out-of-memory",
    ),
)
def test_dead_worker_is_the_cause(job, cause):
    assert (job.state, job.cause) == ("TIMEOUT", cause)
    assert "More time would not help" in job.prose


@given(Job(f"crash segv; {COUNTING}", "--time=1"))
def test_crash_that_the_job_outlived_is_a_note(job):
    assert job.cause == "time-limit"
    assert "crashed with SIGSEGV" in job.prose


@given(Job(command="salloc --time=1 --diag=always srun sleep 600"))
def test_idle_interactive_job(job):
    assert job.cause == "time-limit"
    assert "not a problem" in job.prose


@cases(
    "job, who",
    owner=(Job("touch ready; sleep 600", then="scancel $JOB"), "by its owner (user1)"),
    admin=(
        Job("touch ready; sleep 600", then="scancel $JOB", then_as="root"),
        "by an administrator (root)",
    ),
)
def test_cancel(job, who):
    assert job.cause == "cancelled"
    assert who in job.prose


def cancel_after_a_while(script, *options):
    return Job(f"touch ready; {script}", "-N1", *options, then="sleep 40; scancel $JOB")


@pytest.mark.disturbs
@pytest.mark.parametrize(
    ("stuck", "busy", "library"),
    [
        ("mpirun.mpich mpi_spin.mpich deadlock", "mpirun.mpich mpi_spin.mpich exchange", "lib"),
        pytest.param(
            "mpirun.openmpi mpi_spin.openmpi deadlock",
            "mpirun.openmpi mpi_spin.openmpi exchange",
            ".so",
            marks=pytest.mark.long,
        ),
        pytest.param(
            "OMP_WAIT_POLICY=active GOMP_SPINCOUNT=infinite thread_spin deadlock",
            "thread_spin compute",
            "libgomp",
            marks=pytest.mark.long,
        ),
    ],
    ids=["mpich", "openmpi", "openmp"],
)
def test_spinning_is_told_from_silent_work(cluster, stuck, busy, library):
    hung, healthy = cluster.run_jobs(*(cancel_after_a_while(s, "-n2") for s in (stuck, busy)))
    assert (hung.cause, healthy.cause) == ("hang", "cancelled")
    assert "hang (likely" in hung.report
    assert library in hung.prose


@pytest.mark.long
def test_canceller_is_named_while_accounting_catches_up(cluster):
    jobs = cluster.run_jobs(*[Job("touch ready; sleep 600", then="scancel $JOB")] * 24)
    # The epilog does not hold the node for accounting that is seconds behind.
    unnamed = [job for job in jobs if "by its owner (user1)" not in job.prose]
    assert len(unnamed) <= 1
    assert all("did not say by whom" in job.prose for job in unnamed)


@pytest.mark.long
@pytest.mark.disturbs
def test_canceller_is_named_before_accounting_has_the_start(cluster):
    """The controller sends starts every 5 s. This job begins just after one such round."""
    await_round = """
        marker=$(sbatch --parsable --chdir=/tmp --output=/dev/null --diag=never --wrap=true)
        until sacct -XnP -j $marker -o uid | grep -qx "$UID"; do sleep 0.1; done
    """
    job = cluster.run_job(Job("scancel $SLURM_JOB_ID; sleep 600", before=await_round))
    assert "by its owner (user1)" in job.prose
