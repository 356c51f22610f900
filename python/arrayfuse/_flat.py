"""`array.flat`."""

from typing import Any

import numpy

from . import _core
from ._base import ArrayLike, cast
from ._core import Array, ndarray
from ._indexing import assign_flat
from ._joining import resize
from ._operands import beside

__all__ = ["flatiter"]


class flatiter:
    """An array's elements in row-major order, to iterate over, index and assign to."""

    def __init__(self, base: ndarray) -> None:
        self.base = base
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the next element along each axis."""
        return self._coords(self.index)

    def _coords(self, position: int) -> tuple[int, ...]:
        return tuple(map(int, numpy.unravel_index(position, self.base.shape)))

    def _vector(self) -> ndarray:
        return _core.reshape(self.base, (self.base.size,))

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "flatiter":
        return self

    def __next__(self) -> ndarray:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> ndarray:
        if type(key) is int:
            return self.base[self._coords(range(len(self))[key])]
        return _core.to_scalar(_core.array(self._vector()[key]))

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        """Values that are too few are used over and over."""
        values = beside(values, self.base, self.base.dtype)
        if values.size:
            shape = () if values.size == 1 else self._vector()[key].shape
            assign_flat(self.base, key, resize(values, shape))

    def copy(self) -> ndarray:
        """The elements in a new vector."""
        return _core.array(self._vector())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return _core.to_numpy(cast(self._vector(), dtype))


def _comparison(name: str) -> Any:
    return lambda self, other: getattr(self.copy(), name)(other)


for _name in ("__lt__", "__le__", "__eq__", "__ne__", "__gt__", "__ge__"):
    setattr(flatiter, _name, _comparison(_name))

Array.flat = property(flatiter, lambda a, values: flatiter(a).__setitem__(..., values))  # type: ignore[method-assign, assignment]
