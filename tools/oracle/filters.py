"""Rank filters and `label`, against `scipy.ndimage`, and `lfilter` against `scipy.signal`."""

from importlib import import_module
from math import prod

import numpy as np

from arrayfuse import _core

from . import departures
from .draw import Draw, small, ties
from .dtypes import BOOL, DType, Values, rounded, roundoff, ulp, widened
from .model import Arguments, Expected, Shape, exactly
from .operation import PAIRS, Operation, each_dtype, twins

# SciPy's name for each.
MODES = {"constant": "constant", "edge": "nearest", "reflect": "mirror", "wrap": "wrap"}
# On both sides of the largest sorting network, which takes 25 values.
WINDOWS: list[Shape] = [(1,), (2,), (3,), (8,), (25,), (26,), (70,)]
WINDOWS += [(1, 1), (3, 3), (2, 5), (5, 5), (7, 4), (9, 9), (1, 30), (27, 1)]


def with_rank(draw: Draw, dtype: DType) -> Arguments:
    size = draw.pick(WINDOWS)
    shape = draw.shape(len(size), huge=0.02)
    if draw.mistake(ValueError, 0.05):
        size = draw.pick([(), (0,), (3, 0), (1, 1, 1)])
    count = prod(size)
    rank = draw.pick((count // 2, draw.between(0, count - 1)))
    rank = count if draw.mistake(IndexError, 0.04) else rank
    return draw.array(dtype, shape), rank, size, draw.pick(list(MODES))


def rank_filter(x: Values, rank: int, size: Shape, mode: str) -> Expected:
    if not 1 <= len(size) <= min(2, len(x.shape)) or 0 in size:
        raise ValueError("the window is empty, or has a bad rank")
    departures.check_real(x)
    if rank >= prod(size):
        raise IndexError("the window has no such rank")
    # Either zero may stand for the other.
    return Expected(x.dtype, departures.rank_filter(x, rank, size, MODES[mode]), 0.0)


def with_connectivity(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape(1 if draw.mistake(ValueError, 0.05) else 2, huge=0.1)
    is_set = draw.rng.random(shape) < draw.pick((0.1, 0.4, 0.6, 0.9))
    values = np.where(is_set, draw.values(dtype, shape), dtype.type(0))
    return draw.view(values, repeats=True), draw.chance(0.5)


def label(x: Values, has_corners: bool) -> Expected:
    if len(x.shape) < 2:
        raise ValueError("an image has two axes")
    ndimage = import_module("scipy.ndimage")
    neighbours = ndimage.generate_binary_structure(2, 1 + has_corners)
    mask, labels = x != 0, np.zeros(x.shape, np.int32)
    for index in np.ndindex(x.shape[:-2]):
        labels[index] = ndimage.label(mask[index], neighbours)[0]
    return exactly(labels)


def with_coefficients(draw: Draw, dtype: DType, of_filter: DType) -> Arguments:
    shape = draw.shape(1, huge=0.01)
    axis = draw.axis(len(shape))
    lines = tuple(n for at, n in enumerate(shape) if at != axis % len(shape))

    def coefficients(counts: Shape) -> Shape:
        batch = draw.partner(lines) if draw.chance(0.4) else ()
        return (*batch, 0 if draw.mistake(ValueError, 0.02) else draw.pick(counts))

    b = draw.array(of_filter, coefficients((1, 2, 3, 7, 40)), (small,))
    a = draw.values(of_filter, coefficients((1, 2, 3, 5, 9, 13)), (ties,))
    if of_filter.kind == "u":
        a %= 4
    # The first is over twice all the others together, so that an error soon dies away.
    a[..., :1] = rounded(of_filter, 1 + 3 * np.abs(a[..., 1:]).sum(-1, keepdims=True))
    return draw.array(dtype, shape, (small,)), b, draw.view(a), axis


def lfilter(x: Values, b: Values, a: Values, axis: int) -> Expected:
    x, b, a = departures.promoted(x, b, a, in_floats=True)
    dtype, (lines, bs, feedbacks) = x.dtype, map(widened, (x, b, a))
    lines = np.moveaxis(lines, axis, -1)
    if any(not 1 <= it.ndim <= lines.ndim or it.shape[-1] == 0 for it in (bs, feedbacks)):
        raise ValueError("the coefficients are missing, or have a bad rank")
    batch = np.broadcast_shapes(*(it.shape[:-1] for it in (lines, bs, feedbacks)))
    lines, bs, feedbacks = (
        np.broadcast_to(it, (*batch, it.shape[-1])) for it in (lines, bs, feedbacks)
    )
    values = np.zeros_like(lines)
    if lines.size:
        for at in np.ndindex(batch):
            values[at] = import_module("scipy.signal").lfilter(bs[at], feedbacks[at], lines[at])
    # No result of a line can be over twice this.
    size = np.abs(lines).max(-1, initial=0) * np.abs(bs).sum(-1) / np.abs(feedbacks[..., 0])
    error = 32 * roundoff(departures.accumulator(dtype)) * size[..., None] + ulp(dtype, values) / 2
    return Expected(dtype, np.moveaxis(values, -1, axis), np.moveaxis(error, -1, axis))


# A filter of `Bool`s cannot have a first coefficient that outweighs the others.
STABLE = [pair for pair in (*twins(5), *PAIRS[::4]) if pair[1] != BOOL]

OPERATIONS = [
    Operation("rank_filter", with_rank, each_dtype(16), _core.rank_filter, rank_filter),
    Operation("label", with_connectivity, each_dtype(6), _core.label, label),
    Operation("lfilter", with_coefficients, STABLE, _core.lfilter, lfilter),
]
