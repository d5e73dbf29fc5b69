"""Drives the other contenders: processes that answer each line of JSON with one."""

import json
import math
import os
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.samples import Meter, Run, Sample
from harness.process import Process

_TIMEOUT_SECONDS = 900
LEAST_COMMITS = 5


class Worker:
    """Its requests are `open`, `commit`, `compact` and `close`; an answer is a list of its pids."""

    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str]):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = Process(list(command), log, env=env, **pipes)

    def close(self) -> None:
        self._process.kill()

    def run(
        self,
        table: Path,
        job: Mapping[str, object],
        batch: int,
        batches: int,
        compacts: bool = False,
        seconds: float | None = None,
        warm_up_seconds: float = 0,
        timed: range | None = None,
    ) -> Run:
        """Commits every batch, or as many as begin within `seconds`, and at least five.

        The warm-up comes first: one commit, and up to half of them within `warm_up_seconds`.
        With `timed`, it is the commits before those, and the clock decides nothing.
        """
        meter = Meter(*self._call("open", table=str(table), **job))
        synced = _lasting_files(table)

        def step(request: str, records: int) -> Sample:
            self._call(request)
            _sync(table, synced)
            return meter.lap(records)

        warm_up: list[Sample] = []
        commits: list[Sample] = []
        most_warm_ups = max(min(batches // 2, batches - LEAST_COMMITS), 1)
        if timed:
            most_warm_ups, batches = timed.start, timed.stop
            warm_up_seconds, seconds = math.inf, None
        while len(warm_up) < most_warm_ups and _took(warm_up) <= warm_up_seconds:
            warm_up.append(step("commit", batch))
        while len(warm_up) + len(commits) < batches:
            if seconds is not None and len(commits) >= LEAST_COMMITS and _took(commits) > seconds:
                break
            commits.append(step("commit", batch))
        compaction = step("compact", 0) if compacts else None
        run = Run(warm_up, commits, meter.peak_bytes(), compaction)
        self._call("close")
        return run

    def seconds_for(self, request: str, **arguments: object) -> float:
        started = time.monotonic()
        self._call(request, **arguments)
        return time.monotonic() - started

    def _call(self, request: str, **arguments: object) -> list[int]:
        popen = self._process.popen
        popen.stdin.write(json.dumps({"request": request} | arguments).encode() + b"\n")
        popen.stdin.flush()
        ready, _, _ = select.select([popen.stdout], [], [], _TIMEOUT_SECONDS)
        if not (line := ready and popen.stdout.readline()):
            lines = self._process.log().splitlines()
            log = "\n".join(each for each in lines if not each.startswith("\t"))
            raise RuntimeError(f"no answer to {request}:\n{log[-4000:]}")
        return json.loads(line)


def _took(samples: list[Sample]) -> float:
    return sum(each.seconds for each in samples)


def _lasting_files(table: Path) -> set[Path]:
    """Leaves out the folders in `.hoodie` that a writer still changes after its commit."""
    found = set[Path]()
    for folder, folders, files in os.walk(table):
        folders[:] = set(folders) - {".temp", ".aux", ".heartbeat"}
        found |= {Path(folder, name) for name in [*folders, *files]}
    return found


def _sync(table: Path, synced: set[Path]) -> None:
    """Makes a commit as durable as ours. None of the others syncs its base files itself."""
    new = _lasting_files(table) - synced
    synced |= new
    for path in new | {each.parent for each in new}:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
