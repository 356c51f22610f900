"""Timing one case through each interface, and in every peer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import arrayfuse

from .clock import Measured, Sample, fastest, sample
from .libraries import Case, package, peers

# It gives `None` if the interface has no such call.
Interface = Callable[[Case], Measured | None]


@dataclass(frozen=True)
class Timing:
    case: Case
    interface: str
    ours: float
    peers: dict[str, float]
    # The most memory that was held at once, in arrays of the case's size and dtype.
    memory: float | None

    @property
    def best_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def speed_up(self) -> float:
        return self.peers[self.best_peer] / self.ours


def python(case: Case) -> Measured:
    run = package(case)
    with arrayfuse.profile() as profile:
        result = run()
    found = sample(result)
    del result
    return Measured(fastest(run), found, profile.peak_bytes)


def is_same_job(ours: list[Sample], theirs: list[Sample]) -> bool:
    """Accuracy is for the conformance run to judge."""

    def agrees(found: Sample, expected: Sample) -> bool:
        scale = np.abs(expected[1][np.isfinite(expected[1])]).max(initial=0)
        return found[0] == expected[0] and np.allclose(
            found[1], expected[1], 0.02, scale / 50, True
        )

    return len(ours) == len(theirs) and all(map(agrees, ours, theirs))


def of_peer(name: str, case: Case, prepare: Callable[..., Callable[[], object]]) -> Measured | None:
    run = prepare(case)
    try:
        found = sample(run())
    except Exception:
        # JAX has no such function, or cannot jit it.
        if name == "JAX":
            return None
        raise
    return Measured(fastest(run), found)


def timed(case: Case, interfaces: dict[str, Interface], has_jax: bool) -> list[Timing]:
    """A library's first run is not timed. Its arrays are freed before the next one's are made."""
    ours = {name: found for name, run in interfaces.items() if (found := run(case))}
    if not ours:
        return []
    rivals = peers(case, has_jax).items()
    theirs = {name: found for name, prepare in rivals if (found := of_peer(name, case, prepare))}
    times, timings = {name: found.seconds for name, found in theirs.items()}, []
    for name, found in ours.items():
        if case.call.is_compared and not is_same_job(found.results, theirs["NumPy"].results):
            raise ArithmeticError(f"the results through {name} differ from NumPy's")
        array_bytes = case.n * case.dtype.itemsize
        memory = None if found.peak_bytes is None else found.peak_bytes / array_bytes
        timings.append(Timing(case, name, found.seconds, times, memory))
    return timings
