"""Preparing the operands of functions that work along an axis or on several arrays."""

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import ArrayLike, cast
from ._core import Array, ndarray
from ._core import together as together


def beside(a: ArrayLike, other: ndarray, dtype: DTypeLike | None = None) -> ndarray:
    """`a` as an array in `dtype`. If it comes from the host, it goes to `other`'s device."""
    return cast(a, dtype) if isinstance(a, Array) else _core.array(a, dtype, other.device)  # type: ignore[arg-type]


def share_a_dtype(arrays: list[ndarray]) -> bool:
    dtype = arrays[0].dtype
    for a in arrays:  # noqa: SIM110 (a generator takes three times as long)
        if a.dtype is not dtype:
            return False
    return True


def unified(*operands: ArrayLike) -> list[ndarray]:
    """The operands in their common dtype. Unlike in a ufunc, a Python number has 64 bits."""
    arrays = together(*operands)
    if share_a_dtype(arrays):
        return arrays
    dtype = numpy.result_type(*[a.dtype for a in arrays])
    return [cast(a, dtype) for a in arrays]


def flat(a: ndarray) -> ndarray:
    return a if a.ndim == 1 else _core.reshape(a, (a.size,))


def span(a: ndarray, axis: int, start: int | None, stop: int | None) -> ndarray:
    """`start:stop` along an axis, which is not negative."""
    return a[(*[slice(None)] * axis, slice(start, stop))]


def to_end(a: ndarray, axes: tuple[int, ...]) -> ndarray:
    """`a` with these axes last. None is negative."""
    if axes == (a.ndim - 1,):
        return a
    return _core.permute(a, [axis for axis in range(a.ndim) if axis not in axes] + list(axes))


def conjugated(a: ndarray) -> ndarray:
    return _core.ELEMENTWISE["conjugate"](a) if a.dtype.kind == "c" else a


def adjoint(a: ndarray) -> ndarray:
    """The conjugate transpose of each matrix."""
    return conjugated(to_end(a, (a.ndim - 2,)))
