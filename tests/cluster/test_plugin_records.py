"""What the plugin records on a real Slurm, read from the spool while the epilog is kept away."""

import base64
import os
import signal
from types import SimpleNamespace

import cbor2
import pytest
from harness import Job
from harness.sites import EPILOG

pytestmark = pytest.mark.disturbs
WITH_CGROUPS = ("default", "cgroup-v1", "contained", "trixie", "contain-spank")
with_cgroups = pytest.mark.site(*WITH_CGROUPS)
also_without_cgroups = pytest.mark.site(*WITH_CGROUPS, "minimal")

MIB = 1 << 20
BATCH, EXTERN = 0xFFFFFFFB, 0xFFFFFFFC
WAITS = "none unknown pipe lock file_lock socket child input disk timer poll stopped".split()
SCOPES = ["unknown", "step", "job", "node"]
CRASH = {"crash": "#!/bin/sh\nkill -SEGV $$\n"}
CANCEL = "scancel $JOB"

JOBS = {
    "context": Job("echo hi; echo oh >&2", "-e", "err", "-c2", "--export=NONE", "--diag=problems"),
    "append": Job(
        "echo new; ./crash; sleep 3",
        "-o",
        "log",
        "--open-mode=append",
        files=CRASH | {"log": "old\n"},
    ),
    "unopenable": Job("true", "-o", "/root/log", "--diag-json"),
    "pipeline": Job("echo start; (./crash | cat); sleep 1; echo done", files=CRASH),
    "retry": Job(
        "./flaky || ./flaky", files={"flaky": "#!/bin/sh\n[ -e x ] || { >x; kill -SEGV $$; }\n"}
    ),
    "threads": Job("thread_crash; true"),
    "orphan": Job("( (sleep 4; kill -BUS $BASHPID) & ) | cat; sleep 1"),
    "neighbour": Job("sleep 8", "-w", "n1"),
    "crasher": Job(
        "for i in $(seq 12); do (./crash; true); sleep .3; done", "-w", "n1", files=CRASH
    ),
    "leftovers": Job(
        "(while :; do /bin/true; done) & sleep 600 &\n"
        "until grep -qs nanosleep /proc/$!/wchan; do sleep 1; done; sleep 3"
    ),
    "ranks": Job("srun -n3 sh -c 'exit $SLURM_PROCID'; true", "-N1", "-n3"),
    "probe": Job("srun --job-name=slurm-diag-probe true; srun true"),
    "redirect": Job("sleep 4 >fit.log"),
    "waits": Job(
        """
        trap 'sleep 3' TERM
        sleep 600 | cat &
        flock lock sleep 601 & sleep 1; flock lock true &
        sleep 6; touch ready; wait
        """,
        then=CANCEL,
    ),
    "oom": Job("hold_memory 200 0; true", "--mem=64M"),
    "oom_step": Job(
        "srun -n2 --mem=64M sh -c '[ $SLURM_PROCID = 0 ] || { sleep 2; hold_memory 200 0; }'",
        "-N1",
        "-n2",
    ),
    "oom_shm": Job("head -c 200M /dev/zero >/dev/shm/$SLURM_JOB_ID", "--mem=96M"),
    "spike": Job("sleep 6; hold_memory 300 0; sleep 2", "--mem=1G"),
    "cache": Job("dd if=/dev/zero of=big bs=1M count=250; sleep 1; rm big; sleep 1", "--mem=1G"),
    "shm": Job(
        "f=/dev/shm/$SLURM_JOB_ID; dd if=/dev/zero of=$f bs=1M count=200; rm $f", "--mem=1G"
    ),
    "forked": Job("hold_memory 200 1500 4", "--mem=1G"),
}


def plain(value):
    if isinstance(value, dict):
        return SimpleNamespace(**{name: plain(field) for name, field in value.items()})
    if isinstance(value, list):
        return [plain(item) for item in value]
    return os.fsdecode(value) if isinstance(value, bytes) else value


def take_records(cluster, job):
    """The job's records by step, which are then removed from the spool."""
    folders = f"/var/spool/slurm-diag/*/{job.id}"
    listing = cluster.run_everywhere(
        f'for f in {folders}/[0-9]*; do [ ! -e "$f" ] || {{ base64 -w0 "$f"; echo; }}; done;'
        f"rm -rf {folders} /dev/shm/{job.id}"
    )
    records = [plain(cbor2.loads(base64.b64decode(line))["data"]) for line in listing.split()]
    return {record.step_id: record for record in records}


def record_jobs(cluster, jobs):
    with cluster.replaced({EPILOG: None}):
        results = cluster.run_jobs(*jobs.values())
    return {
        name: SimpleNamespace(job=job, steps=take_records(cluster, job))
        for name, job in zip(jobs, results, strict=True)
    }


@pytest.fixture(scope="module")
def runs(cluster):
    return record_jobs(cluster, JOBS)


@pytest.fixture(scope="module")
def batch(runs):
    return {name: run.steps[BATCH] for name, run in runs.items()}


def failures(record):
    return [(failure.name, failure.status & ~0x80) for failure in record.failures]


@with_cgroups
def test_context_describes_the_job(runs, batch):
    job, record = runs["context"].job, batch["context"]
    context = record.context
    assert context.stdout_path == f"{job.folder}/slurm-{job.id}.out"
    assert (context.stderr_path, context.work_dir) == (f"{job.folder}/err", job.folder)
    assert "echo oh" in context.script
    assert context.uid > 0
    assert len(context.groups) >= 2
    assert context.options.when == 2
    assert (record.tasks, record.tasks_started, record.cpus, record.job_cpus) == (1, 1, 2, 2)
    assert record.finished
    assert record.coverage.exits
    assert record.coverage.kernel_log
    assert record.memory.job_limit == 512 * MIB
    assert record.leftovers.total == 0


@also_without_cgroups
def test_offsets_follow_an_appended_log(batch):
    record = batch["append"]
    assert record.context.start_offsets.out == len("old\n")
    assert record.failures[0].offsets.out >= len("old\nnew\n")
    assert record.timeline[-1].output >= len("new\n")


@also_without_cgroups
def test_context_is_there_without_any_task(batch):
    record = batch["unopenable"]
    assert record.tasks_started == 0
    assert record.finished
    assert record.context.options.json
    assert record.context.script.endswith("true\n")


@also_without_cgroups
def test_crash_in_a_pipeline(batch):
    (crash,) = batch["pipeline"].failures
    assert (crash.name, crash.status & 0x7F, crash.rank) == ("crash", signal.SIGSEGV, 0)
    assert [ancestor.status for ancestor in crash.ancestors] == [0, 0]
    assert crash.ancestors[1].children_ok_after == 1


def test_retry_is_visible(batch):
    assert batch["retry"].failures[0].same_name_ok_after == 1


@also_without_cgroups
def test_threads_make_one_exit(batch):
    assert failures(batch["threads"]) == [("thread_crash", signal.SIGSEGV)]


@also_without_cgroups
def test_orphan_is_attributed(batch):
    assert [status for _, status in failures(batch["orphan"])] == [signal.SIGBUS]


@also_without_cgroups
def test_neighbour_stays_clean(batch):
    assert batch["neighbour"].failures == []
    crasher = batch["crasher"]
    assert crasher.failure_count == 12 == sum(1 + failure.repeats for failure in crasher.failures)


@also_without_cgroups
def test_working_leftover_differs_from_idle_one(batch):
    left = batch["leftovers"].leftovers.processes
    (idle,) = [process for process in left if process.name == "sleep"]
    assert (idle.recent_cpus, idle.recent_io, WAITS[idle.wait]) == (0, 0, "timer")
    # On an overloaded machine the loop may only have been waiting for a CPU.
    assert any(p.recent_cpus > 0 or p.recent_io > 0 or WAITS[p.wait] == "none" for p in left)
    assert signal.SIGKILL not in [status for _, status in failures(batch["leftovers"])]


@also_without_cgroups
def test_each_rank_has_its_status(runs):
    step = runs["ranks"].steps[0]
    assert sorted((task.rank, task.status >> 8) for task in step.task_exits) == [
        (0, 0),
        (1, 1),
        (2, 2),
    ]
    assert (step.command, step.tasks_failed, step.cpus, step.job_cpus) == ("sh", 2, 3, 3)


def test_probe_step_is_not_recorded(runs):
    assert set(runs["probe"].steps) - {EXTERN} == {BATCH, 1}


def test_redirect_is_noted(runs, batch):
    assert {entry.path for entry in batch["redirect"].redirects} == {
        f"{runs['redirect'].job.folder}/fit.log"
    }


@also_without_cgroups
def test_latest_shows_the_waits_before_the_signal(batch):
    waits = {(process.name, WAITS[process.wait]) for process in batch["waits"].latest.processes}
    assert waits >= {
        ("cat", "pipe"),
        ("sleep", "timer"),
        ("flock", "file_lock"),
        ("flock", "child"),
    }


@with_cgroups
def test_oom_kill_names_victim_and_limit(batch):
    (kill,) = batch["oom"].oom_kills
    assert kill.name == "hold_memory"
    assert SCOPES[kill.scope] in ("step", "job")
    assert 50 * MIB < kill.victim.programs <= kill.step.programs <= 66 * MIB


@with_cgroups
def test_oom_kill_belongs_to_the_victims_step(runs, batch):
    (kill,) = runs["oom_step"].steps[0].oom_kills
    assert (kill.name, kill.rank, SCOPES[kill.scope]) == ("hold_memory", 1, "step")
    assert batch["oom_step"].oom_count == 0


@with_cgroups
def test_oom_kill_through_shared_memory(batch):
    assert batch["oom_shm"].oom_kills[0].step.shared > 80 * MIB


@pytest.mark.parametrize(
    ("name", "mib"), [("spike", 300), ("cache", 2), ("shm", 200), ("forked", 200)]
)
@with_cgroups
def test_memory_need_is_accurate(batch, name, mib):
    memory = batch[name].memory
    print(f"{name}: {memory.need_low / MIB:.1f} to {memory.need_high / MIB:.1f} MiB")
    for bound in (memory.need_low, memory.need_high):
        assert bound / MIB == pytest.approx(mib, rel=0.05, abs=8)
    assert (memory.at_peak.shared > 100 * MIB) == (name == "shm")


@pytest.mark.long
def test_kill_for_the_whole_node(cluster):
    script = "(echo 1000 >/proc/self/oom_score_adj; touch ready; exec sleep 600); true"
    job = Job(script, then="sleep 1; echo f >/proc/sysrq-trigger", then_as="root")
    (kill,) = record_jobs(cluster, {"": job})[""].steps[BATCH].oom_kills
    assert (kill.name, SCOPES[kill.scope]) == ("sleep", "node")


@pytest.mark.long
def test_faults_of_the_jobs_disk_and_gpu(cluster):
    lines = """
        disk=$(basename "$(readlink /sys/dev/block/"$(mountpoint -d /)")")
        echo "EXT4-fs error (device $disk): ext4_lookup:1: comm secret: bad inode" >/dev/kmsg
        echo "EXT4-fs error (device sdz): ext4_lookup:1: comm secret: bad inode" >/dev/kmsg
        echo "NVRM: Xid (PCI:0000:3b:00): 79, pid=$(cat ready), name=a, Off the bus" >/dev/kmsg
        echo "NVRM: Xid (PCI:0000:5e:00): 48, pid=1, name=secret, DBE" >/dev/kmsg
        touch told
    """
    script = "exec 3</dev/nvidia0; sleep 3; echo $$ >pid; mv pid ready; until [ -e told ]; do sleep 1; done"
    with cluster.replaced({"/dev/nvidia0": ""}):
        runs = record_jobs(
            cluster, {"gpu": Job(script, then=lines, then_as="root"), "cpu": Job("sleep 1")}
        )
    record = runs["gpu"].steps[BATCH]
    assert [fault.xid for fault in record.node_faults] == [0, 79]
    assert not any("secret" in fault.text for fault in record.node_faults)
    assert record.gpu_opened
    assert not runs["cpu"].steps[BATCH].gpu_opened


@pytest.mark.site("contained", "contain-spank")
def test_private_mounts_are_listed(batch):
    assert {"/tmp", "/dev/shm"} <= set(batch["context"].context.private_mounts)


@pytest.mark.site("contained", "contain-spank")
def test_adopted_process_belongs_to_the_extern_step(cluster):
    adopt = """
        tasks=$(find /sys/fs/cgroup -type d -path "*/job_$JOB/step_extern/user/task_*" | head -1)
        sh -c "echo \\$\\$ >$tasks/cgroup.procs; setpriv --reuid=user1 ./crash; touch told"
    """
    job = Job(
        "touch ready; until [ -e told ]; do sleep 1; done", files=CRASH, then=adopt, then_as="root"
    )
    steps = record_jobs(cluster, {"": job})[""].steps
    assert failures(steps[EXTERN]) == [("crash", signal.SIGSEGV)]
    assert steps[BATCH].failures == []


@pytest.mark.parametrize(
    ("command", "stuck"),
    [
        ("mpirun.openmpi mpi_spin.openmpi deadlock", True),
        ("mpirun.openmpi mpi_spin.openmpi exchange", False),
        ("mpirun.mpich mpi_spin.mpich deadlock", True),
        ("mpirun.mpich mpi_spin.mpich exchange", False),
        ("env OMP_WAIT_POLICY=active thread_spin deadlock", True),
        ("thread_spin yield", True),
        ("thread_spin compute", False),
    ],
)
@pytest.mark.long
def test_bursts_tell_waiting_from_work(cluster, command, stuck):
    job = Job(f"touch ready; {command}", "-N1", "-n2", then=f"sleep 25; {CANCEL}")
    steps = record_jobs(cluster, {"spin": job})["spin"].steps
    bursts = [burst for step in steps.values() for burst in step.bursts]
    shares = [burst.working_share for burst in bursts]
    print(command, bursts)
    assert len(bursts) >= 2
    assert max(shares) < 0.05 if stuck else max(shares) > 0.1
