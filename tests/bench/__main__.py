"""Measures hudi-connect beside Spark, Flink, hudi-rs and pyarrow, and prints Markdown."""

import argparse
import fcntl
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from bench import report
from bench.case import Bench, Case, cases
from bench.inputs import Inputs, KeptBroker
from bench.ours import Ours
from bench.results import Results, machine
from bench.runner import CONTENDERS, Runner, enters, progress
from bench.workloads import Workload, workloads
from harness import peers
from harness.binary import EXECUTABLE

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def arguments(given: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH_ARGS=", description=__doc__)
    names = [each.name for each in [*cases(), *workloads(1)]]

    def prefixes(text: str) -> list[str]:
        for prefix in text.split(","):
            if not any(name.startswith(prefix) for name in names):
                parser.error(f"no workload starts with {prefix}; there are {', '.join(names)}")
        return [name for name in names if name.startswith(tuple(text.split(",")))]

    def contenders(text: str) -> dict[str, list[str]]:
        """Returns the workloads that each contender may run on."""
        allowed: dict[str, list[str]] = {}
        for each in text.split(","):
            contender, _, only = each.partition(":")
            if contender not in CONTENDERS:
                parser.error(f"unknown contender {contender}; there are {', '.join(CONTENDERS)}")
            allowed.setdefault(contender, []).extend(prefixes(only.replace("+", ",")))
        return allowed

    add = parser.add_argument
    add("--workloads", type=prefixes, default=names, help=f"starts of: {', '.join(names)}")
    only = "NAME:load-+recent- runs one only on those of the workloads"
    everyone = ",".join(CONTENDERS)
    add("--contenders", type=contenders, default=everyone, help=f"{', '.join(CONTENDERS)}; {only}")
    add("--scale", type=float, default=1, help="a factor for tables and batches, up to 1")
    add("--seconds", type=float, default=20, help="how long Spark is timed on a workload")
    add("--binary", type=Path, default=EXECUTABLE)
    add("--set", action="append", default=[], metavar="FIELD=VALUE", help="for hudi-connect run")
    add("--folder", type=Path, default=peers.cache() / "bench", help="for inputs and results")
    add("--keep", action="store_true", help="keep the written tables and logs until the next run")
    add("--old-tables", action="store_true", help="take starting tables that another binary made")
    add("--report", type=Path, metavar="JSON", help="only print the saved results of a run")
    chosen = parser.parse_args(given)
    if not 0 < chosen.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if not chosen.report and not chosen.binary.is_file():
        parser.error(f"{chosen.binary} is missing: run `make build`")
    return chosen


def plan(chosen: argparse.Namespace) -> list[tuple[str, Workload]]:
    """Returns who runs on what, in order."""
    turns = [
        (contender, workload)
        for contender in CONTENDERS
        for workload in workloads(chosen.scale)
        if workload.name in chosen.workloads and enters(contender, workload)
        if workload.name in chosen.contenders.get(contender, [])
    ]
    # Our two contenders differ by little, so they take turns, and the machine's drift hits both.
    order = [each.name for each in workloads(chosen.scale)]
    turns.sort(
        key=lambda turn: order.index(turn[1].name) if turn[0].startswith("ours") else len(order)
    )
    return turns


def measure(chosen: argparse.Namespace, stack: ExitStack) -> Results:
    folder = chosen.folder.resolve()
    data = folder / f"scale-{chosen.scale:g}"
    (data / "kafka").mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(stack.enter_context((data / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"another benchmark is using {data}")
    scratch = data / "run"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    # A copy, so that a build during the run changes nothing.
    binary = Path(shutil.copy(chosen.binary, scratch))

    given = f" BENCH_ARGS={shlex.quote(shlex.join(sys.argv[1:]))}" if sys.argv[1:] else ""
    results = Results(chosen.scale, {"Command": f"`make bench{given}`"} | machine(binary, data))
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}.json"
    progress(f"saving samples in {path}")

    broker = stack.enter_context(closing(KeptBroker(data / "kafka")))
    ours, inputs = Ours(binary, broker.address, chosen.set), Inputs(broker, data / "files")
    runner = Runner(
        ours, inputs, data / "tables", scratch, chosen.seconds, chosen.keep, chosen.old_tables
    )
    stack.callback(runner.close)
    for case in cases():
        if case.name in chosen.workloads and case.name in chosen.contenders.get("ours", []):
            measure_case(case, Bench(ours, inputs, scratch / case.name, chosen.scale), results)
            results.save(path)
            if not chosen.keep:
                shutil.rmtree(scratch / case.name)
    turns = plan(chosen)
    for number, (contender, workload) in enumerate(turns, 1):
        progress(f"{number}/{len(turns)} {workload.name}, {contender}")
        try:
            run = runner.measure(contender, workload)
        except KeyboardInterrupt:
            results.record(workload.name, contender, "interrupted; later runs were left out")
            break
        except Exception as error:
            progress(f"  failed: {error!r}".replace("\\n", "\n"))
            results.record(workload.name, contender, str(error) or repr(error))
        else:
            progress(f"  {report.summary(run)}")
            results.record(workload.name, contender, run)
        finally:
            results.save(path)
    return results


def measure_case(case: Case, bench: Bench, results: Results) -> None:
    progress(case.name)
    bench.folder.mkdir()
    findings = results.findings[case.name] = []
    try:
        for finding in case.measure(bench):
            progress(f"  {finding.target}: {finding.measured}")
            findings.append(finding)
    except Exception as error:
        progress(f"  failed: {error!r}".replace("\\n", "\n"))
        results.record(case.name, "ours", str(error) or repr(error))


def interrupt(*_: object) -> None:
    """Ends the current run. A second signal must not cut short the stopping of the peers."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def main() -> int:
    chosen = arguments(sys.argv[1:])
    for number in _STOP_SIGNALS:
        signal.signal(number, interrupt)
    with ExitStack() as stack:
        results = Results.load(chosen.report) if chosen.report else measure(chosen, stack)
        print(report.markdown(results), flush=True)
    return 1 if any(results.failures.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
