"""Fused expressions, stencils, gathers and matrix products, in NumPy."""

import math
from collections.abc import Callable

import numpy as np
from inputs import Array, Run, count, indices, square, uniform
from numpy.typing import DTypeLike


def chain(scale: float) -> Run:
    a, b, c = (uniform(stream, (count(1 << 24, scale),)) for stream in (1, 2, 3))
    return lambda: [a * b + c * 0.5 - a]


def reduce(scale: float) -> Run:
    a, b = (uniform(stream, (count(1 << 24, scale),)) for stream in (1, 2))
    return lambda: [np.square(a - b).sum()]


def transcendental(scale: float) -> Run:
    x, y = (uniform(stream, (count(1 << 22, scale),), np.float64) for stream in (1, 2))
    return lambda: [np.sin(x) * np.exp(-np.square(y)) + np.log(x + 1)]


def gradient(scale: float) -> Run:
    height = square(4096, scale)
    return lambda: list(np.gradient(height))


def slope(scale: float) -> Run:
    height = square(4096, scale)

    def run() -> list[Array]:
        dy, dx = np.gradient(height)
        return [np.arctan(np.sqrt(np.square(dx) + np.square(dy)))]

    return run


def gather(table: Array, size: int) -> Run:
    chosen = indices(size, len(table))
    return lambda: [table.take(chosen, axis=0)]


def gather_rows(scale: float) -> Run:
    rows = count(100_000, scale)
    return gather(uniform(1, (rows, 256)), rows)


def gather_items(scale: float) -> Run:
    return gather(uniform(1, (count(1 << 24, scale),)), count(1 << 22, scale))


def heat(scale: float) -> Run:
    start = square(1024, scale)

    def run() -> list[Array]:
        u = start
        for _ in range(50):
            around = np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)
            u = u + 0.2 * (around - 4.0 * u)
        return [u]

    return run


def small(_scale: float) -> Run:
    p, q = uniform(1, (1000,)), uniform(2, (1000,))

    def run() -> list[Array]:
        for _ in range(1000):
            result = p * q + p * 0.5 - q
        return [result]

    return run


def gemm(base: int, dtype: DTypeLike) -> Callable[[float], Run]:
    def make(scale: float) -> Run:
        side = count(base, 2.0 ** round(math.log2(scale) / 3))
        a, b = (uniform(stream, (side, side), dtype) for stream in (1, 2))
        return lambda: [a @ b]

    return make


WORKLOADS: dict[str, Callable[[float], Run]] = {
    "chain": chain,
    "reduce": reduce,
    "math": transcendental,
    "gradient": gradient,
    "slope": slope,
    "gather_rows": gather_rows,
    "gather_items": gather_items,
    "heat": heat,
    "small": small,
    "gemm_f32": gemm(2048, np.float32),
    "gemm_f64": gemm(2048, np.float64),
    "gemm_c32": gemm(1024, np.complex64),
    "gemm_c64": gemm(1024, np.complex128),
}
