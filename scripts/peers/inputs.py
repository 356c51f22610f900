"""The same inputs as benches/workloads/inputs.rs makes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Run = Callable[[], list[Array]]


def count(base: int, scale: float) -> int:
    return max(int(base * scale), 2)


def noise(stream: int, size: int) -> Array:
    """Numbers below 2**24, from SplitMix64."""
    z = (np.arange(size, dtype=np.uint64) | (stream << 40)) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    return np.asarray(((z ^ (z >> 27)) * 0x94D049BB133111EB) >> 40)


def uniform(stream: int, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    def part(stream: int) -> Array:
        return noise(stream, math.prod(shape)).reshape(shape) / (1 << 24)

    is_complex = np.issubdtype(dtype, np.complexfloating)
    return (part(stream) + 1j * part(stream + 100) if is_complex else part(stream)).astype(dtype)


def indices(size: int, length: int) -> Array:
    return np.asarray(((noise(50, size) << 24) | noise(51, size)) % length, dtype=np.int64)


def square(base: int, scale: float) -> Array:
    return uniform(1, (count(base, math.sqrt(scale)),) * 2)
