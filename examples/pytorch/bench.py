"""Times a few small PyTorch workloads in one cell of the matrix, or writes a trace of them.

It needs nothing but torch, 2.0 or later, and uses a GPU if it is given one. perfsheriff names the
cell and the wanted benchmarks in the environment; by hand, the flags do the same.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# cuBLAS reads this as it starts, and refuses deterministic mode without it. It is the same in every
# cell, so that cells differ by their axes alone.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

import torch  # type: ignore[import-not-found, unused-ignore]

nn = torch.nn

WARM_UP_STEPS = 20
TIMED_STEPS = 500
TRACED_STEPS = 50
# How far an output may be from the same model's in double precision, as a share of the largest.
TOLERANCES = {"fp32": 5e-3, "amp": 5e-2}


@dataclass(frozen=True)
class Cell:
    mode: str
    precision: str
    deterministic: str
    device: str


@dataclass(frozen=True)
class Workload:
    model: Any
    batch: Callable[[], Any]  # Its time is part of each step's.


def mlp(device: str, scale: int) -> Workload:
    width = 128 * scale
    inputs = torch.randn(32 * scale, width, device=device)
    model = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
    return Workload(model, lambda: inputs)


def unet(device: str, scale: int) -> Workload:
    """One level of it, without the skip connection."""
    images = torch.randn(scale, 3, 24 * scale, 24 * scale, device=device)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 16, 3, padding=1),
        nn.ReLU(),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Conv2d(16, 1, 3, padding=1),
    )
    return Workload(model, lambda: images)


def embedding_pool(device: str, scale: int) -> Workload:
    """Gathers sequences of features into a fresh batch, as a data loader does, and pools them."""
    sequences = [torch.randn(512, 256, device=device) for _ in range(8 * scale)]

    def batch() -> Any:
        gathered = torch.empty(len(sequences), *sequences[0].shape, device=device)
        for row, sequence in zip(gathered, sequences, strict=True):
            row.copy_(sequence)
        return gathered.mean(dim=1)

    return Workload(nn.Linear(256, 10), batch)


WORKLOADS = {make.__name__: make for make in (mlp, unet, embedding_pool)}


def load(name: str, cell: Cell) -> Workload:
    torch.manual_seed(0)
    workload = WORKLOADS[name](cell.device, 8 if cell.device == "cuda" else 1)
    workload.model.to(cell.device).train(cell.mode == "train")
    return workload


def forward(workload: Workload, cell: Cell) -> Any:
    with torch.autocast(cell.device, enabled=cell.precision == "amp"):
        return workload.model(workload.batch())


def step(workload: Workload, cell: Cell) -> None:
    """Returns once the device is done: a GPU's work is only queued by the calls that ask for it."""
    if cell.mode == "train":
        workload.model.zero_grad(set_to_none=True)
        forward(workload, cell).float().square().mean().backward()
    else:
        with torch.no_grad():
            forward(workload, cell)
    if cell.device == "cuda":
        torch.cuda.synchronize()


def warmed_up(name: str, cell: Cell) -> Workload:
    workload = load(name, cell)
    for _ in range(WARM_UP_STEPS):
        step(workload, cell)
    return workload


def wrong_outputs(workload: Workload, cell: Cell) -> int:
    """Leaves the model in double precision."""
    with torch.no_grad():
        actual = forward(workload, cell).double()
        expected = workload.model.double()(workload.batch().double())
    tolerance = TOLERANCES[cell.precision] * expected.abs().max()
    return int((~((actual - expected).abs() <= tolerance)).sum())  # A NaN is wrong too.


def measure(name: str, cell: Cell) -> list[dict[str, object]]:
    workload = warmed_up(name, cell)
    if cell.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    samples = []
    for _ in range(TIMED_STEPS):
        start = time.perf_counter()
        step(workload, cell)
        samples.append(time.perf_counter() - start)
    # A neighbour only ever adds time, so the quickest tenth moves less than the median.
    rows: list[dict[str, object]] = [{"name": name, "value": sorted(samples)[TIMED_STEPS // 10]}]
    if cell.device == "cuda":
        peak = torch.cuda.max_memory_allocated()
        rows.append({"name": name, "metric": "gpu_memory", "unit": "B", "value": peak})
    wrong = wrong_outputs(workload, cell)
    return [*rows, {"name": name, "metric": "accuracy_failures", "unit": "", "value": wrong}]


def write_trace(names: list[str], cell: Cell, path: str) -> None:
    workloads = [warmed_up(name, cell) for name in names]
    activities = [torch.profiler.ProfilerActivity.CPU]
    if cell.device == "cuda":
        activities.append(torch.profiler.ProfilerActivity.CUDA)
    with torch.profiler.profile(activities=activities, record_shapes=True) as profiler:
        for workload in workloads:
            for _ in range(TRACED_STEPS):
                step(workload, cell)
    profiler.export_chrome_trace(path)


def wanted_names() -> list[str]:
    listing = os.environ.get("PERFSHERIFF_TESTS")
    wanted = Path(listing).read_text().splitlines() if listing else []
    return [name for name in WORKLOADS if name in wanted or not wanted]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    axes = {"mode": ("eval", "train"), "precision": ("fp32", "amp"), "deterministic": ("off", "on")}
    for axis, values in axes.items():
        given = os.environ.get(f"PERFSHERIFF_AXIS_{axis.upper()}", values[0])
        if given not in values:
            parser.error(f"the axis {axis} is '{given}'. Give it {' or '.join(values)}")
        parser.add_argument(f"--{axis}", choices=values, default=given)
    parser.add_argument("--trace", metavar="FILE", help="write a Kineto trace, and time nothing")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    cell = Cell(arguments.mode, arguments.precision, arguments.deterministic, device)
    torch.set_num_threads(int(os.environ.get("PERFSHERIFF_CORES", "1")))
    # Some operators have no deterministic form on a GPU.
    torch.use_deterministic_algorithms(cell.deterministic == "on", warn_only=True)
    if arguments.trace:
        write_trace(wanted_names(), cell, arguments.trace)
        return
    environment = {"pytorch_version": torch.__version__, "device": device}
    if device == "cuda":
        environment |= {"device": torch.cuda.get_device_name(), "cuda": torch.version.cuda}
    rows = [row for name in wanted_names() for row in measure(name, cell)]
    json.dump({"schema": 1, "environment": environment, "measurements": rows}, sys.stdout)
    print()


if __name__ == "__main__":
    main()
