"""The jobs that take times. Each must have the machine to itself."""

import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from .jobs import Job, Outcome, Result

# The first cell of a table's row.
ROW = r"^\| `?([^\s`]+)"
# These hold the workloads that have a target on a GPU.
TUNED = ["fused", "gemm", "shapes"]
# Of all the transforms, one of each kind of kernel, and both precisions of those most used.
TRANSFORMS = [
    *(f"{name}/{dtype}" for name in ("filter_rows", "fft_rows") for dtype in ("f32", "f64")),
    *(f"{name}/f32" for name in ("rfft_rows", "fft_rows_360", "fft_rows_prime")),
    *(f"{name}/f32" for name in ("fft_columns", "fft_plane", "fft_long")),
]
SPARSE = ["mesh_2d/f64", "power_law/f32", "mesh_3d/f32"]
SOLVERS = ["solve_3/f32", "inv_8/f64", "eigh_3/f32", "cholesky_1000/f64", "slogdet_1000/f64"]
SHRINK = ["--scale", "0.0005"]


@dataclass(frozen=True)
class Timing:
    job: Job
    # Its part of the time. That is about so many seconds, when all the stages run in 8 minutes.
    share: float


class Catalogue:
    """The bundle's workloads. A rehearsal shrinks them, and takes only some of the sweeps."""

    def __init__(self, bundle: Path, is_rehearsal: bool) -> None:
        self.is_rehearsal = is_rehearsal
        self.program = str(bundle / "deps/workloads")
        listing = subprocess.check_output([self.program, "--list"], text=True)
        self.groups = {name: group for group, name in map(str.split, listing.splitlines())}
        if is_rehearsal:
            self.groups = {
                name: group
                for name, group in self.groups.items()
                if group in ("fused", "gemm", "programs", "everyday")
                or name in TRANSFORMS + SOLVERS + SPARSE
                or name.endswith(("batched/f32", "/2^10"))
            }

    def of(self, groups: list[str]) -> list[str]:
        return [name for name, group in self.groups.items() if group in groups]

    def benchmark(self, row: str, names: list[str], **environment: str) -> Job:
        options = [*SHRINK, "--seconds", "0"] if self.is_rehearsal else ["--seconds", "0.1"]
        return Job(
            "benchmarks",
            row,
            " ".join([row, *(f"with {name}={value}" for name, value in environment.items())]),
            [self.program, *options, *names],
            environment,
            names,
            done=ROW,
            failure=f"^(?:{'|'.join(map(re.escape, names))}): .*",
            is_shown=True,
        )

    def contest(self, row: str, names: list[str], *choices: str) -> Job:
        options = ["--rounds=3", *choices]
        if self.is_rehearsal:
            # NumPy gives the rehearsal some answers to check.
            peers = ("CuPy", "torch.compile", "JAX", "NumPy")
            options = [*SHRINK, "--rounds=1", *(f"--peer={peer}" for peer in peers)]
        return Job(
            "peers",
            row,
            row,
            [sys.executable, "-u", "-m", "peers", self.program, *options, *names],
            items=names,
            done=ROW,
            failure=r"^compare: FAILED.*",
            lack=r"^compare: (.* is missing.*)",
            is_shown=True,
        )


def plan(bundle: Path, stages: list[str], is_rehearsal: bool) -> tuple[list[Timing], list[Result]]:
    """The jobs in their order, and the results of those that cannot run.

    What one leaves of its share goes to those after it, so the short ones come first.
    """
    if not {"benchmarks", "peers"} & set(stages):
        return [], []
    catalogue = Catalogue(bundle, is_rehearsal)
    tuned = catalogue.of(TUNED)
    others = [name for name in catalogue.groups if name not in tuned]
    overheads = [str(bundle / "deps/overheads")]
    timings = [
        Timing(catalogue.benchmark("heat", ["heat"]), 10),
        Timing(catalogue.benchmark("heat, unblocked", ["heat"], ARRAYFUSE_TILE_BYTES="0"), 10),
        Timing(catalogue.benchmark("tuned kernels", tuned), 35),
        # The targets are against CuPy. At this scale, each array is still larger than a cache.
        Timing(catalogue.contest("transforms", TRANSFORMS, "--peer=CuPy", "--scale=4"), 30),
        Timing(catalogue.contest("solvers", SOLVERS), 30),
        Timing(catalogue.contest("sparse products", SPARSE, "--peer=CuPy"), 20),
        Timing(catalogue.contest("programs and peers", catalogue.of(["programs"])), 90),
        Timing(catalogue.contest("kernels and peers", catalogue.of(["fused", "gemm"])), 60),
        Timing(Job("benchmarks", "overheads", "overheads", overheads, is_shown=True), 15),
        Timing(catalogue.benchmark("other workloads", others), 35),
    ]
    runnable, results = [], []
    for timing in (timing for timing in timings if timing.job.stage in stages):
        if timing.job.stage == "peers" and find_spec("numpy") is None:
            results.append(Result(timing.job, Outcome.INCOMPLETE, "every peer needs NumPy"))
        elif timing.job.command == overheads and is_rehearsal:
            results.append(Result(timing.job, Outcome.INCOMPLETE, "a rehearsal leaves it out"))
        else:
            runnable.append(timing)
    return runnable, results
