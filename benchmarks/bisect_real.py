#!/usr/bin/env python3
"""Bisects a real 5% slowdown in compiled code, with a threshold of 2%.

Each try makes a repository of a C program whose commits all change its source. One of them, drawn
at random, gives its loop 5% more work. Exits with 1 if under 95% of the tries name just that one.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COMMITS = 16
STEPS = 5_000_000
SLOWDOWN = 1.05
LEAST_RIGHT = 0.95

# Each commit adds a function ahead of the loop, so that the loop moves about in memory.
FILLER = "unsigned feature_{0}(unsigned x) {{ return x * {0}u + (x >> 3); }}\n"
PROGRAM = r"""
#include <stdio.h>
#include <time.h>

static unsigned table[4096];

unsigned churn(unsigned state, long steps) {
  for (long step = 0; step < steps; ++step) {
    state = state * 1664525u + 1013904223u + table[state >> 20];
    table[step & 4095] = state;
  }
  return state;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  const double start = now();
  volatile unsigned result = churn(argc, STEPS);
  printf("{\"schema\": 1, \"measurements\": [{\"name\": \"churn\", \"value\": %g}]}\n",
         now() - start);
}
"""


def git(repo: Path, *words: str) -> str:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    command = ["git", "-C", str(repo), *identity, "-c", "commit.gpgsign=false", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def make_history(repo: Path, culprit: int) -> list[str]:
    repo.mkdir()
    git(repo, "init", "--quiet", "--initial-branch=main")
    for index in range(COMMITS + 1):
        steps = round(STEPS * SLOWDOWN) if index >= culprit else STEPS
        fillers = "".join(FILLER.format(number + 3) for number in range(index))
        (repo / "churn.c").write_text(f"#define STEPS {steps}\n{fillers}{PROGRAM}")
        git(repo, "add", "churn.c")
        git(repo, "commit", "--quiet", "--message", f"Add feature {index}")
    return git(repo, "rev-list", "--reverse", "main").split()


def bisect(program: Path, folder: Path, commits: list[str]) -> dict[str, Any]:
    options = {
        "--repo": str(folder / "repo"),
        "--good": commits[0],
        "--bad": commits[-1],
        "--build": "cc -O2 -fno-inline -fno-toplevel-reorder churn.c -o churn",
        "--run": "./churn",
        "--threshold": "2%",
        "--state-dir": str(folder / "state"),
    }
    command = [str(program), "bisect", "--json", *(w for pair in options.items() for w in pair)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/perfsheriff")
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    right = wrong = 0
    runs = []
    for _ in range(arguments.tries):
        with tempfile.TemporaryDirectory(prefix="bisect-real-") as name:
            culprit = chance.randint(1, COMMITS)
            commits = make_history(Path(name) / "repo", culprit)
            start = time.monotonic()
            report = bisect(arguments.program.resolve(), Path(name), commits)
            seconds = time.monotonic() - start
        named = [commits.index(sha) for one in report["culprits"] for sha in one["commits"]]
        sizes = ", ".join(f"{one['change_pct']:+.1f}%" for one in report["culprits"])
        right += named == [culprit]
        wrong += bool(set(named) - {culprit})
        runs.append(report["runs"])
        print(
            f"culprit {culprit:2}: {report['verdict']} {named} {sizes}; "
            f"{report['builds']} builds, {report['runs']} runs, {seconds:.1f} s",
            flush=True,
        )
    print(
        f"{right} of {arguments.tries} right, {wrong} with wrong blame, "
        f"a median of {statistics.median(runs):g} runs"
    )
    return 0 if right >= LEAST_RIGHT * arguments.tries else 1


if __name__ == "__main__":
    sys.exit(main())
