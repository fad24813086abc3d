#!/usr/bin/env python3
"""Checks the machine code (SASS) of our CUDA kernels. It needs the CUDA Toolkit, but no GPU.

The kernels that move values must move them 16 bytes at a time, no kernel may divide or spill, and
at least 65% of gemm's instructions must be multiply-adds. These are counts of the instructions in
a kernel, and say nothing of how often each runs.
Prints Markdown, and exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MULTIPLY_ADD_TARGET = 0.65
# The kernels for rows that are not aligned to 16 bytes, and the one that moves only row numbers.
NARROW_BY_DESIGN = re.compile(r"Pack<\w+, 1>|FindStarts")
# Each must be found, so that a kernel cannot pass by being renamed or left out.
OPERATORS = {
    "fill": "Fill",
    "upsample_forward": "UpsampleForward|Gather<.*UpsampleTerms",
    "upsample_backward, deterministic": "Gather<.*UpsampleGradientTerms",
    "upsample_backward, atomic": "Scatter<.*UpsampleTerms",
    "scatter_add, sorted": "Gather<.*SortedIndexTerms",
    "scatter_add, atomic": "Scatter<.*IndexTerms",
    "gemm": "Gemm",
}


@dataclass
class Kernel:
    name: str
    architecture: int  # 90 for sm_90.
    opcodes: list[str]  # With their modifiers, as in LDG.E.128.

    def matching(self, pattern: str) -> list[str]:
        return [opcode for opcode in self.opcodes if re.match(pattern, opcode)]

    def loads(self) -> set[int]:
        return set(map(access_bytes, self.matching(r"(LDG|LD)\b")))

    def stores(self) -> set[int]:
        return set(map(access_bytes, self.matching(r"(STG|ST|REDG?|ATOMG?)\b")))

    def divisions(self) -> int:
        """Integer and float division both start from a reciprocal."""
        return len(self.matching(r"MUFU\.RCP"))

    def spills(self) -> int:
        return len(self.matching(r"(LDL|STL)\b"))

    def multiply_adds(self) -> float:
        return len(self.matching(r"FFMA\b")) / len(self.opcodes)

    def must_be_wide(self) -> bool:
        # Older GPUs have no 16-byte atomics, and run the Scatter of single values instead.
        unused = self.name.startswith("Scatter") and self.architecture < 90
        return not unused and not NARROW_BY_DESIGN.search(self.name)

    def misses(self) -> list[str]:
        missed = {"divides": self.divisions() > 0, "spills": self.spills() > 0}
        if self.must_be_wide():
            # scatter_add also loads row numbers, of 4 bytes.
            allowed = [{16}, {4, 16}] if "IndexTerms" in self.name else [{16}, set()]
            missed["narrow loads"] = self.loads() not in allowed
            missed["narrow stores"] = self.stores() != {16}
            if "Gemm" in self.name:
                missed["few multiply-adds"] = self.multiply_adds() < MULTIPLY_ADD_TARGET
        return [what for what, happened in missed.items() if happened]


def access_bytes(opcode: str) -> int:
    """Reads a width such as .128 or .U16, or an atomic's such as .F32x4. The default is 32 bits."""
    width = re.search(r"\.[USF]?(8|16|32|64|128)(?:x(\d))?\b", opcode)
    return int(width[1]) * int(width[2] or 1) // 8 if width else 4


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{command[0]} failed:\n{done.stderr}", file=sys.stderr)
        sys.exit(2)
    return done.stdout


def read_kernels(binary: Path) -> list[Kernel]:
    """Our operators' kernels, named by their bodies in kernels/gpu/. CUB's are left out."""
    kernels = []
    for function in run("cuobjdump", "-sass", binary).split("Function : ")[1:]:
        name = re.sub(r"\w+::", "", run("c++filt", function.split()[0]))
        if body := re.search(r"run_(?:threads|blocks)<(.*)>\(", name):
            opcodes = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?([\w.]+)", function)
            opcodes = [opcode for opcode in opcodes if opcode != "NOP"]
            architecture = int(re.findall(r"EF_CUDA_SM(\d+)", function)[0])
            kernels.append(Kernel(body[1].replace(" >", ">").strip(), architecture, opcodes))
    return sorted(kernels, key=lambda kernel: kernel.name)


def report(kernels: list[Kernel]) -> bool:
    print("| Kernel | Instructions | Bytes a load | Bytes a store | Multiply-adds | Missed |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    for kernel in kernels:
        cells = [
            f"`{kernel.name}`",
            str(len(kernel.opcodes)),
            ", ".join(map(str, sorted(kernel.loads()))),
            ", ".join(map(str, sorted(kernel.stores()))),
            f"{kernel.multiply_adds():.0%}",
            ", ".join(kernel.misses()),
        ]
        print("| " + " | ".join(cells) + " |")
    met = not any(kernel.misses() for kernel in kernels)
    wide = [kernel.name for kernel in kernels if not NARROW_BY_DESIGN.search(kernel.name)]
    for operator, pattern in OPERATORS.items():
        if not any(re.search(pattern, name) for name in wide):
            print(f"\nMissed: found no kernel for {operator}.")
            met = False
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--arch", default="sm_90", help="default: sm_90, the first that has 16-byte atomics"
    )
    parser.add_argument("--binary", type=Path, help="read this program or cubin; compile nothing")
    args = parser.parse_args()
    for tool in ("cuobjdump", "c++filt", *([] if args.binary else ["nvcc"])):
        if not shutil.which(tool):
            parser.error(f"{tool} is not on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        binary = args.binary or Path(scratch) / "operators.cubin"
        if not args.binary:
            flags = ["-std=c++20", "-O3", "-DNDEBUG", f"-arch={args.arch}", f"-I{ROOT}"]
            run("nvcc", *flags, "-cubin", "-o", binary, ROOT / "kernels/cuda/operators.cu")
        return 0 if report(read_kernels(binary)) else 1


if __name__ == "__main__":
    sys.exit(main())
