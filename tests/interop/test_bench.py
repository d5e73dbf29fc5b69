"""The benchmark's harness on a few rows. Nothing here depends on a time."""

import json
from contextlib import closing

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bench import replicas, report, scaling, tables
from bench.__main__ import arguments, plan
from bench.case import Bench, cases
from bench.data import Stream
from bench.inputs import Inputs
from bench.lock_watch import Hold, holds
from bench.ours import Ours
from bench.proxy import Exchange
from bench.results import Results
from bench.runner import Runner
from bench.s3 import Store
from bench.samples import Run, Sample
from bench.workloads import Workload, workloads
from harness.binary import EXECUTABLE

LOAD = Workload("load-nested", "", "load", Stream("nested", "random", 16, 3))
UPDATES = Stream("rides", "updates", 16, 3, among=range(80))
UPSERT = Workload("scattered-cow", "", "upsert", UPDATES, Stream("rides", "ascending", 80, 1))
MIXED = Stream("rides", "mixed", 80, 4, recent=100)
STREAM = Workload("stream-mapped", "", "stream", MIXED, timed=range(2, 4))
INDEXES = ["spark", "spark-simple", "spark-record", "spark-bucket", "flink", "flink-bucket"]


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
    (line,) = (line for line in text.splitlines() if "CPU within 2x of the floor" in line)
    assert line.endswith("| met |" if ours / floor <= 2 else "| **missed** |")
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


@pytest.mark.parametrize(
    "contender",
    ["ours", "floor", *(pytest.param(each, marks=pytest.mark.matrix) for each in INDEXES)],
)
def test_everyone_maps_the_stream_and_is_timed_on_the_same_commits(runner, tmp_path, contender):
    run = runner.measure(contender, STREAM)

    assert [each.records for each in run.warm_up] == [80, 80]
    assert [each.records for each in run.commits] == [80, 80]
    file = tables.live_files(tmp_path / f"stream-mapped-{contender}/rides")[0]
    assert set(pq.ParquetFile(file).read()["day"].to_pylist()) == {"2026-06-14"}


def test_the_stream_updates_keys_of_its_last_ten_batches():
    (stream,) = (each.stream for each in workloads(0.01) if each.name == "stream-mapped")
    keys = [int(key[1:]) for key in stream.first(25 * stream.batch)["ride_id"].to_pylist()]

    newest, ages = -1, []
    for key in keys:
        if key <= newest:
            ages.append(newest - key)
        newest = max(newest, key)
    assert len(ages) == len(keys) * 3 // 10
    assert 9 * stream.batch < max(ages) < 10 * stream.batch


def test_a_ratio_is_against_the_best_index():
    results = Results(1, {})
    for workload in ("stream-mapped", "scattered-mor", "small-commits"):
        for contender, seconds in {"ours": 1, "spark": 30, "spark-bucket": 12}.items():
            run = Run([], [Sample(100, seconds, 1)], 1, live_bytes=1)
            results.record(workload, contender, run)

    text = report.markdown(results)
    assert "| records/s over Spark's | 12.0x (Spark, bucket index) |  |" in text
    assert "latency than Spark | 12.0x (Spark, bucket index) | **missed** |" in text
    assert "| 15x Spark's records/s | 30.0x (Spark, bloom index) | met |" in text
    assert "| faster than Spark's bucket index | 12.0x | met |" in text


def test_a_contender_can_be_kept_to_some_workloads(binary):
    given = "--workloads load-rides,stream-,recent- --contenders ours,spark:load-+recent-"

    assert [(who, each.name) for who, each in plan(arguments(given.split()))] == [
        ("ours", "load-rides"),
        ("ours", "stream-mapped"),
        ("ours", "recent-cow"),
        ("spark", "load-rides"),
        ("spark", "recent-cow"),
    ]


def test_a_hold_of_the_lock_counts_its_requests_in_a_row():
    def lock(at: float, status: int = 200, **state) -> Exchange:
        line = "PUT /lake/t/.hoodie/.locks/table_lock.json?x-id=PutObject HTTP/1.1"
        body = json.dumps({"owner": "a", "expired": False} | state).encode()
        return Exchange(line, at, body, at + 1, status)

    def get(asked: float, answered: float) -> Exchange:
        return Exchange("GET /lake/t/file HTTP/1.1", asked, b"", answered, 200)

    before = [lock(0, expired=True), lock(1, status=412), get(2, 3)]
    side_by_side = [get(4, 5), get(4, 6), get(4.5, 6)]
    held = [lock(3), *side_by_side, lock(6), get(7, 8), lock(8, expired=True, decided="1")]
    after = [get(8.5, 9.5), get(10, 11), lock(11, owner="b")]

    assert holds(before + held + after) == [Hold(taken=4, released=9, in_a_row=3)]


@pytest.mark.matrix
@pytest.mark.parametrize("contender", ["flink", "flink-bucket", "spark-simple", "spark-record"])
def test_other_writers_upsert_and_compact_the_same_rows(runner, contender):
    base = Stream("rides", "ascending", 80, 10)
    updates = Stream("rides", "updates", 16, 3, among=range(800))
    run = runner.measure(contender, Workload("scattered-mor", "", "upsert", updates, base, True))

    assert run.records == 48
    assert run.compaction


@pytest.mark.matrix
@pytest.mark.parametrize("contender", INDEXES)
def test_other_writers_upsert_the_same_rows_by_copy_on_write(runner, tmp_path, contender):
    base = Stream("rides", "ascending", 80, 10)
    updates = Stream("rides", "updates", 16, 3, among=range(760, 800))
    run = runner.measure(contender, Workload("recent-cow", "", "upsert", updates, base))

    assert run.records == 48
    assert not list(tmp_path.glob(f"recent-cow-{contender}/rides/city=*/.*.log.*"))


@pytest.mark.matrix
@pytest.mark.parametrize("case", cases(), ids=lambda case: case.name)
def test_each_case_ends_in_findings_with_a_target(case, runner, tmp_path):
    findings = list(case.measure(Bench(runner.ours, runner.inputs, tmp_path, 0.01)))

    assert any(finding.met is not None for finding in findings)


@pytest.mark.matrix
@pytest.mark.parametrize("mode", ["upsert", "turns"])
def test_the_commit_rate_is_measured(binary, start_peer, mode):
    levels = list(replicas.measure(binary, start_peer(Store), mode, [1, 2], 0.005, seconds=0.5))

    assert [len(level.commits) for level in levels] == [1, 2]
    for level in levels:
        assert len([mode, *level.cells()]) == len(replicas.HEAD)
        assert all(commit.holds for writer in level.commits for commit in writer)


@pytest.mark.matrix
def test_scaling_is_measured_and_its_table_checked(binary, broker, start_peer, tmp_path, capsys):
    options = "--replicas 1 2 --records 400 --batch 100 --latency 1 --skip-spark --skip-trino"
    scaling.run(scaling.arguments(options.split()), binary, broker, start_peer(Store), tmp_path)

    lines = capsys.readouterr().out.splitlines()
    one, two = (
        dict(zip(scaling.HEAD, line[2:-2].split(" | "), strict=True)) for line in lines[2:4]
    )
    assert (one["Replicas"], one["Against one"], one["Concurrent"]) == ("1", "1.00x", "0%")
    assert (one["Live files"], two["Replicas"]) == ("4", "2")
    assert [line.split()[0] for line in lines if "the model's" in line] == [
        "hudi-connect",
        "hudi-rs",
    ]
