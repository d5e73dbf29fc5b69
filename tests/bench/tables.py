"""Copies, weighs and checks tables, without the binary's help."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from hudi import HudiReadOptions, HudiTable

from harness import layout

_KEY, _PARTITION = "_hoodie_record_key", "_hoodie_partition_path"


class WrongRowsError(Exception):
    """A contender's table is not what its input should have made."""


def clone(source: Path, table: Path, merge_on_read: bool) -> None:
    """Copies a table that has no logs, and may therefore change its type. Data is hard-linked."""

    def copy(old: str, new: str) -> None:
        (os.link if old.endswith(".parquet") else shutil.copy)(old, new)

    shutil.copytree(source, table, copy_function=copy)
    if merge_on_read:
        properties = table / ".hoodie/hoodie.properties"
        properties.write_text(properties.read_text().replace("COPY_ON_WRITE", "MERGE_ON_READ"))


def sizes(table: Path) -> dict[Path, int]:
    return {path: path.stat().st_size for path in table.rglob("*") if path.is_file()}


def live_files(table: Path) -> list[Path]:
    """Returns each file group's newest base file."""
    files = sorted(layout.base_files(table), key=lambda file: file.name.rpartition("_")[2])
    return list({(file.parent, file.name.partition("_")[0]): file for file in files}.values())


def check(table: Path, expected: pa.Table, hudi: bool = True) -> None:
    """Compares every value, and each row's key and partition path. `expected` is in `ts` order."""
    columns = [_KEY, _PARTITION, *expected.column_names]
    if hudi:
        batches = HudiTable(str(table)).read(HudiReadOptions(projection=columns))
        parts = [pa.table(batch) for batch in batches]
    else:
        parts = [pq.read_table(file, columns=columns) for file in layout.base_files(table)]
    if (count := sum(map(len, parts))) != len(expected):
        raise WrongRowsError(f"{table} has {count} rows, not {len(expected)}")

    expected = expected.append_column(_KEY, expected["ride_id"])
    paths = pc.binary_join_element_wise("city", expected["city"], "=")
    expected = expected.append_column(_PARTITION, paths)
    found = pa.concat_tables(
        part.select(expected.column_names).cast(expected.schema) for part in parts
    )
    order = pc.sort_indices(found["ts"].cast(pa.timestamp("s")).combine_chunks())

    def compare(column: str) -> None:
        if not found[column].take(order).equals(expected[column]):
            raise WrongRowsError(f"{table} has wrong values in {column}")

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(compare, expected.column_names))

    for file in live_files(table):
        if (codec := pq.read_metadata(file).row_group(0).column(0).compression) != "SNAPPY":
            raise WrongRowsError(f"{file} is compressed with {codec}, not snappy")
