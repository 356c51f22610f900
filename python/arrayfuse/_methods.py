"""The methods of arrays and scalars that are not simply functions of the same name."""

import math
import numbers
import types
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

import numpy
from numpy.typing import DTypeLike

from . import _core, _elementwise, _indexing, _manipulation, _sorting
from ._base import ArrayLike, Order, ShapeLike, method, shape_of, to_host, unsupported
from ._conversion import copied
from ._core import Array, ndarray, scalar
from ._flat import flatiter

__all__ = ["flatiter", "isfortran"]


def _lone(arguments: tuple[Any, ...]) -> Any:
    """Some methods take a tuple, or its items one by one."""
    return arguments[0] if len(arguments) == 1 else arguments


@method
def reshape(self: ndarray, *shape: Any, order: Order = "C", copy: bool | None = None) -> ndarray:
    """The elements in another shape, as a view where there can be one."""
    if not shape:
        raise TypeError("reshape() takes at least 1 argument (0 given)")
    return _manipulation.reshape(self, _lone(shape), order, copy=copy)


@method
def resize(self: ndarray, *shape: Any, refcheck: bool = True) -> None:
    """Changes the shape in place. The number of elements must stay as it is."""
    lengths = shape_of(_lone(shape)) if shape else self.shape
    if math.prod(lengths) != self.size or not self._contiguity[0]:
        unsupported("resizing an array's memory in place; use resize(array, shape)")
    self.shape = lengths


@method
def transpose(self: ndarray, *axes: Any) -> ndarray:
    """A view with the axes in another order, which is reversed unless it is given."""
    return _manipulation.transpose(self, _lone(axes) if axes else None)


@method
def copy(self: ndarray, order: Order = "C") -> ndarray:
    """A new array with the same values."""
    result = copied(self, None, order, None)
    return result if type(self) is ndarray else _core.to_scalar(result)


@method
def __copy__(self: ndarray) -> ndarray:
    return copy(self, "K")


@method
def __deepcopy__(self: ndarray, memo: Any) -> ndarray:
    return copy(self, "K")


@method
def flatten(self: ndarray, order: Order = "C") -> ndarray:
    """The elements in a new vector."""
    return _core.array(_manipulation.ravel(self, order))


@method
def view(self: ndarray, dtype: DTypeLike | None = None, type: Any = None) -> ndarray:
    """Another array over the same memory.

    With another dtype, it evaluates the array, and neither is fused again while the view lives.
    """
    if dtype is ndarray:
        dtype = None
    if type not in (None, ndarray) or dtype in (numpy.ndarray, numpy.matrix, numpy.recarray):
        unsupported("a view of another class")
    array = self[...]
    if dtype is not None and self.dtype != dtype:
        array = _reinterpreted(array, numpy.dtype(dtype))
    return _core.to_scalar(array) if isinstance(self, scalar) else array


def _reinterpreted(a: ndarray, dtype: numpy.dtype[Any]) -> ndarray:
    shape, strides = list(a.shape), list(a.strides)
    if dtype.itemsize != a.itemsize:
        if a.ndim == 0 or (a.size and shape[-1] > 1 and strides[-1] != a.itemsize):
            raise ValueError(
                "To change to a dtype of another size, the last axis must be contiguous"
            )
        shape[-1], rest = divmod(shape[-1] * a.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"the last axis is not a whole number of elements of {dtype}")
        strides[-1] = dtype.itemsize
    if not dtype.isnative:
        unsupported("another byte order")
    loan = _core.lend(a)
    return _core.borrow(loan, loan.address, a.device, dtype, shape, strides, not a._writeable)


@method
def conjugate(self: ndarray) -> ndarray:
    """The complex conjugates, or the array itself if it is not complex."""
    return _core.unary("conj", self) if self.dtype.kind == "c" else self


Array.conj = conjugate


@method
def fill(self: ndarray, value: ArrayLike) -> None:
    """Sets every element to one number."""
    if _manipulation.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    self[...] = value


@method
def sort(
    self: ndarray,
    axis: SupportsIndex = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
) -> None:
    """Sorts the array in place."""
    self[...] = _sorting.sort(self, int(axis), kind, order)


@method
def partition(
    self: ndarray,
    kth: ShapeLike,
    axis: SupportsIndex = -1,
    kind: str = "introselect",
    order: None = None,
) -> None:
    """Partitions the array in place."""
    self[...] = _sorting.partition(self, kth, int(axis), kind, order)


@method
def compress(
    self: ndarray, condition: ArrayLike, axis: SupportsIndex | None = None, out: Any = None
) -> ndarray:
    """The positions of an axis, or of the flattened array, where a vector is true."""
    return _indexing.compress(condition, self, axis, out)


@method
def item(self: ndarray, *index: Any) -> Any:
    """An element as a Python number: the only one, or that at a flat position or an index."""
    if not index:
        return self._item()
    key = _lone(index)
    if not isinstance(key, tuple):
        return flatiter(self)[key.__index__()]._item()
    if len(key) != self.ndim:
        raise ValueError("incorrect number of indices for array")
    return self[key]._item()


@method
def tolist(self: ndarray) -> Any:
    """The elements as Python numbers, in nested lists."""
    return _core.to_numpy(self).tolist()


@method
def tobytes(self: ndarray, order: Order = "C") -> bytes:
    """The bytes of the elements."""
    is_by_columns = _manipulation.resolved_order(self, order) == "F"
    return _core.to_numpy(self.T if is_by_columns else self).tobytes()


class _Flags:
    """What may be asked of an array's memory. Only `writeable` may be set."""

    __slots__ = ("_array",)
    _SHORT_NAMES = types.MappingProxyType(
        {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}
    )
    aligned = True
    writebackifcopy = False

    def __init__(self, array: ndarray) -> None:
        self._array = array

    c_contiguous = contiguous = property(lambda self: self._array._contiguity[0])
    f_contiguous = fortran = property(lambda self: self._array._contiguity[1])
    forc = property(lambda self: any(self._array._contiguity))
    fnc = property(lambda self: self._array._contiguity == (False, True))

    @property
    def owndata(self) -> bool:
        unsupported("flags.owndata; use shares_memory")

    @property
    def writeable(self) -> bool:
        return self._array._writeable and type(self._array) is ndarray

    @writeable.setter
    def writeable(self, is_writeable: bool) -> None:
        self._array._writeable = bool(is_writeable)

    def _attribute(self, key: str) -> str:
        name = self._SHORT_NAMES.get(key, key.lower())
        if not key.isupper() or not hasattr(_Flags, name):
            raise KeyError("Unknown flag")
        return name

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._attribute(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __repr__(self) -> str:
        keys = ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
        return "".join(f"  {key} : {self[key]}\n" for key in keys)


Array.flags = property(_Flags)  # type: ignore[method-assign, assignment]


@method
def setflags(self: ndarray, write: bool | None = None) -> None:
    """Allows or forbids writes through this array."""
    if write is not None:
        self._writeable = bool(write)


def isfortran(a: ndarray) -> bool:
    """Whether the elements lie side by side in column-major order, and not in row-major order."""
    return _manipulation.resolved_order(a, "A") == "F"


def _each_along_first_axis(self: ndarray) -> Iterator[ndarray]:
    if self.ndim == 0:
        raise TypeError("iteration over a 0-d array")
    # Otherwise each item might compute the whole array again.
    _core.eval(self)
    return map(self.__getitem__, range(len(self)))


def _contains(self: ndarray, value: ArrayLike) -> bool:
    matches: Any = self == value
    return bool(
        _core.any(matches, range(matches.ndim), False) if isinstance(matches, Array) else matches
    )


def _round(self: ndarray, ndigits: int | None = None) -> Any:
    return round(self._item()) if ndigits is None else _elementwise.round(self, ndigits)


def _of_number(name: str) -> Callable[[ndarray], Any]:
    """A method that a scalar has if NumPy's scalar of its dtype does."""
    return lambda self: getattr(to_host(self), name)()


def _to_integer(rounding: Callable[[Any], int]) -> Callable[[ndarray], int]:
    return lambda self: rounding(self._item())


_OF_ARRAYS: dict[str, Any] = {
    "__iter__": _each_along_first_axis,
    "__contains__": _contains,
    "__bytes__": tobytes,
    "__class_getitem__": classmethod(types.GenericAlias),
}
_OF_SCALARS: dict[str, Any] = {
    "__round__": _round,
    **{f"__{it.__name__}__": _to_integer(it) for it in (math.floor, math.ceil, math.trunc)},
    **{name: _of_number(name) for name in ("is_integer", "as_integer_ratio", "bit_count", "hex")},
}
for _class, _members in ((ndarray, _OF_ARRAYS), (scalar, _OF_SCALARS)):
    for _name, _member in _members.items():
        setattr(_class, _name, _member)

# One class serves every dtype, so it cannot be `Integral`, `Real` or `Complex` for just some.
numbers.Number.register(scalar)
