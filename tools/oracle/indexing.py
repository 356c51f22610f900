"""Slices, index arrays, masks and updates."""

from collections.abc import Sequence
from itertools import product
from math import log2, prod
from typing import Any

import numpy as np

from . import departures
from .draw import ANYTHING, SHORT, SUMMABLE, Draw, Fill, spoiled, ties
from .dtypes import BOOL, DTYPES, INTEGERS, DType, Values, widened
from .folds import magnitudes
from .model import Arguments, Expected, Operand, Refusal, Shape
from .operation import PAIRS, Operation, as_numpy, each_dtype, twins
from .structure import viewed

# An index, a range as `(start, end, step)`, None for a new axis, or "...".
Item = int | tuple[int, int | None, int] | str | None

# `scatter_add` adds a leaf of this many values in a row, and may cut a longer list into parts.
LEAF = 32
SHORTEST_PART = 4096


def items_for(draw: Draw, shape: Shape) -> list[Item]:
    def item(length: int) -> Item:
        reach = length + draw.chance(0.03)
        if draw.chance(0.25):
            return draw.between(-reach, reach - 1)
        start, end = sorted(draw.between(0, reach) for _ in range(2))
        starts = (0, start, start - length if start < length else start, end)
        ends = (None, None, end, end - length if end < length else end)
        return draw.pick(starts), draw.pick(ends), draw.pick((1, 1, 1, 2, 3, -1, -2, -5))

    items = [item(length) for length in shape]
    start = draw.between(0, len(items))
    if draw.chance(0.3):
        items[start : draw.between(start, len(items))] = ["..."]
    elif draw.chance(0.3):
        del items[start:]
    if draw.chance(0.2):
        items.insert(draw.between(0, len(items)), None)
    return items


def numpy_key(items: list[Item], shape: Shape) -> tuple[Any, ...]:
    key: list[Any] = []
    axis = 0
    for item in items:
        if item == "...":
            key.append(...)
            axis += len(shape) - sum(isinstance(other, int | tuple) for other in items)
        elif isinstance(item, tuple):
            key.append(departures.ndarray_range(*item, shape[axis]))
            axis += 1
        else:
            key.append(item)
            axis += item is not None
    # With an ellipsis, NumPy gives a view even of one element.
    return tuple(key) if "..." in items else (*key, ...)


def with_items(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    return x, items_for(draw, x.shape)


def indices_for(draw: Draw, dtype: DType, shape: Shape, length: int) -> Operand:
    """Indices from both ends, with duplicates. Now and then one is out of range."""
    limits = np.iinfo(dtype.numpy)
    reach = min(length, draw.pick((3, length, length)))
    low, high = max(-reach, limits.min), min(max(reach - 1, 0), limits.max)
    values = np.array(draw.rng.integers(low, high + 1, shape), dtype.numpy)
    if values.size and draw.mistake("Index", 0.08):
        bad = draw.pick((length, -length - 1, limits.min, limits.max))
        values.flat[draw.between(0, values.size - 1)] = min(max(bad, limits.min), limits.max)
    return draw.view(dtype, values, repeats=True)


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


def update_for(draw: Draw, dtype: DType, places: Shape, fills: Sequence[Fill]) -> Operand:
    if draw.chance(0.2):
        return draw.scalar(dtype, fills)
    return draw.array(dtype, draw.partner(places), fills)


def with_scattered(draw: Draw, dtype: DType, update: DType) -> Arguments:
    x, indices, axis = with_indices(draw, dtype, draw.pick(INTEGERS), SUMMABLE)
    position = axis % len(x.shape)
    places = (*x.shape[:position], *indices.shape, *x.shape[position + 1 :])
    return x, indices, update_for(draw, update, places, SUMMABLE), axis


def with_assigned(draw: Draw, dtype: DType, update: DType) -> Arguments:
    x, items = with_items(draw, dtype)
    try:
        places = x.values[numpy_key(items, x.shape)].shape[-8:]
    except (Refusal, IndexError):
        return x, items, draw.scalar(dtype)
    return x, items, update_for(draw, update, places, ANYTHING)


def with_mask(draw: Draw, dtype: DType) -> Arguments:
    x = draw.array(dtype)
    leading = x.shape if draw.chance(0.6) else x.shape[: draw.between(0, len(x.shape))]
    if leading and draw.chance(0.05):
        leading = (*leading[:-1], leading[-1] + 1)
    return x, draw.array(BOOL, leading)


def gather(values: Values, indices: Values, axis: int) -> Values:
    return np.take(values, departures.checked_indices(indices, values, axis), axis)


def take_along_axis(values: Values, indices: Values, axis: int) -> Values:
    return np.take_along_axis(values, departures.checked_indices(indices, values, axis), axis)


def accepted(x: Operand, update: Operand) -> Values:
    departures.check_kind_of_update(x.dtype, update.dtype)
    return departures.converted(update, x.dtype)


def flat_updates(x: Operand, indices: Operand, values: Values, axis: int) -> tuple[Values, Values]:
    """The row-major positions that `gather` would read, in order, and the value for each."""
    positions = gather(np.arange(prod(x.shape)).reshape(x.shape), indices.values, axis)
    departures.check_rank(positions)
    stretched = np.empty(positions.shape, values.dtype)
    stretched[...] = values
    return positions.ravel(), stretched.ravel()


def scatter(x: Operand, indices: Operand, update: Operand, axis: int) -> Expected:
    positions, values = flat_updates(x, indices, accepted(x, update), axis)
    result = x.values.flatten()
    result[positions] = values
    return Expected(x.dtype, result.reshape(x.shape))


def scatter_add(x: Operand, indices: Operand, update: Operand, axis: int) -> Expected:
    positions, values = flat_updates(x, indices, accepted(x, update), axis)
    inner, count = departures.accumulator(x.dtype), int(np.bincount(positions).max(initial=1))
    is_one_leaf = count <= LEAF and indices.values.size <= SHORTEST_PART
    if x.dtype.is_exact or (is_one_leaf and inner == x.dtype):
        result = x.values.flatten()
        np.add.at(result, positions, values)
        return Expected(x.dtype, result.reshape(x.shape))
    sums, sizes = widened(x.values).flatten(), magnitudes(x.values).flatten()
    np.add.at(sums, positions, widened(values))
    np.add.at(sizes, positions, magnitudes(values))
    error = min(count, LEAF + log2(count)) * inner.roundoff * sizes + x.dtype.ulp(sums) / 2
    return Expected(x.dtype, sums.reshape(x.shape), error.reshape(x.shape))


def assign(x: Operand, items: list[Item], update: Operand) -> Expected:
    result = x.values.copy()
    part = result[numpy_key(items, x.shape)]
    departures.check_rank(part)
    part[...] = accepted(x, update)
    return Expected(x.dtype, result)


def update_to_truths(x: Operand, items: list[Item]) -> Expected:
    """The runner's closure casts the part to Bool."""
    part = np.asarray(x.values[numpy_key(items, x.shape)])
    return assign(x, items, Operand.whole(BOOL, np.asarray(part != 0)))


INDEXED = list(product(DTYPES, INTEGERS)) * 2
UPDATED = [*twins(16), *PAIRS]

OPERATIONS = [
    Operation(
        "slice",
        with_items,
        viewed(lambda x, s: x[numpy_key(s, x.shape)], copies_slivers=True),
        each_dtype(20),
    ),
    Operation("gather", with_indices, as_numpy(gather), INDEXED),
    Operation("take_along_axis", with_aligned_indices, as_numpy(take_along_axis), INDEXED),
    Operation("scatter", with_scattered, scatter, UPDATED),
    Operation("scatter_add", with_scattered, scatter_add, UPDATED),
    Operation("assign", with_assigned, assign, UPDATED),
    Operation("update", with_items, update_to_truths, each_dtype(10)),
    Operation("filter", with_mask, as_numpy(lambda x, mask: x[mask]), each_dtype(10)),
    Operation(
        "nonzero", lambda d, t: (d.array(t, None, (ties, spoiled)),), as_numpy(np.flatnonzero)
    ),
]
