"""The names and inputs of the workloads in benches/workloads that have peers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from .inputs import Array, count, cube_side, indices, several, side, uniform

# From the scale to the inputs.
Maker = Callable[[float], list[Array]]

HEAT_STEPS = 50
SMALL_REPEATS = 1000
ITEM_BINS = 1 << 16
ROW_BINS = 1 << 14


def flat(number: int, size: int, dtype: DTypeLike = np.float32) -> Maker:
    return lambda scale: several(number, (count(size, scale),), dtype)


def squares(number: int, base: int) -> Maker:
    return lambda scale: several(number, (side(base, scale),) * 2)


def rows(number: int, width: int) -> Maker:
    return lambda scale: [uniform(1, (count(number, scale), width))]


def factors(base: int, dtype: DTypeLike) -> Maker:
    return lambda scale: several(2, (cube_side(base, scale),) * 2, dtype)


def picks(table: Maker, number: int) -> Maker:
    def make(scale: float) -> list[Array]:
        (source,) = table(scale)
        return [source, indices(count(number, scale), len(source))]

    return make


def binned(values: Maker, bins: int) -> Maker:
    def make(scale: float) -> list[Array]:
        (source,) = values(scale)
        return [source, indices(len(source), bins)]

    return make


FUSED = {
    "chain": flat(3, 1 << 24),
    "reduce": flat(2, 1 << 24),
    "math": flat(2, 1 << 22, np.float64),
    "gradient": squares(1, 4096),
    "slope": squares(1, 4096),
    "gather_rows": picks(rows(100_000, 256), 100_000),
    "gather_items": picks(flat(1, 1 << 24), 1 << 22),
    "heat": squares(1, 1024),
    "small": flat(2, 1000),
}

GEMM = {
    "gemm_f32": factors(2048, np.float32),
    "gemm_f64": factors(2048, np.float64),
    "gemm_c32": factors(1024, np.complex64),
    "gemm_c64": factors(1024, np.complex128),
}

LINE, MATRIX, TALL, ROWS = flat(1, 1 << 22), squares(1, 4096), rows(1 << 22, 4), rows(1 << 16, 64)

EVERYDAY = {
    "sum_0": MATRIX,
    "sum_1": MATRIX,
    "sum_tall_0": TALL,
    "sum_tall_1": TALL,
    "max_0": MATRIX,
    "max_1": MATRIX,
    "argmax_0": MATRIX,
    "argmax_1": MATRIX,
    "argmax_tall_0": TALL,
    "argmax_tall_1": TALL,
    "mean_0": MATRIX,
    "mean_1": MATRIX,
    "var_0": MATRIX,
    "var_1": MATRIX,
    "cumsum": LINE,
    "cumsum_0": MATRIX,
    "cumsum_1": MATRIX,
    "scatter_add_items": binned(LINE, ITEM_BINS),
    "scatter_add_rows": binned(ROWS, ROW_BINS),
    "concat_0": squares(2, 2048),
    "concat_1": squares(2, 2048),
    "transpose": MATRIX,
    "normal_f32": LINE,
    "normal_f64": LINE,
    "sort": LINE,
    "argsort": LINE,
    "sort_rows": ROWS,
}

GROUPS = {"fused": FUSED, "gemm": GEMM, "everyday": EVERYDAY}
INPUTS = FUSED | GEMM | EVERYDAY
