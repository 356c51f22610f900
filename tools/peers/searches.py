"""The searches, histograms and ranks of benches/workloads/searches.rs, in NumPy or CuPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np
from numpy.typing import DTypeLike

from .dialect import Tensor
from .inputs import Array, count, indices, uniform

LEN = 1 << 22


@dataclass(frozen=True)
class Search:
    # Takes the number of values and their dtype.
    inputs: Callable[[int, DTypeLike], list[Array]]
    # Takes the module and the inputs.
    run: Callable[..., Tensor]


def looked_up(table: int, rises: bool, size: int, dtype: DTypeLike) -> list[Array]:
    x = uniform(1, (size,), dtype)
    return [np.sort(x) if rises else x, np.sort(uniform(2, (table,), dtype))]


def rows(row: int, size: int, dtype: DTypeLike) -> list[Array]:
    """One line if `row` is 0."""
    return [uniform(1, (-(-size // row), row) if row else (size,), dtype)]


def searchsorted(table: int, rises: bool = False) -> Search:
    return Search(partial(looked_up, table, rises), lambda xp, x, knots: xp.searchsorted(knots, x))


def interp(table: int, rises: bool = False) -> Search:
    return Search(
        lambda size, dtype: [*looked_up(table, rises, size, dtype), uniform(3, (table,), dtype)],
        lambda xp, x, knots, values: xp.interp(x, knots, values).astype(x.dtype, copy=False),
    )


def bincount(bins: int) -> Search:
    return Search(lambda size, _: [indices(size, bins)], lambda xp, x: xp.bincount(x, None, bins))


def weighted_bincount(bins: int) -> Search:
    return Search(
        lambda size, dtype: [indices(size, bins), uniform(1, (size,), dtype)],
        lambda xp, x, weights: xp.bincount(x, weights, bins).astype(weights.dtype, copy=False),
    )


def histogram(bins: int, is_weighted: bool = False) -> Search:
    return Search(
        lambda size, dtype: [
            uniform(stream, (size,), dtype) for stream in (1, 2)[: 1 + is_weighted]
        ],
        lambda xp, x, weights=None: xp.histogram(x, bins, (0.0, 1.0), weights=weights)[0],
    )


def top_k(row: int, k: int) -> Search:
    def run(xp: ModuleType, x: Tensor) -> Tensor:
        first = max(x.shape[-1] - k, 0)
        chosen = xp.argpartition(x, first)[..., first:]
        values = xp.take_along_axis(x, chosen, -1)
        return xp.take_along_axis(values, xp.argsort(values)[..., ::-1], -1)

    return Search(partial(rows, row), run)


def quantiles(row: int, *fractions: float) -> Search:
    return Search(
        partial(rows, row), lambda xp, x: xp.quantile(x, fractions, -1).astype(x.dtype, copy=False)
    )


def median(row: int) -> Search:
    return Search(partial(rows, row), lambda xp, x: xp.median(x, -1))


OF_FLOATS = {
    "searchsorted_small": searchsorted(16),
    "searchsorted_large": searchsorted(1 << 18),
    "searchsorted_rising": searchsorted(1000, rises=True),
    "interp_small": interp(16),
    "interp_large": interp(1 << 18),
    "interp_rising": interp(1000, rises=True),
    "interp_rising_large": interp(1 << 20, rises=True),
    "bincount_weighted_few": weighted_bincount(16),
    "bincount_weighted_many": weighted_bincount(1 << 20),
    "histogram_few": histogram(10),
    "histogram_many": histogram(100_000),
    "histogram_weighted": histogram(256, is_weighted=True),
    "top_k_line": top_k(0, 100),
    "top_k_line_many": top_k(0, 100_000),
    "top_k_rows": top_k(1024, 10),
    "top_k_short_rows": top_k(64, 4),
    "quantile_line": quantiles(0, 0.9),
    "quantile_rows": quantiles(1024, 0.9),
    "quartiles_line": quantiles(0, 0.25, 0.5, 0.75),
    "median_line": median(0),
    "median_rows": median(1024),
    "median_short_rows": median(25),
}

CASES: dict[str, tuple[Search, DTypeLike]] = {
    **{
        f"{name}/{label}": (search, dtype)
        for name, search in OF_FLOATS.items()
        for label, dtype in (("f32", np.float32), ("f64", np.float64))
    },
    "bincount_few": (bincount(16), np.int64),
    "bincount_many": (bincount(1 << 20), np.int64),
}


def inputs(search: Search, dtype: DTypeLike, scale: float) -> list[Array]:
    return search.inputs(count(LEN, scale), dtype)


SEARCHES = {name: partial(inputs, *case) for name, case in CASES.items()}


def searches(xp: ModuleType) -> dict[str, list[Callable[..., Tensor]]]:
    return {name: [partial(search.run, xp)] for name, (search, _) in CASES.items()}
