"""The benchmark's harness on a few rows. Nothing here depends on a time."""

from contextlib import closing

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bench import report, tables
from bench.data import Stream
from bench.inputs import Inputs
from bench.ours import Ours
from bench.results import Results
from bench.runner import Runner
from bench.workloads import Workload
from harness.binary import EXECUTABLE

LOAD = Workload("load-nested", "", "load", Stream("nested", "random", 16, 3))
UPDATES = Stream("rides", "updates", 16, 3, among=range(80))
UPSERT = Workload("scattered-cow", "", "upsert", UPDATES, Stream("rides", "ascending", 80, 1))


@pytest.fixture
def runner(broker, binary, tmp_path):
    ours, inputs = Ours(EXECUTABLE, broker.address), Inputs(broker, tmp_path / "files")
    with closing(Runner(ours, inputs, tmp_path / "tables", tmp_path, keep=True)) as runner:
        yield runner


def test_runs_are_saved_and_reported(runner, tmp_path):
    results = Results(0.001, {})
    for contender in ("ours", "floor"):
        run = runner.measure(contender, LOAD)
        assert [each.records for each in run.warm_up + run.commits] == [16, 16, 16]
        assert run.written_bytes == run.stored_bytes >= run.live_bytes > 0
        results.record(LOAD.name, contender, run)
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results

    text = report.markdown(results)
    ours, floor = (run.cpu_a_million for run in results.runs[LOAD.name].values())
    (line,) = (line for line in text.splitlines() if "CPU within 2.5x of the floor" in line)
    assert line.endswith("| met |" if ours / floor <= 2.5 else "| **missed** |")
    assert "10x Spark's records/s |  | not measured |" in text


def test_a_wrong_table_fails_the_check(runner, tmp_path):
    runner.measure("ours", UPSERT)
    table, right = tmp_path / "scattered-cow-ours/rides", UPDATES.table_after(48)
    with pytest.raises(tables.WrongRowsError, match="wrong values"):
        tables.check(table, UPDATES.table_after(47))
    with pytest.raises(tables.WrongRowsError, match="has 80 rows, not 79"):
        tables.check(table, right.slice(1))

    file = tables.live_files(table)[0]
    rows = pq.ParquetFile(file).read()
    fare = rows.schema.get_field_index("fare")
    pq.write_table(rows.set_column(fare, "fare", pc.add(rows["fare"], 1)), file)
    with pytest.raises(tables.WrongRowsError, match="wrong values in fare"):
        tables.check(table, right)
