"""Slices, index arrays, masks and updates."""

from collections.abc import Sequence
from itertools import product
from math import log2, prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import departures
from .draw import ANYTHING, SHORT, SUMMABLE, Draw, Fill, spoiled, ties
from .dtypes import (
    BOOL,
    DTYPES,
    INTEGERS,
    DType,
    Values,
    is_exact,
    magnitudes,
    roundoff,
    ulp,
    widened,
)
from .model import Arguments, Expected, Function, Library, Operand, Shape, exactly, made
from .operation import PAIRS, each_dtype, shared, twins
from .structure import viewed

# `add.at` adds a leaf of this many values in a row, and may cut a longer list into parts.
LEAF = 32
SHORTEST_PART = 4096


def key_for(draw: Draw, shape: Shape) -> tuple[Any, ...]:
    def item(length: int) -> int | slice:
        if draw.chance(0.25):
            reach = length + draw.mistake(IndexError, 0.03)
            return draw.between(-reach, reach - 1)
        step = draw.pick((1, 1, 1, 2, 3, -1, -2, -5))
        bounds = sorted((draw.between(0, length + 1) for _ in range(2)), reverse=step < 0)
        start, end = (draw.pick((None, None, at, at - length - 1)) for at in bounds)
        return slice(start, end, step)

    items: list[Any] = [item(length) for length in shape]
    start = draw.between(0, len(items))
    if draw.chance(0.3):
        items[start : draw.between(start, len(items))] = [...]
    elif draw.chance(0.3):
        del items[start:]
    if draw.chance(0.2):
        items.insert(draw.between(0, len(items)), None)
    return tuple(items)


def with_key(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    return x, key_for(draw, x.shape)


def indices_for(draw: Draw, dtype: DType, shape: Shape, length: int) -> Operand:
    """Indices from both ends, with duplicates. Now and then one is out of range."""
    limits = np.iinfo(dtype)
    reach = min(length, draw.pick((3, length, length)))
    low, high = max(-reach, limits.min), min(max(reach - 1, 0), limits.max)
    values = np.array(draw.rng.integers(low, high + 1, shape), dtype)
    if values.size and draw.mistake(IndexError, 0.08):
        bad = draw.pick((length, -length - 1, limits.min, limits.max))
        values.flat[draw.between(0, values.size - 1)] = min(max(bad, limits.min), limits.max)
    return draw.view(values, repeats=True)


def with_indices(
    draw: Draw, dtype: DType, index_dtype: DType, fills: Sequence[Fill] = ANYTHING
) -> Arguments:
    x = draw.array(dtype, draw.shape(1, 6), fills)
    axis = draw.axis(len(x.shape))
    others = list(x.shape)
    length = others.pop(axis % len(others))
    shape = draw.shape(max_rank=2, huge=0.1)
    if prod(shape) * prod(others) > 300_000:
        shape = (draw.pick(SHORT),) if prod(others) < 50_000 else ()
    return x, indices_for(draw, index_dtype, shape, length), axis


def with_aligned_indices(draw: Draw, dtype: DType, index_dtype: DType) -> Arguments:
    shape = draw.shape(min_rank=1)
    axis = draw.between(-len(shape), len(shape) - 1)
    own, theirs = ([1 if draw.chance(0.15) else n for n in shape] for _ in range(2))
    theirs[axis] = draw.pick((0, 1, 2, 5, shape[axis], shape[axis]))
    indices = indices_for(draw, index_dtype, tuple(theirs), own[axis])
    return draw.array(dtype, tuple(own)), indices, axis


def with_update(
    draw: Draw, x: Operand, key: object, dtype: DType, fills: Sequence[Fill]
) -> Arguments:
    """NumPy leaves open what becomes of a float that an integer does not hold."""
    fills = [ties] if is_exact(x.stored.dtype) and not is_exact(dtype) else fills
    if dtype.kind == "c" != x.stored.dtype.kind:
        draw.mistakes.append(TypeError)
    try:
        places = made(np, x)[made(np, key)].shape
    except IndexError:
        places = ()
    if draw.chance(0.2) or len(places) > 8:
        return x, key, draw.scalar(dtype, fills)
    return x, key, draw.array(dtype, draw.partner(places), fills)


def with_scattered(draw: Draw, dtype: DType, update: DType) -> Arguments:
    x, indices, axis = with_indices(draw, dtype, draw.pick(INTEGERS), SUMMABLE)
    key = (*[slice(None)] * (axis % len(x.shape)), indices)
    # NumPy's `add.at` would write to a broadcast array.
    return with_update(draw, draw.view(made(np, x)), key, update, SUMMABLE)


def with_assigned(draw: Draw, dtype: DType, update: DType) -> Arguments:
    x, key = with_key(draw, dtype)
    if not made(np, x).flags.writeable:
        draw.mistakes.append(ValueError)
    return with_update(draw, x, key, update, ANYTHING)


def with_mask(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    leading = x.shape if draw.chance(0.6) else x.shape[: draw.between(0, len(x.shape))]
    if leading and draw.chance(0.05):
        leading = (*leading[:-1], leading[-1] + 1)
    return x, draw.array(BOOL, leading)


def assign(np: Library, x: Values, key: object, values: Values) -> Values:
    x[key] = values
    return x


def add_at(np: Library, x: Values, key: object, values: Values) -> Values:
    np.add.at(x, key, values)
    return x


def to_truths(np: Library, x: Values, key: object) -> Values:
    return assign(np, x, key, x[key] != 0)


def taken(function: Function, x: Values, indices: Values, axis: int) -> Expected:
    departures.check_indices(indices)
    departures.check_whole(indices, x.shape[normalize_axis_index(axis, x.ndim)])
    return exactly(function(x, indices, axis))


def assigned(function: Function, x: Values, key: Arguments, values: Values) -> Expected:
    """Of duplicate indices the last counts. NumPy goes through memory, so it is given copies."""
    departures.check_indices(*key)
    departures.check_rank(x[key])
    key, values = map(row_major, (key, departures.assigned(values)))
    return exactly(function(x, key, values))


def updated(function: Function, x: Values, key: Arguments) -> Expected:
    departures.check_rank(x[key])
    return exactly(function(x, key))


def row_major(item: Values) -> Values:
    if isinstance(item, tuple):
        return tuple(map(row_major, item))
    return item.copy() if isinstance(item, np.ndarray) else item


def added(function: Function, x: Values, key: tuple[Any, ...], values: Values) -> Expected:
    if np.ndim(values):
        # NumPy's `add.at` may read past the end of values that it has to broadcast.
        values = np.broadcast_to(values, x[key].shape)
    sums, sizes = widened(x), np.array(magnitudes(x))
    in_order = assigned(function, x, key, values)
    count = int(function(np.zeros(x.shape, int), key, 1).max(initial=1))
    inner = departures.accumulator(x.dtype)
    if is_exact(x.dtype) or (count <= LEAF and key[-1].size <= SHORTEST_PART and inner == x.dtype):
        return in_order
    sums, sizes = function(sums, key, widened(values)), function(sizes, key, magnitudes(values))
    error = min(count, LEAF + log2(count)) * roundoff(inner) * sizes + ulp(x.dtype, sums) / 2
    return Expected(x.dtype, sums, error)


INDEXED = list(product(DTYPES, INTEGERS)) * 2
UPDATED = [*twins(16), *PAIRS]
ADDED = [*twins(16), *(pair for pair in PAIRS if np.can_cast(pair[1], pair[0]))]

OPERATIONS = [
    shared("slice", with_key, each_dtype(20), lambda np, x, key: x[key], viewed),
    shared("take", with_indices, INDEXED, judge=taken),
    shared("take_along_axis", with_aligned_indices, INDEXED, judge=taken),
    shared("scatter", with_scattered, UPDATED, assign, assigned),
    shared("add.at", with_scattered, ADDED, add_at, added),
    shared("assign", with_assigned, UPDATED, assign, assigned),
    shared("update", with_key, each_dtype(10), to_truths, updated),
    shared("mask", with_mask, each_dtype(10), lambda np, x, mask: x[mask]),
    shared("flatnonzero", lambda d, t: (d.array(t, None, (ties, spoiled)),), each_dtype(6)),
]
