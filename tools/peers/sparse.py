"""The sparse products of benches/workloads/sparse.rs, for any module like `scipy.sparse`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import product
from operator import matmul

import numpy as np

from .dialect import Tensor
from .inputs import Array, count, edge, side, uniform

SCATTER = 1_000_003
# The number of nodes, and the row and the column of each entry.
Pattern = tuple[int, Array, Array]


def mesh(shape: tuple[int, int, int], joins: Callable[[int, int, int], bool]) -> Pattern:
    nodes = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    bordered = np.pad(nodes, 1, constant_values=-1)
    neighbours = [
        bordered[tuple(slice(1 + by, 1 + by + n) for by, n in zip(step, shape, strict=True))]
        for step in product((-1, 0, 1), repeat=3)
        if joins(*step)
    ]
    columns = np.stack(neighbours, -1).reshape(nodes.size, -1)
    return nodes.size, np.nonzero(columns >= 0)[0], columns[columns >= 0]


def triangles(scale: float) -> Pattern:
    n = side(1024, scale)
    return mesh((1, n, n), lambda _, down, right: down * right >= 0)


def bricks(scale: float) -> Pattern:
    n = edge(64, scale)
    return mesh((n, n, n), lambda *_: True)


def power_law(scale: float) -> Pattern:
    n = count(1 << 20, scale)
    draws = (uniform(stream, (8 * n,), np.float64) for stream in (3, 4))
    rows, columns = ((u * u * u * n).astype(np.int64) * SCATTER % n for u in draws)
    return n, rows, columns


@dataclass(frozen=True)
class Product:
    pattern: Callable[[float], Pattern]
    # The shape of the dense factor after its first axis.
    width: tuple[int, ...]
    is_double: bool

    def __call__(self, scale: float) -> list[Array]:
        """The triplets and the dense factor. Indices of 32 bits are the faster for every peer."""
        n, rows, columns = self.pattern(scale)
        dtype = np.float64 if self.is_double else np.float32
        values, dense = uniform(1, rows.shape, dtype), uniform(2, (n, *self.width), dtype)
        return [rows.astype(np.int32), columns.astype(np.int32), values, dense]


SPARSE = {
    f"{name}/{dtype}": Product(pattern, width, dtype == "f64")
    for name, pattern, width in (
        ("mesh_2d", triangles, ()),
        ("mesh_3d", bricks, ()),
        ("power_law", power_law, ()),
        ("mesh_2d_by_8", triangles, (8,)),
        ("power_law_by_8", power_law, (8,)),
    )
    for dtype in ("f32", "f64")
}
SPARSE_SPELLINGS: dict[str, list[Callable[..., Tensor]]] = {name: [matmul] for name in SPARSE}


def assembled(
    module: str, rows: Tensor, columns: Tensor, values: Tensor, x: Tensor
) -> list[Tensor]:
    triplets = import_module(module).coo_matrix((values, (rows, columns)), shape=(len(x), len(x)))
    return [triplets.tocsr(), x]


def assemblies(module: str) -> dict[str, Callable[..., list[Tensor]]]:
    return dict.fromkeys(SPARSE, partial(assembled, module))
