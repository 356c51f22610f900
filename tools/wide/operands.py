"""The inputs of the calls. A call names those that it needs, and each has about `n` items."""

from collections.abc import Callable
from functools import lru_cache
from math import isqrt
from typing import Any
from zlib import crc32

import numpy as np

Values = Any
Rng = np.random.Generator
Maker = Callable[[Rng, int, np.dtype[Any]], Values]

LAYOUTS = ("contiguous", "transposed", "sliced")


def signed(rng: Rng, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Values:
    if dtype.kind == "b":
        return rng.random(shape, np.float32) < 0.5
    if dtype.kind == "i":
        return rng.integers(-1000, 1000, shape, dtype)
    if dtype.kind == "c":
        return signed(rng, (*shape, 2), np.finfo(dtype).dtype).view(dtype)[..., 0]
    return rng.standard_normal(shape, dtype)


def positive(rng: Rng, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Values:
    """In the domain of nearly every function: floats below 1, and integers that suit a shift."""
    if dtype.kind == "i":
        return rng.integers(1, 8, shape, dtype)
    return (
        (0.01 + 0.98 * rng.random(shape)).astype(dtype)
        if dtype.kind == "f"
        else signed(rng, shape, dtype)
    )


def near_one(rng: Rng, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Values:
    """Factors whose products neither overflow nor become subnormal."""
    if dtype.kind in "bi":
        return np.ones(shape, dtype)
    return 1 + signed(rng, shape, dtype) * 1e-6


def sides(n: int) -> tuple[int, int]:
    """Of a matrix that is neither square nor of round lengths."""
    rows = isqrt(n) * 9 // 10 + 1
    return rows, n // rows


def matrix(fill: Callable[..., Values]) -> Maker:
    return lambda rng, n, dtype: fill(rng, sides(n), dtype)


def vector(fill: Callable[..., Values], length: Callable[[int], int] = lambda n: n) -> Maker:
    return lambda rng, n, dtype: fill(rng, (length(n),), dtype)


def order(n: int) -> int:
    """Of a matrix for a call whose time is cubic, so that it grows no faster than the others'."""
    return max(31, round(3 * n ** (1 / 3)))


def dominant(rng: Rng, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Values:
    """Hermitian and positive definite, with a determinant near 1."""
    a = signed(rng, shape, dtype) / (8 * shape[-1] ** 0.5)
    return a + a.conj().mT + np.eye(shape[-1], dtype=dtype)


def indices(shape: Callable[[int], tuple[int, ...]], below: Callable[[int], int]) -> Maker:
    return lambda rng, n, _: rng.integers(0, below(n), shape(n))


OPERANDS: dict[str, Maker] = {
    # Matrices. Calls may write to `z`.
    **dict.fromkeys("xyz", matrix(signed)),
    "p": matrix(positive),
    "q": matrix(lambda rng, shape, dtype: 1 + positive(rng, shape, dtype)),
    "o": matrix(near_one),
    "mask": lambda rng, n, _: rng.random(sides(n), np.float32) < 0.4,
    "holes": lambda rng, n, t: np.where(
        rng.random(sides(n)) < 0.05, np.nan, signed(rng, sides(n), t)
    ),
    # Vectors. Calls may write to `u`.
    **dict.fromkeys("uvw", vector(signed)),
    "row": vector(signed, lambda n: sides(n)[1]),
    "taps": vector(positive, lambda _: 9),
    "table": lambda rng, n, t: np.sort(signed(rng, (isqrt(n),), t)),
    "knots": lambda rng, n, t: np.linspace(-3, 3, isqrt(n), dtype=t),
    "points": lambda rng, n, t: signed(rng, (n // 3, 3), t),
    # Indices of a vector, of a matrix's rows, and of a place in each row; and small labels.
    "i": indices(lambda n: (n,), lambda n: n),
    "rows": indices(lambda n: sides(n)[:1], lambda n: sides(n)[0]),
    "columns": indices(sides, lambda n: sides(n)[1]),
    "labels": indices(lambda n: (n,), isqrt),
    # Square matrices, and a stack of small ones.
    **dict.fromkeys("ab", lambda rng, n, t: signed(rng, (order(n),) * 2, t)),
    "spd": lambda rng, n, t: dominant(rng, (order(n),) * 2, t),
    "stack": lambda rng, n, t: dominant(rng, (n // 25, 5, 5), t),
}


@lru_cache(maxsize=4)
def values_of(name: str, n: int, dtype: np.dtype[Any], seed: int) -> Values:
    return OPERANDS[name](np.random.default_rng([seed, crc32(name.encode())]), n, dtype)


def stored(values: Values, layout: str) -> Values:
    """The array in memory of which `viewed` shows these values."""
    if layout == "sliced":
        return np.repeat(values, 2, -1)
    return np.array(viewed(values, layout), order="C")


def viewed(array: Values, layout: str) -> Values:
    """A vector has no transpose, and is reversed instead."""
    if layout == "sliced":
        return array[..., ::2]
    if layout == "transposed":
        return array.mT if array.ndim > 1 else array[::-1]
    return array
