"""What every ufunc has besides its plain call: keywords like `out=`, and methods like `reduce`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import (
    WEAK,
    ArrayLike,
    Axes,
    Order,
    axes_of,
    axis_of,
    can_cast,
    cast,
    deliver,
    device_of,
    from_host,
    on_host,
    operand,
    to_host,
)
from ._conversion import copied
from ._core import Array, ndarray, scalar

NUMBERS = (*WEAK, numpy.generic)
_ORDINARY = frozenset({ndarray, scalar, numpy.ndarray, bool, *WEAK})

# The library's kernels for `reduce` and `accumulate`. Other ufuncs fold on the host.
_REDUCTIONS = {
    "add": _core.sum,
    "multiply": _core.prod,
    "minimum": _core.min,
    "maximum": _core.max,
    "logical_and": _core.all,
    "logical_or": _core.any,
    "logaddexp": _core.logsumexp,
}
_SCANS = {
    "add": _core.cumsum,
    "multiply": _core.cumprod,
    "minimum": _core.cummin,
    "maximum": _core.cummax,
    "logical_and": _core.cummin,
    "logical_or": _core.cummax,
}


def is_foreign(x: object) -> bool:
    """Whether it gives ufuncs a meaning of its own, as a masked array or a data frame does."""
    return type(x) not in _ORDINARY and hasattr(x, "__array_ufunc__")


def _class_of(x: Any) -> Any:
    if isinstance(x, Array):
        return float if _core.is_weak(x) else x.dtype.char
    return type(x)


@functools.cache
def _loop(twin: numpy.ufunc, classes: tuple[Any, ...], dtype: Any, casting: Any) -> tuple[Any, ...]:
    """The dtypes of the operands and then the results. A class is a name, or a weak type."""
    given = (*(it if it in WEAK else numpy.dtype(it) for it in classes), *[None] * twin.nout)
    if dtype is None:
        return twin.resolve_dtypes(given, casting=casting)
    signature = (None,) * twin.nin + (dtype,) * twin.nout
    return twin.resolve_dtypes(given, signature=signature, casting=casting)


def in_loop(
    twin: numpy.ufunc, operands: Sequence[ArrayLike], dtype: Any = None, casting: Any = "same_kind"
) -> list[ndarray]:
    """The operands on one device, in the dtypes to which NumPy's ufunc casts them."""
    device = device_of(operands)
    values: list[Any] = [
        x if type(x) in WEAK or isinstance(x, Array) else _core.array(x, None, device)
        for x in operands
    ]
    classes: Any = tuple(map(_class_of, values))
    return [
        _core.array(x, wanted, device) if type(x) in WEAK else cast(x, wanted)
        for x, wanted in zip(values, _loop(twin, classes, dtype, casting), strict=False)
    ]


def _mask(where: ArrayLike, beside: Array) -> ndarray:
    if hasattr(where, "dtype") and where.dtype != bool:
        raise TypeError(f"where must be boolean, not {where.dtype}")
    return _core.array(where, bool, beside.device)


def _stored(result: ndarray, out: Any, where: ArrayLike, casting: Any) -> ndarray:
    """As `deliver`, but `result` broadcasts, and `out` keeps its values outside `where`."""
    if where is not True:
        if out is not None and can_cast(result.dtype, out.dtype, casting):
            old = _core.array(out, None, result.device)
            result = _core.select(_mask(where, result), cast(result, old.dtype), old)
        else:
            zero = _core.zeros((), result.dtype, result.device)
            result = _core.select(_mask(where, result), result, zero)
    if isinstance(out, ndarray | numpy.ndarray) and out.shape != result.shape:
        result = _core.broadcast_to(result, out.shape)
    return deliver(result, out, casting)


def _lone(out: Any) -> Any:
    return out[0] if type(out) is tuple and len(out) == 1 else out


class ufunc(_core.Dispatcher):
    """A function that works element by element, and broadcasts and promotes as NumPy's does."""

    def __init__(self, twin: numpy.ufunc, plain: Callable[..., Any]) -> None:
        """`twin` is NumPy's ufunc, and `plain` computes the same from the operands alone."""
        self.__module__ = "arrayfuse"
        self.__name__ = self.__qualname__ = twin.__name__
        self.nout, self.nargs = twin.nout, twin.nargs
        self.identity, self.signature = twin.identity, twin.signature

    def __repr__(self) -> str:
        return f"<ufunc '{self.__name__}'>"

    def __reduce__(self) -> str:
        return self.__name__

    def _call(
        self,
        *arguments: Any,
        out: Any = None,
        where: ArrayLike = True,
        casting: Any = "same_kind",
        order: Order = "K",
        dtype: DTypeLike | None = None,
        subok: bool = True,
    ) -> Any:
        """Any call but one with our arrays and Python's numbers alone."""
        operands, outs = self._parted(arguments, out)
        is_plain = out is None and len(arguments) == self.nin and where is True
        if any(map(is_foreign, operands)) or (
            is_plain and all(isinstance(x, NUMBERS) for x in operands)
        ):
            keywords = {} if is_plain else {"out": outs, "where": to_host(where)}
            return self._twin(*to_host(operands), casting=casting, dtype=dtype, **keywords)
        if dtype is not None or casting not in ("same_kind", "unsafe"):
            dtype = None if dtype is None else numpy.dtype(dtype)
            operands = in_loop(self._twin, operands, dtype, casting)
        results = self._plain(*operands)
        if self.nout == 1 and where is True and outs[0] is not None:
            return _stored(results, outs[0], True, casting)
        results = (results,) if self.nout == 1 else results
        if order != "K":
            results = [copied(result, None, order, None) for result in results]
        stored = [_stored(*pair, where, casting) for pair in zip(results, outs, strict=True)]
        if out is ...:
            stored = list(map(_core.array, stored))
        return stored[0] if self.nout == 1 else tuple(stored)

    def _parted(
        self, arguments: tuple[Any, ...], out: Any
    ) -> tuple[Sequence[Any], tuple[Any, ...]]:
        """The operands, and for each result its place or None."""
        if not self.nin <= len(arguments) <= self.nargs:
            raise TypeError(
                f"{self.__name__}() takes from {self.nin} to {self.nargs} positional arguments "
                f"but {len(arguments)} were given"
            )
        if out is None or out is ...:
            return arguments[: self.nin], (*arguments, *[None] * self.nout)[self.nin : self.nargs]
        if len(arguments) > self.nin:
            raise TypeError("cannot specify 'out' as both a positional and keyword argument")
        outs = out if type(out) is tuple else (out,)
        if len(outs) != self.nout:
            raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
        return arguments, outs

    def _folded_dtype(self, a: ndarray, dtype: DTypeLike | None, out: Any) -> numpy.dtype[Any]:
        classes = (None if out is None else out.dtype, a.dtype, None)
        signature = (None if dtype is None else numpy.dtype(dtype), None, None)
        return self._twin.resolve_dtypes(
            classes, signature=signature, casting="unsafe", reduction=True
        )[0]

    def reduce(
        self,
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: ArrayLike = True,
    ) -> Any:
        """Combines the elements along some axes into one."""
        a, out = operand(array), _lone(out)
        reduction = _REDUCTIONS.get(self.__name__)
        lacks_start = initial is None and self.identity is None
        if reduction is None or not a.size or not a.ndim or (lacks_start and where is not True):
            start = {} if initial is None else {"initial": initial}
            dtype = out.dtype if dtype is None and out is not None else dtype
            fold = on_host(self._twin.reduce)
            return fold(a, axis, dtype, out=out, keepdims=keepdims, where=where, **start)
        dtype = self._folded_dtype(a, dtype, out)
        a = cast(a, dtype)
        if where is not True:
            neutral = _core.array(
                initial if self.identity is None else self.identity, dtype, a.device
            )
            a = _core.select(_core.broadcast_to(_mask(where, a), a.shape), a, neutral)
        result = cast(reduction(a, axes_of(axis, a.ndim), bool(keepdims)), dtype)
        if initial is not None:
            result = self._plain(_core.array(initial, dtype, a.device), result)
        return deliver(result, out, "unsafe")

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
    ) -> Any:
        """Combines each element along an axis with all those before it."""
        a, out = operand(array), _lone(out)
        scan = _SCANS.get(self.__name__)
        if scan is None or axis is None or not a.ndim:
            return on_host(self._twin.accumulate)(a, axis, dtype, out=out)
        dtype = self._folded_dtype(a, dtype, out)
        return deliver(cast(scan(cast(a, dtype), axis_of(axis, a.ndim)), dtype), out, "unsafe")

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Any:
        """Reduces each stretch of an axis from one index to the next, on the host."""
        return on_host(self._twin.reduceat)(array, indices, axis, dtype, out=_lone(out))

    def outer(self, a: ArrayLike, b: ArrayLike, /, **keywords: Any) -> Any:
        """The result for each element of `a` with each of `b`. The axes of `a` come first."""
        if self.nin != 2:
            raise ValueError("outer product only supported for binary functions")
        a, b = operand(a), operand(b)
        return self(a[(..., *[None] * b.ndim)], b, **keywords)

    def at(self, a: Any, indices: Any, b: ArrayLike = None, /) -> None:
        """Updates `a[indices]` in place, once for each time that an element is named."""
        if isinstance(a, ndarray) and b is not None and self.__name__ in ("add", "subtract"):
            b = _core.array(b, None, a.device)
            # Integers wrap alike in any width. Floats that are cast first would round otherwise.
            is_exact = a.dtype.kind in "iu" and numpy.promote_types(a.dtype, b.dtype).kind in "iu"
            if is_exact or (a.dtype.kind in "fc" and can_cast(b.dtype, a.dtype, "same_kind")):
                b = cast(b, a.dtype)
                _core.add_at(a, indices, b if self.__name__ == "add" else -b)
                return
        host = to_host(a).copy() if isinstance(a, ndarray) else a
        self._twin.at(host, to_host(indices), *(() if b is None else (to_host(b),)))
        if host is not a:
            a[...] = from_host(host)
