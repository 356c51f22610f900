"""Sparse matrices against `scipy.sparse`, and their files against `scipy.io`."""

from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .draw import LONG, MEDIUM, SHORT, Draw, moderate, spread, ties
from .dtypes import C32, C64, F32, F64, I32, I64, INTEGERS, U8, U64, DType, Kind, Values
from .model import Arguments, Expected, File, Operand, exactly
from .operation import PAIRS, Operation, each_dtype, twins
from .products import contraction, fills_for

# A matrix of SciPy's, which is absent when the types are checked.
Sparse: TypeAlias = Any

PARTS = ("offsets", "columns", "values", "dense")
# SciPy has no sparse matrices of halves.
STORED = (U8, I32, I64, F32, F64, C32, C64)
WITH_PARTS = list(product(STORED, PARTS)) * 2
SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
# Those that a file is loaded as.
WIDEST = {Kind.INTEGER: I64, Kind.FLOAT: F64, Kind.COMPLEX: C64}


def csr(*arguments: object, **options: object) -> Sparse:
    return import_module("scipy.sparse").csr_array(*arguments, **options)


def part_of(matrix: Sparse, part: str) -> Expected:
    if part in ("offsets", "columns"):
        return exactly((matrix.indptr if part == "offsets" else matrix.indices).astype(np.int64))
    return exactly(matrix.data if part == "values" else matrix.toarray())


def any_shape(draw: Draw) -> tuple[int, int]:
    m, n = (0 if draw.chance(0.04) else draw.pick(draw.pick([SHORT, MEDIUM])) for _ in range(2))
    return m, n


def index_vector(draw: Draw, indices: Values) -> Operand:
    largest = int(indices.max(initial=0))
    dtype = draw.pick([dtype for dtype in INTEGERS if np.iinfo(dtype.numpy).max >= largest])
    return draw.view(dtype, indices.astype(dtype.numpy))


def whole_numbers(draw: Draw, dtype: DType, count: int) -> Operand:
    """Their sums are exact in any order, and none is -0."""
    return draw.view(dtype, draw.values(dtype, (count,), (ties,)) + dtype.numpy.type(0))


def pattern(draw: Draw, m: int, n: int, longest: int) -> tuple[Operand, Operand]:
    """Offsets and columns. Rows are even or ragged, and their columns may repeat."""
    lengths = np.full(m, draw.pick(SHORT)) if draw.chance(0.3) else draw.rng.zipf(1.7, m) - 1
    if m and draw.chance(0.3):
        lengths[draw.between(0, m - 1)] = draw.between(0, longest)
    offsets = np.concatenate([[0], np.cumsum(np.minimum(lengths, longest if n else 0))])
    columns = draw.rng.integers(0, max(n, 1), offsets[-1])
    return index_vector(draw, offsets), index_vector(draw, columns)


def parts(draw: Draw, dtype: DType) -> Arguments:
    m, n = any_shape(draw)
    offsets, columns = pattern(draw, m, n, 50)
    return offsets, columns, whole_numbers(draw, dtype, columns.shape[0]), m, n


def from_parts(offsets: Operand, columns: Operand, values: Values, m: int, n: int) -> Sparse:
    indices = (it.values.astype(np.int64) for it in (columns, offsets))
    return csr((values.copy(), *indices), shape=(m, n))


def triplets(draw: Draw, dtype: DType, part: str) -> Arguments:
    m, n = any_shape(draw)
    count = draw.pick((0, *MEDIUM, *LONG)) if m * n else 0
    rows, columns = (draw.rng.integers(0, max(length, 1), count) for length in (m, n))
    if count and draw.mistake("Index", 0.08):
        (rows if draw.chance(0.5) else columns)[0] = max(m, n)
    indices = (index_vector(draw, it) for it in (rows, columns))
    return part, *indices, whole_numbers(draw, dtype, count), m, n


def from_triplets(
    part: str, rows: Operand, columns: Operand, values: Operand, m: int, n: int
) -> Expected:
    places = tuple(it.values.astype(np.int64) for it in (rows, columns))
    return part_of(csr((values.values.copy(), places), shape=(m, n)), part)


def mostly_zeros(draw: Draw, dtype: DType, shape: tuple[int, int]) -> Values:
    values = draw.values(dtype, shape, (moderate, spread))
    return np.where(draw.rng.random(shape) < 0.3, values, 0).astype(dtype.numpy) + dtype.numpy.type(
        0
    )


def transposed(
    part: str, offsets: Operand, columns: Operand, values: Operand, m: int, n: int
) -> Expected:
    return part_of(from_parts(offsets, columns, values.values, m, n).T.tocsr(), part)


def factors(draw: Draw, a: DType, b: DType) -> Arguments:
    m, n = any_shape(draw)
    m = draw.pick(LONG) if draw.chance(0.2) else m
    offsets, columns = pattern(draw, m, n, draw.pick((40, 1500, 10_000)))
    rows = n + 1 if draw.mistake("Shape", 0.04) else n
    shape = (rows,) if draw.chance(0.5) else (rows, draw.pick((0, *SHORT, 8, 17, 33)))
    dense = draw.array(b, shape, fills_for(a, b))
    return dense, offsets, columns, draw.array(a, columns.shape, fills_for(a, b)), m, n


def matmul(
    dense: Operand, offsets: Operand, columns: Operand, values: Operand, m: int, n: int
) -> Expected:
    return contraction(lambda v, x: from_parts(offsets, columns, v, m, n) @ x, values, dense)


def written_by_scipy(draw: Draw, dtype: DType, symmetry: str, is_array: bool) -> Arguments:
    m, n = (max(length, 1) for length in any_shape(draw))
    dense = mostly_zeros(draw, dtype, (m, n if symmetry == "general" else m))
    if symmetry != "general":
        # Halved, so that the least integer is not negated.
        below = np.tril(dense // 2 if dtype.is_exact else dense, -1)
        mirrored = {"skew-symmetric": -below, "hermitian": below.conj()}.get(symmetry, below)
        dense = below + mirrored.T + np.diag(dense.real.diagonal()) * (symmetry != "skew-symmetric")

    def write(path: Path) -> None:
        with path.open("wb") as file:
            # SciPy calls a sparse matrix with no entries real, whatever its dtype.
            matrix = dense if is_array or not dense.any() else csr(dense)
            import_module("scipy.io").mmwrite(file, matrix, symmetry=symmetry)

    return "dense", File(f"mmwrite, {symmetry}", write=write), Operand.whole(dtype, dense + 0)


def read_by_scipy(path: Path) -> Values:
    with path.open("rb") as file:
        return import_module("scipy.io").mmread(file).toarray()


def saved(
    _file: File, offsets: Operand, columns: Operand, values: Operand, m: int, n: int
) -> Expected:
    dtype = U64 if values.dtype == U64 else WIDEST[values.dtype.kind]
    return part_of(from_parts(offsets, columns, values.values.astype(dtype.numpy), m, n), "dense")


OPERATIONS = [
    Operation("sparse_from_triplets", triplets, from_triplets, WITH_PARTS),
    Operation(
        "sparse_from_dense",
        lambda draw, dtype, part: (
            part,
            draw.view(dtype, mostly_zeros(draw, dtype, any_shape(draw))),
        ),
        lambda part, dense: part_of(csr(dense.values), part),
        WITH_PARTS,
    ),
    Operation(
        "sparse_t", lambda draw, dtype, part: (part, *parts(draw, dtype)), transposed, WITH_PARTS
    ),
    Operation("sparse_matmul", factors, matmul, [*twins(10), *PAIRS[::3]]),
    Operation(
        "sparse_load",
        written_by_scipy,
        lambda _part, _file, dense: exactly(dense.values),
        list(product(WIDEST.values(), SYMMETRIES, (False, True))) * 2,
    ),
    Operation(
        "sparse_save",
        lambda draw, dtype: (File("read by mmread", read=read_by_scipy), *parts(draw, dtype)),
        saved,
        each_dtype(4, (*STORED, U64)),
    ),
]
