#!/usr/bin/env python3
"""Runs clang-tidy over the named files or directories, or over all C++ of a configured build.

A file that passed is remembered by a hash of its flags, the checks, its own text and the text of
each of our headers that it includes, so a second run looks only at what has changed.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From 22 on it passes over system headers, and takes half the time. Ubuntu 24.04 lacks it.
TIDY = "clang-tidy-22" if shutil.which("clang-tidy-22") else "clang-tidy-19"
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
# The output, and g++'s precompiled headers, which clang cannot read.
DROPPED = re.compile(r" (-o|-c|-include) (\"[^\"]*\"|\S+)| -Winvalid-pch| -Werror(?!\S)")
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfsheriff-tidy"


@functools.cache
def tidy_version() -> str:
    return subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout


def fingerprint(source: Path, flags: list[str]) -> str:
    inputs = {source}
    pending = [source]
    while pending:
        named = {ROOT / name for name in INCLUDE.findall(pending.pop().read_text("utf-8"))}
        found = {header for header in named - inputs if header.is_file()}
        inputs |= found
        pending.extend(found)
    inputs |= {path for folder in source.parents if (path := folder / ".clang-tidy").is_file()}
    digest = hashlib.sha256((tidy_version() + " ".join(flags).replace(str(ROOT), "")).encode())
    for path in sorted(inputs):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def lint(source: Path, command: str) -> bool:
    flags = shlex.split(DROPPED.sub("", command))[1:]
    stamp = PASSED / fingerprint(source, flags)
    if stamp.exists():
        return True
    arguments = [TIDY, "--quiet", str(source), "--", *flags]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def sources_in(file: Path, build: Path) -> list[Path]:
    """Each source of a unity file is linted alone, which also shows that it compiles alone."""
    if not file.is_relative_to(build):
        return [file]
    if file.parent.name != "Unity":
        return []
    return [Path(name).resolve() for name in INCLUDE.findall(file.read_text("utf-8"))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text("utf-8"))
    commands = {
        source: entry["command"]
        for entry in entries
        for source in sources_in(Path(entry["file"]).resolve(), args.build.resolve())
        if source.suffix == ".cpp"
        and any(source.is_relative_to(path.resolve()) for path in args.paths)
    }
    if not commands:
        parser.error("the build compiles nothing there")
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lint, commands, commands.values()))
    print(f"{TIDY}: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
