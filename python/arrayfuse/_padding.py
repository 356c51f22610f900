"""Continuing an array past its ends."""

from collections.abc import Callable
from typing import Any

import numpy

from . import _core, _creation, _reductions
from ._base import ArrayLike, cast, operand, to_host, unsupported
from ._core import Array, ndarray
from ._manipulation import along, flip
from ._operands import beside

__all__ = ["pad"]

# Each mode's keyword, whose value may differ from end to end, and its default.
_KEYWORDS: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "edge": (None, None),
    "empty": (None, 0),
    "linear_ramp": ("end_values", 0),
    "maximum": ("stat_length", None),
    "mean": ("stat_length", None),
    "median": ("stat_length", None),
    "minimum": ("stat_length", None),
    "reflect": ("reflect_type", "even"),
    "symmetric": ("reflect_type", "even"),
    "wrap": (None, None),
}
_STATISTICS: dict[str, Callable[..., ndarray]] = {
    "maximum": _core.max,
    "mean": lambda x, axes, keep: _reductions.mean(x, tuple(axes), keepdims=keep),
    "median": _core.median,
    "minimum": _core.min,
}


def pad(array: ArrayLike, pad_width: Any, mode: Any = "constant", **keywords: Any) -> ndarray:
    """A new array with more elements at the ends of each axis, whose values `mode` chooses."""
    x = operand(array)
    if callable(mode):
        unsupported("padding by a function")
    if mode not in _KEYWORDS:
        raise ValueError(f"mode {mode!r} is not supported")
    keyword, default = _KEYWORDS[mode]
    setting = keywords.pop(keyword or "", default)
    if keywords:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {set(keywords)}")
    widths = _widths(pad_width, x.ndim)
    if x.ndim == 0:
        return _core.array(x)
    if mode in ("constant", "empty"):
        mode = "constant"
        if type(setting) is int and setting == 0:
            return _core.pad(x, widths, mode)
    elif mode in ("edge", "wrap") or (mode == "reflect" and setting != "odd"):
        return _core.pad(x, widths, mode)

    x = _core.array(x)
    for axis, (pair, settings) in enumerate(zip(widths, _pairs(setting, x.ndim), strict=True)):
        if pair == (0, 0):
            continue
        if x.shape[axis] == 0 and mode != "constant":
            raise ValueError(f"can't extend empty axis {axis} using mode {mode!r}")
        if mode == "symmetric" and setting != "odd":
            x = _mirrored(x, axis, *pair)
            continue
        before = _margin(x, axis, pair[0], mode, settings[0])
        after = flip(_margin(flip(x, axis), axis, pair[1], mode, settings[1]), axis)
        x = _core.concat([before, x, after], axis)
    return x


def _pairs(value: Any, ndim: int) -> list[Any]:
    """A value for each end of each axis."""
    if (
        value is None
        or isinstance(value, int | float | str)
        or (isinstance(value, Array) and value.ndim == 0)
    ):
        return [(value, value)] * ndim
    return [tuple(pair) for pair in numpy.broadcast_to(to_host(value), (ndim, 2))]


def _widths(pad_width: Any, ndim: int) -> list[tuple[int, int]]:
    if isinstance(pad_width, dict):
        given, pad_width = pad_width, numpy.zeros((ndim, 2), int)
        for axis, width in given.items():
            pad_width[axis] = width
    try:
        widths = [
            (before.__index__(), after.__index__()) for before, after in _pairs(pad_width, ndim)
        ]
    except AttributeError:
        raise TypeError("`pad_width` must be of integral type.") from None
    if any(min(pair) < 0 for pair in widths):
        raise ValueError("index can't contain negative values")
    return widths


def _mirrored(x: ndarray, axis: int, before: int, after: int) -> ndarray:
    """One axis continued by reflections that repeat the outermost element."""
    length = x.shape[axis]
    phase = (_core.arange(before + length + after, numpy.int64, x.device) - before) % (2 * length)
    return _core.gather(x, _core.binary("minimum", phase, 2 * length - 1 - phase), axis)


def _margin(x: ndarray, axis: int, width: int, mode: str, setting: Any) -> ndarray:
    """What comes before the first element of an axis."""
    values: Any = setting
    if mode == "linear_ramp":
        ramp = _creation.linspace(
            setting, x[along(axis, 0)], width, False, dtype=x.dtype, axis=axis
        )
        return beside(ramp, x)
    if mode in _STATISTICS:
        length = None if setting is None else round(float(setting))
        values = _STATISTICS[mode](x[along(axis, slice(length))], [axis], True)
        if values.dtype.kind == "f" and x.dtype.kind in "iu":
            values = _core.unary("round", values)
    elif mode != "constant":
        first = int(mode == "reflect")
        if first + width > x.shape[axis]:
            unsupported("an odd reflection that is longer than the array")
        mirror = flip(x[along(axis, slice(first, first + width))], axis)
        values = 2 * x[along(axis, slice(1))] - mirror
    shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
    return _core.broadcast_to(cast(beside(values, x), x.dtype), shape)
