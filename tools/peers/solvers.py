"""The dense solvers of benches/workloads/solvers.rs, for any module like `numpy.linalg`."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from .dialect import Tensor
from .inputs import Array, count, side, uniform

Function = Callable[..., Tensor]


@dataclass(frozen=True)
class Solver:
    function: str
    order: int
    is_double: bool

    @property
    def has_free_vectors(self) -> bool:
        """Whether the results after the first may differ in their signs or their order."""
        return self.function in ("eigh", "svd", "eig")

    def __call__(self, scale: float) -> list[Array]:
        """The matrices, and a right-hand side for each."""
        n, dtype = self.order, np.float64 if self.is_double else np.float32
        many = count(100_000 if n <= 8 else 2_000_000 // n**2, scale)
        many, n = (many, n) if n < 1000 else (1, side(n, scale))
        u = uniform(1, (many, n, n), dtype)
        if self.function in ("cholesky", "eigh"):
            a = u + u.mT + np.eye(n, dtype=dtype) * (2 * n if self.function == "cholesky" else 0)
        elif self.has_free_vectors:
            a = u - 0.5
        else:
            pivots = uniform(3, (many, n, 1), dtype).argsort(1, stable=True) == np.arange(n)
            a = u + pivots.astype(dtype) * (2 * n)
        return [a, uniform(2, (many, n, 1), dtype)]

    def spelling(self, linalg: ModuleType) -> Function:
        def svd(a: Tensor, _: Tensor) -> Tensor:
            u, s, vh = linalg.svd(a, full_matrices=False)
            return s, u, vh

        def eig(a: Tensor, _: Tensor) -> Tensor:
            values, vectors = linalg.eig(a)
            return abs(values).sum(1), vectors

        others: dict[str, Function] = {"solve": linalg.solve, "svd": svd, "eig": eig}
        return others.get(self.function, lambda a, _: getattr(linalg, self.function)(a))


def named(*tables: tuple[int, str]) -> dict[str, Solver]:
    return {
        f"{function}_{order}/{dtype}": Solver(function, order, dtype == "f64")
        for order, functions in tables
        for function in functions.split()
        for dtype in ("f32", "f64")
    }


SMALL_SOLVERS = named((3, "solve inv cholesky eigh"), (8, "solve inv cholesky eigh"))
MORE_SOLVERS = named(
    (4, "slogdet qr svd eig"), (30, "solve cholesky qr eigh svd"), (100, "solve cholesky qr eigh")
)
LARGE_SOLVERS = named((1000, "solve slogdet inv cholesky qr eigh svd eig"))
SOLVERS = SMALL_SOLVERS | MORE_SOLVERS | LARGE_SOLVERS


def solvers(
    linalg: ModuleType, jit: Callable[[Function], Function] = lambda it: it
) -> dict[str, list[Function]]:
    return {name: [jit(case.spelling(linalg))] for name, case in SOLVERS.items()}
