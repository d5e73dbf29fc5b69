"""The `hudi` input, following a table across restarts."""

from pathlib import Path

from harness import jsonlines
from harness.binary import Binary
from harness.model import Row, Schema


class Follower:
    def __init__(self, binary: Binary, fields: dict, schema: Schema, scratch: Path):
        self._binary, self._schema = binary, schema
        self._source = {"hudi": fields | {"follow": {"cache": "c", "key": "position"}}}
        self._cache = {"label": "c", "file": {"directory": str(scratch)}}
        self._position, self._rows = scratch / "position", scratch / "followed.jsonl"

    def position(self) -> str:
        return self._position.read_text() if self._position.exists() else ""

    def step(self) -> list[Row]:
        """Runs a process until it has saved a new position, and returns what it emitted."""
        before = self.position()
        self._rows.write_text("")
        sink = {"file": {"path": str(self._rows), "codec": "lines"}}
        with self._binary.start(self._source, sink, caches=(self._cache,)) as run:
            run.wait_until(lambda: self.position() > before, "a new position")
            assert run.terminate() == 0, run.log()
        return jsonlines.parse(self._rows.read_text(encoding="utf-8"), self._schema)
