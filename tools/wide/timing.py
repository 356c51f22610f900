"""Timing one case in every library."""

import time
from dataclasses import dataclass

import numpy as np

import arrayfuse

from .libraries import Case, Run, flat, package, peers
from .operands import Values

# A batch of runs is timed as one, if one alone would take less than this.
BATCH_SECONDS = 3e-4
# Rounds go on until each library has had about this long, within these bounds.
SECONDS, FEWEST_ROUNDS, MOST_ROUNDS = 0.02, 2, 9


@dataclass(frozen=True)
class Timing:
    case: Case
    # The seconds of the fastest round.
    ours: float
    peers: dict[str, float]
    # The most that the package held at once, over the bytes of the operands and the results.
    memory: float

    @property
    def best_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def speed_up(self) -> float:
        return self.peers[self.best_peer] / self.ours


def seconds(run: Run, repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        run()
    return (time.perf_counter() - start) / repeats


def fastest(run: Run) -> float:
    first = seconds(run)
    repeats = int(BATCH_SECONDS / first) + 1
    rounds = min(max(int(SECONDS / (first * repeats)), FEWEST_ROUNDS), MOST_ROUNDS)
    return min(first, *(seconds(run, repeats) for _ in range(rounds - 1)))


def sample(result: Values) -> list[Values]:
    """A few items of each array, and its shape."""
    arrays = [np.asarray(leaf) for leaf in flat(result)]
    return [(it.shape, it.flat[:: it.size // 500 + 1].astype(complex)) for it in arrays]


def check(case: Case, ours: list[Values], theirs: list[Values]) -> None:
    """That both did the same job. Accuracy is for the conformance run to judge."""
    for (shape, items), (expected_shape, expected) in zip(ours, theirs, strict=True):
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        if shape != expected_shape or not np.allclose(items, expected, 0.02, scale / 50, True):
            raise ArithmeticError(f"{case.name} differs from NumPy's")


def first_run(case: Case, run: Run) -> tuple[list[Values], float]:
    with arrayfuse.profile() as profile:
        result = run()
    arrays = [*flat(result), *case.values(case.call.text).values()]
    needed = sum(getattr(array, "nbytes", 0) for array in arrays)
    return sample(result), profile.peak_bytes / max(needed, case.n)


def timed(case: Case, has_jax: bool) -> Timing:
    """A library's first run is not timed. Its arrays are freed before the next one's are made."""
    run = package(case)
    found, memory = first_run(case, run)
    ours, times = fastest(run), {}
    for name, prepare in peers(case, has_jax).items():
        del run
        run = prepare(case)
        try:
            result = run()
        except Exception:
            # JAX has no such function, or cannot jit it.
            if name == "JAX":
                continue
            raise
        if case.call.is_compared and name == "NumPy":
            check(case, found, sample(result))
        del result
        times[name] = fastest(run)
    return Timing(case, ours, times, memory)
