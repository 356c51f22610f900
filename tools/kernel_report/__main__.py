"""Prints the kernel report, and checks it against the thresholds and docs/kernels.md."""

import argparse
import os
import shutil
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from . import judge, page
from .measure import Bench, Row

DTYPES = ("f32", "f64", "c32", "c64")
COMPLEXES = ("c32", "c64")
HALVES = ("f16", "bf16")
GEMMS = (("gemm", 90), ("transposed", 90), ("gemm", 80), ("gemm", 75))
PAGE = Path("docs/kernels.md")
LISTINGS = Path("target/kernel-report")


def by_kernel(jobs: list[Future[list[Row]]]) -> list[Row]:
    rows = [row for job in jobs for row in job.result()]
    kernels = [row["Kernel"] for row in rows]
    return sorted(rows, key=lambda row: kernels.index(row["Kernel"]))


def measure(bench: Bench) -> list[list[Row]]:
    """The rows of each table, kernel by kernel."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        streams = [pool.submit(bench.rows, "streams", 90, dtype) for dtype in DTYPES]
        sparse = [pool.submit(bench.rows, "sparse", 90, dtype) for dtype in DTYPES]
        solvers = [pool.submit(bench.rows, "solvers", 90, dtype) for dtype in DTYPES]
        gemms = [
            pool.submit(bench.rows, *gemm, dtype) for gemm in GEMMS for dtype in DTYPES + HALVES
        ]
        transforms = [pool.submit(bench.rows, "transforms", 90, dtype) for dtype in COMPLEXES]
    return [
        by_kernel(streams),
        by_kernel(sparse),
        by_kernel(solvers),
        [job.result()[0] for job in gemms],
        by_kernel(transforms),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/kernel-report", description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"record the figures in {PAGE}")
    for tool in ("--program", "--nvdisasm"):
        parser.add_argument(tool, type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    shutil.rmtree(LISTINGS, ignore_errors=True)
    groups = measure(Bench(arguments.program, arguments.nvdisasm, LISTINGS))
    tables = [page.table(rows) for rows in groups]
    print(*tables, f"The machine code is in {LISTINGS}.", sep="\n")
    if arguments.write:
        PAGE.write_text(page.rewrite(PAGE.read_text(), tables))

    rows, recorded = [row for rows in groups for row in rows], page.read(PAGE.read_text())
    failures = [miss for row in rows for miss in judge.misses(row)]
    failures += judge.regressions(rows, recorded)
    if rows != recorded:
        print(f"The figures differ from {PAGE}. To record them: scripts/kernel-report --write")
    for failure in failures:
        print(f"FAILED {failure}")
    return 1 if failures else 0


sys.exit(main())
