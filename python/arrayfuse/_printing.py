"""Arrays as text. NumPy lays it out, from only the elements that will be shown."""

import re
from collections.abc import Callable
from typing import Any

import numpy
from numpy import get_printoptions, printoptions, set_printoptions

from . import _core
from ._base import ArrayLike, method, on_host
from ._core import Array, ndarray

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "base_repr",
    "binary_repr",
    "format_float_positional",
    "format_float_scientific",
    "get_printoptions",
    "printoptions",
    "set_printoptions",
]

_REPR = re.compile(
    r"(.*?)(?:,\s+(?=shape=|dtype=)(?:shape=\(.*?\),?\s*)?(dtype=.*)?)?\)", re.DOTALL
)
_INDENT = len("array(")

base_repr = on_host(numpy.base_repr)
binary_repr = on_host(numpy.binary_repr)
format_float_positional = on_host(numpy.format_float_positional)
format_float_scientific = on_host(numpy.format_float_scientific)


def _laid_out(
    layout: Callable[[Any], str], a: ArrayLike, threshold: Any = None, edge: Any = None
) -> str:
    """`layout` of a NumPy array that prints as `a` does. Of a large `a` it has the corners."""
    options = get_printoptions()
    threshold = options["threshold"] if threshold is None else threshold
    edge = options["edgeitems"] if edge is None else edge
    if not isinstance(a, Array):
        with printoptions(threshold=threshold, edgeitems=edge):
            return layout(a)
    if a.size > threshold:
        threshold = 0
        for axis, length in enumerate(a.shape):
            # One more element stays in the middle, for NumPy to leave out.
            if length > 2 * edge + 1:
                before = (slice(None),) * axis
                a = _core.concat([a[*before, :edge], a[*before, -edge - 1 :]], axis)
    with printoptions(threshold=threshold, edgeitems=edge):
        return layout(_core.to_numpy(a))


def array2string(
    a: ArrayLike,
    *arguments: Any,
    threshold: int | None = None,
    edgeitems: int | None = None,
    **options: Any,
) -> str:
    """The elements in brackets. The options are those of `numpy.array2string`."""
    return _laid_out(
        lambda host: numpy.array2string(host, *arguments, **options), a, threshold, edgeitems
    )


def array_str(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """What `print` shows."""
    return _laid_out(
        lambda host: numpy.array_str(host, max_line_width, precision, suppress_small), a
    )


def array_repr(
    arr: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """What `repr` shows. It names the device, unless that is the CPU."""
    text = _laid_out(
        lambda host: numpy.array_repr(host, max_line_width, precision, suppress_small), arr
    )
    parts = _REPR.fullmatch(text)
    if not isinstance(arr, Array) or parts is None:
        return text
    body, dtype = parts.groups()
    shape = f"shape={arr.shape}" if "shape=" in text[len(body) :] else None
    device = None if arr.device.ordinal is None else f"device='{arr.device}'"
    extras = ", ".join(filter(None, (shape, dtype, device)))
    if not extras:
        return text
    width = max_line_width or get_printoptions()["linewidth"]
    fits = len(f"{body}, {extras})".rpartition("\n")[2]) <= width
    space = " " if fits else "\n" + " " * _INDENT
    return f"{body},{space}{extras})"


def _number(x: ndarray) -> Any:
    return _core.to_numpy(x)[()]


@method
def __repr__(self: ndarray) -> str:
    return array_repr(self) if type(self) is ndarray else repr(_core.to_numpy(self)[()])


@method
def __str__(self: ndarray) -> str:
    return _laid_out(str, self) if self.ndim else str(_core.to_numpy(self)[()])


@method
def __format__(self: ndarray, specification: str) -> str:
    if self.ndim and specification:
        raise TypeError("unsupported format string passed to ndarray.__format__")
    return str(self) if self.ndim else format(_core.to_numpy(self)[()], specification)
