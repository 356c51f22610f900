"""Products of vectors, matrices and tensors."""

import math
import operator
import string
from typing import Any, SupportsIndex

import numpy
from numpy.typing import DTypeLike

from . import _core, _reductions
from ._base import ArrayLike, Order, axes_of, axis_of, cast, deliver, method, operand
from ._conversion import asarray
from ._core import Array, ndarray
from ._manipulation import diagonal
from ._operands import conjugated, flat, to_end, together, unified

__all__ = [
    "cross",
    "dot",
    "einsum",
    "einsum_path",
    "inner",
    "kron",
    "matmul",
    "matvec",
    "outer",
    "tensordot",
    "trace",
    "vdot",
    "vecdot",
    "vecmat",
]

# What the numbers in einsum's lists of axes stand for.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _factors(a: Any, b: Any) -> Any:
    """`unified`, with a short cut for two of our arrays that need nothing done."""
    is_ready = type(a) is ndarray and type(b) is ndarray and a.dtype == b.dtype
    return (a, b) if is_ready else unified(a, b)


def _as_dtype(operands: list[ndarray], dtype: DTypeLike, casting: Any) -> list[ndarray]:
    for a in operands:
        if not numpy.can_cast(a.dtype, dtype, casting):
            raise TypeError(f"Cannot cast {a.dtype} to {dtype} with casting rule {casting!r}")
    return [cast(a, dtype) for a in operands]


def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    casting: Any = "same_kind",
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The matrix product. Axes before the last two are a batch, and broadcast."""
    a, b = _factors(x1, x2) if dtype is None else _as_dtype(together(x1, x2), dtype, casting)
    result = _core.matmul(a, b)
    return result if out is None else deliver(result, out, casting)


def _has_own_product(other: object, name: str) -> bool:
    """Whether `other` is something like a sparse matrix, which must do the multiplying."""
    return not isinstance(other, Array | numpy.ndarray) and hasattr(other, name)


@method
def __matmul__(self: ndarray, other: Any) -> Any:
    if type(other) is not ndarray and _has_own_product(other, "__rmatmul__"):
        return NotImplemented
    return _core.matmul(*_factors(self, other))


@method
def __rmatmul__(self: ndarray, other: Any) -> Any:
    return NotImplemented if _has_own_product(other, "__matmul__") else matmul(other, self)


@method
def __imatmul__(self: ndarray, other: Any) -> Any:
    return NotImplemented if _has_own_product(other, "__rmatmul__") else matmul(self, other, self)


def _contracted(a: ndarray, b: ndarray, of_a: tuple[int, ...], of_b: tuple[int, ...]) -> ndarray:
    """The sum of products over pairs of axes, as one matrix product."""
    lengths = [a.shape[axis] for axis in of_a]
    if lengths != [b.shape[axis] for axis in of_b]:
        raise ValueError(f"axes {of_a} of shape {a.shape} and {of_b} of {b.shape} do not match")
    a, b, length = to_end(a, of_a), to_end(b, of_b), math.prod(lengths)
    rows, columns = a.shape[: a.ndim - len(of_a)], b.shape[: b.ndim - len(of_b)]
    left = _core.reshape(a, (math.prod(rows), length))
    right = _core.reshape(b, (math.prod(columns), length)).T
    return _core.reshape(_core.matmul(left, right), rows + columns)


@method
def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> ndarray:
    """The sum of products over the last axis of `a` and the last but one, if any, of `b`."""
    a, b = _factors(a, b)
    if a.ndim == 0 or b.ndim == 0:
        result = a * b
    elif b.ndim <= 2:
        result = _core.dot(a, b) if a.ndim == b.ndim == 1 else _core.matmul(a, b)
    else:
        result = _contracted(a, b, (a.ndim - 1,), (b.ndim - 2,))
    if out is not None and out.dtype != result.dtype:
        raise ValueError(f"out must have dtype {result.dtype}, not {out.dtype}")
    return result if out is None else deliver(result, out)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The dot product of the flattened arrays, with the first conjugated."""
    a, b = _factors(a, b)
    return _core.dot(conjugated(flat(a)), flat(b))


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of products over the last axis of each."""
    a, b = _factors(a, b)
    return dot(a, b if b.ndim < 2 or a.ndim == 0 else to_end(b, (b.ndim - 2,)))


def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> ndarray:
    """The matrix of each element of `a` times each of `b`."""
    a, b = _factors(a, b)
    return deliver(flat(a)[:, None] * flat(b), out)


def vecdot(
    x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, axis: int = -1, keepdims: bool = False
) -> ndarray:
    """The dot products along one axis, with `x1` conjugated. The other axes broadcast."""
    a, b = _factors(x1, x2)
    a, b = to_end(a, (axis_of(axis, a.ndim),)), to_end(b, (axis_of(axis, b.ndim),))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have lengths {a.shape[-1]} and {b.shape[-1]}")
    result = _core.einsum("...i,...i->...", [conjugated(a), b])
    if keepdims:
        place = axis_of(axis, result.ndim + 1)
        result = _core.reshape(result, (*result.shape[:place], 1, *result.shape[place:]))
    return deliver(result, out)


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> ndarray:
    """Each matrix of `x1` times each vector of `x2`."""
    a, b = _factors(x1, x2)
    if a.ndim < 2 or b.ndim < 1:
        raise ValueError(f"shapes {a.shape} and {b.shape} are not those of matrices and vectors")
    return deliver(_core.matmul(a, b[..., None])[..., 0], out)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> ndarray:
    """The conjugate of each vector of `x1` times each matrix of `x2`."""
    a, b = _factors(x1, x2)
    return matvec(to_end(b, (axis_of(-2, b.ndim),)), conjugated(a), out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """The sum of products over two lists of axes, or the last `axes` of `a` and first of `b`."""
    a, b = _factors(a, b)
    of_a, of_b = axes if numpy.iterable(axes) else (range(-axes, 0), range(axes))
    return _contracted(a, b, axes_of(of_a, a.ndim), axes_of(of_b, b.ndim))


def _term(axes: Any) -> str:
    if any(axis is not ... and not 0 <= axis < len(_LETTERS) for axis in axes):
        raise ValueError(f"a subscript must be in the range [0, {len(_LETTERS)})")
    return "".join("..." if axis is ... else _LETTERS[axis] for axis in axes)


def _formula(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The formula and the operands, from either way to call `einsum`."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    inputs = ",".join(map(_term, arguments[1::2]))
    if len(arguments) % 2:
        return f"{inputs}->{_term(arguments[-1])}", arguments[:-1:2]
    return inputs, arguments[::2]


def _rearranged(formula: str, a: ndarray) -> ndarray | None:
    """The view that a valid formula asks for, or None if it sums."""
    term, arrow, result = formula.replace(" ", "").partition("->")
    unnamed = string.digits[: a.ndim - len(term.replace("...", ""))]
    term, result = term.replace("...", unnamed), result.replace("...", unnamed)
    labels = result if arrow else sorted(label for label in term if term.count(label) == 1)
    if set(labels) != set(term):
        return None
    strides, offset = _core.placement(a)
    steps = [sum(s for it, s in zip(term, strides, strict=True) if it == label) for label in labels]
    return _core.strided(a, [a.shape[term.index(label)] for label in labels], steps, offset)


def einsum(
    *operands: Any,
    out: Any = None,
    optimize: Any = False,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    casting: Any = "safe",
) -> ndarray:
    """Products and sums in Einstein's notation. A formula that only rearranges gives a view.

    A cheap order of the products is always chosen, whatever `optimize` is.
    """
    formula, given = _formula(operands)
    arrays = unified(*given) if dtype is None else _as_dtype(together(*given), dtype, casting)
    if dtype is None and out is not None:
        arrays = [cast(a, numpy.promote_types(a.dtype, out.dtype)) for a in arrays]
    result = _core.einsum(formula, arrays)
    if len(arrays) == 1 and result.ndim and (view := _rearranged(formula, arrays[0])) is not None:
        result = view
    elif order in ("C", "F"):
        result = asarray(result, order=order)
    return deliver(result, out, casting)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's order of products and its account of that. `einsum` accepts it, and needs none."""
    formula, given = _formula(operands)
    stand_ins = [numpy.broadcast_to(0.0, operand(a).shape) for a in given]
    return numpy.einsum_path(formula, *stand_ins, optimize=optimize)


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The Kronecker product: a block for each element of `a`, which is that element times `b`."""
    a, b = _factors(a, b)
    ndim = max(a.ndim, b.ndim)
    blocks, within = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    left = _core.reshape(a, [length for n in blocks for length in (n, 1)])
    right = _core.reshape(b, [length for n in within for length in (1, n)])
    return _core.to_scalar(_core.reshape(left * right, list(map(operator.mul, blocks, within))))


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> ndarray:
    """The cross product of vectors of length 3, or 2. Two of length 2 give its last component."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = _factors(a, b)
    a, b = to_end(a, (axis_of(axisa, a.ndim),)), to_end(b, (axis_of(axisb, b.ndim),))
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError("a cross product needs vectors of length 2 or 3")
    u, v = ([x[..., k] if k < x.shape[-1] else 0 for k in range(3)] for x in (a, b))

    def component(i: int, j: int) -> Any:
        return u[i] * v[j] - u[j] * v[i]

    if a.shape[-1] == b.shape[-1] == 2:
        return asarray(component(0, 1))
    parts = [component(1, 2), component(2, 0), component(0, 1)]
    return _core.stack(parts, axis_of(axisc, max(a.ndim, b.ndim)))


@method
def trace(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Any = None,
) -> ndarray:
    """The sum along a diagonal."""
    return _reductions.sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)
