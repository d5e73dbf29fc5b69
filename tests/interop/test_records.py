"""Deletes, and rows that move between partitions."""

import base64
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from harness import layout
from harness.model import DELETED, Row, Spec

ZONED = Spec({"id": "string", "v": "bigint", "zone": "string"}, ("id",), ("zone",), "v")


def row(key: str, v: int, zone: str) -> Row:
    return {"id": key, "v": v, "zone": zone}


def delete(key: str, **fields) -> Row:
    return {"id": key, DELETED: True} | fields


@pytest.fixture(scope="module")
def thinned(new_table):
    table = new_table(ZONED).write(
        [row(key, 5, zone) for key, zone in ("an", "bn", "cn", "dn", "de", "es", "fs", "ge")],
        [
            delete("a", v=5, zone="n"),
            delete("b", v=4, zone="n"),  # too old
            delete("c", v=6, zone="n"),
            row("c", 6, "n"),
            delete("d"),  # from both of its partitions
            delete("e", zone="s"),
            delete("f", v=9),
        ],
    )
    (emptied,) = layout.base_files(table.path / "zone=s", layout.instants(table.path)[-1])
    assert pq.read_metadata(emptied).num_rows == 0
    assert sorted(r["id"] for r in table.model.rows()) == ["b", "c", "g"]
    return table


def test_deletes(thinned, reader):
    thinned.check(reader)
    thinned.check(reader, as_of=0)


def test_an_emptied_file_group_is_written_again(thinned, spark, hudi_rs, binary, tmp_path):
    table = thinned.copy(tmp_path)

    table.spark_write(spark, [row("e", 1, "s"), row("b", 6, "n")], {"hoodie.index.type": "BLOOM"})
    table.write([row("e", 2, "s"), row("f", 9, "s"), delete("b")])

    table.check(spark, hudi_rs, binary)


def test_spark_finds_keys_in_every_row_of_a_bloom_filter(new_table, spark):
    # The first commit is small, since it sizes the filter for four times its keys.
    last_digits = [{0}, {1, 2, 3}, {4, 5, 6}, {7, 8, 9}]
    commits = [[n for n in range(600) if n % 10 in digits] for digits in last_digits]
    table = new_table(ZONED).write(*([row(f"k{n}", 1, "n") for n in keys] for keys in commits))
    (file,) = layout.base_files(table.path, layout.instants(table.path)[-1])
    bloom = base64.b64decode(pq.read_metadata(file).metadata[b"org.apache.hudi.bloomfilter"])
    assert int.from_bytes(bloom[21:25], "big") == 3, "the test needs a filter of several rows"

    table.spark_write(
        spark, [row(f"k{n}", 2, "n") for n in range(0, 600, 7)], {"hoodie.index.type": "BLOOM"}
    )

    table.check(spark)


@pytest.fixture(scope="module")
def moved(new_table):
    return new_table(replace(ZONED, settings={"index": "global"})).write(
        [row("a", 1, "n"), row("b", 1, "n"), row("c", 1, "e"), row("d", 1, "n")],
        [row("a", 3, "s"), row("c", 2, "n")],
        [row("a", 2, "n"), row("b", 2, "w"), row("b", 3, "s")],
    )


def test_rows_move_in_one_commit(moved, reader):
    moved.check(reader)
    moved.check(reader, as_of=1)


@pytest.mark.parametrize("index", ["GLOBAL_BLOOM", "GLOBAL_SIMPLE"])
def test_sparks_global_index_finds_moved_rows(moved, spark, hudi_rs, binary, tmp_path, index):
    table = moved.copy(tmp_path)

    options = {"hoodie.index.type": index}
    table.spark_write(spark, [row("a", 4, "n"), row("b", 4, "s"), row("c", 4, "e")], options)
    table.check(binary)
    table.write([row("a", 5, "w"), row("c", 3, "s")])

    table.check(spark, hudi_rs, binary)
