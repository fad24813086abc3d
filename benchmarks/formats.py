#!/usr/bin/env python3
"""Shows that `perfsheriff convert` reads a large file in linear time and in little memory.

Each format is written at a quarter of the size and at the whole. Time is the process's CPU time,
and memory its peak resident size.
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MOST_MEMORY = 5.0  # Times the file's size.
MOST_GROWTH = 6.0  # Of the time, for four times the size. Linear is 4, and quadratic 16.
REPEATS = 3


@dataclass(frozen=True)
class Shape:
    label: str
    head: str
    row: Callable[[int], str]
    separator: str
    tail: str


def figure() -> str:
    return repr(random.uniform(1, 2))


def figures(count: int) -> str:
    return ", ".join(figure() for _ in range(count))


def google_row(index: int) -> str:
    name = f"BM_sort<int>/{index}"
    return (
        f'{{"name": "{name}", "family_index": {index}, "per_family_instance_index": 0, '
        f'"run_name": "{name}", "run_type": "iteration", "repetitions": 1, '
        f'"repetition_index": 0, "threads": 1, "iterations": 1000, "real_time": {figure()}, '
        f'"cpu_time": {figure()}, "time_unit": "us"}}'
    )


def trace_event(index: int) -> str:
    return (
        f'{{"ph": "X", "cat": "cpu_op", "name": "aten::op{index % 500}", "pid": 1, "tid": 1, '
        f'"ts": {index}, "dur": {figure()}, "args": {{"External id": {index}}}}}'
    )


SHAPES = [
    Shape("Google Benchmark", '{"context": {}, "benchmarks": [', google_row, ",\n", "]}"),
    Shape(
        "pytest-benchmark",
        '{"machine_info": {}, "benchmarks": [',
        lambda i: f'{{"name": "test_{i}", "stats": {{"data": [{figures(1000)}]}}}}',
        ",\n",
        "]}",
    ),
    Shape("Kineto trace", '{"traceEvents": [', trace_event, ",\n", "]}"),
    Shape(
        "ours, 10 samples a row",
        '{"schema": 1, "measurements": [',
        lambda i: f'{{"name": "sort/{i}", "samples": [{figures(10)}]}}',
        ",\n",
        "]}",
    ),
    Shape(
        "ours, one series",
        '{"schema": 1, "measurements": [{"name": "sort", "samples": [',
        lambda _: f"{random.uniform(1, 2):.4f}",
        ",",
        "]}]}",
    ),
    Shape(
        "TorchBench",
        '{"name": "test_bench", "environ": {}, "metrics": {',
        lambda i: (
            f'"model=model_{i}, test=eval, device=cuda, bs=None, extra_args=[], '
            f'metric=latencies": {figure()}'
        ),
        ",\n",
        "}}",
    ),
    Shape(
        "Go, -count 10",
        "goos: linux\n",
        lambda i: f"BenchmarkSort/n={i // 10}-8 \t 1000000\t {random.uniform(90, 99):.2f} ns/op",
        "\n",
        "\nPASS\n",
    ),
    Shape(
        "CSV, 10 rows a name",
        "name,value,unit\n",
        lambda i: f"sort/{i // 10},{figure()},ms",
        "\n",
        "\n",
    ),
]
# The result itself is larger than the file here, so this is shown and not judged.
WORST_SHAPE = Shape(
    "CSV, 1 row a name", "name,value,unit\n", lambda i: f"sort/{i},{figure()},ms", "\n", "\n"
)


def write(shape: Shape, path: Path, size: int) -> None:
    with path.open("w") as file:
        written = file.write(shape.head + shape.row(0))
        index = 1
        while written < size:
            written += file.write(shape.separator + shape.row(index))
            index += 1
        file.write(shape.tail)


def convert(program: Path, path: Path) -> tuple[float, int]:
    """Its seconds and its bytes."""
    with subprocess.Popen([program, "convert", path], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"convert failed on {path}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def measure(program: Path, shape: Shape, size: int) -> bool:
    """Prints a line of the table, and says whether it meets both targets."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results"
        write(shape, path, size // 4)
        quarter, _ = min(convert(program, path) for _ in range(REPEATS))
        write(shape, path, size)
        seconds, memory = min(convert(program, path) for _ in range(REPEATS))
    growth, ratio = seconds / quarter, memory / size
    print(f"{shape.label:24} {seconds:7.2f} s {growth:9.1f}x {ratio:9.1f}x", flush=True)
    return growth <= MOST_GROWTH and ratio <= MOST_MEMORY


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[1] / "build/bin/perfsheriff"
    parser.add_argument("--program", type=Path, default=default)
    parser.add_argument("--megabytes", type=int, default=50)
    arguments = parser.parse_args()
    size = arguments.megabytes * 1_000_000
    random.seed(0)
    print(f"{'format':24} {'time':>9} {'growth':>10} {'memory':>10}")
    met = [measure(arguments.program, shape, size) for shape in SHAPES]
    measure(arguments.program, WORST_SHAPE, size)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
