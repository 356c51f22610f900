"""Sparse matrices against `scipy.sparse`, and their files against `scipy.io`."""

from collections.abc import Callable
from importlib import import_module
from itertools import product

import numpy as np

import arrayfuse

from . import departures
from .draw import LONG, MEDIUM, SHORT, Draw, moderate, spread, ties
from .dtypes import C32, C64, F32, F64, I32, I64, INTEGERS, U8, U64, DType, Values, is_exact
from .files import new_path
from .model import Arguments, Expected, Function, Library, Operand, Shape, exactly
from .operation import PAIRS, Operation, each_dtype, shared, twins
from .products import contraction, fills_for

# SciPy has no sparse matrices of halves.
STORED = (U8, I32, I64, F32, F64, C32, C64)
SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
# By kind, the dtype that a file is loaded as.
WIDEST = {"u": I64, "i": I64, "f": F64, "c": C64}


def csr(library: Library, *arguments: object) -> Values:
    module = arrayfuse.sparse if library is arrayfuse else import_module("scipy.sparse")
    return module.csr_array(*arguments)


def from_parts(
    np: Library, values: Values, columns: Values, offsets: Values, shape: Shape
) -> Values:
    return csr(np, (values, columns, offsets), shape)


def taken_apart(matrix: Values) -> tuple[Values, ...]:
    """SciPy's indices are as narrow as they can be."""
    return matrix.data, matrix.indices.astype(I64), matrix.indptr.astype(I64), matrix.toarray()


def any_shape(draw: Draw) -> tuple[int, int]:
    m, n = (0 if draw.chance(0.04) else draw.pick(draw.pick([SHORT, MEDIUM])) for _ in range(2))
    return m, n


def index_vector(draw: Draw, indices: Values) -> Operand:
    largest = int(indices.max(initial=0))
    dtype = draw.pick([dtype for dtype in INTEGERS if np.iinfo(dtype).max >= largest])
    return draw.view(indices.astype(dtype))


def whole_numbers(draw: Draw, dtype: DType, count: int) -> Operand:
    """Their sums are exact in any order, and none is -0."""
    return draw.view(draw.values(dtype, (count,), (ties,)) + dtype.type(0))


def pattern(draw: Draw, m: int, n: int, longest: int) -> tuple[Operand, Operand]:
    """Offsets and columns. Rows are even or ragged, and their columns may repeat."""
    lengths = np.full(m, draw.pick(SHORT)) if draw.chance(0.3) else draw.rng.zipf(1.7, m) - 1
    if m and draw.chance(0.3):
        lengths[draw.between(0, m - 1)] = draw.between(0, longest)
    offsets = np.concatenate([[0], np.cumsum(np.minimum(lengths, longest if n else 0))])
    columns = draw.rng.integers(0, max(n, 1), offsets[-1])
    return index_vector(draw, offsets), index_vector(draw, columns)


def parts(draw: Draw, dtype: DType) -> Arguments:
    shape = any_shape(draw)
    offsets, columns = pattern(draw, *shape, 50)
    return whole_numbers(draw, dtype, columns.shape[0]), columns, offsets, shape


def triplets(draw: Draw, dtype: DType) -> Arguments:
    m, n = any_shape(draw)
    count = draw.pick((0, *MEDIUM, *LONG)) if m * n else 0
    rows, columns = (draw.rng.integers(0, max(length, 1), count) for length in (m, n))
    if count and draw.mistake(ValueError, 0.08):
        (rows if draw.chance(0.5) else columns)[0] = max(m, n)
    indices = tuple(index_vector(draw, it) for it in (rows, columns))
    return (whole_numbers(draw, dtype, count), indices), (m, n)


def mostly_zeros(draw: Draw, dtype: DType, shape: Shape) -> Values:
    values = draw.values(dtype, shape, (moderate, spread))
    return np.where(draw.rng.random(shape) < 0.3, values, 0).astype(dtype) + dtype.type(0)


def factors(draw: Draw, a: DType, b: DType) -> Arguments:
    m, n = any_shape(draw)
    m = draw.pick(LONG) if draw.chance(0.2) else m
    offsets, columns = pattern(draw, m, n, draw.pick((40, 1500, 10_000)))
    rows = n + 1 if draw.mistake(ValueError, 0.04) else n
    shape = (rows,) if draw.chance(0.5) else (rows, draw.pick((0, *SHORT, 8, 17, 33)))
    dense = draw.array(b, shape, fills_for(a, b))
    return dense, draw.array(a, columns.shape, fills_for(a, b)), columns, offsets, (m, n)


def matmul(function: Function, dense: Values, values: Values, *rest: object) -> Expected:
    def in_common_dtype(x: Values, v: Values) -> Values:
        dtype = np.result_type(x, v)
        working = departures.accumulator(dtype)
        return function(x.astype(working), v.astype(working), *rest).astype(dtype)

    return contraction(in_common_dtype, dense, values)


def with_symmetry(draw: Draw, dtype: DType, symmetry: str, is_array: bool) -> Arguments:
    m, n = (max(length, 1) for length in any_shape(draw))
    dense = mostly_zeros(draw, dtype, (m, n if symmetry == "general" else m))
    if symmetry != "general":
        # Halved, so that the least integer is not negated.
        below = np.tril(dense // 2 if is_exact(dtype) else dense, -1)
        mirrored = {"skew-symmetric": -below, "hermitian": below.conj()}.get(symmetry, below)
        dense = below + mirrored.T + np.diag(dense.real.diagonal()) * (symmetry != "skew-symmetric")
    return dense, symmetry, is_array


def written_by_scipy(dense: Values, symmetry: str, is_array: bool) -> Values:
    with new_path("x.mtx") as path:
        # SciPy calls a sparse matrix with no entries real, whatever its dtype.
        matrix = dense if is_array or not dense.any() else csr(np, dense)
        import_module("scipy.io").mmwrite(path, matrix, symmetry=symmetry)
        return arrayfuse.sparse.load(path).toarray()


def read_by_scipy(*parts: Values) -> Values:
    with new_path("x.mtx") as path:
        arrayfuse.sparse.save(path, from_parts(arrayfuse, *parts))
        return import_module("scipy.io").mmread(path).toarray()


def saved(values: Values, *rest: Values) -> Expected:
    dtype = U64 if values.dtype == U64 else WIDEST[values.dtype.kind]
    return exactly(from_parts(np, values.astype(dtype), *rest).toarray())


def in_parts(name: str, draw: Callable[..., Arguments], make: Function) -> Operation:
    return shared(f"sparse.{name}", draw, each_dtype(8, STORED), lambda *it: taken_apart(make(*it)))


OPERATIONS = [
    in_parts("from_triplets", triplets, csr),
    in_parts("from_dense", lambda d, t: (d.view(mostly_zeros(d, t, any_shape(d))),), csr),
    in_parts("transpose", parts, lambda *arguments: from_parts(*arguments).T.tocsr()),
    shared(
        "sparse.matmul",
        factors,
        [*twins(10), *PAIRS[::3]],
        lambda np, dense, *parts: from_parts(np, *parts) @ dense,
        matmul,
    ),
    Operation(
        "sparse.load",
        with_symmetry,
        list(product((I64, F64, C64), SYMMETRIES, (False, True))) * 2,
        written_by_scipy,
        lambda dense, *_: exactly(dense + 0),
    ),
    Operation("sparse.save", parts, each_dtype(4, (*STORED, U64)), read_by_scipy, saved),
]
