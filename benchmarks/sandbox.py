#!/usr/bin/env python3
"""Measures what the sandbox costs. Prints Markdown, and exits with 1 if a target is missed.

Jobs with and without the sandbox take turns, in shuffled order. Each figure is the median over
these pairs, with its 95% interval. If the control is far from 0, the machine is too busy to tell.
Run it as root and as an ordinary account, which also needs a user namespace.
"""

from __future__ import annotations

import argparse
import ctypes
import errno
import json
import math
import os
import platform
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_ADDED_MS = 2.0
MOST_ADDED_PERCENT = 0.5
STARTS_IN_JOB = 50
RUNS_IN_JOB = 5
UNSHARE_CALL = {"x86_64": 272, "aarch64": 97}

# Each kind of work takes some tens of milliseconds.
PROGRAM = r"""
#include <cstdio>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int, char** argv) {
  if (argv[1][0] == 'c') {
    unsigned long state = 1;
    for (long step = 0; step < 30000000; ++step) {
      state = state * 6364136223846793005 + 1;
      asm volatile("" : "+r"(state));
    }
  } else if (argv[1][0] == 'f') {
    char name[32], block[4096];
    struct stat facts;
    for (int step = 0; step < 20000; ++step) {
      std::snprintf(name, sizeof name, "data/%d", step % 500);
      const int file = open(name, O_RDONLY);
      if (fstat(file, &facts) != 0 || read(file, block, sizeof block) <= 0) return 1;
      close(file);
    }
  }
}
"""
BUILD = """c++ -O2 -static work.cpp -o work
mkdir data; for n in $(seq 0 499); do printf '%4096s' > data/$n; done"""


def refuse_namespaces() -> None:
    """Make `unshare` fail in this process and its children, as it does in a container."""
    load, equals, answer = 0x20, 0x15, 0x06
    steps = [
        (load, 0, 0, 0),
        (equals, 0, 1, UNSHARE_CALL[platform.machine()]),
        (answer, 0, 0, 0x0005_0000 | errno.EPERM),
        (answer, 0, 0, 0x7FFF_0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    if libc.prctl(no_new_privileges, 1, 0, 0, 0) or libc.prctl(set_seccomp, filter_mode, program):
        sys.exit("cannot install a seccomp filter")


@dataclass
class Timing:
    per_start: float  # Of the whole job, so with all that the runner does around a command.
    reported: float  # The fastest of its runs, as `format: wall` reports it.


class Project:
    """One commit of the program, and a state directory that keeps its build."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self.runner = programs / "perfsheriff-runner"
        self.folder = folder
        (folder / "repo").mkdir()
        (folder / "repo/work.cpp").write_text(PROGRAM)
        self.git("init", "--quiet")
        self.git("add", "work.cpp")
        self.git("commit", "--quiet", "--no-gpg-sign", "--message", "Work")
        self.commit = self.git("rev-parse", "HEAD")

    def git(self, *arguments: str) -> str:
        author = ("-c", "user.name=Dev", "-c", "user.email=dev@example.invalid")
        command = ("git", "-C", str(self.folder / "repo"), *author, *arguments)
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def mechanism(self) -> str:
        report = subprocess.run([self.runner, "doctor", "--json"], capture_output=True, check=True)
        checks = json.loads(report.stdout)["checks"]
        return str(next(check["detail"] for check in checks if check["check"] == "sandbox"))

    def time_job(self, work: str, runs: int, *, sandbox: bool) -> Timing:
        state = self.folder / "state"
        job = {
            "builds": [{"recipe": {"command": BUILD}, "revision": {"commit": self.commit}}],
            "workloads": [{"suite": "s", "command": f"./work {work}", "format": "wall"}],
            "rounds": runs,
            "machine": {"core_list": [max(os.sched_getaffinity(0))], "sandbox": sandbox},
            "workspace": str(state / "workspace"),
            "assets": {"state_dir": str(state), "holds_secret": True},
            "repositories": [{"path": str(self.folder / "repo")}],
        }
        (state / "jobs").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=state / "jobs") as name:
            (Path(name) / "job.json").write_text(json.dumps(job))
            environment = os.environ | {"PERFSHERIFF_LOCK_DIR": str(self.folder / "locks")}
            start = time.perf_counter()
            subprocess.run(
                [self.runner, "run", name], env=environment, capture_output=True, check=True
            )
            elapsed = time.perf_counter() - start
            result = json.loads((Path(name) / "result.json").read_text())
        done = [run for run in result["runs"] if run["status"] == "ok"]
        if len(done) != runs:
            sys.exit(f"the job failed: {result}")
        return Timing(
            elapsed / sum(run["started"] for run in done),
            min(run["results"]["measurements"][0]["value"] for run in done),
        )

    def pairs(
        self, work: str, runs: int, count: int, *, sandbox: bool = True
    ) -> list[tuple[Timing, Timing]]:
        """Return pairs of timings, of which the first never has the sandbox."""
        found = []
        for _ in range(count):
            order = random.sample([False, True], 2)
            timings = {
                second: self.time_job(work, runs, sandbox=sandbox and second) for second in order
            }
            found.append((timings[False], timings[True]))
        return found


def print_row(label: str, times: list[tuple[float, float]], unit: str, target: float) -> bool:
    """Return whether the target is met."""
    added = sorted((on - off) * 1e3 if unit == " ms" else (on / off - 1) * 100 for off, on in times)
    rank = max(0, math.floor(len(added) / 2 - 0.98 * math.sqrt(len(added))))
    off, on = (statistics.median(side) * 1e3 for side in zip(*times, strict=True))
    print(
        f"| {label} | {off:.2f} ms | {on:.2f} ms | {statistics.median(added):+.2f}{unit} "
        f"| {added[rank]:+.2f} to {added[-1 - rank]:+.2f} | under {target:g}{unit} |",
        flush=True,
    )
    return statistics.median(added) < target


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--pairs", type=int, default=101)
    parser.add_argument(
        "--landlock", action="store_true", help="refuse namespaces, to measure the fallback"
    )
    arguments = parser.parse_args()
    if arguments.landlock:
        refuse_namespaces()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(arguments.programs.resolve(), Path(folder))
        project.time_job("nothing", 1, sandbox=True)
        print(f"Sandbox: {project.mechanism()}\n")
        print("| | Without | With | Added | 95% interval | Target |")
        print("| --- | --- | --- | --- | --- | --- |")
        pairs = project.pairs("nothing", STARTS_IN_JOB, arguments.pairs)
        times = [(off.per_start, on.per_start) for off, on in pairs]
        met = print_row("Starting and ending a run", times, " ms", MOST_ADDED_MS)
        for label, work in (("A CPU-bound program", "cpu"), ("A file-heavy program", "files")):
            pairs = project.pairs(work, RUNS_IN_JOB, arguments.pairs)
            times = [(off.reported, on.reported) for off, on in pairs]
            met &= print_row(label, times, "%", MOST_ADDED_PERCENT)
        pairs = project.pairs("files", RUNS_IN_JOB, arguments.pairs, sandbox=False)
        times = [(one.reported, other.reported) for one, other in pairs]
        print_row("Control: the same, with no sandbox in either", times, "%", MOST_ADDED_PERCENT)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
