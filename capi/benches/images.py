"""Times libaf's image functions beside `scipy.ndimage`, and prints a Markdown table.

`scripts/figures images` builds libaf and runs this.
"""

import argparse
import math
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np
from image_cases import SIDE, Case, cases
from libaf import Handle, Library
from peers.contest import TURN_SECONDS, Row
from peers.inputs import Array
from peers.pages import heading, line
from peers.report import LEVEL, floor, mean, milliseconds

MEAN_TARGET = 2
ROUNDS = 3
# A spelling that takes this many times as long as the best gets no second turn.
HOPELESS = 2
# The libraries treat edges differently, and a rotation brings them this far into an image.
MARGIN = SIDE // 8


def turn(run: Callable[[], object]) -> float:
    """The best time of at least one run."""
    best, end = math.inf, perf_counter() + TURN_SECONDS
    while (start := perf_counter()) < end:
        run()
        best = min(best, perf_counter() - start)
    return best


def check(case: Case, peer: str, ours: list[Array], theirs: Array | list[Array]) -> None:
    for a, b in zip(ours, theirs if isinstance(theirs, list) else [theirs], strict=True):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            sys.exit(f"{case.name}: libaf gives {a.dtype} {a.shape}, {peer} {b.dtype} {b.shape}")
        error = np.abs(a.astype(float) - b)[MARGIN:-MARGIN, MARGIN:-MARGIN].max()
        if not error <= case.tolerance:
            sys.exit(f"{case.name}: libaf and {peer} differ by {error}, over {case.tolerance}")


def measure(af: Library, case: Case) -> Row:
    arguments = [af.create(it) if isinstance(it, np.ndarray) else it for it in case.arguments]
    compute = partial(af.compute, case.function, arguments, case.results)
    results = compute()
    answer = [af.read(result) for result in results]
    af.release(results)

    ours, theirs = math.inf, dict[str, float]()
    for peer, spelling in case.spellings.items():
        start, other_answer = perf_counter(), spelling()
        theirs[peer] = perf_counter() - start
        check(case, peer, answer, other_answer)
    for _ in range(ROUNDS):
        ours = min(ours, turn(lambda: af.release(compute())))
        for peer, spelling in case.spellings.items():
            if theirs[peer] < HOPELESS * min(theirs.values()):
                theirs[peer] = min(theirs[peer], turn(spelling))
    af.release([it for it in arguments if isinstance(it, Handle)])
    return Row(case.name, scale=1, peak=None, ours=ours, theirs=theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libaf.so")
    parser.add_argument("parts", nargs="*", help="runs only the cases with one in their name")
    options = parser.parse_args()
    every = list(cases())
    chosen = [it for it in every if any(part in it.name for part in options.parts or [""])]
    if not chosen:
        parser.error(f"no case has any of {options.parts} in its name")

    af, rows = Library(options.library), []
    print(heading(["Case", "libaf, ms", "SciPy, ms", "SciPy's fastest", "Speed-up"]))
    for case in chosen:
        rows.append(row := measure(af, case))
        peer = min(row.theirs, key=row.theirs.__getitem__)
        times = map(milliseconds, (row.ours, row.theirs[peer]))
        print(line([f"`{row.name}`", *times, f"`{peer}`", f"{row.speedup:.2f}"]), flush=True)
    print(f"\n{af.device()}; SciPy {import_module('scipy').__version__}.\n")
    # There are verdicts only if every case ran.
    names = [case.name for case in every]
    verdicts = mean(rows, "cases", names, MEAN_TARGET) + floor(rows, "case", names, LEVEL)
    print("\n".join(verdicts))


if __name__ == "__main__":
    main()
