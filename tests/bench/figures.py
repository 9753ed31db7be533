"""A benchmark's figures: ratios against a baseline from the same run, with their spread."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The native benchmarks run without the harness and what it needs.
    from harness import Cluster

ROUNDS = 15


@dataclass(frozen=True)
class Figure:
    """One value per round, of something that must be at most `target`."""

    what: str
    target: float
    values: Sequence[float]
    unit: str = "x"
    detail: str = ""

    @property
    def spread(self) -> tuple[float, float]:
        """The median's 95% interval. With up to seven values it is their whole range."""
        ordered = sorted(self.values)
        outside = max(0, math.floor(len(ordered) / 2 - math.sqrt(len(ordered))))
        return ordered[outside], ordered[-1 - outside]

    @property
    def verdict(self) -> str:
        low, high = self.spread
        if high <= self.target:
            return "met"
        return "MISSED" if low > self.target else "unmeasured: the noise spans the target"

    def __str__(self) -> str:
        low, high = self.spread
        kind = "95% interval" if len(self.values) > 5 else "range"
        return (
            f"{self.what}\n    {statistics.median(self.values):.3g}{self.unit} "
            f"({kind} {low:.3g} to {high:.3g}, n={len(self.values)}); "
            f"target {self.target:g}{self.unit}: {self.verdict}"
            + (f"\n    {self.detail}" if self.detail else "")
        )


def ratio_of(what: str, target: float, pairs: Sequence[tuple[float, float]]) -> Figure:
    """Each pair holds our seconds and the baseline's."""
    our_time, base_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    detail = f"medians: {our_time:.3g} s against {base_time:.3g} s"
    return Figure(what, target, [first / second for first, second in pairs], detail=detail)


def compare(
    what: str,
    target: float,
    ours: Callable[[], float],
    baseline: Callable[[], float],
    rounds: int = ROUNDS,
) -> Figure:
    """Both return seconds. They take turns, after one round that warms the caches."""
    return ratio_of(what, target, [(ours(), baseline()) for _ in range(rounds + 1)][1:])


def guest_seconds(cluster: "Cluster", command: str, user: str = "user1") -> float:
    """How long a bash command takes by the guest's clock, whatever its exit code."""
    timed = f"start=$EPOCHREALTIME\n{{ {command}\n}} >/dev/null 2>&1\necho $start $EPOCHREALTIME"
    start, end = cluster.attempt(f"cd\n{timed}", user=user, timeout=3600).stdout.split()
    return float(end) - float(start)
