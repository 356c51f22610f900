"""Single operations in NumPy: reductions, scans, scatters, copies, random numbers and sorts."""

import math
from collections.abc import Callable

import numpy as np
from inputs import Array, Run, count, indices, square, uniform

Maker = Callable[[float], Run]


def flat(scale: float) -> Array:
    return uniform(1, (count(1 << 22, scale),))


def matrix(scale: float) -> Array:
    return square(4096, scale)


def tall(scale: float) -> Array:
    return uniform(1, (count(1 << 22, scale), 4))


def rows(scale: float) -> Array:
    return uniform(1, (count(1 << 16, scale), 64))


def on(make_input: Callable[[float], Array], operation: Callable[[Array], Array]) -> Maker:
    def make(scale: float) -> Run:
        x = make_input(scale)
        return lambda: [operation(x)]

    return make


def scatter_add(make_values: Callable[[float], Array], bins: int) -> Maker:
    def make(scale: float) -> Run:
        values = make_values(scale)
        chosen = indices(len(values), bins)

        def run() -> list[Array]:
            totals = np.zeros((bins, *values.shape[1:]), np.float32)
            np.add.at(totals, chosen, values)
            return [totals]

        return run

    return make


def concat(axis: int) -> Maker:
    def make(scale: float) -> Run:
        parts = [uniform(stream, (count(2048, math.sqrt(scale)),) * 2) for stream in (1, 2)]
        return lambda: [np.concatenate(parts, axis)]

    return make


def normal(dtype: type[np.float32] | type[np.float64]) -> Maker:
    def make(scale: float) -> Run:
        return lambda: [np.random.default_rng(1).standard_normal(count(1 << 22, scale), dtype)]

    return make


WORKLOADS: dict[str, Maker] = {
    "sum_0": on(matrix, lambda x: x.sum(0)),
    "sum_1": on(matrix, lambda x: x.sum(1)),
    "sum_tall_0": on(tall, lambda x: x.sum(0)),
    "sum_tall_1": on(tall, lambda x: x.sum(1)),
    "max_0": on(matrix, lambda x: x.max(0)),
    "max_1": on(matrix, lambda x: x.max(1)),
    "argmax_0": on(matrix, lambda x: x.argmax(0)),
    "argmax_1": on(matrix, lambda x: x.argmax(1)),
    "argmax_tall_0": on(tall, lambda x: x.argmax(0)),
    "argmax_tall_1": on(tall, lambda x: x.argmax(1)),
    "mean_0": on(matrix, lambda x: x.mean(0)),
    "mean_1": on(matrix, lambda x: x.mean(1)),
    "var_0": on(matrix, lambda x: x.var(0)),
    "var_1": on(matrix, lambda x: x.var(1)),
    "cumsum": on(flat, lambda x: x.cumsum()),
    "cumsum_0": on(matrix, lambda x: x.cumsum(0)),
    "cumsum_1": on(matrix, lambda x: x.cumsum(1)),
    "scatter_add_items": scatter_add(flat, 1 << 16),
    "scatter_add_rows": scatter_add(rows, 1 << 14),
    "concat_0": concat(0),
    "concat_1": concat(1),
    "transpose": on(matrix, lambda x: np.ascontiguousarray(x.T)),
    "normal_f32": normal(np.float32),
    "normal_f64": normal(np.float64),
    "sort": on(flat, lambda x: np.sort(x, kind="stable")),
    "argsort": on(flat, lambda x: np.argsort(x, kind="stable")),
    "sort_rows": on(rows, lambda x: np.sort(x, axis=1, kind="stable")),
}

TOLERANCES = {
    # NumPy adds these millions of float32 values one after another, and drifts.
    "sum_tall_0": 2e-4,
    "cumsum": 2e-4,
    # The generators differ. At scale 1 this is five standard errors of the mean magnitude.
    "normal_f32": 3e-3,
    "normal_f64": 3e-3,
}
