"""Counting values in bins. NumPy chooses the edges, from the least and the greatest value."""

import math
import operator
from typing import Any

import numpy

from . import _core, _reductions
from ._base import ArrayLike, cast, operand, to_host, unsupported
from ._core import Array, ndarray
from ._operands import beside, flat, together

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _extremes(x: ndarray) -> numpy.ndarray[Any, Any]:
    """The least and the greatest value, on the host. There are none if `x` is empty."""
    if x.size == 0:
        return numpy.empty(0, x.dtype)
    return _core.to_numpy(_core.stack([_reductions.min(x), _reductions.max(x)], 0))


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """How often each integer from 0 up occurs, or the sum of its weights."""
    is_empty_list = isinstance(x, list | tuple) and not x
    x = _core.array(x, numpy.int64) if is_empty_list else operand(x)
    if x.ndim != 1:
        raise ValueError(f"bincount takes a vector, not shape {x.shape}")
    if x.dtype.kind not in "biu":
        raise TypeError(f"bincount takes integers, not {x.dtype}")
    if operator.index(minlength) < 0:
        raise ValueError("'minlength' must not be negative")
    if weights is not None:
        weights = beside(weights, x)
        if weights.dtype.kind == "c":
            raise TypeError("the weights must be real")
        weights = cast(weights, numpy.float64)
    least, greatest = _core.known_range(x)
    # A program's shapes are fixed, so there a value past `minlength` is an error when it runs.
    if minlength and (least >= 0 and greatest < minlength or _core.is_recording()):
        return _core.bincount(x, weights, minlength)
    least, greatest = _extremes(x).tolist() or (0, -1)
    if least < 0:
        raise ValueError("bincount takes no negative values")
    return _core.bincount(x, weights, max(greatest + 1, minlength))


def _samples(a: ArrayLike, weights: ArrayLike) -> tuple[ndarray, ndarray | None]:
    """The values and their weights, as vectors."""
    x = operand(a)
    if x.dtype.kind == "c":
        unsupported("a histogram of complex numbers")
    if weights is not None:
        weights = beside(weights, x)
        if weights.shape != x.shape:
            raise ValueError("weights should have the same shape as a.")
        weights = flat(weights)
    return flat(cast(x, numpy.uint8) if x.dtype == bool else x), weights


def _edges(x: ndarray, bins: Any, range: Any, is_weighted: bool = False) -> numpy.ndarray[Any, Any]:
    """`bins` is on the host, and so is the result."""
    if isinstance(bins, str):
        if is_weighted:
            raise TypeError("the number of bins cannot be estimated for weighted data")
        sample = _core.to_numpy(x)
    else:
        sample = (
            _extremes(x) if range is None and numpy.ndim(bins) == 0 else numpy.empty(0, x.dtype)
        )
    return numpy.histogram_bin_edges(sample, bins, to_host(range))


def _places(x: ndarray, edges: ndarray) -> ndarray:
    """Each value's bin, counted from 1. There is one more bin at each end, for values outside."""
    return _core.searchsorted(edges, x, True) - (x == edges[-1])


def _are_even(edges: numpy.ndarray[Any, Any], low: float, high: float, x: ndarray) -> bool:
    """Whether these are just the edges of the library's equal bins, which need no search."""
    even = numpy.linspace(low, high, len(edges), dtype=_reductions.inexact(x.dtype))
    return numpy.array_equal(edges, even)


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None
) -> ndarray:
    """The edges that `histogram` would use."""
    x, weights = _samples(a, weights)
    return beside(_edges(x, to_host(bins), range, weights is not None), x)


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """The number of values in each bin, and the edges. Only the last bin has its upper edge."""
    (x, weights), bins = _samples(a, weights), to_host(bins)
    hosted = _edges(x, bins, range, weights is not None)
    edges, count = beside(hosted, x), len(hosted) - 1
    low, high = map(float, hosted[[0, -1]] if range is None else range)
    if numpy.ndim(bins) == 0 and _are_even(hosted, low, high, x):
        totals = _core.histogram(x, weights, count, low, high)
    else:
        totals = _core.array(_core.bincount(_places(x, edges), weights, count + 2)[1:-1])
    if density:
        totals = totals / cast(edges[1:] - edges[:-1], numpy.float64) / _reductions.sum(totals)
    return totals, edges


def _coordinates(sample: ArrayLike) -> list[ndarray]:
    """A vector for each dimension. An array has them as columns, and a list as items."""
    points = operand(sample)
    if points.ndim > 2:
        raise ValueError(f"a sample cannot have shape {points.shape}")
    if points.ndim < 2:
        return [flat(points)]
    rows = points.T if isinstance(sample, Array | numpy.ndarray) else points
    return [rows[axis] for axis in range(len(rows))]


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, list[ndarray]]:
    """The number of points in each cell of a grid, as float64, and the edges along each axis."""
    coordinates, bins = _coordinates(sample), to_host(bins)
    rank = len(coordinates)
    bins = bins if numpy.iterable(bins) else [bins] * rank
    ranges = [None] * rank if range is None else to_host(range)
    if len(bins) != rank or len(ranges) != rank:
        raise ValueError("bins and range must have one entry for each dimension")
    edges, cell = [], operand(0)
    for x, division, limits in zip(coordinates, bins, ranges, strict=True):
        # Here the edges of a given range are float64, whatever the sample is.
        like = x if limits is None else cast(x, numpy.float64)
        edges.append(beside(_edges(like, division, limits), x))
        places = _places(x, edges[-1])
        cell = places if len(edges) == 1 else cell * (len(edges[-1]) + 1) + places
    if weights is not None:
        weights = _core.array(weights, numpy.float64, cell.device)
    shape = [len(it) + 1 for it in edges]
    padded = _core.reshape(_core.bincount(cell, weights, math.prod(shape)), shape)
    totals = _core.array(padded[(slice(1, -1),) * rank], numpy.float64)
    if density:
        whole = _reductions.sum(totals)
        for axis, it in enumerate(edges):
            totals = totals / (it[1:] - it[:-1])[(..., *[None] * (rank - 1 - axis))]
        totals = totals / whole
    return totals, edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """`histogramdd` of points in a plane, with the edges of x and of y."""
    bins = to_host(bins)
    if numpy.iterable(bins) and len(bins) > 2:  # type: ignore[arg-type]
        bins = [bins, bins]
    totals, (x_edges, y_edges) = histogramdd(together(x, y), bins, range, density, weights)
    return totals, x_edges, y_edges
