"""Builds the hudi-rs contender. Only the Rust crate has a release that writes."""

import os
import subprocess
from pathlib import Path

from harness import peers

VERSION = "0.6.0-rc.1"
_CRATE = Path(__file__).with_name("hudi_rs_worker")
_PROTOBUF = "libprotobuf=7.35.1"


def writer() -> Path:
    """Returns the worker's program. The first build takes about half an hour of CPU."""
    cargo, protobuf = peers.require("cargo"), peers.cache() / "protoc"
    if not (protobuf / "bin/protoc").exists():
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run(peers.require("micromamba"), "create", "-qy", "-p", protobuf, *channel, _PROTOBUF)
    target = peers.cache() / "hudi-rs-writer"
    build = ["build", "--release", "--locked", "--manifest-path", _CRATE / "Cargo.toml"]
    _run(cargo, *build, PROTOC=str(protobuf / "bin/protoc"), CARGO_TARGET_DIR=str(target))
    return target / "release/hudi-rs-writer"


def _run(*command: str | Path, **env: str) -> None:
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    if done.returncode != 0:
        raise peers.UnavailableError(f"{command[0]} failed:\n{done.stderr[-4000:]}")
