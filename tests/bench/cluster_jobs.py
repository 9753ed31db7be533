"""What slurm-diag costs a cluster: the epilog's time, load on Slurm, and growth."""

import re
import statistics
from collections.abc import Iterator

from figures import Figure, compare, guest_seconds
from harness import Cluster, Job
from harness.sites import EPILOG
from harness.traces import SPOOL, without_plugin

COUNTED_JOBS = 10
STEADY_JOB = "for _ in {1..64}; do sleep 20 & done; sleep 15; grep RssAnon /proc/$PPID/status; wait"
TIMES = "/run/epilog-times"
TIMED_EPILOG = f"""#!/bin/bash
kib=$(/usr/bin/du -sk {SPOOL}/$SLURMD_NODENAME/$SLURM_JOB_ID 2>/dev/null)
start=$EPOCHREALTIME
{EPILOG}.saved
echo $start $EPOCHREALTIME 0${{kib%%[!0-9]*}} >{TIMES}
"""
# Queries that the harness's own squeue does not make.
QUERIES = (
    "REQUEST_JOB_INFO_SINGLE",
    "REQUEST_FED_INFO",
    "REQUEST_NODE_INFO",
    "REQUEST_NODE_INFO_SINGLE",
)


def step_memory(cluster: Cluster) -> Figure:
    def kib() -> list[int]:
        jobs = cluster.run_jobs(*[Job(STEADY_JOB)] * 5)
        return [int(job.output.split()[1]) for job in jobs]

    with without_plugin(cluster):
        baseline = statistics.median(kib())
    what = "slurmstepd's own memory in a step of 64 processes, above that without the plugin"
    return Figure(what, 2, [(each - baseline) / 1024 for each in kib()], unit=" MiB")


def epilog_cost(cluster: Cluster, script: str) -> tuple[float, int]:
    """The epilog's seconds for that job, and the KiB of its records. Needs TIMED_EPILOG."""
    job = cluster.run_job(Job(script, "--nodelist=n1"))
    assert job.reports, job.describe()
    start, end, kib = cluster.run(f"cat {TIMES}").split()
    return float(end) - float(start), int(kib)


def epilog_against_sacct(cluster: Cluster, lines: int) -> Figure:
    failing = f"seq -f 'step %g, loss 0.25' {lines}; cat no-such-input.csv"
    job = cluster.run_job(Job(failing))
    return compare(
        f"The epilog of a failed one-node job with {lines} lines of log, against `sacct -j`",
        1.5,
        lambda: epilog_cost(cluster, failing)[0],
        lambda: guest_seconds(cluster, f"sacct -j {job.id}"),
    )


def growth(cluster: Cluster, what: str, script: str, size: int) -> Figure:
    spooled: dict[int, int] = {}

    def seconds(count: int) -> float:
        time, spooled[count] = epilog_cost(cluster, f"{script.format(count)}; exit 1")
        return time

    title = f"The epilog with ten times the {what} ({10 * size} against {size})"
    figure = compare(title, 10, lambda: seconds(10 * size), lambda: seconds(size), rounds=3)
    detail = f"{figure.detail}; spool: {spooled[10 * size]} KiB against {spooled[size]} KiB"
    return Figure(figure.what, figure.target, figure.values, detail=detail)


def queries(cluster: Cluster) -> int:
    counts = dict(re.findall(r"(REQUEST_\w+) +\(.*?count:(\d+)", cluster.run("sdiag")))
    return sum(int(counts.get(query, 0)) for query in QUERIES)


def load(cluster: Cluster, what: str, target: int, job: Job) -> Figure:
    cluster.run_job(job)  # fills the node's cache of partition limits
    before = queries(cluster)
    cluster.run_jobs(*[job] * COUNTED_JOBS)
    each = (queries(cluster) - before) / COUNTED_JOBS
    return Figure(f"Controller queries for {what}, by sdiag", target, [each], unit=" a job")


def measure(cluster: Cluster) -> Iterator[Figure]:
    yield load(cluster, "a short clean job", 0, Job("true", "--nodelist=n1"))
    yield load(cluster, "a clean array task", 0, Job("true", "--nodelist=n1", "--array=1"))
    yield load(cluster, "a failed job", 1, Job("exit 3", "--nodelist=n1"))
    yield load(cluster, "a failed job on four nodes", 1, Job("srun false", "-N4"))
    yield step_memory(cluster)
    with cluster.replaced({EPILOG: TIMED_EPILOG}):
        yield epilog_against_sacct(cluster, lines=0)
        yield epilog_against_sacct(cluster, lines=100)
        yield epilog_against_sacct(cluster, lines=20_000)
        yield growth(cluster, "failed processes", "short_lived {} 1", 2000)
        yield growth(cluster, "steps", "for _ in {{1..{}}}; do srun true; done", 5)
        yield growth(cluster, "lines of log", "yes 'step done, loss 0.25' | head -n {}", 200_000)
