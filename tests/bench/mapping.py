"""The one mapping of the benchmark, which adds a ride's day, as each contender spells it.

Flink's is in FlinkWorker.java, and the floor's in floor_worker.py.
"""

import pyarrow as pa
import pyarrow.compute as pc

COLUMN = pa.field("day", pa.string())
BLOBLANG = {"pipeline": {"processors": [{"mutation": "root.day = this.ts.slice(0, 10)"}]}}
SPARK_SQL = "substring(ts, 1, 10) AS day"


def apply(rows: pa.Table, name: str = COLUMN.name) -> pa.Table:
    """Returns the rows that the mapping should make."""
    return rows.append_column(name, pc.utf8_slice_codeunits(rows["ts"], 0, 10))
