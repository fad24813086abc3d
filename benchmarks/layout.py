#!/usr/bin/env python3
"""Checks the verdict `layout` with real timings, on a loop whose speed depends on its alignment.

Each try makes a C project and explains one commit of each kind:

  unused   adds a function that nothing calls, which moves the loop to a slow place: `layout`
  loop     gives the loop 10% more work, by other instructions: blamed
  data     gives it 10% more work by a variable, and moves it to another fast place: blamed
           (only with --data, since it takes as long as the other two)

Needs lld. Exits with 1 if any kind is right in under 90% of the tries, and with 2 if no alignment
slows the loop on this processor.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LEAST_RIGHT = 0.9
LEAST_SENSITIVITY = 1.15
BYTES = 4000
BLOCKS = (1, 2, 3, 4)  # Sizes of a filler that give the loop each alignment.
EXPECTED = {"unused": "layout", "loop": "found", "data": "found"}

# It passes the seed to the linker as the configuration from `perfsheriff init` does.
BUILD = (
    "cc -O2 -ffunction-sections -fno-toplevel-reorder bench.c -o bench -fuse-ld=lld"
    " ${PERFSHERIFF_LAYOUT_SEED:+-Wl,--shuffle-sections=.text*=$PERFSHERIFF_LAYOUT_SEED}"
)
# A function of so many 16-byte blocks.
FILLER = 'void {0}(void) {{ __asm__(".skip {1} * 16 - 8, 0x90"); }}\n'
# On AMD's Zen 5, the loop takes half as long again where it crosses a 64-byte boundary. The program
# reports its fastest batch, so that a short disturbance does not show.
PROGRAM = r"""
__attribute__((noipa)) unsigned checksum(const unsigned char* text, long size) {
  unsigned sum = 0, mix = 0;
  size = size * LOOP_TENTHS / 10;
  for (long at = 0; at < size; ++at) {
    sum += text[at] & 0x12345;
    mix ^= at + 0x7654321;
  }
  return sum + mix;
}

long size = BYTES * DATA_TENTHS / 10;
unsigned char text[2 * BYTES];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(void) {
  double best = 1;
  for (int batch = 0; batch < 40; ++batch) {
    const double start = now();
    for (int turn = 0; turn < 100; ++turn) checksum(text, size);
    const double seconds = now() - start;
    if (seconds < best) best = seconds;
  }
  printf("checksum,%g\n", best);
}
"""


def source(fillers: list[int], unused: int = 0, loop: int = 10, data: int = 10) -> str:
    text = "#include <stdio.h>\n#include <time.h>\n"
    text += f"#define BYTES {BYTES}\n#define LOOP_TENTHS {loop}\n#define DATA_TENTHS {data}\n"
    text += "".join(FILLER.format(f"other_{at}", size) for at, size in enumerate(fillers))
    return text + (FILLER.format("unused", unused) if unused else "") + PROGRAM


def seconds_of(folder: Path, text: str) -> float:
    (folder / "bench.c").write_text(text)
    script = BUILD + "; ./bench; ./bench"
    done = subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)
    return min(float(line.split(b",")[1]) for line in done.stdout.split())


def make_sources(folder: Path, chance: random.Random) -> dict[str, str]:
    """Times each alignment, and returns the base's source and one for each kind of commit."""
    others = [chance.randint(1, 8) for _ in range(12)]
    fillers = min(
        ([*others, size] for size in BLOCKS), key=lambda sizes: seconds_of(folder, source(sizes))
    )
    times = {size: seconds_of(folder, source(fillers, unused=size)) for size in BLOCKS}
    fast, *_, slow = sorted(times, key=lambda size: times[size])
    if times[slow] < LEAST_SENSITIVITY * times[fast]:
        print(f"The loop is hardly sensitive to its alignment here: {times}", file=sys.stderr)
        sys.exit(2)
    # The loop's new instructions shift it within its function, so find a fast place for it again.
    loops = [source(fillers, unused=size, loop=11) for size in BLOCKS]
    return {
        "base": source(fillers),
        "unused": source(fillers, unused=slow),
        "loop": min(loops, key=lambda text: seconds_of(folder, text)),
        "data": source(fillers, unused=fast, data=11),
    }


def git(repo: Path, *words: str) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    command = ["git", "-C", str(repo), *identity, "-c", "commit.gpgsign=false", *words]
    subprocess.run(command, check=True, capture_output=True)


def explain(program: Path, folder: Path, before: str, after: str) -> dict[str, Any]:
    """Returns the result JSON of that commit's issue. It is empty if there is no issue."""
    repo = folder / "repo"
    repo.mkdir(parents=True)
    git(repo, "init", "--quiet", "--initial-branch=main")
    for text in (before, after):
        (repo / "bench.c").write_text(text)
        git(repo, "add", "bench.c")
        git(repo, "commit", "--quiet", "--message", "Change the program")
    config = {
        "project": {"repo": str(repo), "build": BUILD},
        "suites": [{"name": "loop", "run": "./bench", "binaries": ["bench"]}],
        "testbeds": [{"name": "local", "canaries": False}],
    }
    (folder / "perfsheriff.yaml").write_text(json.dumps(config))
    command = [str(program), "bisect", "--good", "main~1", "--bad", "main", "--issue"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    block = re.search(r"^```json\n(.*?)\n```", done.stdout, re.DOTALL | re.MULTILINE)
    if not block:
        print(done.stdout, done.stderr[-500:], file=sys.stderr)
    result: dict[str, Any] = json.loads(block[1]) if block else {}
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/perfsheriff")
    parser.add_argument("--tries", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--data", action="store_true")
    arguments = parser.parse_args()
    if not shutil.which("ld.lld"):
        sys.exit("This benchmark needs lld")
    chance = random.Random(arguments.seed)
    right = {kind: 0 for kind in EXPECTED if kind != "data" or arguments.data}
    for _ in range(arguments.tries):
        with tempfile.TemporaryDirectory(prefix="layout-") as name:
            sources = make_sources(Path(name), chance)
            for kind in right:
                start = time.monotonic()
                result = explain(
                    arguments.program.resolve(), Path(name) / kind, sources["base"], sources[kind]
                )
                right[kind] += result.get("verdict") == EXPECTED[kind]
                sizes = ", ".join(f"{one['change_pct']:+.1f}%" for one in result.get("signals", []))
                print(
                    f"{kind:6} {sizes}: {result.get('verdict')} {result.get('layout', '')}, "
                    f"{time.monotonic() - start:.1f} s",
                    flush=True,
                )
    for kind, count in right.items():
        print(f"{kind}: {count} of {arguments.tries} gave `{EXPECTED[kind]}`")
    return 0 if min(right.values()) >= LEAST_RIGHT * arguments.tries else 1


if __name__ == "__main__":
    sys.exit(main())
