"""Making one of our arrays from what a caller has."""

from typing import Any

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import ArrayLike, DeviceLike, Order, method, operand
from ._core import Device, ndarray, scalar
from ._exchange import from_cuda_interface, from_host_memory

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "astype",
    "copy",
    "require",
]


def copied(a: ArrayLike, dtype: DTypeLike | None, order: Order, device: DeviceLike) -> ndarray:
    """A new array. Nothing is moved in memory until either is written."""
    if order not in (None, "K", "A", "C", "F"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    result = _core.array(a, dtype, device, order == "C")
    if order == "A":
        is_row_major, is_column_major = operand(a)._contiguity
        order = "F" if is_column_major and not is_row_major else "C"
        result = _core.array(result, None, None, order == "C")
    return _core.array(result.T, None, None, True).T if order == "F" else result


def _suits(a: ndarray, dtype: DTypeLike | None, order: Order, device: DeviceLike) -> bool:
    return (
        (dtype is None or a.dtype == dtype)
        and (order not in ("C", "F") or a._contiguity[order == "F"])
        and (device is None or a.device == Device(device))
    )


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> ndarray:
    """`a` if it is a suitable array already, and otherwise a new one with its values.

    Memory on the host is shared only with `copy=False`, since each use of shared memory must copy
    what it reads. Another library's array on a GPU is shared unless `copy` is true.
    """
    if type(a) is scalar:
        a = a if copy is False else _core.array(a)
    elif type(a) is not ndarray:
        if interface := getattr(a, "__cuda_array_interface__", None):
            a = from_cuda_interface(a, interface)
        elif copy is False:
            a = from_host_memory(a)
        else:
            return copied(a, dtype, order, device)
    if not copy and _suits(a, dtype, order, device):
        return a  # type: ignore[no-any-return]
    if copy is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return copied(a, dtype, order, device)


asanyarray = asarray


def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> ndarray:
    """A new array with the values of `object`, and at least `ndmin` axes.

    There are no subclasses, so `subok` changes nothing.
    """
    result = asarray(object, dtype, order, device=device, copy=copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None) -> ndarray:
    """As `asarray`, but it reads the values, and refuses any that is not finite."""
    result = asarray(a, dtype, order)
    if not _core.all(_core.ELEMENTWISE["isfinite"](result), range(result.ndim), False):
        raise ValueError("array must not contain infs or NaNs")
    return result


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> ndarray:
    """`a` in row-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None) -> ndarray:
    """`a` in column-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def require(a: ArrayLike, dtype: DTypeLike | None = None, requirements: Any = ()) -> ndarray:
    """`a`, copied if it lacks the dtype or one of the flags, such as "C", "F" or "WRITEABLE"."""
    flags = {flag[0].upper() for flag in requirements or ()}
    if flags >= {"C", "F"} or flags - set("CFAWOE"):
        raise ValueError(f"these requirements cannot be met: {requirements!r}")
    order: Order = "C" if "C" in flags else "F" if "F" in flags else "K"
    result = asarray(a, dtype, order)
    is_lacking = "O" in flags or ("W" in flags and not result._writeable)
    return copied(result, None, order, None) if is_lacking else result


def copy(a: ArrayLike, order: Order = "K") -> ndarray:
    """A new array with the same values."""
    return copied(a, None, order, None)


@method
def astype(
    x: ndarray,
    /,
    dtype: DTypeLike,
    order: Order = "K",
    casting: Any = "unsafe",
    *,
    copy: bool = True,
    device: DeviceLike = None,
) -> ndarray:
    """The values in another dtype."""
    dtype = numpy.dtype(dtype)
    if casting != "unsafe" and not numpy.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"Cannot cast {x.dtype} to {dtype} according to the rule {casting!r}")
    if not copy and _suits(x, dtype, order, device):
        return x
    result = copied(x, dtype, order, device)
    return result if type(x) is ndarray else _core.to_scalar(result)
