"""The functions of benches/workloads/functions.rs, in NumPy or CuPy, and in SciPy."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from .dialect import Tensor
from .inputs import Array, side, uniform

Spellings = dict[str, list[Callable[..., Tensor]]]

FLOATS = {"f32": np.float32, "f64": np.float64}
NUMBERS = {"i16": np.int16, "i32": np.int32, "i64": np.int64, **FLOATS}

DIVISIONS = ("floor_div", "floor_div_by_7", "rem_floor", "rem_floor_by_7")
BINARY = ("floor_div", "rem_floor", "logaddexp", "copysign", "next_after")
OF_FLOATS = (
    *("logaddexp", "copysign", "next_after", "softplus", "sign_bit"),
    *("softmax_0", "softmax_1", "logsumexp_0", "logsumexp_1", "logsumexp_all"),
    *("repeat_0", "repeat_1", "argmax_all", "update"),
)


@dataclass(frozen=True)
class Function:
    name: str
    dtype: type

    def __call__(self, scale: float) -> list[Array]:
        """The inputs."""
        width = 2048 if np.issubdtype(self.dtype, np.integer) else 32
        shape, streams = (side(2048, scale),) * 2, (1, 2) if self.name in BINARY else (1,)
        return [((uniform(stream, shape) - 0.5) * width).astype(self.dtype) for stream in streams]


FUNCTIONS = {
    f"{name}/{suffix}": Function(name, dtype)
    for names, dtypes in ((DIVISIONS, NUMBERS), (OF_FLOATS, FLOATS))
    for name in names
    for suffix, dtype in dtypes.items()
}


def in_each_dtype(table: Spellings) -> Spellings:
    return {name: table[case.name] for name, case in FUNCTIONS.items() if case.name in table}


def functions(xp: ModuleType) -> Spellings:
    def update(x: Tensor) -> Tensor:
        x = x.copy()
        x[1:-1, 1:-1] += 1
        return x

    def softplus(x: Tensor) -> Tensor:
        return xp.maximum(x, 0) + xp.log1p(xp.exp(-abs(x)))

    return in_each_dtype(
        {
            "floor_div": [xp.floor_divide],
            "floor_div_by_7": [lambda x: x // 7],
            "rem_floor": [xp.remainder],
            "rem_floor_by_7": [lambda x: x % 7],
            "logaddexp": [xp.logaddexp],
            "copysign": [xp.copysign],
            "next_after": [xp.nextafter],
            "softplus": [lambda x: xp.logaddexp(x, 0), softplus],
            "sign_bit": [xp.signbit],
            "repeat_0": [lambda x: x.repeat(3, 0)],
            "repeat_1": [lambda x: x.repeat(3, 1)],
            "argmax_all": [xp.argmax],
            "update": [update],
        }
    )


def special_functions(special: ModuleType) -> Spellings:
    return in_each_dtype(
        {
            "softplus": [special.softplus],
            "softmax_0": [lambda x: special.softmax(x, 0)],
            "softmax_1": [lambda x: special.softmax(x, 1)],
            "logsumexp_0": [lambda x: special.logsumexp(x, 0)],
            "logsumexp_1": [lambda x: special.logsumexp(x, 1)],
            "logsumexp_all": [special.logsumexp],
        }
    )
