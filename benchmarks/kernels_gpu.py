#!/usr/bin/env python3
"""Times our CUDA kernels beside a device copy, cuBLAS, cuDNN and PyTorch. It needs an idle GPU.

Build with -DCMAKE_CUDA_ARCHITECTURES=native, and run this with a Python that has PyTorch.
Every round times each kernel and each peer once, so a share compares figures that were taken
moments apart. PyTorch is timed as kernels/cuda/runtime.h describes, on problems of the same size.
Prints Markdown, and exits with 1 if a median share misses its target or could not be measured.
"""

from __future__ import annotations

import argparse
import importlib
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COPY = "copy/cuda/256MiB/f32"
# For each operator, its peer and the share of the peer's speed that it must reach. A kernel that
# uses no atomics and no sort is also held against the copy.
PEERS = {
    "fill_reused": ("torch", None),
    "upsample_forward": ("torch", None),
    "upsample_backward": ("torch", 1.0),
    "scatter_add": ("torch", 1.0),
    "gemm": ("cublas", 0.85),
    "conv_backward_data": ("cudnn", None),
}
COPY_TARGET = 0.8
TORCH_RUNS = 21
HOLD_CYCLES = 400_000


@dataclass
class Timing:
    seconds: float
    bytes_per_second: float = 0


Round = dict[str, Timing]  # By names such as OPERATOR/IMPLEMENTATION/SIZE/PRECISION[/SUMMATION].


def time_program(program: Path) -> Round:
    command = [str(program), "--suite=gpu", "--benchmark_format=json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    timings = {}
    for row in json.loads(done.stdout)["benchmarks"]:
        name = row["name"].removesuffix("/manual_time")
        if reason := row.get("skip_message") or row.get("error_message"):
            print(f"{name}: {reason}", file=sys.stderr)
        else:
            timings[name] = Timing(row["real_time"] / 1e9, row["bytes_per_second"])
    return timings


def torch_work(torch: Any, name: str, device: str) -> Callable[[], object]:
    """PyTorch's operator for one of our benchmarks. The ratios of sizes are catalog.cpp's."""
    operator, _, size, precision, *summation = name.split("/")
    where = {"device": device, "dtype": {"f32": torch.float32, "f16": torch.float16}[precision]}
    # PyTorch has no deterministic upsample_backward of its own, so both of ours meet its atomics.
    torch.use_deterministic_algorithms(summation == ["sorted"])
    # That mode would also fill each temporary with NaN, and so slow the peer for no good reason.
    torch.utils.deterministic.fill_uninitialized_memory = False
    if operator == "fill_reused":
        array = torch.empty(int(size.removesuffix("MiB")) << 18, **where)
        return lambda: array.fill_(1.5)
    if operator == "scatter_add":
        rows, width = map(int, size.split("x"))
        values, out = torch.randn(rows, width, **where), torch.empty(rows // 8, width, **where)
        index = torch.randint(len(out), (rows,), device=device)
        return lambda: out.zero_().index_add_(0, index, values)
    count, height, width, channels = map(int, size.split("x"))
    large = [2 * height, 2 * width]
    if operator == "upsample_forward":
        image = torch.randn(count, height, width, channels, **where).permute(0, 3, 1, 2)
        return lambda: torch.nn.functional.interpolate(image, large, mode="bilinear")
    gradient = torch.randn(count, *large, channels, **where).permute(0, 3, 1, 2)
    small = [count, channels, height, width]
    return lambda: torch.ops.aten.upsample_bilinear2d_backward(gradient, large, small, False)


def time_torch(torch: Any, name: str) -> Timing:
    work = torch_work(torch, name, "cuda")
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    flush = torch.empty(2 * cache_bytes, dtype=torch.uint8, device="cuda")
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(TORCH_RUNS):
        flush.zero_()
        torch.cuda._sleep(HOLD_CYCLES)
        start.record()
        work()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1e3)
    return Timing(sorted(times)[TORCH_RUNS // 10])


def load_torch() -> Any:
    """Returns None if there is no PyTorch that can use the GPU."""
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


def ours(timings: Round) -> list[str]:
    return [name for name in timings if "/cuda/" in name and name != COPY]


def peers_of(name: str) -> list[tuple[str, float | None]]:
    """The names of the benchmarks to set beside one of ours, each with its target if it has one."""
    library, target = PEERS[name.split("/")[0]]
    peer = name.replace("/cuda/", f"/{library}/")
    if name.startswith(("fill", "upsample")) and not name.endswith("/atomic"):
        return [(COPY, COPY_TARGET), (peer, None)]
    return [(peer, target)]


def share(timings: Round, name: str, peer: str) -> float:
    if peer == COPY:
        return timings[name].bytes_per_second / timings[peer].bytes_per_second
    return timings[peer].seconds / timings[name].seconds


def report(rounds: list[Round]) -> bool:
    print("| Kernel | Time | Peer | Share of the peer's speed | Target |")
    print("| --- | ---: | --- | ---: | ---: |")
    met = True
    for name in ours(rounds[0]):
        seconds = statistics.median(timings[name].seconds for timings in rounds)
        for peer, target in peers_of(name):
            shares = [share(timings, name, peer) for timings in rounds if peer in timings]
            result = f"{statistics.median(shares):.0%}" if shares else "not measured"
            if target and (not shares or statistics.median(shares) < target):
                met = False
                result += " (missed)"
            label = "copy" if peer == COPY else peer.split("/")[1]
            goal = f"{target:.0%}" if target else ""
            print(f"| `{name}` | {seconds * 1e6:.1f} µs | {label} | {result} | {goal} |")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/perfsheriff-kernels")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("this needs a round or more")
    if not args.program.is_file():
        parser.error(f"{args.program} is missing: run scripts/build")
    torch = load_torch()
    if not torch:
        print("This Python has no PyTorch that can use a GPU.", file=sys.stderr)

    rounds = []
    for done in range(args.rounds):
        print(f"round {done + 1} of {args.rounds}", file=sys.stderr)
        timings = time_program(args.program)
        if not ours(timings):
            parser.error("no CUDA kernel could run, for the reasons above")
        for name in ours(timings):
            if torch and PEERS[name.split("/")[0]][0] == "torch":
                timings[name.replace("/cuda/", "/torch/")] = time_torch(torch, name)
        rounds.append(timings)
    return 0 if report(rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
