"""Sparse matrices in compressed sparse row form, spelled as SciPy's `csr_array`."""

import importlib
import operator
import os
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import ArrayLike, DeviceLike, axis_of, cast, operand, promoted, shape_of, unsupported
from ._core import Device, Pattern, ndarray

__all__ = ["csr_array", "issparse", "load", "save"]


class csr_array:
    """A matrix that stores only some entries. It is made from one of these:

    - a dense matrix, a SciPy sparse matrix, or another `csr_array`
    - `(data, (rows, columns))`, in any order. Entries at one place are added
    - `(data, indices, indptr)`
    - `(m, n)`, for a matrix of zeros

    The pattern of entries is checked on the host and cannot change. `data` can, and is a copy.
    """

    __slots__ = ("_data", "_pattern")
    # An array's operators, ours and NumPy's, leave the work to this class.
    __array_ufunc__ = None
    format = "csr"
    ndim = 2
    _data: ndarray
    _pattern: Pattern

    def __init__(
        self,
        arg1: Any,
        shape: tuple[int, int] | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        device: DeviceLike = None,
    ) -> None:
        wanted = None if shape is None else _matrix_shape(shape)
        try:
            self._pattern, self._data = _matrix(arg1, wanted, dtype, device)
        except IndexError as error:
            raise ValueError(str(error)) from None
        if wanted not in (None, self.shape):
            raise ValueError(f"the matrix has shape {self.shape}, not {wanted}")

    @classmethod
    def _of(cls, pattern: Pattern, data: ndarray) -> Self:
        matrix = cls.__new__(cls)
        matrix._pattern, matrix.data = pattern, data
        return matrix

    @property
    def data(self) -> ndarray:
        """The value of each entry, row by row."""
        return self._data

    @data.setter
    def data(self, values: ArrayLike) -> None:
        values = operand(values)
        if values.shape != (self.nnz,):
            raise ValueError(f"the matrix has {self.nnz} entries, but the data are {values.shape}")
        self._data = values

    @property
    def indices(self) -> ndarray:
        """The column of each entry. It is read-only."""
        return _core.broadcast_to(self._pattern.columns(), (self.nnz,))

    @property
    def indptr(self) -> ndarray:
        """Where each row's entries start, and where the last row's end. It is read-only."""
        return _core.broadcast_to(self._pattern.offsets(), (self.shape[0] + 1,))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._pattern.shape

    @property
    def nnz(self) -> int:
        """The number of entries, those that are zero included."""
        return self._pattern.nnz

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """That of `data`."""
        return self._data.dtype

    @property
    def device(self) -> Device:
        """Where the matrix lives."""
        return self._data.device

    def with_data(self, data: ArrayLike) -> Self:
        """The same pattern with other values. It costs nothing, and works inside `compile`."""
        return self._of(self._pattern, data)

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy in another dtype."""
        return self.with_data(_core.array(self._data, dtype))

    def copy(self) -> Self:
        """A matrix with data of its own."""
        return self.astype(self.dtype)

    def conj(self) -> Self:
        """The complex conjugate of each entry."""
        return self.with_data(_core.unary("conj", self._data))

    def transpose(self) -> Self:
        """The transpose, with data of its own. Its pattern is made once, and then kept."""
        return self._of(*self._pattern.transposed(self._data))

    @property
    def T(self) -> Self:
        """As `transpose()`."""
        return self.transpose()

    def tocsr(self) -> Self:
        """The matrix itself."""
        return self

    def toarray(self) -> ndarray:
        """All the elements, as a dense matrix."""
        return self._pattern.to_dense(self._data)

    todense = toarray

    def to_scipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_array`."""
        parts = tuple(map(_core.to_numpy, (self._data, self.indices, self.indptr)))
        return importlib.import_module("scipy.sparse").csr_array(parts, self.shape)

    def diagonal(self, k: int = 0) -> ndarray:
        """The elements `[i, i + k]`."""
        m, n = self.shape
        is_on = self.indices - self._rows() == k
        kept = _core.select(is_on, self._data, _core.array(0, self.dtype, self.device))
        sums = self.with_data(kept) @ _core.ones((n,), self.dtype, self.device)
        return sums[max(0, -k) : max(0, min(m, n - k))]

    def sum(self, axis: int | None = None) -> ndarray:
        """The sum of all the elements, or the sums along an axis."""
        dtype = numpy.add.resolve_dtypes((None, self.dtype, None), reduction=True)[0]
        if axis is None:
            return cast(_core.sum(self._data, (0,), False), dtype)[()]
        matrix = self if axis_of(axis, 2) else self.T
        return matrix @ _core.ones(matrix.shape[1:], dtype, self.device)

    def _rows(self) -> ndarray:
        """The row of each entry."""
        entries = _core.arange(self.nnz, numpy.int64, self.device)
        return _core.searchsorted(self.indptr[1:], entries, True)

    def __matmul__(self, dense: ArrayLike) -> ndarray:
        if issparse(dense):
            unsupported("the product of two sparse matrices")
        return self._pattern.matmul(*promoted(self._data, self._beside(dense)))

    dot = __matmul__

    def __rmatmul__(self, dense: ArrayLike) -> ndarray:
        return (self.T @ self._beside(dense).T).T

    def _beside(self, dense: ArrayLike) -> ndarray:
        return dense if type(dense) is ndarray else _core.array(dense, None, self.device)

    def __neg__(self) -> Self:
        return self.with_data(-self._data)

    def __mul__(self, number: Any) -> Self:
        return self.with_data(self._data * _number(number))

    __rmul__ = __mul__

    def __truediv__(self, number: Any) -> Self:
        return self.with_data(self._data / _number(number))

    def __add__(self, other: Any) -> Any:
        return self._combined(operator.add, other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._combined(operator.sub, other)

    def __rsub__(self, other: Any) -> Any:
        return self._combined(lambda own, theirs: theirs - own, other)

    def _combined(self, combine: Callable[[Any, Any], Any], other: Any) -> Any:
        """A sum or a difference. That of two sparse matrices keeps the entries that cancel."""
        if not issparse(other):
            if not (dense := self._beside(other)).ndim:
                unsupported("adding a number to a sparse matrix")
            return combine(self.toarray(), dense)
        other = csr_array(other, device=self.device)
        if other.shape != self.shape:
            raise ValueError(f"the matrices have shapes {self.shape} and {other.shape}")
        rows = _core.concat([self._rows(), other._rows()], 0)
        columns = _core.concat([self.indices, other.indices], 0)
        own = _core.pad(self._data, [(0, other.nnz)], "constant")
        theirs = _core.pad(other.data, [(self.nnz, 0)], "constant")
        return self._of(*Pattern.from_triplets(rows, columns, combine(own, theirs), self.shape))

    def __eq__(self, other: object) -> NoReturn:
        unsupported("comparing sparse matrices")

    # By identity, so that a compiled function can take one.
    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return csr_array, ((self._data, self.indices, self.indptr), self.shape)

    def __repr__(self) -> str:
        return f"<csr_array of shape {self.shape}, with {self.nnz} {self.dtype} entries>"


def _number(value: Any) -> Any:
    if issparse(value) or operand(value).ndim:
        unsupported("an elementwise product or quotient of a sparse matrix, except by a number")
    return value


def _matrix_shape(shape: Any) -> tuple[int, int]:
    lengths = shape_of(shape)
    if len(lengths) != 2:
        unsupported(f"a sparse array of shape {lengths}")
    return lengths[0], lengths[1]


def _matrix(
    source: Any, shape: tuple[int, int] | None, dtype: DTypeLike | None, device: DeviceLike
) -> tuple[Pattern, ndarray]:
    if isinstance(source, csr_array):
        data = _core.array(source.data, dtype)
        return source._pattern.moved(data, source.device if device is None else device)
    if issparse(source):
        theirs = source.tocsr()
        source, shape = (theirs.data, theirs.indices, theirs.indptr), _matrix_shape(theirs.shape)
    if not isinstance(source, tuple):
        return Pattern.from_dense(_core.array(source, dtype, device))
    if all(not numpy.iterable(length) for length in source):
        source, shape = ([], ([], [])), _matrix_shape(source)
    if len(source) not in (2, 3):
        raise ValueError("expected (data, (rows, columns)) or (data, indices, indptr)")

    data = _core.array(source[0], dtype, device)
    first, second = (_indices(it, data.device) for it in (source[1:], source[1])[len(source) == 2])
    if len(source) == 2:
        return Pattern.from_triplets(first, second, data, shape or (_span(first), _span(second)))
    return Pattern.from_parts(second, first, data, shape or (second.size - 1, _span(first)))


def _indices(values: ArrayLike, device: Device) -> ndarray:
    indices = _core.array(values, None, device)
    return indices if indices.size else cast(indices, numpy.int64)


def _span(indices: ndarray) -> int:
    if not indices.size:
        raise ValueError("a matrix with no entries needs a shape")
    return max(0, int(_core.max(indices, range(indices.ndim), False)) + 1)


def issparse(x: Any) -> bool:
    """Whether `x` is a sparse matrix, ours or SciPy's."""
    return hasattr(x, "tocsr")


def load(path: str | os.PathLike[str]) -> csr_array:
    """The matrix in a Matrix Market file."""
    return csr_array._of(*Pattern.load(path))


def save(path: str | os.PathLike[str], matrix: Any) -> None:
    """Writes a Matrix Market file, from which each value loads exactly."""
    matrix = csr_array(matrix)
    matrix._pattern.save(matrix.data, path)
