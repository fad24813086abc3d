#!/usr/bin/env python3
"""Counts the builds that find a planted slowdown in a C project, beside those of `git bisect`.

Each try generates a history whose commits change one to three of the project's files. One commit
slows a function down, in one of two ways. It edits the function's file, so that the profile points
to the right file. Or it edits only the caller's file, so that the profile misleads. Needs `perf`.

Both counts include the two ends, which `git bisect` needs in order to choose its threshold. It is
given a perfect test. Exits with 1 if a culprit is missed, if a right profile takes over 0.6 times
the builds of `git bisect`, or if a misleading one takes two builds more than it on average.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COMMITS = 400
MODULES = 120
DOCS_SHARE = 0.15
CALLED = 3  # The modules in which the benchmark spends its time.
STEPS = 8_000_000
MOST_BUILDS = 0.6
MOST_EXTRA_BUILDS = 2

MODULE = """\
unsigned module_{index}(unsigned state, long steps) {{
  for (long step = 0; step < steps * {factor}; ++step) state = state * state + {serial}u;
  return state;
}}
"""
MAIN = r"""
#include <stdio.h>
#include <time.h>
{includes}
int main(int count, char** words) {{
  volatile unsigned state = count;
  {calls}
  printf("{{\"schema\": 1, \"measurements\": [{{\"name\": \"work\", \"value\": %g}}]}}\n",
         (double)clock() / CLOCKS_PER_SEC);
}}
"""
# The costs are those of a large project, whose builds are worth saving.
COSTS = ["--build-cost", "600", "--run-cost", "10"]
CONFIG = """\
project: {repo: repo, build: cc -g -Og main.c -o program}
suites: [{name: work, run: ./program, profile: perf}]
testbeds: [{name: local, canaries: false}]
"""


def git(repo: Path, *words: str, stdin: str = "") -> str:
    command = ["git", "-C", str(repo), *words]
    return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout


def main_file(called: list[int], factor: int) -> str:
    includes = "".join(f'#include "src/module_{index}.c"\n' for index in range(MODULES))
    steps = [STEPS * factor] + [STEPS] * (len(called) - 1)
    calls = "".join(f"state = module_{m}(state, {n});" for m, n in zip(called, steps, strict=True))
    return MAIN.format(includes=includes, calls=calls)


def make_history(repo: Path, chance: random.Random, culprit: int, *, misleads: bool) -> list[str]:
    called = chance.sample(range(MODULES), CALLED)
    stream = []
    for number in range(COMMITS + 1):
        edited = chance.sample(range(MODULES), MODULES if number == 0 else chance.randint(1, 3))
        files = {}
        if number not in (0, culprit) and chance.random() < DOCS_SHARE:
            edited = []
            files["docs/guide.md"] = f"Revision {number}\n"
        if number == culprit:
            edited = [index for index in edited[1:] if index != called[0]]
            edited += [] if misleads else [called[0]]
        if number == 0 or (number == culprit and misleads):
            files["main.c"] = main_file(called, 3 if number else 1)
        for index in edited:
            factor = 3 if index == called[0] and number >= culprit and not misleads else 1
            text = MODULE.format(index=index, factor=factor, serial=1001 + 2 * number)
            files[f"src/module_{index}.c"] = text
        stream.append(
            "commit refs/heads/main\n"
            f"committer Dev <dev@example.invalid> {1_700_000_000 + number} +0000\n"
            f"data <<END\nChange {number}\nEND\n"
        )
        stream += [f"M 644 inline {path}\ndata <<END\n{text}END\n" for path, text in files.items()]
    repo.mkdir()
    git(repo, "init", "--quiet", "--initial-branch=main")
    git(repo, "fast-import", "--quiet", stdin="".join(stream))
    return git(repo, "rev-list", "--reverse", "main").split()


def git_bisect_builds(repo: Path, commits: list[str], culprit: int) -> int:
    builds = 2
    said = git(repo, "bisect", "start", "--no-checkout", commits[-1], commits[0])
    while "is the first" not in said:
        builds += 1
        position = commits.index(git(repo, "rev-parse", "BISECT_HEAD").strip())
        said = git(repo, "bisect", "bad" if position >= culprit else "good")
    git(repo, "bisect", "reset")
    return builds


def bisect(program: Path, folder: Path, commits: list[str]) -> dict[str, Any]:
    (folder / "config.yaml").write_text(CONFIG)
    command = [str(program), "bisect", "--json", "--good", commits[0], "--bad", commits[-1], *COSTS]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def play(program: Path, chance: random.Random, tries: int, *, misleads: bool) -> bool:
    ours = theirs = right = 0
    for _ in range(tries):
        with tempfile.TemporaryDirectory(prefix="bisect-priors-") as name:
            culprit = chance.randint(1, COMMITS)
            commits = make_history(Path(name) / "repo", chance, culprit, misleads=misleads)
            plain = git_bisect_builds(Path(name) / "repo", commits, culprit)
            report = bisect(program, Path(name), commits)
        named = [commits.index(sha) for one in report["culprits"] for sha in one["commits"]]
        right += named == [culprit]
        ours += report["builds"]
        theirs += plain
        print(
            f"  culprit {culprit:3}: {report['verdict']} {named}; {report['builds']} builds and "
            f"{report['runs']} runs, git bisect {plain} builds",
            flush=True,
        )
    print(
        f"{'A misleading' if misleads else 'A right'} profile: {right} of {tries} found, in "
        f"{ours / tries:.1f} builds against {theirs / tries:.1f}, or {ours / theirs:.2f} times"
    )
    allowed = theirs + MOST_EXTRA_BUILDS * tries if misleads else MOST_BUILDS * theirs
    return right == tries and ours <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/perfsheriff")
    parser.add_argument("--tries", type=int, default=24, help="for each kind of profile")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    met = [
        play(arguments.program.resolve(), chance, arguments.tries, misleads=misleads)
        for misleads in (False, True)
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
