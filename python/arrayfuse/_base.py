"""What every function needs: its arguments as arrays, axes and shapes, and its result delivered."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NoReturn, SupportsIndex, TypeAlias, TypeVar

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._core import Array, Device, ndarray
from ._core import axes_of as axes_of
from ._core import axis_of as axis_of
from ._core import shape_of as shape_of

# One of our arrays, a number, nested lists, or anything else that NumPy reads.
ArrayLike: TypeAlias = Any
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
DeviceLike: TypeAlias = Device | str | None
Order: TypeAlias = Literal["K", "A", "C", "F"] | None
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Function = TypeVar("Function", bound=Callable[..., Any])

# Beside an array, these take that one's precision.
WEAK = (int, float, complex)

# NumPy takes longer to answer than a small kernel takes to run.
can_cast = functools.cache(numpy.can_cast)


def unsupported(what: str) -> NoReturn:
    raise NotImplementedError(f"arrayfuse does not support {what}")


def method(function: Function) -> Function:
    """Makes a function a method of arrays and scalars as well."""
    setattr(Array, function.__name__, function)
    return function


def operand(a: ArrayLike) -> ndarray:
    """`a` if it is one of our arrays or scalars, and otherwise an array of its values."""
    return a if isinstance(a, Array) else _core.array(a)  # type: ignore[return-value]


def cast(a: ndarray, dtype: DTypeLike | None) -> ndarray:
    """`a` if it has that dtype or none is given, and otherwise a copy that has."""
    return a if dtype is None or a.dtype == dtype else _core.array(a, dtype)


def device_of(operands: Iterable[ArrayLike]) -> Device | None:
    """That of the first which is one of our arrays."""
    for a in operands:
        if isinstance(a, Array):
            return a.device
    return None


def promoted(*operands: ArrayLike) -> list[ndarray]:
    """The operands in NumPy's common dtype. A Python number takes the others' precision."""
    device = device_of(operands)
    values: list[Any] = [
        a if isinstance(a, Array) or type(a) in WEAK else _core.array(a, None, device)
        for a in operands
    ]
    dtype = numpy.result_type(
        *[0.0 if _core.is_weak(a) else getattr(a, "dtype", a) for a in values]
    )
    return [_core.array(a, dtype, device) if type(a) in WEAK else cast(a, dtype) for a in values]


def deliver(result: ndarray, out: Any, casting: Any = "same_kind") -> ndarray:
    """What a function with `out=` returns. `out` is None, or an array of ours or of NumPy's."""
    if out is None:
        return _core.to_scalar(result)
    if not isinstance(out, ndarray | numpy.ndarray):
        raise TypeError("out must be an array")
    if out.shape != result.shape:
        raise ValueError(f"the result has shape {result.shape}, but out has {out.shape}")
    if not can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"Cannot cast {result.dtype} to {out.dtype} with casting rule {casting!r}")
    out[...] = result if isinstance(out, ndarray) else _core.to_numpy(result)
    return out  # type: ignore[return-value]


def to_host(value: Any) -> Any:
    """`value` with a NumPy copy of each of our arrays, in lists and tuples too."""
    if isinstance(value, Array):
        host = _core.export_copy(value)
        return host if isinstance(value, ndarray) else host[()]
    if type(value) in (list, tuple):
        return type(value)(map(to_host, value))
    return value


def from_host(value: Any) -> Any:
    """`value` with one of ours for each NumPy array of numbers, in lists and tuples too."""
    if type(value) is numpy.ndarray and value.dtype.kind in "biufc":
        return _core.array(value)
    if isinstance(value, list | tuple):
        items = map(from_host, value)
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return value


def on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of NumPy's own functions, called on copies. It must write to none of its arguments."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        out = keywords.pop("out", None)
        hosted = {name: to_host(value) for name, value in keywords.items()}
        result = from_host(function(*to_host(arguments), **hosted))
        return result if out is None else deliver(operand(result), out)

    return call
