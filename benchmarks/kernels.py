#!/usr/bin/env python3
"""Sets perfsheriff-kernels beside likwid-bench, memset and oneDNN, on one thread and on two.

Every round runs each program once, so a ratio compares figures that were taken moments apart.
likwid-bench reports a mean, so the canaries are set beside it by their mean too.
Prints Markdown, and exits with 1 if a median ratio misses its target.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Turns a median absolute deviation into the standard deviation of a normal distribution.
MAD_TO_SIGMA = 1.4826
# Each of our kernels whose name holds the first, as a share of the peer named by the second.
TARGETS = (
    ("canary/compute", "likwid/peakflops", 0.9),
    ("canary/memory_bandwidth", "likwid/load", 0.9),
    ("fill_fresh/cpu", "fill_fresh/memset", 0.9),
    ("fill_reused/cpu", "fill_reused/memset", 0.9),
    ("gemm/cpu", "gemm/onednn", 0.7),
)
LIKWID_KERNELS = {
    "avx512": ("peakflops_sp_avx512_fma", "load_avx512"),
    "avx2": ("peakflops_sp_avx_fma", "load_avx"),
    "portable": ("peakflops_sp", "load"),
}

Rates = dict[str, list[float]]


@dataclass
class Machine:
    """Some cores, and each benchmark's rate on them in each round."""

    cpus: list[int]
    rates: Rates = field(default_factory=lambda: defaultdict(list))
    means: Rates = field(default_factory=lambda: defaultdict(list))
    scalar: Rates = field(default_factory=lambda: defaultdict(list))

    def run(self, *command: str) -> str:
        # The tunable gives likwid-bench the huge pages that our kernels ask for.
        settings = {"OMP_PROC_BIND": "true", "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        pinned = ["taskset", "--cpu-list", ",".join(map(str, self.cpus)), *command]
        done = subprocess.run(
            pinned, env=os.environ | settings, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def ours(self, program: Path, into: Rates, *flags: str) -> str:
        """Returns the instruction set that was used."""
        threads = f"--threads={len(self.cpus)}"
        result = json.loads(self.run(str(program), threads, "--benchmark_format=json", *flags))
        for row in result["benchmarks"]:
            name = row["name"].removesuffix("/manual_time")
            rate = row.get("bytes_per_second" if moves_bytes(name) else "operations_per_second")
            if rate is not None:
                into[name].append(rate)
        return str(result["context"]["simd"])

    def likwid(self, name: str, kernel: str, kilobytes: int, iterations: int) -> None:
        group = f"N:{kilobytes}kB:{len(self.cpus)}"
        output = self.run("likwid-bench", "-t", kernel, "-w", group, "-i", str(iterations))
        label = "MByte/s" if moves_bytes(name) else "MFlops/s"
        self.means[name].append(float(re.findall(rf"{label}:\s*(\S+)", output)[0]) * 1e6)

    def measure(self, program: Path, with_scalar: bool) -> None:
        peak, load = LIKWID_KERNELS[self.ours(program, self.rates, "--suite=canary")]
        self.likwid("likwid/peakflops", peak, 16 * len(self.cpus), 150_000)  # Within L1.
        paired = "--benchmark_filter=canary/(compute|memory_bandwidth)"
        self.ours(program, self.means, paired, "--statistic=mean")
        self.likwid("likwid/load", load, 134_218, 20)  # The canary's 128 MiB.
        self.ours(program, self.rates, "--suite=cpu")
        if with_scalar:
            self.ours(program, self.scalar, "--simd=scalar", paired + "|/cpu/")


def moves_bytes(name: str) -> bool:
    return re.search("bandwidth|load|fill|upsample|scatter", name) is not None


def one_cpu_of_each_core() -> list[int]:
    cores = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(): cpu
        for cpu in sorted(os.sched_getaffinity(0))
    }
    return list(cores.values())


def figure(name: str, rates: Rates) -> str:
    if name not in rates:
        return ""
    rate = statistics.median(rates[name])
    if "latency" in name or "launch" in name:
        return f"{1e9 / rate:.0f} ns"
    return f"{rate / 1e9:.3g} {'GB/s' if moves_bytes(name) else 'GFLOP/s'}"


def noise(rates: list[float]) -> str:
    middle = statistics.median(rates)
    return f"{MAD_TO_SIGMA * statistics.median(abs(r - middle) for r in rates) / middle:.1%}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def report_targets(machines: list[Machine]) -> bool:
    rows = []
    met = True
    for ours, theirs, target in TARGETS:
        for name in [each for each in machines[0].rates if ours in each]:
            peer = name.replace(ours, theirs)
            for machine in machines:
                rates = machine.means if peer in machine.means else machine.rates
                pairs = zip(rates[name], rates[peer], strict=True)
                share = statistics.median(a / b for a, b in pairs)
                met &= share >= target
                rows.append(
                    [
                        f"`{name}`",
                        str(len(machine.cpus)),
                        figure(name, machine.scalar),
                        figure(name, rates),
                        figure(peer, rates),
                        f"{share:.0%}" + ("" if share >= target else " (missed)"),
                        f"{target:.0%}",
                    ]
                )
    print_table(["Kernel", "Threads", "Scalar", "Ours", "Peer", "Share", "Target"], rows)
    return met


def report_noise(one: Machine, two: Machine) -> None:
    rows = [
        [
            f"`{name}`",
            figure(name, one.scalar),
            figure(name, one.rates),
            noise(one.rates[name]),
            figure(name, two.rates),
            noise(two.rates[name]),
        ]
        for name in one.rates
    ]
    print_table(["Kernel", "Scalar", "One thread", "Noise", "Two threads", "Noise"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/perfsheriff-kernels")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    cpus = one_cpu_of_each_core()
    if args.rounds < 1 or len(cpus) < 2:
        parser.error("this needs a round or more, and two cores")
    if not shutil.which("likwid-bench"):
        parser.error("likwid-bench is missing: install the package likwid")
    machines = [Machine(cpus[:1]), Machine(cpus[:2])]
    probe: Rates = defaultdict(list)
    machines[0].ours(args.program, probe, "--benchmark_filter=gemm/onednn")
    if not probe:
        parser.error("the kernels were built without oneDNN: run scripts/build --all")

    for done in range(args.rounds):
        print(f"round {done + 1} of {args.rounds}", file=sys.stderr)
        for machine in machines:
            machine.measure(args.program, with_scalar=done == 0)  # It is slow.
    met = report_targets(machines)
    report_noise(*machines)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
