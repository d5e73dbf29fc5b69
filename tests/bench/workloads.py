"""What is measured. A scale shrinks tables and batches, and leaves the number of commits."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from bench import mapping
from bench.data import Stream

# Every contender compacts once in so many commits, which is our default.
COMPACT_EVERY = 20
S3_DELAY_MS = 30
_BATCH = 100_000
_TIMED_OF_A_LOAD = range(12, 17)
# After 15 commits, the table has more keys than the updates are drawn from.
_TIMED_OF_THE_STREAM = range(15, 25)


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    kind: Literal["load", "stream", "upsert", "start", "scaling", "s3"]
    stream: Stream
    # What the table holds beforehand.
    base: Stream | None = None
    merge_on_read: bool = False
    delay_ms: int = 0
    # A commit costs more as a new table grows, so Spark and Flink are timed on fixed commits,
    # counted from 0. On a stream, so is everyone else.
    timed: range | None = None

    @property
    def mapped(self) -> bool:
        """Whether each message passes through the mapping."""
        return self.kind == "stream"

    @property
    def schema(self) -> pa.Schema:
        """The table's columns."""
        return self.stream.schema.append(mapping.COLUMN) if self.mapped else self.stream.schema

    @property
    def compacts(self) -> bool:
        """Whether the run ends with a compaction, which is timed."""
        return self.merge_on_read and self.kind == "upsert"


def workloads(scale: float) -> list[Workload]:
    batch = max(round(_BATCH * scale / 80), 1) * 80
    rows = 100 * batch

    def load(name: str, stream: Stream, what: str) -> Workload:
        title = f"Load {short(stream.batch * stream.batches)} {what}"
        return Workload(name, title, "load", stream, timed=_TIMED_OF_A_LOAD)

    def updates(
        table: int, batches: int, size: int = batch, recent: bool = False, cities: int = 8
    ) -> tuple[Stream, Stream]:
        """Recent keys are the newest twentieth of the table's."""
        among = range(table - table // 20 if recent else 0, table)
        commits = next(n for n in (1, 2, 5, 10, 20, 50, 100) if table <= n * _BATCH)
        return (
            Stream("rides", "updates", size, batches, cities, among),
            Stream("rides", "ascending", table // commits, commits, cities),
        )

    def upsert(name: str, what: str, streams: tuple[Stream, Stream]) -> Workload:
        title = f"{short(streams[0].batch)}-row upserts into {short(rows)} rows, {what}"
        return Workload(name, title, "upsert", *streams, merge_on_read=name.endswith("mor"))

    def scaling(name: str, title: str, streams: tuple[Stream, Stream]) -> Workload:
        return Workload(f"scaling-{name}", title, "scaling", *streams, merge_on_read=True)

    def s3(name: str, what: str, delay: int) -> Workload:
        title = f"100-row upserts into {short(small)} rows, recent keys, {what}"
        streams = updates(small, 16, size=100, recent=True)
        return Workload(f"s3-{name}-{delay}ms", title, "s3", *streams, name == "mor", delay)

    small = rows // 10
    return [
        load("load-rides", Stream("rides", "random", batch, 50), "rides with random keys"),
        load("load-nested", Stream("nested", "random", batch // 2, 20), "nested records of 1.2 KB"),
        Workload(
            "stream-mapped",
            f"{short(batch)}-row commits through a mapping, 30% of them updates of the last"
            f" {short(10 * batch)} keys, copy-on-write",
            "stream",
            Stream("rides", "mixed", batch, _TIMED_OF_THE_STREAM.stop, recent=10 * batch),
            timed=_TIMED_OF_THE_STREAM,
        ),
        upsert("recent-cow", "recent keys, copy-on-write", updates(rows, 16, recent=True)),
        upsert("scattered-cow", "scattered keys, copy-on-write", updates(rows, 8)),
        upsert("scattered-mor", "scattered keys, merge-on-read", updates(rows, COMPACT_EVERY)),
        upsert("small-commits", "recent keys, copy-on-write", updates(rows, 101, 100, recent=True)),
        Workload(
            "five-rides",
            "The five rides, from process start",
            "start",
            Stream("rides", "random", 5, 1),
        ),
        scaling("base", f"{short(small)} rows, 8 partitions, 8 commits", updates(small, 8)),
        scaling("table", "Ten times the table", updates(rows, 8)),
        scaling("partitions", "Ten times the partitions", updates(small, 8, cities=80)),
        scaling("input", "Ten times the input", updates(small, 80)),
        *(s3("cow", "copy-on-write", delay) for delay in (0, S3_DELAY_MS)),
        *(s3("mor", "merge-on-read", delay) for delay in (0, S3_DELAY_MS)),
    ]


def short(number: int) -> str:
    for unit, suffix in ((10**6, "M"), (10**3, "k")):
        if number >= unit:
            return f"{number / unit:g}{suffix}"
    return str(number)
