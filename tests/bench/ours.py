"""Runs hudi-connect, and times it by the line that it logs for each commit."""

import json
import re
import select
import subprocess
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from bench.data import Stream, hive_type
from bench.samples import Meter, Run, Sample, Usage, usage
from harness import hadoop, layout
from harness.process import PATIENCE_SECONDS, Process

_COMMITTED = re.compile(r"Committed \d+: (\d+) inserted, (\d+) updated, (\d+) stale.*? in (\S+)")
_ENVIRONMENT = hadoop.environment() | {"AWS_EC2_METADATA_DISABLED": "true"}
_UNITS = {"ms": 0.001, "s": 1, "m": 60}


@dataclass(frozen=True)
class Ours:
    binary: Path
    broker: str
    # Arguments for `run --set`.
    overrides: Sequence[str] = ()

    def run(
        self,
        topic: str,
        stream: Stream,
        output: Mapping[str, object],
        scratch: Path,
        compacts: bool = False,
        requests: Callable[[], Counter[str]] = Counter,
    ) -> Run:
        """Writes a whole topic. The first commit, which includes the start, is the warm-up."""
        pipeline, records = self.pipeline(topic, stream, output), stream.batch * stream.batches
        table = Path(str(output["path"]))
        return self.consume(pipeline, records, scratch, table if compacts else None, requests)

    def consume(
        self,
        pipeline: Mapping[str, object],
        records: int,
        scratch: Path,
        compacted: Path | None = None,
        requests: Callable[[], Counter[str]] = Counter,
    ) -> Run:
        """Runs a pipeline until it has committed so many records, and `compacted` has been."""
        command = [self.binary, *self.run_arguments(pipeline, scratch)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}

        started = time.monotonic()
        with Process(command, scratch / "log", env=_ENVIRONMENT, **streams) as process:
            meter = Meter(process.popen.pid, started=started)
            commits = _commits(process, scratch / "log")
            samples: list[Sample] = []
            while sum(each.records for each in samples) < records:
                messages, logged = next(commits)
                samples.append(meter.lap(messages, requests()))
                samples[-1].logged_seconds = logged
            compaction = None
            if compacted:
                process.wait_until(lambda: _compacted(compacted), "a compaction", poll=0.02)
                compaction = meter.lap(0)
            run = Run(
                samples[:1], samples[1:], meter.peak_bytes(), compaction, meter.written_bytes()
            )
            process.popen.terminate()
            rest, _ = process.popen.communicate(timeout=PATIENCE_SECONDS)
            if process.popen.returncode != 0:
                raise RuntimeError(f"hudi-connect failed to stop:\n{rest.decode()}")
        return run

    def run_arguments(self, pipeline: Mapping[str, object], scratch: Path) -> list[str | Path]:
        """Saves a pipeline, and returns the arguments that run it."""
        config = scratch / "pipeline.yaml"
        config.write_text(json.dumps(pipeline, indent=2))
        return ["run", *(f"--set={each}" for each in self.overrides), config]

    def finish(self, arguments: Sequence[str | Path], scratch: Path) -> Usage:
        """Runs a command, or a pipeline whose input ends, and returns what it used."""
        return usage([self.binary, *arguments], scratch / "log", _ENVIRONMENT)

    def finish_compaction(self, table: Path) -> None:
        """Runs a plan that the end of a run left pending, under which hudi-rs misses logs."""
        if layout.instants(table, "compaction.requested") and not _compacted(table):
            command = [self.binary, "table", "compact", table]
            subprocess.run(command, check=True, capture_output=True)

    def pipeline(
        self, topic: str, stream: Stream, output: Mapping[str, object]
    ) -> dict[str, object]:
        kafka = {
            "addresses": [self.broker],
            "topics": [topic],
            "consumer_group": f"bench-{uuid.uuid4()}",
            # The input is a whole number of batches, so the period never has to pass.
            "batching": {"count": stream.batch, "period": "15s"},
        }
        hudi = {
            "table": "rides",
            "record_key": ["ride_id"],
            "partition_by": ["city"],
            "precombine": "ts",
            "schema": columns(stream.schema),
        }
        return {
            "http": {"enabled": False},
            "input": {"kafka": kafka},
            "output": {"hudi": hudi | dict(output)},
        }


def columns(schema: pa.Schema) -> list[dict[str, str]]:
    """Returns a schema as the output's field of that name."""
    return [{"name": each.name, "type": hive_type(each.type)} for each in schema]


def _commits(process: Process, log: Path) -> Iterator[tuple[int, float]]:
    """Yields each commit's messages and seconds as it is logged."""
    pipe, unfinished = process.popen.stdout, b""
    while select.select([pipe], [], [], PATIENCE_SECONDS)[0] and (read := pipe.read(65536)):
        with log.open("ab") as file:
            file.write(read)
        *lines, unfinished = (unfinished + read).split(b"\n")
        for line in lines:
            if match := _COMMITTED.search(line.decode()):
                *counts, took = match.groups()
                parts = re.findall(r"([\d.]+)(ms|s|m)", took)
                yield sum(map(int, counts)), sum(float(n) * _UNITS[unit] for n, unit in parts)
    raise RuntimeError(f"hudi-connect stopped committing:\n{process.log()[-4000:]}")


def _compacted(table: Path) -> bool:
    planned = set(layout.instants(table, "compaction.requested"))
    return bool(planned) and planned <= set(layout.instants(table))
