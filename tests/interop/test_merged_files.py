"""Commits that move the rows of one small file group into another, or cut a file's pages."""

import base64
import itertools
import random
import struct
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness import layout
from harness.binary import table_command
from harness.daft import Daft
from harness.model import DELETED, Spec
from harness.spark import table_options
from harness.table import Table
from test_clustering import COW, MATRIX, RELEASES, kinds, validate_metadata_table

SCHEMA = {"id": "string", "v": "bigint", "rank": "bigint", "note": "string", "zone": "string"}
# The first keys fill one file group, and the others a smaller one.
STAYING, MOVING = range(200), range(200, 280)
# Hudi 0.15 records no merge mode for copy-on-write, and its CREATE TABLE drops ours, with the zone.
EVENT_TIME, ZONE = {"merge_mode": "event_time"}, "UTC"
# Spark would add a key that its index has missed to a small file, whose merge could hide the miss.
NO_SMALL_FILES = {"hoodie.parquet.small.file.limit": "0"}
# In Thrift's compact form, this starts the header of a data page with 1,024 values.
SHORT_PAGE = b"\x1c\x15\x80\x10\x15"
_names = itertools.count()


def rows(keys, v: int) -> list[dict]:
    note = {key: random.Random(key).randbytes(1000).hex() for key in keys}
    return [
        {"id": f"k{key:03}", "v": v, "rank": key, "note": note[key], "zone": "n"} for key in keys
    ]


def before_merge(new_table, version: int = 6, kind: str = COW, **settings) -> Table:
    settings |= EVENT_TIME | {"table_type": kind, "table_version": str(version)}
    return fill(new_table(Spec(SCHEMA, ("id",), ("zone",), "v", settings=settings)))


def fill(table: Table, output: dict | None = None) -> Table:
    """Leaves a table whose next new row has its two file groups merged."""
    changes = [*rows([0, 200], 2), rows([201], 2)[0] | {DELETED: True}]
    batches = rows(STAYING, 1), rows(MOVING[:10], 1), rows(MOVING[10:], 1), changes
    return table.write(*batches, output=output)


def merge(table: Table, output: dict | None = None) -> Table:
    table.write(rows([900], 1), output=output)
    newest = layout.base_files(table.path, layout.writes(table.path)[-1])
    groups = {file.name.partition("_")[0] for file in layout.base_files(table.path)}
    assert len(newest) == len(groups) == 2
    assert min(file.stat().st_size for file in newest) < 20_000
    return table


@kinds(("0.15.0", COW))
def test_rows_only_move(new_table, spark_with, hudi_rs, release, kind):
    spark = spark_with(release)
    table = merge(before_merge(new_table, RELEASES[release], kind, metadata_table="enable"))

    table.check(spark, hudi_rs, table.binary)
    for commit in (0, 2, 3):
        table.check(spark, table.binary, since=commit)
    table.check(spark, hudi_rs, as_of=3)
    table.binary.verify(table.path)
    validate_metadata_table(spark, table)

    table.spark_write(spark, rows([1, 202, 900, 901], 3)).write(rows([2, 203, 902], 3))
    table.check(spark, hudi_rs, table.binary)
    table.binary.verify(table.path)


@MATRIX
def test_daft_reads_the_moved_rows_once(new_table):
    merge(before_merge(new_table)).check(Daft())


@MATRIX
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("index", ["RECORD_INDEX", "BLOOM"])
def test_sparks_indexes_find_the_moved_rows(new_table, spark_with, hudi_rs, release, index):
    spark, table = spark_with(release), new_table(Spec(SCHEMA, ("id",), ("zone",), "v"))
    options = table_options(table.spec) | {
        "hoodie.index.type": index,
        "hoodie.metadata.record.index.enable": str(index == "RECORD_INDEX").lower(),
        # The default puts 431 KB in the smallest file.
        "hoodie.index.bloom.num_entries": "1000",
    }
    table.spark_write(spark, rows([0], 0), options)
    output = {"merge_mode": "commit_time"} if release == "0.15.0" else {}
    merge(fill(table, output), output).binary.verify(table.path)

    table.spark_write(spark, rows([0, 199, 200, 201, 279, 900], 3), options | NO_SMALL_FILES)
    table.check(spark, hudi_rs, table.binary)


def bloom_rows(file: Path) -> list[bytes]:
    """Returns the bit vectors of the filter in a file's footer."""
    data = base64.b64decode(pq.read_metadata(file).metadata[b"org.apache.hudi.bloomfilter"])
    (count,), body = struct.unpack(">i", data[21:25]), data[25:]
    size = len(body) // count
    return [body[start : start + size] for start in range(0, len(body), size)]


@kinds()
def test_sparks_bloom_index_reads_joined_filters(new_table, spark_with, hudi_rs, release, kind):
    settings = {"table_type": kind, "table_version": str(RELEASES[release])}
    table = new_table(Spec(SCHEMA, ("id",), ("zone",), "v", settings=settings))
    # Both groups start with few rows, and so with filters of the same size.
    table.write(rows(STAYING[:10], 1), rows(STAYING[10:], 1))
    table.write(rows(MOVING[:10], 1), rows(MOVING[10:], 1))
    commits = layout.writes(table.path)
    (staying,), (moving,) = (layout.base_files(table.path, commits[n]) for n in (1, 3))

    newest = layout.base_files(table.path, layout.writes(merge(table).path)[-1])
    merged = max(newest, key=lambda file: file.stat().st_size)
    assert bloom_rows(merged) == bloom_rows(moving) + bloom_rows(staying)

    spark = spark_with(release)
    table.check(spark, hudi_rs)
    options = table_options(table.spec) | NO_SMALL_FILES | {"hoodie.index.type": "BLOOM"}
    table.spark_write(spark, rows([*STAYING, *MOVING, 900], 3), options)
    table.check(spark, hudi_rs, table.binary)
    table.binary.verify(table.path)


@MATRIX
@pytest.mark.parametrize("release", RELEASES)
def test_cut_pages_read_right(new_table, spark_with, hudi_rs, release):
    def narrow(keys, v: int) -> list[dict]:
        changed = ({"rank": key * 10 + v, "note": f"{key:04}-{v}"} for key in keys)
        return [row | change for row, change in zip(rows(keys, v), changed, strict=True)]

    settings = {"table_version": str(RELEASES[release])}
    table = new_table(Spec(SCHEMA, ("id",), ("zone",), "v", settings=settings))
    table.write(narrow(range(5000), 1), narrow([1023, 3000], 2))
    # The third commit edits the ends of some short pages, and copies the others.
    table.write([*narrow([1024, 4095], 3), narrow([2047], 3)[0] | {DELETED: True}])
    files = (layout.base_files(table.path, commit)[0] for commit in layout.writes(table.path))
    whole, cut, edited = (file.read_bytes().count(SHORT_PAGE) for file in files)
    assert whole == 0
    assert min(cut, edited) >= 4

    spark = spark_with(release)
    table.check(spark, hudi_rs, table.binary)
    table.check(spark, hudi_rs, as_of=1)
    table.check(spark, hudi_rs, where=("rank", "=", 10243))
    table.spark_write(spark, narrow([1025, 4096], 4)).check(spark, hudi_rs, table.binary)
    table.binary.verify(table.path)


def named(spark, table: Table) -> str:
    name = f"merged{next(_names)}"
    spark.sql(f"create table {name} using hudi location '{table.path}'")
    return name


@kinds()
def test_sparks_statements_change_moved_and_new_rows(new_table, spark_with, hudi_rs, release, kind):
    spark = spark_with(release, ZONE)
    table = merge(before_merge(new_table, RELEASES[release], kind)).write(rows([901], 1))
    name = named(spark, table)

    spark.sql(
        f"delete from {name} where rank in (202, 900)",
        f"update {name} set v = 5 where rank in (203, 901)",
    )
    table.model.commit([row | {DELETED: True} for row in rows([202, 900], 1)], forgetful=True)
    table.model.commit(rows([203, 901], 5))

    table.write(rows([902], 1)).check(spark, hudi_rs, table.binary)
    table.binary.verify(table.path)


@kinds()
@pytest.mark.parametrize("statement", ["delete from {}", "update {} set v = 5"])
def test_a_statement_that_missed_the_moved_rows_stops_the_run(
    new_table, spark_with, hudi_rs, release, kind, statement
):
    spark, table = spark_with(release, ZONE), before_merge(new_table, RELEASES[release], kind)
    name = named(spark, table)
    # A session keeps the files that it has listed.
    spark.select(f"select max(rank) from {name} where zone = 'n'")
    moved_at = layout.writes(merge(table).path)[-1]

    spark.sql(f"{statement.format(name)} where rank = 202")

    source = table.binary.file_input(rows([901], 1))
    refusal = table.binary.refusal(source, {"hudi": {"path": str(table.path)} | EVENT_TIME})
    assert "misdirected commit" in refusal
    assert f"after commit {moved_at} had moved them" in refusal
    assert f"table restore --to {moved_at}" in refusal

    table_command("restore", table.path, "--to", moved_at, "--yes")
    table.write(rows([901], 1)).check(spark, hudi_rs, table.binary)
    table.binary.verify(table.path)
