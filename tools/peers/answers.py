"""Samples of results, and whether two of them agree."""

import math
from typing import TypedDict

import numpy as np

from .applications import NEW_PROGRAMS
from .inputs import Array, indices
from .solvers import SOLVERS

SAMPLES = 4096

# As a fraction of the largest magnitude, by the bits in a real number.
TOLERANCES: dict[int, float] = {8: 0, 16: 0, 32: 1e-5, 64: 1e-12}
# These peers add millions of float32 values one after another in these workloads, and drift.
DRIFTING = {("NumPy", "sum_tall_0"): 5e-2, ("NumPy", "cumsum"): 5e-2, ("CuPy", "reduce"): 1e-3}
# These end in a float64 total of float32 values, or let rounding errors grow over many steps.
PROGRAM_TOLERANCES = {
    "fdtd3d": 1e-5,
    "lbm": 1e-5,
    "nbody": 1e-5,
    "attention": 1e-5,
    "cavity": 1e-10,
    "pic": 1e-10,
    "conjugate_gradients": 1e-10,
    **dict.fromkeys(NEW_PROGRAMS, 1e-9),
    # A last bit decides when a point near the edge of the set escapes.
    "mandelbrot": 1e-3,
}
# A solver's errors grow with the order of its matrices.
SOLVER_TOLERANCES = {32: 1e-4, 64: 1e-11}
# The generators differ, so only the spread can agree.
RANDOM = ("normal_f32", "normal_f64")


class Sample(TypedDict):
    shape: list[int]
    bits: int
    # arrayfuse spells out a number that is not finite.
    real: list[float | str]
    imag: list[float | str]


def sample(result: Array) -> Sample:
    """The shape, and the first, the last and some random elements."""
    items = result.flat[np.concatenate([[0, result.size - 1], indices(SAMPLES, result.size)])]
    real, imag = items.real.astype(float).tolist(), items.imag.astype(float).tolist()
    return Sample(shape=list(result.shape), bits=8 * items.real.itemsize, real=real, imag=imag)


def disagreement(peer: str, name: str, ours: list[Sample], theirs: list[Sample]) -> str | None:
    kinds = [[(one["shape"], one["bits"]) for one in answer] for answer in (ours, theirs)]
    if kinds[0] != kinds[1]:
        return f"the shapes and widths are {kinds[0]} and {kinds[1]}"
    tolerances = SOLVER_TOLERANCES if name in SOLVERS else TOLERANCES
    if name in SOLVERS and SOLVERS[name].has_free_vectors:
        ours, theirs = ours[:1], theirs[:1]
    for pair in zip(ours, theirs, strict=True):
        x, y = (np.array(one["real"], float) + 1j * np.array(one["imag"], float) for one in pair)
        finite = np.isfinite(y)
        if not finite.any():
            return "the peer's answer has no finite value"
        if not np.array_equal(x[~finite], y[~finite], equal_nan=True):
            return "their infinities or NaNs differ"
        x, y = x[finite], y[finite]
        if name in RANDOM:
            # Five standard errors of the difference between the two.
            error = abs(x.std() - y.std())
            limit = 5 * math.sqrt(1 / SAMPLES + 1 / math.prod(pair[0]["shape"]))
        else:
            error = np.abs(x - y).max()
            tolerance = PROGRAM_TOLERANCES.get(name, tolerances[pair[0]["bits"]])
            limit = np.abs(y).max() * DRIFTING.get((peer, name), tolerance)
        if not error <= limit:
            return f"they differ by {error:.3g}, and the limit is {limit:.3g}"
    return None
