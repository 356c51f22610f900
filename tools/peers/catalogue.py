"""The names and inputs of the workloads in benches/workloads that have peers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from .applications import NEW_PROGRAMS
from .convolutions import CONVOLUTIONS
from .functions import FUNCTIONS
from .inputs import Array, count, cube_side, indices, several, side, uniform
from .programs import MORE_PROGRAMS, PROGRAMS
from .searches import SEARCHES
from .solvers import LARGE_SOLVERS, MORE_SOLVERS, SMALL_SOLVERS, SOLVERS
from .sparse import SPARSE
from .transforms import TRANSFORMS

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


def image(scale: float) -> list[Array]:
    return [uniform(1, (side(1080, scale), side(1920, scale), 3)), uniform(2, (3,))]


def small_factors(scale: float) -> list[Array]:
    number = count(1 << 18, scale)
    return [uniform(1, (number, 3, 3), np.float64), uniform(2, (number, 3, 1), np.float64)]


@dataclass(frozen=True)
class Values:
    """A function's arguments: the usual ones, or those that a suffix of its name stands for."""

    function: str
    suffix: str
    dtype: str

    @property
    def name(self) -> str:
        return f"{self.function}{self.suffix}/{self.dtype}"

    @property
    def usual_name(self) -> str:
        return f"{self.function}/{self.dtype}"

    def __call__(self, scale: float) -> list[Array]:
        x, chance = flat(2, 1 << 20, np.float32 if self.dtype == "f32" else np.float64)(scale)
        match self.suffix:
            case "_large":
                x *= 1e6
            case "_nan":
                x[chance < 0.5] = np.nan
            case "_zeros":
                x[chance < 0.1] = 0
        return [x]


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

AWKWARD_SHAPES: dict[str, Maker] = {
    "ode_single": lambda _: [uniform(1, (3,), np.float64)],
    "ode_ensemble": lambda scale: [uniform(1, (count(1 << 14, scale), 3), np.float64)],
    "nonzero": lambda scale: [LINE(scale)[0] < 0.5],
    "image_times_vector": image,
    "image_dot_vector": image,
    "divide_i64": lambda scale: [indices(count(1 << 22, scale), 1 << 40)],
    "batch_3x3": small_factors,
    "add_to_interior": lambda scale: [uniform(1, (max(side(2048, scale), 3),) * 2)],
    "sort_rows_8": rows(1 << 19, 8),
    "sort_rows_32": rows(1 << 17, 32),
}

SUFFIXES = {
    "sin": ["", "_large", "_nan"],
    "tan": ["", "_nan"],
    "ln": ["", "_nan", "_zeros"],
    "rem": ["", "_nan"],
    "hypot": ["", "_nan"],
}

AWKWARD_VALUES = {
    case.name: case
    for function, suffixes in SUFFIXES.items()
    for case in (Values(function, suffix, dtype) for dtype in ("f32", "f64") for suffix in suffixes)
}

# A whole program makes its own inputs.
INPUTS: dict[str, Maker] = {
    **FUSED,
    **GEMM,
    **EVERYDAY,
    **AWKWARD_SHAPES,
    **AWKWARD_VALUES,
    **TRANSFORMS,
    **CONVOLUTIONS,
    **SEARCHES,
    **SOLVERS,
    **SPARSE,
    **FUNCTIONS,
}

GROUPS = {
    "fused": [*FUSED],
    "gemm": [*GEMM],
    "programs": [*PROGRAMS],
    "more_programs": [*MORE_PROGRAMS],
    "new_programs": [*NEW_PROGRAMS],
    "everyday": [*EVERYDAY],
    "awkward": [*AWKWARD_SHAPES, *AWKWARD_VALUES],
    "transforms": [*TRANSFORMS],
    "convolutions": [*CONVOLUTIONS],
    "searches": [*SEARCHES],
    "small_solvers": [*SMALL_SOLVERS],
    "more_solvers": [*MORE_SOLVERS],
    "large_solvers": [*LARGE_SOLVERS],
    "sparse": [*SPARSE],
    "functions": [*FUNCTIONS],
}
