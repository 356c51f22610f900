"""Chooses the cases, runs them on every core, and reports."""

import argparse
import faulthandler
import mmap
import os
import random
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from .catalogue import OPERATIONS, Case, check

BATCH = 250
# Shared with the workers. Each batch has a byte, which is 0 unless one of its cases is running, and
# then counts that case from 1. So a crash can be traced.
RUNNING = mmap.mmap(-1, 1 << 16)


def cases_named(name: str) -> list[Case]:
    operation, _, number = name.partition(":")
    count = len(OPERATIONS[operation].variants) if operation in OPERATIONS else 0
    cases = [(operation, n) for n in range(count) if number in ("", str(n))]
    if not cases:
        raise argparse.ArgumentTypeError(f"no operation or case is named {name}")
    return cases


def sampled(cases: list[Case], count: int, seed: int) -> list[Case]:
    """A case of each operation that has values to compare, and then others up to `count`."""
    shuffled = random.Random(seed).sample(cases, len(cases))
    chosen: dict[str, Case] = {}
    for name, number in shuffled:
        if name not in chosen:
            _, expected = OPERATIONS[name].case(seed, number)
            if isinstance(expected, list) and expected[0].values.size:
                chosen[name] = name, number
    # Weighted so that each operation is as likely as another, however many cases it has.
    rng, first = random.Random(seed), set(chosen.values())
    others = sorted(
        (case for case in shuffled if case not in first),
        key=lambda case: rng.random() * len(OPERATIONS[case[0]].variants),
    )
    return sorted([*first, *others[: max(count - len(first), 0)]])


def failures_in(seed: int, slot: int, batch: list[Case]) -> list[str]:
    reports = []
    for position, case in enumerate(batch, 1):
        RUNNING[slot] = position
        reports.append(check(seed, *case))
    RUNNING[slot] = 0
    return [report for report in reports if report]


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/conformance", description="Compares every operation with NumPy."
    )
    parser.add_argument("names", nargs="*", type=cases_named, metavar="OPERATION[:CASE]")
    parser.add_argument("--seed", type=int, default=0, help="draws other shapes and values")
    parser.add_argument(
        "--sample", type=int, metavar="N", help="runs N cases, but at least one of each operation"
    )
    options = parser.parse_args()

    cases = [case for named in options.names or map(cases_named, OPERATIONS) for case in named]
    if options.sample is not None:
        cases = sampled(cases, options.sample, options.seed)
    workers = min(os.cpu_count() or 1, 8)
    size = min(BATCH, len(cases) // (4 * workers) + 1)
    batches = [cases[start : start + size] for start in range(0, len(cases), size)]

    failed = 0
    faulthandler.enable()
    try:
        with ProcessPoolExecutor(workers, get_context("fork")) as pool:
            slots = range(len(batches))
            for failures in pool.map(partial(failures_in, options.seed), slots, batches):
                failed += len(failures)
                for failure in failures:
                    print(failure, flush=True)
    except BrokenExecutor:
        suspects = (batch[at - 1] for batch, at in zip(batches, RUNNING[:], strict=False) if at)
        sys.exit("CRASHED in " + " or ".join(f"{name}:{number}" for name, number in suspects))
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
