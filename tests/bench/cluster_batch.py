"""How much longer a batch of empty jobs takes, and how much of that is Slurm's own."""

import dataclasses
import statistics
from collections.abc import Iterator

from figures import Figure, guest_seconds, ratio_of
from harness import SITES, Cluster
from harness.traces import CONFIG

Setup = dict[str, str | None]

# An emulator's speed drifts by more than the target allows.
SITE = dataclasses.replace(SITES["default"], instruction_clock=True)
JOBS = 40
TARGET = 1.25
ROUNDS = 5
PLUGSTACK = "/etc/slurm/plugstack.conf"
DISABLED = "/etc/slurm-diag/disabled"

# Asking squeue all the while would itself take a tenth of the time. `read` sleeps without a process.
BATCH = f"""
exec 9<> <(:)
for _ in {{1..{JOBS}}}; do sbatch --wrap=true; done
until outputs=(*.out); ((${{#outputs[@]}} == {JOBS})) && ! compgen -G '/var/lib/slurm/slurmd-*/job*'
do read -rt 0.05 -u 9; done
while [ -n "$(squeue --noheader)" ]; do read -rt 0.05 -u 9; done
"""


def batch_seconds(cluster: Cluster, reports: int) -> float:
    folder = cluster.run("mktemp -d", user="user1").strip()
    seconds = guest_seconds(cluster, f"cd {folder}\n{BATCH}")
    written = int(cluster.run(f"{{ grep -rlE '^Cause +ok' {folder} || true; }} | wc -l"))
    assert written == reports, f"{written} reports of {reports}"
    return seconds


def rounds_with(cluster: Cluster, files: Setup, reports: int) -> list[float]:
    """Without the first batch after slurmd's restart, which is slow with or without the plugin."""
    with cluster.replaced(files):
        cluster.restart_slurmd()
        return [batch_seconds(cluster, reports) for _ in range(ROUNDS + 1)][1:]


def measure(cluster: Cluster) -> Iterator[Figure]:
    setups: list[tuple[str, Setup, int]] = [
        (f"{JOBS} empty jobs, each with its report, against no plugin", {CONFIG: None}, JOBS),
        (
            "The same with the plugin switched off, so that Slurm only calls its hooks",
            {DISABLED: ""},
            0,
        ),
    ]
    # Slurm slows as it remembers more jobs, so each setup runs between two baselines.
    after = rounds_with(cluster, {PLUGSTACK: ""}, 0)
    for what, files, reports in setups:
        times = rounds_with(cluster, files, reports)
        before, after = after, rounds_with(cluster, {PLUGSTACK: ""}, 0)
        absent = [statistics.fmean(pair) for pair in zip(before, after, strict=True)]
        yield ratio_of(what, TARGET, list(zip(times, absent, strict=True)))
