"""The benchmark: `make bench`. It builds on the interop tests' harness and pinned peers."""
