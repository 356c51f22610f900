"""Runs the sweeps on every core, and reports."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from oracle.dtypes import F16, F32, F64, DType

from arrayfuse import _core

from . import page
from .functions import FUNCTIONS
from .sweep import Finding, sweep

BY_NAME = {function.name: function for function in FUNCTIONS}
# Roughly the random samples of a function's first pass.
FULL = {F32: 400_000, F64: 400_000, F16: 100_000}
QUICK = {F32: 6_000, F64: 6_000}


def swept(seed: int, job: tuple[str, DType, int]) -> list[Finding]:
    name, dtype, count = job
    with np.errstate(all="ignore"):
        return sweep(BY_NAME[name], dtype, count, seed)


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/accuracy", description="Measures each real function against MPFR."
    )
    parser.add_argument("names", nargs="*", metavar="FUNCTION")
    parser.add_argument("--seed", type=int, default=0, help="draws other arguments")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="takes few samples, in F32 and F64")
    mode.add_argument("--write", action="store_true", help=f"rewrites the tables in {page.PAGE}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BY_NAME):
        parser.error(f"no function is named {', '.join(sorted(unknown))}")
    if options.write and options.names:
        parser.error("--write measures every function")
    if np.finfo(np.longdouble).nmant < 63:
        parser.error("this platform's long double is too short to hold the true values")

    counts = QUICK if options.quick else FULL
    jobs = [(name, *count) for name in options.names or BY_NAME for count in counts.items()]
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        found = pool.map(partial(swept, options.seed), jobs)
        findings = [finding for some in found for finding in some]

    if options.write:
        page.rewrite(_core.info(), findings)
    elif not options.quick:
        print(page.tables(findings))
    misses = [miss for finding in findings for miss in page.misses(finding)]
    samples = sum(finding.samples for finding in findings)
    print(*misses, f"{samples:,} samples on each device, {len(misses)} bounds missed", sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
