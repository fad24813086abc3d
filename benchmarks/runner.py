#!/usr/bin/env python3
"""Measures the runner itself. Prints Markdown, and exits with 1 if a target is missed.

wall       what `format: wall` adds to a program that does nothing, beside `hyperfine -N`
neighbour  `perfsheriff compare` beside a bursty busy process, and the rule "one run a side"
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
THRESHOLD = 0.05
REAL_CHANGE = 0.10
LEAST_CONFIRMED = 0.95
MOST_ADDED = 1.2
RUN_SECONDS = 0.025
# From less than one run to several, and busy for a little under a third of the time.
BURST_SECONDS = (0.01, 0.2)
PAUSE_SECONDS = (0.02, 0.5)
BATCHES = 31
RUNS_IN_BATCH = 100

SPIN = """
int main() {
  unsigned long state = 1;
  for (long step = 0; step < STEPS; ++step) {
    state = state * 6364136223846793005 + 1;
    asm volatile("" : "+r"(state));
  }
}
"""
BUILD = 'c++ -O2 -static -DSTEPS="$(cat steps)" spin.cpp -o spin'


@dataclass
class Bench:
    """A repository of one program that spins, and the core that it is timed on."""

    programs: Path
    folder: Path
    cpu: int

    def run(self, *command: str | Path) -> str:
        settings = {"PERFSHERIFF_LOCK_DIR": str(self.folder / "locks")}
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{done.stderr}")
        return done.stdout.strip()

    def commit(self, steps: int) -> str:
        """Commit the program, and leave a build of it named after the commit."""
        (self.folder / "spin.cpp").write_text(SPIN)
        (self.folder / "steps").write_text(str(steps))
        self.run("git", "init", "--quiet", "--initial-branch=main")
        self.run("git", "add", "spin.cpp", "steps")
        author = ("-c", "user.name=Dev", "-c", "user.email=dev@example.invalid")
        self.run("git", *author, "commit", "--quiet", "--no-gpg-sign", "--message", f"{steps}")
        commit = self.run("git", "rev-parse", "HEAD")
        self.run("bash", "-c", f"{BUILD} && mv spin spin-{commit}")
        return commit

    def hyperfine(self, commit: str, runs: int) -> list[float]:
        pinned = ("taskset", "--cpu-list", str(self.cpu))
        options = ("-N", "--style=none", f"--runs={runs}", "--export-json=times.json")
        self.run(*pinned, "hyperfine", *options, f"./spin-{commit}")
        result = json.loads((self.folder / "times.json").read_text())["results"][0]
        return [float(seconds) for seconds in result["times"]]

    def wall(self, commit: str, runs: int) -> list[float]:
        job = {
            "builds": [{"revision": {"commit": commit}}],
            "workloads": [
                {"suite": "s", "command": f"{self.folder}/spin-{commit}", "format": "wall"}
            ],
            "rounds": runs,
            "machine": {"core_list": [self.cpu]},
            "repositories": [{"path": str(self.folder)}],
        }
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "job.json").write_text(json.dumps(job))
            self.run(self.programs / "perfsheriff-runner", "run", name)
            result = json.loads((Path(name) / "result.json").read_text())
        return [float(run["results"]["measurements"][0]["value"]) for run in result["runs"]]

    def compare(self, old: str, new: str) -> tuple[str, int]:
        """Return the verdict, and the rounds that it took."""
        config = {
            "project": {"repo": ".", "build": BUILD},
            "suites": [{"name": "spin", "run": "./spin", "format": "wall"}],
            "threshold": f"{THRESHOLD:.0%}",
            "testbeds": [{"name": "local", "cores": [self.cpu], "canaries": False}],
        }
        (self.folder / "perfsheriff.yaml").write_text(json.dumps(config))
        answer = self.run(self.programs / "perfsheriff", "compare", old, new, "--json")
        row = json.loads(answer)["rows"][0]
        return str(row["verdict"]), int(row["rounds"])

    def one_run_a_side(self, old: str, new: str) -> str:
        change = self.hyperfine(new, 1)[0] / self.hyperfine(old, 1)[0] - 1
        if abs(change) < THRESHOLD:
            return "unchanged"
        return "regressed" if change > 0 else "improved"


def measure_wall(bench: Bench) -> bool:
    commit = bench.commit(0)
    ours, theirs = [], []
    for _ in range(BATCHES):
        ours.append(statistics.median(bench.wall(commit, RUNS_IN_BATCH)))
        theirs.append(statistics.median(bench.hyperfine(commit, RUNS_IN_BATCH)))
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    print("| `format: wall` | `hyperfine -N` | Ratio | Range of the batches | Target |")
    print("| --- | --- | --- | --- | --- |")
    print(
        f"| {statistics.median(ours) * 1e6:.0f} µs | {statistics.median(theirs) * 1e6:.0f} µs "
        f"| {ratio:.2f} | {min(ratios):.2f} to {max(ratios):.2f} | at most {MOST_ADDED} |"
    )
    return ratio <= MOST_ADDED


def be_a_bad_neighbour(cpu: int) -> None:
    os.setsid()  # With autogroups, a session gets its share of the core like any stranger.
    os.sched_setaffinity(0, {cpu})
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(random.uniform(*PAUSE_SECONDS))
        end = time.monotonic() + random.uniform(*BURST_SECONDS)
        while time.monotonic() < end:
            pass


def measure_neighbour(bench: Bench, same: int, slower: int) -> bool:
    probe = 50_000_000
    steps = round(probe * RUN_SECONDS / min(bench.hyperfine(bench.commit(probe), 5)))
    old = bench.commit(steps)
    new = bench.commit(round(steps * (1 + REAL_CHANGE)))
    multiprocessing.Process(target=be_a_bad_neighbour, args=(bench.cpu,), daemon=True).start()

    print("| Comparisons | Rule | Regressed | Improved | Unchanged | Inconclusive | Mean rounds |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    met = True
    for label, other, count in (("of a build with itself", old, same), ("10% slower", new, slower)):
        ours, naive = [], []
        for _ in range(count):
            ours.append(bench.compare(old, other))
            naive.append((bench.one_run_a_side(old, other), 1))
        for rule, answers in (("perfsheriff", ours), ("one run a side", naive)) if count else ():
            verdicts = [verdict for verdict, _ in answers]
            kinds = ("regressed", "improved", "unchanged", "inconclusive")
            cells = " | ".join(str(verdicts.count(kind)) for kind in kinds)
            rounds = statistics.mean(rounds for _, rounds in answers)
            print(f"| {count} {label} | {rule} | {cells} | {rounds:.1f} |", flush=True)
        verdicts = [verdict for verdict, _ in ours]
        if other == old:
            met &= set(verdicts) <= {"unchanged", "inconclusive"}
        else:
            met &= verdicts.count("regressed") >= LEAST_CONFIRMED * count
    return met


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("wall", "neighbour"))
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--same", type=int, default=200, help="comparisons of a build with itself")
    parser.add_argument("--slower", type=int, default=100, help="comparisons with a real change")
    arguments = parser.parse_args()
    if not shutil.which("hyperfine"):
        sys.exit("hyperfine is not installed")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.programs.resolve(), Path(folder), max(os.sched_getaffinity(0)))
        if arguments.what == "wall":
            return 0 if measure_wall(bench) else 1
        return 0 if measure_neighbour(bench, arguments.same, arguments.slower) else 1


if __name__ == "__main__":
    sys.exit(main())
