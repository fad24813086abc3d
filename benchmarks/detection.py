#!/usr/bin/env python3
"""Times `perfsheriff detect` beside asv and Apache Otava on the same series, and at three lengths.

Needs `pip install asv apache-otava`. perfsheriff is timed as a whole process, which starts, reads
a CSV file and prints JSON; the peers only inside their detectors. All times are CPU time. Exits
with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LEAST_SPEED_UP = 10
# Of the cost per point, between the shortest series and the longest.
MOST_GROWTH = 1.5
LENGTHS = (1_000, 10_000, 100_000)
POINTS_AT_EACH_LENGTH = 300_000
POINTS_PER_STEP = 100

Series = list[float]


def make_series(rng: random.Random, length: int) -> Series:
    """Heavy-tailed noise of 1%, with a step of 5% to 30% about every hundred points."""
    values, level = [], 0.0
    for _ in range(length):
        if rng.random() < 1 / POINTS_PER_STEP:
            level += math.copysign(rng.uniform(0.05, 0.3), rng.gauss(-level, 0.3))
        noise = rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3)
        values.append(math.exp(level + 0.01 * noise))
    return values


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_ours(program: Path, series: list[Series], *flags: str) -> tuple[float, int]:
    """Seconds, and the changes found."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write("series,commit,value\n")
        for name, values in enumerate(series):
            file.writelines(f"s{name},{i},{value:.6g}\n" for i, value in enumerate(values))
        file.flush()
        start = children_time()
        command = [str(program), "detect", file.name, "--threshold", "2%", "--json", *flags]
        output = subprocess.run(command, check=True, capture_output=True).stdout
        return children_time() - start, len(json.loads(output)["changes"])


def peers() -> dict[str, Callable[[Series], int]]:
    try:
        asv = importlib.import_module("asv.step_detect")
        otava = importlib.import_module("otava.analysis")
    except ImportError as error:
        sys.exit(f"{error}. Run: pip install asv apache-otava")
    return {
        "asv": lambda values: len(asv.detect_steps(values)) - 1,
        "Apache Otava": lambda values: len(otava.compute_change_points(values)[0]),
    }


def beats_peers(program: Path, series: list[Series]) -> bool:
    ours, found = time_ours(program, series)
    print(f"\n{len(series)} series of {len(series[0]):,} points\n")
    print("| Detector | Seconds | Times ours | Changes |\n| --- | ---: | ---: | ---: |")
    print(f"| perfsheriff | {ours:.3f} | 1 | {found} |")
    met = True
    for name, detect in peers().items():
        start = time.process_time()
        found = sum(detect(values) for values in series)
        seconds = time.process_time() - start
        print(f"| {name} | {seconds:.3f} | {seconds / ours:.0f} | {found} |", flush=True)
        met &= seconds >= LEAST_SPEED_UP * ours
    return met


def grows_linearly(program: Path, rng: random.Random) -> bool:
    print("\n| Points in a series | µs a point | With --replay |\n| ---: | ---: | ---: |")
    costs = []
    for length in LENGTHS:
        series = [make_series(rng, length) for _ in range(POINTS_AT_EACH_LENGTH // length)]
        seconds = [time_ours(program, series, *flags)[0] for flags in ([], ["--replay"])]
        costs.append([1e6 * each / POINTS_AT_EACH_LENGTH for each in seconds])
        print(f"| {length:,} | {costs[-1][0]:.2f} | {costs[-1][1]:.2f} |", flush=True)
    return all(last <= MOST_GROWTH * first for first, last in zip(costs[0], costs[-1], strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/perfsheriff")
    program: Path = parser.parse_args().program

    rng = random.Random(1)
    results = [
        beats_peers(program, [make_series(rng, length) for _ in range(count)])
        for count, length in ((1_000, 120), (100, 1_000))
    ]
    results.append(grows_linearly(program, rng))
    print("\nAll targets are met." if all(results) else "\nA target is missed.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
