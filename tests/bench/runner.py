"""Runs one contender on one workload: makes its table, times it, and checks its rows."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from bench import flink, hudi_rs, inputs, mapping, spark, tables
from bench.data import Stream, hive_type
from bench.inputs import Inputs
from bench.ours import Ours, columns
from bench.proxy import Proxy
from bench.s3 import Store
from bench.samples import Run
from bench.worker import Worker
from bench.workloads import COMPACT_EVERY, Workload
from harness import hadoop

# In the order of their runs, so that a run which is cut off loses what matters least.
CONTENDERS = (
    *("ours", "ours-indexed", "floor", "spark", "spark-bulk", "spark-bucket"),
    *("flink", "flink-bucket", "spark-record", "spark-simple", "hudi-rs"),
)
CORES = len(os.sched_getaffinity(0))

_FIVE_RIDES = Path(__file__).resolve().parents[2] / "resources/rides.jsonl"
_STARTS = 7
_INDEXED_WORKLOADS = ("load-rides", "recent-cow", "scattered-cow", "scattered-mor")
# The starting tables are ours, and differ only as a contender needs.
_BUCKETED = {"index": "bucket", "buckets": spark.BUCKETS}
_BASE_FIELDS: dict[str, Mapping[str, object]] = {
    "hudi-rs": {"table_version": 9},
    "spark-bucket": _BUCKETED,
    "flink-bucket": _BUCKETED,
}


def enters(contender: str, workload: Workload) -> bool:
    match contender:
        case "ours":
            return True
        case "ours-indexed":
            return workload.kind == "s3" or workload.name in _INDEXED_WORKLOADS
        case "spark-bulk":
            return workload.kind == "load"
        case "flink" | "flink-bucket":
            return workload.kind in ("stream", "upsert")
        case "hudi-rs":
            return workload.kind == "upsert" and workload.name != "small-commits"
    return workload.kind in ("load", "stream", "upsert")


@dataclass
class Runner:
    ours: Ours
    inputs: Inputs
    # Starting tables, which later runs share, and this run's own files.
    bases: Path
    scratch: Path
    # How long Spark and hudi-rs are timed on a workload.
    seconds: float = 20
    keep: bool = False
    # Whether a starting table that another binary wrote will do.
    old_tables: bool = False

    def __post_init__(self) -> None:
        self._peers = ExitStack()
        self._spark: Worker | None = None

    def close(self) -> None:
        self._peers.close()

    def measure(self, contender: str, workload: Workload) -> Run:
        folder = self.scratch / f"{workload.name}-{contender}"
        folder.mkdir(parents=True)
        if workload.kind == "start":
            run = self._starts(workload.stream, folder)
        else:
            run = self._checked(contender, workload, folder / "rides")
        if not self.keep:
            shutil.rmtree(folder)
        return run

    def _checked(self, contender: str, workload: Workload, table: Path) -> Run:
        stream = workload.stream
        if workload.base and contender != "floor":
            base = self._base(workload.base, _BASE_FIELDS.get(contender, {}))
            tables.clone(base, table, workload.merge_on_read)
        before = tables.sizes(table)

        if contender.startswith("ours"):
            run = self._run_ours(workload, table, indexed=contender == "ours-indexed")
        elif contender.startswith("spark"):
            run = self._run_spark(contender, workload, table)
        elif contender.startswith("flink"):
            run = self._run_flink(contender, workload, table)
        else:
            run = self._run_on_files(contender, workload, table)

        if workload.kind == "stream" and workload.timed:
            every, first = run.warm_up + run.commits, workload.timed.start
            run.warm_up, run.commits = every[:first], every[first:]
        if contender == "ours" and workload.kind == "scaling":
            self.ours.finish_compaction(table)
        merges = contender != "floor"
        rows = stream.table_after(run.records) if merges else stream.first(run.records)
        tables.check(table, mapping.apply(rows) if workload.mapped else rows, hudi=merges)
        if workload.compacts and contender != "floor":
            _check_one_compaction(table, before)
        after = tables.sizes(table)
        run.written_bytes = sum(size for file, size in after.items() if file not in before)
        run.stored_bytes = sum(after.values())
        run.live_bytes = sum(after[file] for file in tables.live_files(table))
        return run

    def _run_ours(self, workload: Workload, table: Path, indexed: bool) -> Run:
        stream, topic = workload.stream, self.inputs.topic(workload.stream)
        output: dict[str, object] = {"path": str(table)}
        if indexed:
            output["metadata_table"] = "enable"
        if workload.compacts:
            output["compaction"] = {"max_log_files": COMPACT_EVERY}
        if workload.mapped:
            output["schema"] = columns(workload.schema)
            pipeline = self.ours.pipeline(topic, stream, output) | mapping.BLOBLANG
            _settle()
            return self.ours.consume(pipeline, stream.batch * stream.batches, table.parent)
        if workload.kind != "s3":
            _settle()
            return self.ours.run(topic, stream, output, table.parent, workload.compacts)

        prefix = str(uuid.uuid4())
        output["path"] = self._store.upload(table, prefix)
        with closing(Proxy(self._store.endpoint, workload.delay_ms / 1000)) as proxy:
            output["s3"] = self._store.fields()["s3"] | {"endpoint": proxy.endpoint}
            _settle()
            run = self.ours.run(topic, stream, output, table.parent, requests=proxy.take)
        self._store.download(prefix, table)
        return run

    def _run_spark(self, contender: str, workload: Workload, table: Path) -> Run:
        stream = workload.stream
        job = {
            "kafka": {
                "kafka.bootstrap.servers": self.inputs.address,
                "subscribe": self.inputs.topic(stream),
                "startingOffsets": "earliest",
                "maxOffsetsPerTrigger": str(stream.batch),
                # A topic of one partition is still parsed on every core.
                "minPartitions": str(CORES),
            },
            "columns": ", ".join(f"{each.name} {hive_type(each.type)}" for each in stream.schema),
            "mapped": [mapping.SPARK_SQL] if workload.mapped else [],
            "options": spark.options(contender, workload, CORES),
        }
        # One session serves every workload, so only a new one needs a long warm-up.
        warm_up = self.seconds / 2 if self._spark else self.seconds * 3
        if not self._spark:
            self._spark = self._peers.enter_context(closing(spark.start(self.scratch, CORES)))
        _settle()
        try:
            timing = workload.compacts, self.seconds, warm_up, workload.timed
            return self._spark.run(table, job, stream.batch, stream.batches, *timing)
        except Exception:
            self._spark.close()
            self._spark = None
            raise

    def _run_flink(self, contender: str, workload: Workload, table: Path) -> Run:
        stream, job = workload.stream, flink.job(contender, workload, table, CORES)
        job["files"] = [str(file) for file in self.inputs.files(stream)]
        _settle()
        with closing(flink.start(table.parent)) as worker:
            timing = workload.compacts, self.seconds, self.seconds * 3, workload.timed
            return worker.run(table, job, stream.batch, stream.batches, *timing)

    def _run_on_files(self, contender: str, workload: Workload, table: Path) -> Run:
        stream = workload.stream
        files = [str(file) for file in self.inputs.files(stream)]
        job = {"files": files, "schema": list(stream.schema.serialize().to_pybytes())}
        if contender == "floor":
            job["mapped"] = workload.mapped
            command = [sys.executable, "-I", Path(__file__).with_name("floor_worker.py")]
            compacts, seconds = False, None
        else:
            command, compacts, seconds = [hudi_rs.writer()], workload.compacts, self.seconds / 2
        _settle()
        with closing(Worker(command, table.parent / "log", hadoop.environment())) as worker:
            return worker.run(table, job, stream.batch, stream.batches, compacts, seconds)

    def _starts(self, stream: Stream, folder: Path) -> Run:
        """Each sample is a new process, from its start to its commit."""
        messages = [line for line in _FIVE_RIDES.read_bytes().splitlines() if line]
        rides = sorted(map(json.loads, messages), key=lambda ride: ride["ts"])
        newest = {ride["ride_id"]: ride for ride in rides}
        expected = pa.Table.from_pylist(list(newest.values())).sort_by("ts")
        topic, runs = self.inputs.topic_of(messages), []
        _settle()
        for number in range(_STARTS):
            table = folder / f"rides-{number}"
            runs.append(self.ours.run(topic, stream, {"path": str(table)}, folder))
            tables.check(table, expected)
        return Run([], [run.warm_up[0] for run in runs], max(run.peak_bytes for run in runs))

    def _base(self, stream: Stream, fields: Mapping[str, object]) -> Path:
        """Returns the table that a stream of new rows leaves, without its old versions."""
        folder = self.bases / "-".join([inputs.name(stream), *map(str, fields.values())])
        stamp = folder / "binary"
        if stamp.exists() and (self.old_tables or stamp.read_text() == self._binary_digest):
            return folder / "rides"
        progress(f"  making a table of {stream.batch * stream.batches:,} rows")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        output = {"path": str(folder / "rides"), "retention": {"period": "1ms", "commits": 1}}
        ours, topic = self.ours, self.inputs.topic(stream)
        if "buckets" in fields:
            # Each commit rewrites every bucket, so there are few.
            output["operation"] = "insert"
            ours = replace(ours, overrides=[f"input.kafka.batching.byte_size={1 << 30}"])
            stream = replace(stream, batch=stream.batch * stream.batches // 10, batches=10)
        ours.run(topic, stream, output | dict(fields), folder)
        stamp.write_text(self._binary_digest)
        return folder / "rides"

    @cached_property
    def _binary_digest(self) -> str:
        return hashlib.sha256(self.ours.binary.read_bytes()).hexdigest()

    @cached_property
    def _store(self) -> Store:
        scratch = Path(tempfile.mkdtemp(prefix="minio-", dir=self.scratch))
        return self._peers.enter_context(closing(Store(scratch)))


def progress(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def _check_one_compaction(table: Path, before: Mapping[Path, int]) -> None:
    """Any other number would make the contenders' work unequal."""
    commits = [*table.glob(".hoodie/[0-9]*.commit"), *table.glob(".hoodie/timeline/[0-9]*.commit")]
    done = [file for file in commits if file not in before]
    if len(done) != 1:
        raise RuntimeError(f"{table} was compacted {len(done)} times, not once")


def _settle() -> None:
    """Writes out what the preparations left in memory, so that no contender's sync waits for it."""
    os.sync()
