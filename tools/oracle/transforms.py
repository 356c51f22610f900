"""Fourier transforms, and the frequencies that go with them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from math import log2, prod

import numpy as np

from . import departures
from .draw import (
    SUMMABLE,
    Draw,
    Fill,
    moderate,
    ties,
)
from .dtypes import (
    DType,
    Values,
    roundoff,
    ulp,
    widened,
)
from .folds import Axes
from .model import Arguments, Expected, Function, Library, Shape, exactly
from .operation import Operation, each_dtype, shared

# The error of one pass of butterflies, relative to the line's norm, in roundings.
ROUNDINGS_PER_PASS = 4


def over_axes(fills: Sequence[Fill], draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype, draw.shape(min_rank=1, huge=0.05), fills)
    if 0 in x.shape:
        draw.mistakes.append(ValueError)
    return x, draw.axes(len(x.shape)) or None


def with_lengths(draw: Draw, dtype: DType) -> Arguments:
    """Mostly a last length that fits the spectrum, and else one for which it is cut or padded."""
    # Given no frequencies, NumPy reads memory that is not the array's.
    x = draw.array(
        dtype, tuple(n or 1 for n in draw.shape(min_rank=1, huge=0.05)), (moderate, ties)
    )
    axes = draw.shuffled(range(len(x.shape)))[: draw.between(1, draw.pick((1, len(x.shape))))]
    *lengths, given = (x.shape[axis] for axis in axes)
    length = max(2 * given - draw.pick((1, 1, 2, 2, -3, given)), 1)
    return x, axes, [*lengths, 0 if draw.mistake(ValueError, 0.03) else length]


def with_spacing(draw: Draw) -> Arguments:
    return draw.shape(1, 1)[0] or 1, draw.pick((1.0, 0.1, -2.5, 1 / 44100))


def transform(name: str, draw: Callable[..., Arguments], gain: Callable[[int], float]) -> Operation:
    """A transform of so many points multiplies a line's norm by `gain`.

    A pass scales the norm of an earlier error as it does that of the line. So the passes' relative
    errors add up, and there are as many as the length has bits.
    """

    def call(np: Library, x: Values, axes: Axes, lengths: Shape | None = None) -> Values:
        return getattr(np.fft, name)(x, lengths, axes)

    def judge(function: Function, x: Values, axes: Axes, lengths: Shape | None = None) -> Expected:
        plain = exactly(function(x, axes, lengths))
        listed = tuple(range(x.ndim)) if axes is None else tuple(axes)
        if not plain.values.size:
            return plain
        count, dtype = prod(lengths or [x.shape[axis] for axis in listed]), plain.dtype
        distinct = tuple({axis % x.ndim for axis in listed})
        norm = np.sqrt(np.sum(np.abs(widened(x)) ** 2, distinct, keepdims=True))
        passes, inner = 1 + log2(count), departures.accumulator(dtype)
        tolerance = ROUNDINGS_PER_PASS * passes * roundoff(inner) * gain(count) * norm
        values = function(widened(x), axes, lengths)
        if inner != dtype:
            tolerance = tolerance + ulp(dtype, values) / 2
        # Which parts of such a line are NaN, and which infinite, depends on the algorithm.
        is_spoiled = ~np.isfinite(tolerance)
        return Expected(
            dtype,
            values,
            np.where(is_spoiled, 0, tolerance),
            excused=lambda actual: is_spoiled & ~np.isfinite(actual),
        )

    return shared(f"fft.{name}", draw, each_dtype(20), call, judge)


any_lines = partial(over_axes, SUMMABLE)

OPERATIONS = [
    transform("fftn", any_lines, math.sqrt),
    transform("ifftn", any_lines, lambda count: count**-0.5),
    transform("rfftn", any_lines, math.sqrt),
    # Each frequency stands for its conjugate too.
    transform("irfftn", with_lengths, lambda count: math.sqrt(2 / count)),
    *(shared(f"fft.{name}", any_lines, each_dtype(6)) for name in ("fftshift", "ifftshift")),
    *(shared(f"fft.{name}", with_spacing, [()] * 40) for name in ("fftfreq", "rfftfreq")),
]
