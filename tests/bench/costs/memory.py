"""Inputs that take far more memory decoded than stored: logs, fetches, sparse and huge rows."""

import json
import random
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from bench.case import MIB, Bench, Case, Finding, memory
from bench.s3 import Store
from bench.samples import Run
from bench.tables import WrongRowsError, live_files
from harness.minio import BUCKET
from harness.process import PATIENCE_SECONDS

Row = dict[str, object]

SMALL, DEFAULT = 128 * MIB, 1024 * MIB
_LARGEST_MESSAGE = 64 * MIB


def wide_logs(bench: Bench) -> Iterator[Finding]:
    count = max(int(180_000 * bench.scale), 100)

    def row(number: int, version: int) -> Row:
        return {"id": f"k{number:06}", "v": version, "body": f"{number:06}-{version}" * 1024}

    # The updates come in another order than the rows, so each log has some for every row group.
    updated = random.Random(1).sample(range(count), count)
    loads = _topic(bench, (row(n, 1) for n in range(count)))
    updates = _topic(bench, (row(n, 2) for n in updated))
    for limit in (DEFAULT, SMALL):
        table = bench.folder / f"logs-{limit}"
        output = _output(table, limit) | {
            "table_type": "merge_on_read",
            "compression": "zstd",
            "compaction": {"max_log_files": 1000},
        }
        yield memory(_consume(bench, loads, count, output).peak_bytes, limit, "the load: ")
        yield memory(_consume(bench, updates, count, output).peak_bytes, limit, "the updates: ")
        yield from _compact(bench, limit)
        _check(table, count, lambda key: row(int(key[1:]), 2))


def compressed_backlog(bench: Bench) -> Iterator[Finding]:
    count = max(int(600_000 * bench.scale), 100)

    def row(number: int) -> Row:
        return {"id": f"k{number:06}", "v": 1, "body": "all work and no play " * 110}

    for partitions in (4, 64):
        table = bench.folder / f"backlog-{partitions}"
        topic = _topic(bench, map(row, range(count)), partitions)
        run = _consume(bench, topic, count, _output(table, SMALL))
        yield memory(run.peak_bytes, SMALL, f"{partitions} partitions: ")
        yield Finding("its CPU", f"{_cpu(run):.1f} s")
        _check(table, count, lambda key: row(int(key[1:])))


def sparse_columns(bench: Bench) -> Iterator[Finding]:
    count = max(int(100_000 * bench.scale), 2000)

    def row(number: int, version: int) -> Row:
        values = {f"c{(number * 7 + n * 398) % 1990}": version + n for n in range(5)}
        return {"id": f"k{number:06}", "v": version} | values

    table = bench.folder / "sparse"
    output = _output(table, SMALL) | {"table_type": "merge_on_read"}
    run = _consume(bench, _topic(bench, (row(n, 1) for n in range(count))), count, output)
    yield memory(run.peak_bytes, SMALL, "the load: ")
    yield Finding(f"its CPU, for {count:,} records of five values", f"{_cpu(run):.1f} s")
    updates = _topic(bench, (row(n, 2) for n in range(0, count, 2)))
    run = _consume(bench, updates, len(range(0, count, 2)), output)
    yield memory(run.peak_bytes, SMALL, "the updates: ")
    yield from _compact(bench, SMALL)
    _check(table, count, lambda key: row(int(key[1:]), 2 - int(key[1:]) % 2))


def huge_records(bench: Bench) -> Iterator[Finding]:
    size = int(30e6 * bench.scale)

    def row(number: int) -> Row:
        return {
            "id": f"k{number}",
            "v": 1,
            "body": random.Random(number).randbytes(size // 2).hex(),
        }

    table = bench.folder / "huge"
    topic = _topic(bench, map(row, range(10)), compression="none")
    run = _consume(bench, topic, 10, _output(table, SMALL))
    yield memory(run.peak_bytes, SMALL)
    _check(table, 10, lambda key: row(int(key[1:])))


def object_store(bench: Bench) -> Iterator[Finding]:
    count = max(int(200_000 * bench.scale), 100)
    every = max(count // 500, 1)

    def row(number: int, version: int) -> Row:
        body = random.Random(number * version).randbytes(1000).hex()
        return {"id": f"k{number:06}", "v": version, "body": body}

    scratch, table = bench.folder / "minio", bench.folder / "remote"
    scratch.mkdir()
    with closing(Store(scratch)) as store:
        output = _output(f"s3://{BUCKET}/t", SMALL) | store.fields()
        loads = _topic(bench, (row(n, 1) for n in range(count)), compression="none")
        yield memory(_consume(bench, loads, count, output).peak_bytes, SMALL, "the load: ")
        # Each commit rewrites every file, while the next microbatches wait in memory.
        updated = [n for start in range(every // 10 + 1) for n in range(start, count, every)]
        updates = _topic(bench, (row(n, 2) for n in updated), compression="none")
        run = _consume(bench, updates, len(updated), output)
        yield memory(run.peak_bytes, SMALL, "the updates: ")
        store.download("t", table)
    changed = set(updated)
    _check(table, count, lambda key: row(int(key[1:]), 1 + (int(key[1:]) in changed)))


def narrow_rows(bench: Bench) -> Iterator[Finding]:
    count = max(int(2_000_000 * bench.scale), 100)

    def row(number: int, version: int) -> Row:
        return {"id": f"k{number:07}", "v": version}

    loads = _topic(bench, (row(n, 1) for n in range(count)))
    table = bench.folder / "logged"
    output = _output(table, SMALL) | {"table_type": "merge_on_read"}
    output |= {"compaction": {"max_log_files": 1000}}
    yield memory(_consume(bench, loads, count, output).peak_bytes, SMALL, "the load: ")
    updates = _topic(bench, (row(n, 2) for n in range(count)))
    yield memory(_consume(bench, updates, count, output).peak_bytes, SMALL, "the updates: ")
    yield from _compact(bench, SMALL)
    _check(table, count, lambda key: row(int(key[1:]), 2))


def large_index(bench: Bench) -> Iterator[Finding]:
    """Even the hashes of these keys, at 8 bytes each, pass the index's share of the limit."""
    count = max(int(7_000_000 * bench.scale), 100)

    def row(number: int, version: int) -> Row:
        return {"id": f"{number * 2654435761 % 2**32:08x}-{number:027}", "v": version}

    updated = random.Random(1).sample(range(count), count // 8)
    loads = _topic(bench, (row(n, 1) for n in range(count)))
    updates = _topic(bench, (row(n, 2) for n in updated))
    changed = set(updated)
    for kind in ("copy_on_write", "merge_on_read"):
        table = bench.folder / kind
        output = _output(table, SMALL) | {"table_type": kind}
        run = _consume(bench, loads, count, output)
        yield memory(run.peak_bytes, SMALL, f"{kind}, the load: ")
        run = _consume(bench, updates, len(updated), output)
        yield memory(run.peak_bytes, SMALL, "the updates: ")
        yield Finding("their CPU", f"{_cpu(run):.1f} s")
        if kind == "merge_on_read":
            yield from _compact(bench, SMALL)
        _check(table, count, lambda key: row(int(key[9:]), 1 + (int(key[9:]) in changed)))


def _output(table: Path | str, limit: int) -> Row:
    fields = {"table": "t", "record_key": ["id"], "precombine": "v"}
    return fields | {"path": str(table), "memory_limit": f"{limit // MIB}MiB"}


def _topic(
    bench: Bench, rows: Iterable[Row], partitions: int = 1, compression: str = "zstd"
) -> str:
    """Fills a new topic, in batches of a megabyte before compression."""
    topic, client = f"memory-{uuid.uuid4()}", {"bootstrap.servers": bench.inputs.address}
    config = {"max.message.bytes": str(_LARGEST_MESSAGE), "retention.ms": "3600000"}
    admin = AdminClient(client)
    admin.create_topics([NewTopic(topic, partitions, 1, config=config)])[topic].result(
        PATIENCE_SECONDS
    )
    settings = {
        "compression.type": compression,
        "linger.ms": 1000,
        "message.max.bytes": _LARGEST_MESSAGE,
        "enable.idempotence": True,
    }
    producer = Producer(client | settings)
    producer.list_topics(topic, PATIENCE_SECONDS)
    for number, row in enumerate(rows):
        producer.produce(topic, json.dumps(row).encode(), None, number // 400 % partitions)
        while len(producer) > 20_000:
            producer.poll(0.01)
    if producer.flush(PATIENCE_SECONDS):
        raise RuntimeError(f"could not fill the topic {topic}")
    return topic


def _consume(bench: Bench, topic: str, count: int, output: Mapping[str, object]) -> Run:
    kafka = {"addresses": [bench.inputs.address], "topics": [topic]}
    kafka |= {"consumer_group": f"bench-{uuid.uuid4()}", "batching": {"period": "1s"}}
    pipeline = {"http": {"enabled": False}, "input": {"kafka": kafka}, "output": {"hudi": output}}
    return bench.ours.consume(pipeline, count, bench.folder)


def _compact(bench: Bench, limit: int) -> Iterator[Finding]:
    """Compacts the table of the pipeline that has run last."""
    arguments = ["table", "compact", "--config", bench.folder / "pipeline.yaml"]
    used = bench.ours.finish(arguments, bench.folder)
    yield memory(used.peak_bytes, limit, "the compaction: ")
    yield Finding("its CPU", f"{used.cpu_seconds:.1f} s")


def _cpu(run: Run) -> float:
    return sum(each.cpu_seconds for each in run.warm_up + run.commits)


def _check(table: Path, count: int, expected: Callable[[str], Row]) -> None:
    """Compares every value of a table without logs, a few rows at a time."""
    keys: set[str] = set()
    rows = 0
    for file in live_files(table):
        for batch in pq.ParquetFile(file).iter_batches(1024):
            found: list[Row] = [{} for _ in range(len(batch))]
            for name, values in zip(batch.schema.names, batch.columns, strict=True):
                if not name.startswith("_hoodie") and values.null_count < len(values):
                    places = pc.indices_nonzero(values.is_valid()).to_pylist()
                    for at, value in zip(places, values.drop_null().to_pylist(), strict=True):
                        found[at][name] = value
            for row in found:
                if row != expected(key := str(row["id"])):
                    raise WrongRowsError(f"{table} has wrong values for {key}")
                keys.add(key)
            rows += len(found)
    if not rows == len(keys) == count:
        raise WrongRowsError(f"{table} has {rows} rows of {len(keys)} keys, not {count}")


CASES = [
    Case("memory-wide-logs", "Logs of 180,000 repetitive rows of 8 KB, with zstd", wide_logs),
    Case("memory-backlog", "A backlog of 2.3 KB records that zstd shrinks", compressed_backlog),
    Case("memory-sparse-columns", "1,990 sparse columns", sparse_columns),
    Case("memory-huge-records", "Ten records of 30 MB", huge_records),
    Case("memory-s3", "400 MB in full files on MinIO, all of which are rewritten", object_store),
    Case("memory-narrow-rows", "2 million rows of two fields, all updated", narrow_rows),
    Case("memory-large-index", "Scattered updates of 7 million rows with long keys", large_index),
]
