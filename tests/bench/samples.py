"""What a run records, and the figures that follow from it."""

import math
import statistics
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bench.workloads import COMPACT_EVERY


@dataclass
class Sample:
    """One commit or compaction, from the end of the one before. The input is always waiting."""

    records: int
    seconds: float
    cpu_seconds: float
    # What our log line says. It can exceed `seconds` when commits overlap.
    logged_seconds: float = 0
    requests: dict[str, int] = field(default_factory=dict)


@dataclass
class Run:
    warm_up: list[Sample]
    commits: list[Sample]
    peak_bytes: int
    compaction: Sample | None = None
    written_bytes: int = 0
    stored_bytes: int = 0
    live_bytes: int = 0

    @property
    def records(self) -> int:
        return sum(each.records for each in self.warm_up + self.commits)

    @property
    def records_a_second(self) -> float:
        return 1 / self._a_record("seconds")

    @property
    def cpu_a_million(self) -> float:
        return 1e6 * self._a_record("cpu_seconds")

    @property
    def median(self) -> float:
        return statistics.median(self._latencies())

    @property
    def p99(self) -> float:
        """By nearest rank, so of fewer than 100 commits it is the slowest."""
        return self._latencies()[math.ceil(0.99 * len(self.commits)) - 1]

    def _latencies(self) -> list[float]:
        return sorted(max(each.seconds, each.logged_seconds) for each in self.commits)

    def _a_record(self, cost: str) -> float:
        total = sum(getattr(each, cost) for each in self.commits)
        if self.compaction:
            total += getattr(self.compaction, cost) * len(self.commits) / COMPACT_EVERY
        return total / sum(each.records for each in self.commits)


class Meter:
    """Reads the clocks of a contender's processes, and of nothing else. It needs Linux."""

    def __init__(self, *pids: int, started: float | None = None):
        """With `started`, the first lap goes back to then, and to the processes' birth."""
        self._pids = pids
        self._time, self._cpu = (started, 0.0) if started else (time.monotonic(), self._used())

    def lap(self, records: int, requests: Counter[str] | None = None) -> Sample:
        now, used = time.monotonic(), self._used()
        sample = Sample(records, now - self._time, used - self._cpu, requests=dict(requests or {}))
        self._time, self._cpu = now, used
        return sample

    def peak_bytes(self) -> int:
        status = (Path(f"/proc/{pid}/status").read_text() for pid in self._pids)
        return sum(int(each.partition("VmHWM:")[2].split()[0]) * 1024 for each in status)

    def _used(self) -> float:
        # The clock that clock_getcpuclockid(3) names. /proc counts only hundredths of a second.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self._pids)
