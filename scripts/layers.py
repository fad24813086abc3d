#!/usr/bin/env python3
"""Checks every #include line against the layers of ARCHITECTURE.md."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The top directories that each program may include from.
PROGRAMS = {
    "core": {"core"},
    "runner": {"runner", "core"},
    "kernels": {"kernels"},
    "bot": {"bot", "core"},
}
# A directory of bot/ includes from itself and from lower lines, not from others on its own line.
BOT_LAYERS = [
    ["cli"],
    ["actions"],
    ["daemon"],
    ["web"],
    ["commands"],
    ["nightly", "pulls"],
    ["cases"],
    ["tasks"],
    ["sources", "executors", "tracker"],
    ["report"],
    ["github", "store"],
    ["analysis"],
    ["config"],
    ["model", "net"],
]
DEPTH = {directory: depth for depth, line in enumerate(BOT_LAYERS) for directory in line}
OURS = {*PROGRAMS, "tests", "benchmarks"}
SUFFIXES = {".cpp", ".h", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*(?P<mark>["<])(?P<path>[^">]+)')


def violation(source: PurePosixPath, header: PurePosixPath) -> str | None:
    """Why `source` may not include `header`, if it may not."""
    program, top = source.parts[0], header.parts[0]
    if top not in OURS or ".." in header.parts:
        return "write our headers from the root, and others' in <>"
    if top not in PROGRAMS[program]:
        return f"{program}/ may not include from {top}/"
    if top != "bot":
        return None
    own, other = source.parts[1], header.parts[1]
    for directory in (own, other):
        if directory not in DEPTH:
            return f"bot/{directory} is in no layer; add it to scripts/layers.py"
    if own != other and DEPTH[other] <= DEPTH[own]:
        return f"bot/{other} is not below bot/{own}"
    return None


def violations_in(root: Path, file: Path) -> Iterator[str]:
    source = PurePosixPath(file.relative_to(root))
    for number, line in enumerate(file.read_text("utf-8").splitlines(), start=1):
        if not (found := INCLUDE.match(line)):
            continue
        header = PurePosixPath(found["path"])
        if found["mark"] == "<" and header.parts[0] not in OURS:
            continue
        if fault := violation(source, header):
            yield f"{source}:{number}: {header}: {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1])
    root: Path = parser.parse_args().root

    files = [
        file
        for program in PROGRAMS
        for file in sorted((root / program).rglob("*"))
        if file.suffix in SUFFIXES
    ]
    if not files:
        parser.error(f"{root} holds no sources")
    faults = [fault for file in files for fault in violations_in(root, file)]
    print("\n".join(faults) or f"{len(files)} files keep to the layers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
