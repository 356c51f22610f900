"""`convolve` and `correlate`, against the direct method of `scipy.signal`."""

from functools import partial
from importlib import import_module

import numpy as np

from arrayfuse import _core

from . import departures
from .draw import SHORT, Draw, moderate, small, ties
from .dtypes import F16, DType, Values, is_exact, roundoff, ulp, widened
from .model import Arguments, Expected, exactly
from .operation import PAIRS, Operation, twins

# By the kernel's rank: lengths for the signal and for the kernel, which reach every method.
SIZES = {
    1: [(SHORT, SHORT), ((50, 301), (28, 45, 400)), ((9000, 20_001), (300, 700))],
    2: [(SHORT, SHORT), ((9, 20), (6, 7)), ((100, 121), (14, 17))],
    3: [(SHORT, (1, 2, 3)), ((5, 8), (3, 4)), ((22, 25), (7, 8))],
}


def signal_and_kernel(draw: Draw, a: DType, b: DType) -> Arguments:
    rank = draw.between(1, 3)
    lengths, taps = draw.pick([SIZES[rank][0], *SIZES[rank]])
    batch = tuple(draw.pick((1, 2)) for _ in range(draw.pick((0, 0, 1, 2))))
    signal = (*batch, *(draw.pick(lengths) for _ in range(rank)))
    kernel = tuple(draw.pick(taps) for _ in range(rank))
    if draw.mistake(ValueError, 0.05):
        kernel = draw.pick([(), (0,), (1,) * 4, (1,) * (len(signal) + 1)])
    # A vast integer would be infinite in F16.
    fills = (small,) if F16 in (a, b) and a != b else (moderate, ties)
    mode = draw.pick(["full", "same", "valid"])
    return draw.array(a, signal, fills), draw.array(b, kernel, fills), mode


def each_of_batch(name: str, signal: Values, kernel: Values, mode: str) -> Values:
    slide = partial(getattr(import_module("scipy.signal"), name), mode=mode, method="direct")
    batch = signal.shape[: -kernel.ndim]
    results = [slide(signal[index], kernel) for index in np.ndindex(batch)]
    return np.reshape(results, batch + results[0].shape)


def reference(name: str, signal: Values, kernel: Values, mode: str) -> Expected:
    if not 1 <= len(kernel.shape) <= min(3, len(signal.shape)) or 0 in kernel.shape:
        raise ValueError("the kernel is empty, or has a bad rank")
    x, h = departures.promoted(signal, kernel)
    if is_exact(dtype := x.dtype):
        # Sums modulo 2^64 have the same low bits, and those of `Bool`s are zero in the same places.
        wide = each_of_batch(name, x.astype(np.int64), h.astype(np.int64), mode)
        return exactly(wide.astype(x.dtype))
    x, h = widened(x), widened(h)
    values = each_of_batch(name, x, h, mode)
    # No result can be larger than this, and none of the methods rounds it more than a few times.
    size = np.abs(x).max() * np.abs(h).sum()
    error = 32 * roundoff(departures.accumulator(dtype)) * size
    return Expected(dtype, values, error + ulp(dtype, values) / 2)


OPERATIONS = [
    Operation(
        name,
        signal_and_kernel,
        [*twins(4), *PAIRS[::6]],
        getattr(_core, name),
        partial(reference, name),
    )
    for name in ("convolve", "correlate")
]
