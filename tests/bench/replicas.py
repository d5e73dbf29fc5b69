"""Measures what limits the writers of one table: the lock, under a store's latency."""

import argparse
import hashlib
import itertools
import json
import os
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from bench.proxy import Proxy
from bench.results import machine
from harness.binary import EXECUTABLE, Binary, hudi_output
from harness.minio import BUCKET, Minio
from harness.model import Row, Spec
from harness.piped import PipedWriter
from harness.remote import RemoteTable

BATCH = 10
SCHEMA = {"id": "bigint", "v": "bigint"}
BUCKETS = {"table_type": "merge_on_read", "table_version": "9", "index": "bucket", "buckets": 1}
MODES = {"insert": {"operation": "insert"}, "buckets": BUCKETS, "turns": {}}
HEAD = (
    "Commits",
    "Writers",
    "Commits/s",
    "Under the lock, a commit",
    "Lock in use",
    "Calls a commit",
    "Fewest, most of a writer",
    "Longest commit",
)


class LockWatch(Proxy):
    """Also times the table lock, from the writes to its file."""

    def __init__(self, upstream: str):
        super().__init__(upstream, 0)
        self._holds: list[float] = []
        # By owner: when it took the lock, and the ETags of what it has written.
        self._owners: dict[str, tuple[float, set[bytes]]] = {}

    def delay(self, seconds: float) -> None:
        self._delay_seconds = seconds

    def take_holds(self) -> list[float]:
        holds, self._holds = self._holds, []
        return holds

    def observe(self, request_line: str, headers: dict[bytes, bytes], part: bytes) -> None:
        if "table_lock.json" not in request_line or b"if-match" not in headers:
            return
        state, now = json.loads(part), time.monotonic()
        since, written = self._owners.pop(state["owner"], (now, set()))
        if state["expired"]:
            self._holds.append(now - since)
            return
        # A write over another's is a try at the lock, and only an owner's last try has won.
        if headers[b"if-match"].strip(b' "') not in written:
            since = now
        self._owners[state["owner"]] = since, written | {hashlib.md5(part).hexdigest().encode()}


@dataclass
class Level:
    # The seconds of each commit, by writer.
    commits: list[list[float]]
    seconds: float
    held_seconds: float
    calls: int

    def cells(self) -> list[str]:
        counts = [len(each) for each in self.commits]
        total = sum(counts)
        return [
            str(len(counts)),
            f"{total / self.seconds:.2f}",
            f"{self.held_seconds / total * 1000:.0f} ms",
            f"{self.held_seconds / self.seconds:.0%}",
            f"{self.calls / total:.0f}",
            f"{min(counts)}, {max(counts)}",
            f"{max(map(max, self.commits)):.1f} s",
        ]


def measure(
    binary: Binary, minio: Minio, mode: str, counts: Sequence[int], delay: float, scale: float
) -> Iterator[Level]:
    """Adds writers to one table. Each starts a commit as soon as its last has ended."""
    spec = Spec(SCHEMA, ("id",), (), "v", MODES[mode])
    uri, numbers, sent = f"s3://{BUCKET}/{mode}", itertools.count(), []

    def batch() -> list[Row]:
        n = next(numbers)
        first = n * BATCH if mode == "insert" else n % 10 * BATCH
        sent.append([{"id": first + i, "v": n} for i in range(BATCH)])
        return sent[-1]

    def work(writer: PipedWriter, until: float) -> list[float]:
        laps = [time.monotonic()]
        while len(laps) == 1 or laps[-1] < until:
            writer.write(batch())
            laps.append(time.monotonic())
        return [end - start for start, end in itertools.pairwise(laps)]

    with ThreadPoolExecutor(max(counts)) as pool, ExitStack() as stack:
        proxy = stack.enter_context(closing(LockWatch(minio.endpoint)))
        s3 = minio.fields()["s3"] | {"endpoint": proxy.endpoint}
        output = hudi_output(Path(mode), spec) | {"path": uri, "s3": s3}
        writers: list[PipedWriter] = []
        for count in counts:
            proxy.delay(0)
            known = len(writers)
            for _ in range(count - known):
                writers.append(stack.enter_context(closing(PipedWriter(binary, output))))
            # A writer shares once it has committed, and then seen another's commit.
            for writer in writers[known:] + writers[known if known > 1 else 0 :]:
                writer.write(batch())
            proxy.delay(delay)
            proxy.take(), proxy.take_holds()
            start = time.monotonic()
            until = start + scale * (3 + count * 0.6)
            commits = list(pool.map(work, writers, itertools.repeat(until)))
            seconds = time.monotonic() - start
            yield Level(commits, seconds, sum(proxy.take_holds()), proxy.take().total())

    table = RemoteTable(binary, uri, spec, {})
    table.model.commit(itertools.chain(*sent))
    table.check(table.read("--s3-endpoint", minio.endpoint, env=minio.environment()))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-replicas BENCH_ARGS=", description=__doc__)
    add = parser.add_argument
    add("--modes", nargs="+", choices=MODES, default=["insert", "turns"])
    add("--writers", nargs="+", type=int, default=[1, 2, 4, 8, 16, 32])
    add("--latency", type=float, default=30, help="milliseconds added to each storage request")
    add("--scale", type=float, default=1, help="a factor for how long each row is measured")
    chosen = parser.parse_args()
    if min(chosen.writers) < 1 or chosen.latency < 0 or chosen.scale <= 0:
        parser.error("--writers and --scale must be above 0, and --latency at least 0")
    return chosen


def main() -> None:
    chosen, loads = arguments(), []
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory() as folder, closing(Minio(Path(folder))) as minio:
        binary, counts = Binary(Path(folder)), sorted(set(chosen.writers))
        print(f"| {' | '.join(HEAD)} |\n{'|---' * len(HEAD)}|")
        for mode in dict.fromkeys(chosen.modes):
            for level in measure(binary, minio, mode, counts, chosen.latency / 1000, chosen.scale):
                print(f"| {' | '.join([mode, *level.cells()])} |", flush=True)
                loads.append(os.getloadavg()[0])
        hardware = machine(EXECUTABLE, Path(folder))["Hardware"]
        print(f"\n{hardware}; mean load {statistics.mean(loads):.1f}")


if __name__ == "__main__":
    main()
