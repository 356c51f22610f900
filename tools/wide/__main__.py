"""Chooses the cases, times them one after another, and reports."""

import argparse
import random
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .c_interface import C
from .calls import CALLS
from .libraries import Case, operands_of
from .numpy_calls import NUMPY_CALLS
from .operands import LAYOUTS, values_of
from .report import LARGE, line, summary
from .rust_interface import Rust
from .timing import Interface, python, timed

EVERY_CALL = CALLS | NUMPY_CALLS
DTYPES = [np.dtype(name) for name in ("f4", "f8", "i4", "i8", "c8", "c16", "?")]
# The operands whose dtype is their own.
FIXED = {"mask", "i", "rows", "columns", "labels"}


def cases_of(name: str, n: int, seed: int) -> Iterator[Case]:
    call = EVERY_CALL[name]
    operands = set(operands_of(call.text))
    dtypes = [dtype for dtype in DTYPES if dtype.kind in call.kinds]
    is_typed = operands - FIXED or "dtype" in call.text
    for dtype in dtypes if is_typed else [np.dtype(float)]:
        for layout in LAYOUTS if operands else LAYOUTS[:1]:
            yield Case(name, call, n, dtype, layout, seed)


def main() -> int:
    parser = argparse.ArgumentParser("scripts/time-functions", description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=[".*"], help="regular expressions for functions"
    )
    parser.add_argument("--items", default="1e3,1e6", help="the sizes, with commas between")
    parser.add_argument("--sample", type=int, metavar="N", help="N cases of each function")
    parser.add_argument("--only", default="", help="a regular expression for 'DTYPE LAYOUT'")
    parser.add_argument("--seed", type=int, default=0, help="draws other values and another sample")
    parser.add_argument("--no-jax", action="store_true", help="saves JAX's compilations")
    parser.add_argument("--rust", type=Path, help="also times the crate, by this benchmark")
    parser.add_argument("--c", type=Path, help="also times libaf, by this build of calls.c")
    options = parser.parse_args()
    interfaces: dict[str, Interface] = {"Python": python}
    if options.rust:
        interfaces["Rust"] = Rust(options.rust)
    if options.c:
        interfaces["C"] = C(options.c)
    names = [name for name in EVERY_CALL if any(re.fullmatch(it, name) for it in options.names)]
    if not names:
        parser.error("no function has such a name")

    warnings.simplefilter("ignore")
    failures = 0
    for n in (int(float(size)) for size in options.items.split(",")):
        timings = []
        for name in names:
            cases = cases_of(name, n, options.seed)
            chosen = [it for it in cases if re.search(options.only, f"{it.dtype} {it.layout}")]
            if options.sample:
                rng = random.Random(f"{options.seed} {name}")
                chosen = rng.sample(chosen, min(options.sample, len(chosen)))
            for case in chosen:
                try:
                    for timing in timed(case, interfaces, not options.no_jax and n >= LARGE):
                        timings.append(timing)
                        print(line(timing), file=sys.stderr, flush=True)
                except Exception as error:
                    failures += 1
                    print(f"FAILED {name} {case.dtype} {case.layout}: {error!r}", file=sys.stderr)
        values_of.cache_clear()
        for interface in interfaces:
            if own := [timing for timing in timings if timing.interface == interface]:
                print(f"- {summary(own)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
