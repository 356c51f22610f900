"""Fourier transforms, and the frequencies that go with them."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from . import departures
from .draw import SUMMABLE, Draw, Fill, moderate, ties
from .dtypes import DType, Kind, Values, widened
from .model import Arguments, Expected, Operand, Refusal
from .operation import Operation, Reference, each_dtype

Axes = tuple[int, ...] | None

# The error of one pass of butterflies, relative to the line's norm, in roundings.
ROUNDINGS_PER_PASS = 4


def over_axes(fills: Sequence[Fill], draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype, draw.shape(min_rank=int(draw.chance(0.95)), huge=0.05), fills)
    return x, draw.axes(len(x.shape))


def with_length(draw: Draw, dtype: DType) -> Arguments:
    """Mostly a length that fits the spectrum, and else one for which it is cut or padded."""
    x, axes = over_axes((moderate, ties), draw, dtype)
    halved = axes[-1] if axes else -1
    given = x.shape[halved] if -len(x.shape) <= halved < len(x.shape) else 1
    length = max(2 * given - draw.pick((1, 1, 2, 2, -3, given)), 1)
    return x, axes, 0 if draw.mistake("Shape", 0.03) else length


def with_spacing(draw: Draw, dtype: DType) -> Arguments:
    is_wrong = draw.mistake("Shape", 0.05)
    spacing = draw.pick((0.0, math.inf, math.nan) if is_wrong else (1.0, 0.1, -2.5, 1 / 44100))
    return draw.shape(1, 1)[0], spacing, dtype


def error_bound(dtype: DType, x: Values, axes: tuple[int, ...], count: int, gain: float) -> Values:
    """For each line of `count` points, whose norm the transform multiplies by `gain`.

    A pass scales the norm of an earlier error as it does that of the line. So the passes' relative
    errors add up, and there are as many as the length has bits.
    """
    norm = np.sqrt(np.sum(np.abs(x) ** 2, axes, keepdims=True))
    return ROUNDINGS_PER_PASS * (1 + math.log2(count)) * dtype.roundoff * gain * norm


def spectrum(
    function: Callable[..., Values], is_real: bool = False, power: float = 0.5
) -> Reference:
    """A transform to complex numbers, whose gain is the count of points to this power."""

    def reference(x: Operand, listed: Axes) -> Expected:
        axes = departures.transform_axes(listed, len(x.shape), is_real)
        if is_real:
            departures.check_real(x)
        dtype = departures.spectrum_dtype(x.dtype)
        values = widened(departures.converted(x, dtype.real if is_real else dtype))
        if not values.size:
            halved = {axes[-1]: x.shape[axes[-1]] // 2 + 1} if is_real else {}
            return departures.transform_of_nothing(dtype, x.shape, halved)
        count = math.prod(x.shape[axis] for axis in axes)
        tolerance = error_bound(dtype, values, axes, count, count**power)
        # Which parts of such a line are NaN, and which infinite, depends on the algorithm.
        is_spoiled = ~np.isfinite(tolerance)
        return Expected(
            dtype,
            np.asarray(function(values, axes=axes), np.clongdouble),
            np.where(is_spoiled, 0, tolerance),
            excused=lambda actual: is_spoiled & ~np.isfinite(actual),
        )

    return reference


def irfft(x: Operand, listed: Axes, length: int) -> Expected:
    axes = departures.transform_axes(listed, len(x.shape), is_real=True)
    if length == 0:
        raise Refusal("Shape", reason="the length is 0")
    dtype = departures.spectrum_dtype(x.dtype)
    values = widened(departures.converted(x, dtype))
    if not values.size:
        return departures.transform_of_nothing(dtype.real, x.shape, {axes[-1]: length})
    lengths = [*(x.shape[axis] for axis in axes[:-1]), length]
    count = math.prod(lengths)
    # Each frequency stands for its conjugate too.
    tolerance = error_bound(dtype, values, axes, count, math.sqrt(2 / count))
    return Expected(dtype.real, np.fft.irfftn(values, lengths, axes), tolerance)


def shift(function: Callable[..., Values]) -> Reference:
    def reference(x: Operand, listed: Axes) -> Expected:
        axes = departures.transform_axes(listed, len(x.shape))
        return Expected(x.dtype, function(x.values, axes) if axes else x.values)

    return reference


def frequencies(function: Callable[..., Values], of_no_samples: list[float]) -> Reference:
    def reference(count: int, spacing: float, dtype: DType) -> Expected:
        if dtype.kind <= Kind.INTEGER:
            raise Refusal("DType", reason="frequencies are fractions")
        departures.check_spacing(spacing)
        values = function(count, spacing) if count else np.array(of_no_samples) / spacing
        return Expected(dtype, dtype.rounded(values))

    return reference


MANY = each_dtype(20)
any_lines = partial(over_axes, SUMMABLE)

OPERATIONS = [
    Operation("fft", any_lines, spectrum(np.fft.fftn), MANY),
    Operation("ifft", any_lines, spectrum(np.fft.ifftn, power=-0.5), MANY),
    Operation("rfft", any_lines, spectrum(np.fft.rfftn, is_real=True), MANY),
    Operation("irfft", with_length, irfft, MANY),
    Operation("fftshift", any_lines, shift(np.fft.fftshift)),
    Operation("ifftshift", any_lines, shift(np.fft.ifftshift)),
    Operation("fftfreq", with_spacing, frequencies(np.fft.fftfreq, [])),
    Operation("rfftfreq", with_spacing, frequencies(np.fft.rfftfreq, [0.0])),
]
