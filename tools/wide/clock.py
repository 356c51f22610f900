"""Timing a run, and keeping enough of its results to compare."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .libraries import Run, flat
from .operands import Values

# A batch of runs is timed as one, if one alone would take less than this.
BATCH_SECONDS = 3e-4
# Rounds go on until each library has had about this long, within these bounds.
SECONDS, FEWEST_ROUNDS, MOST_ROUNDS = 0.02, 2, 9

# The size of an array, and a few of its items.
Sample = tuple[int, Values]


@dataclass(frozen=True)
class Measured:
    # Those of the fastest round.
    seconds: float
    results: list[Sample]
    # The most that the library held at once, if that is known.
    peak_bytes: int | None = None


def fastest_of_batches(batch: Callable[[int], object]) -> float:
    """`batch` makes so many runs."""

    def seconds(repeats: int) -> float:
        start = time.perf_counter()
        batch(repeats)
        return (time.perf_counter() - start) / repeats

    first = seconds(1)
    repeats = int(BATCH_SECONDS / first) + 1
    rounds = min(max(int(SECONDS / (first * repeats)), FEWEST_ROUNDS), MOST_ROUNDS)
    return min(first, *(seconds(repeats) for _ in range(rounds - 1)))


def fastest(run: Run) -> float:
    def batch(repeats: int) -> None:
        for _ in range(repeats):
            run()

    return fastest_of_batches(batch)


def sample(result: Values) -> list[Sample]:
    arrays = [np.asarray(leaf) for leaf in flat(result)]
    return [(it.size, it.flat[:: it.size // 500 + 1].astype(complex)) for it in arrays]
