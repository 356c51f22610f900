"""Runs the cases on the simulator, and turns their counts and machine code into rows of figures."""

import json
import math
import os
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import machine_code

# One line of the simulator's counts.
Launch = dict[str, Any]
# Cells by the heading of their column.
Row = dict[str, str]

GLOBAL = ("global_loads", "global_stores")
SHARED = ("shared_loads", "shared_stores")
SECTOR = 32
# The blocks of each launch that run. All of a product's blocks do the same.
SAMPLES = {
    "streams": 128,
    "sparse": 128,
    "solvers": 4,
    "gemm": 1,
    "transposed": 1,
    "transforms": 16,
}


@dataclass
class Case:
    name: str
    needed_bytes: int
    launches: list[Launch] = field(default_factory=list)

    def total(self, accesses: tuple[str, ...], count: str) -> float:
        return sum(weight(it) * it[kind][count] for it in self.launches for kind in accesses)

    def main_launch(self) -> Launch:
        return max(self.launches, key=lambda it: weight(it) * it["warp_instructions"])

    def width(self) -> int:
        """Four fifths of the data moves in accesses of at least so many bytes a lane."""
        moved: Counter[int] = Counter()
        for launch in self.launches:
            for kind in GLOBAL:
                for width, requests in launch[kind]["widths"].items():
                    moved[int(width)] += weight(launch) * requests * int(width)
        return max(
            width
            for width in moved
            if sum(moved[wider] for wider in moved if wider >= width) >= 0.8 * moved.total()
        )


def weight(launch: Launch) -> float:
    """How many blocks each one that ran stands for."""
    return float(math.prod(launch["grid"]) / launch["blocks_run"])


@dataclass(frozen=True)
class Bench:
    program: Path
    nvdisasm: Path
    # Where the CUBINs and their listings go.
    folder: Path

    def rows(self, group: str, architecture: int, dtype: str) -> list[Row]:
        folder = self.folder / f"{group}-sm_{architecture}-{dtype}"
        folder.mkdir(parents=True)
        cases = self.run(group, architecture, dtype, folder)
        if group in ("streams", "sparse", "solvers"):
            return [self.stream_row(case, architecture, dtype, folder) for case in cases]
        if group == "transforms":
            return [self.transform_row(case, architecture, dtype, folder) for case in cases]
        name = f"sm_{architecture}" + ("" if group == "gemm" else f" {group}")
        return [{"Kernel": name, **self.gemm_row(cases, architecture, dtype, folder)}]

    def run(self, group: str, architecture: int, dtype: str, folder: Path) -> list[Case]:
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("CUDA_SIM_")
        }
        environment |= {
            "CUDA_SIM_COMPUTE_CAPABILITY": str(architecture / 10),
            "CUDA_SIM_SAMPLE": str(SAMPLES[group]),
            "CUDA_SIM_COUNTS": "/dev/stdout",
            "CUDA_SIM_BINARIES": str(folder),
            "CUDA_FORCE_PTX_JIT": "0",
        }
        output = subprocess.check_output([self.program, group, dtype], env=environment)
        cases: list[Case] = []
        launches: list[Launch] = []
        for record in map(json.loads, output.splitlines()):
            if "kernel" in record:
                launches.append(record)
                continue
            launches = []
            if record["case"]:
                cases.append(Case(record["case"], record["needed_bytes"], launches))
        return cases

    def listing(self, launch: Launch, folder: Path) -> str:
        return subprocess.check_output([self.nvdisasm, folder / launch["binary"]], text=True)

    def code(self, case: Case, folder: Path) -> machine_code.Code:
        listing = self.listing(case.main_launch(), folder)
        (folder / f"{case.name.replace(' ', '-')}.sass").write_text(listing)
        return machine_code.parse(listing)

    def stream_row(self, case: Case, architecture: int, dtype: str, folder: Path) -> Row:
        code = self.code(case, folder)
        run = sum(weight(it) * it["warp_instructions"] for it in case.launches)
        return {
            "Kernel": case.name,
            "Type": dtype,
            **resources(case, code, architecture),
            "In flight": str(code.load_bytes * resident_threads(case, code, architecture) >> 10),
            "Touched": f"{SECTOR * case.total(GLOBAL, 'sectors') / case.needed_bytes:.2f}",
            "Conflicts": conflicts(*(case.total(SHARED, it) for it in ("conflicts", "requests"))),
            "Steps": f"{run * machine_code.WARP * 16 / case.needed_bytes:.0f}",
            "Mix": mix(code.inner_loop(("LDG", "STG")) or Counter(code.opcodes)),
        }

    def transform_row(self, case: Case, architecture: int, dtype: str, folder: Path) -> Row:
        """As for a stream, but each launch is charged only once for a sector of a table."""
        row = self.stream_row(case, architecture, dtype, folder)
        others = (it for it in case.launches if it is not case.main_launch())
        stacks = [machine_code.parse(self.listing(it, folder)).stack_bytes for it in others]
        tables = case.total(("table_loads",), "sectors")
        once = sum(it["table_loads"]["distinct_sectors"] for it in case.launches)
        touched = case.total(GLOBAL, "sectors") - tables + once
        opcodes = row.pop("Mix")
        return row | {
            "Spills": str(max([int(row["Spills"]), *stacks])),
            "Touched": f"{SECTOR * touched / case.needed_bytes:.2f}",
            "Tables": f"{SECTOR * tables / case.needed_bytes:.2f}",
            "Passes": str(len(case.launches)),
            "Mix": opcodes,
        }

    def gemm_row(self, cases: list[Case], architecture: int, dtype: str, folder: Path) -> Row:
        shallow, deep = cases
        assert len(deep.launches) == 1, "a product must read its factors where they lie"
        same_kernel = shallow.main_launch()["binary"] == deep.main_launch()["binary"]
        assert same_kernel, "the two depths must differ only in the turns of one kernel's loop"
        code = self.code(deep, folder)
        loop = code.inner_loop(machine_code.MULTIPLY_ADDS)
        assert loop, "a product must have a loop of multiply-adds"
        unit = max(machine_code.MULTIPLY_ADDS, key=lambda opcode: loop[opcode])
        extra_passes, requests = (
            deep.total(SHARED, it) - shallow.total(SHARED, it) for it in ("conflicts", "requests")
        )
        assert requests > 0, "no conflict can show unless the loop's shared accesses are counted"
        return {
            "Type": dtype,
            **resources(deep, code, architecture),
            "Conflicts": conflicts(extra_passes, requests),
            "Unit": unit,
            "Share": percent(loop[unit] / loop.total()),
            "Mix": mix(loop),
        }


def resident_threads(case: Case, code: machine_code.Code, architecture: int) -> int:
    launch = case.main_launch()
    threads, shared = math.prod(launch["block"]), launch["shared_bytes"]
    blocks = machine_code.resident_blocks(architecture, threads, code.registers, shared)
    return int(blocks * threads)


def resources(case: Case, code: machine_code.Code, architecture: int) -> Row:
    most_threads = machine_code.LIMITS[architecture][0] * machine_code.WARP
    return {
        "Registers": str(code.registers),
        "Spills": str(code.stack_bytes),
        "Shared": str(case.main_launch()["shared_bytes"]),
        "Occupancy": percent(resident_threads(case, code, architecture) / most_threads),
        "Width": str(case.width()),
        "Sectors": percent(case.total(GLOBAL, "bytes") / (SECTOR * case.total(GLOBAL, "sectors"))),
    }


def percent(share: float) -> str:
    """Rounded down, so that a near miss of a threshold is still a miss."""
    return f"{math.floor(100 * share + 1e-9)}%"


def conflicts(extra_passes: float, requests: float) -> str:
    """For each request. Rounded up, so that only none shows as 0."""
    return f"{math.ceil(100 * extra_passes / requests) / 100:g}" if requests else "0"


def mix(opcodes: Counter[str]) -> str:
    commonest = sorted(opcodes.items(), key=lambda item: (-item[1], item[0]))[:4]
    return f"{opcodes.total()}: " + ", ".join(f"{count} {name}" for name, count in commonest)
