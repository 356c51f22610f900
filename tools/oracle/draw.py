"""Seeded shapes, values and strided views."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeVar

import numpy as np
from numpy.exceptions import AxisError

from .dtypes import (
    BOOL,
    C64,
    F64,
    I32,
    I64,
    DType,
    Values,
    digits,
    from_parts,
    is_exact,
    rounded,
    roundoff,
)
from .model import Operand, Shape

T = TypeVar("T")
Fill = Callable[[np.random.Generator, DType, int], Values]

SHORT = (1, 1, 2, 2, 3, 3, 4, 5, 7)
# On and beside the widths of vectors, warps and tiles; then of blocks; then a thread's share.
MEDIUM = (8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129)
LONG = (255, 256, 257, 511, 513, 1023, 1024, 1025, 2049, 4097)
HUGE = (16_385, 32_769, 65_537, 140_003)
# What lies between the elements of a view.
FILLER = 77
# A scalar of one of these is drawn as a Python number, and any other as NumPy's.
LITERALS = (BOOL, I32, I64, F64, C64)


def moderate(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """Ordinary numbers, which cannot overflow a float sum."""
    if is_exact(dtype):
        return rng.integers(-100, 101, count) if dtype != BOOL else rng.integers(0, 2, count)
    return rng.standard_normal(count) * rng.choice([0.5, 3.0, 20.0])


def small(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """Ordinary numbers, of which none wraps to a vast one in an unsigned dtype."""
    values = moderate(rng, dtype, count)
    return np.abs(values) if dtype.kind == "u" else values


def ties(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """Few distinct values: duplicates, halves, both zeros and the ends of branch cuts."""
    if is_exact(dtype):
        return rng.integers(-2, 4, count) if dtype != BOOL else rng.random(count) < rng.random()
    return rng.integers(0, 6, count) * rng.choice([-0.5, 0.5], count)


def spread(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """Every magnitude that the dtype has."""
    if dtype.kind == "b":
        return ties(rng, dtype, count)
    if dtype.kind in "iu":
        bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
        return bits >> rng.integers(0, 8 * dtype.itemsize, count).astype(dtype)
    limits = np.finfo(dtype)
    exponents = rng.integers(limits.minexp - digits(dtype), limits.maxexp, count)
    return np.ldexp(rng.uniform(-1, 1, count), exponents)


def extreme(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """The ends of the dtype's range, and the values at which casts and shifts change their ways."""
    if dtype.kind == "b":
        return ties(rng, dtype, count)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        width = 8 * dtype.itemsize
        ends = [low, low + 1, high - 1, high, 0, 1, 2, max(low, -1), width - 1, width, width + 1]
        return rng.choice(np.array(ends, dtype), count)
    limits = np.finfo(dtype)
    magnitudes = [
        0,
        0,
        0.5,
        1,
        1,
        2,
        3,
        np.inf,
        np.inf,
        np.nan,
        limits.max,
        limits.smallest_subnormal,
    ]
    magnitudes += [limits.smallest_normal, 1 + 2 * roundoff(dtype), 255.5, 2.0**31, 2.0**63]
    return rng.choice(np.array(magnitudes, float), count) * rng.choice([-1.0, 1.0], count)


def spoiled(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """Ordinary numbers with a few NaNs and infinities, so that some rows have none."""
    if is_exact(dtype):
        return extreme(rng, dtype, count)
    values = moderate(rng, dtype, count)
    if count:
        values[rng.integers(0, count, 3)] = rng.choice([np.nan, -np.nan, np.inf, -np.inf, -0.0], 3)
    return values


def factors(rng: np.random.Generator, dtype: DType, count: int) -> Values:
    """Values whose products neither overflow a float nor wrap to 0, in any order."""
    if is_exact(dtype):
        return spread(rng, dtype, count) | 1 if dtype != BOOL else rng.random(count) < 0.95
    size = np.exp(rng.standard_normal(count) / max(count, 1) ** 0.5)
    if dtype.kind == "c":
        return size * np.exp(1j * rng.uniform(-np.pi, np.pi, count))
    return size * rng.choice([-1.0, 1.0], count)


ANYTHING = (moderate, ties, spread, extreme, spoiled)
SUMMABLE = (moderate, moderate, ties, spoiled)


class Draw:
    """The random choices of one case."""

    def __init__(self, seed: Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)
        # The exceptions that the mistakes drawn so far may cause.
        self.mistakes: list[type[Exception]] = []

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def mistake(self, error: type[Exception], probability: float) -> bool:
        """Whether to make the call wrong on purpose."""
        is_made = self.chance(probability)
        self.mistakes += [error] * is_made
        return is_made

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int(self.rng.random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return [items[position] for position in self.rng.permutation(len(items))]

    def shape(self, min_rank: int = 0, max_rank: int = 8, huge: float = 0.04) -> Shape:
        """Mostly small and odd. `huge` is the chance of one that several threads would share."""
        rank = min(max(self.pick((0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 8)), min_rank), max_rank)
        wanted: list[Shape]
        if self.chance(huge):
            wanted, limit = self.pick([[HUGE], [LONG, LONG], [LONG, MEDIUM, MEDIUM]]), 300_000
        else:
            wanted, limit = self.pick([[], [MEDIUM], [MEDIUM, MEDIUM], [LONG]]), 5_000
        lengths: list[int] = []
        for options in [*wanted, *[SHORT] * rank][:rank]:
            lengths.append(self.pick([n for n in options if n * prod(lengths) <= limit] or [1]))
        if lengths and self.chance(0.08):
            lengths[-1] = 0
        return tuple(self.shuffled(lengths))

    def partner(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`, or now and then one that may not."""
        if self.mistake(ValueError, 0.03):
            return (*shape[:-1], shape[-1] + 2) if shape else (2,)
        if self.chance(0.6):
            return shape
        return tuple(1 if self.chance(0.4) else n for n in shape[self.between(0, len(shape)) :])

    def axis(self, rank: int) -> int:
        """An axis counted from either end, or now and then one that is out of range."""
        if self.mistake(AxisError, 0.03):
            return self.pick([rank, -rank - 1])
        return self.between(-rank, rank - 1)

    def axes(self, rank: int) -> tuple[int, ...] | None:
        """Some axes in any order, or None for all. Now and then one is repeated or out of range."""
        if self.chance(0.2):
            return None
        count = 1 if self.chance(0.5) else self.between(0, rank)
        axes = [axis - rank * self.chance(0.3) for axis in self.shuffled(range(rank))[:count]]
        return (*axes, self.between(0, rank)) if self.mistake(ValueError, 0.04) else tuple(axes)

    def values(self, dtype: DType, shape: Shape, fills: Sequence[Fill] = ANYTHING) -> Values:
        fill = self.pick(fills)
        values = fill(self.rng, dtype, prod(shape))
        if dtype.kind == "c" and not np.iscomplexobj(values):
            values = from_parts(values, fill(self.rng, dtype, prod(shape)))
        return rounded(dtype, values).reshape(shape)

    def scalar(self, dtype: DType, fills: Sequence[Fill] = ANYTHING) -> Values:
        value = self.values(dtype, (), fills)[()]
        return value.item() if dtype in LITERALS else value

    def array(
        self, dtype: DType, shape: Shape | None = None, fills: Sequence[Fill] = ANYTHING
    ) -> Operand:
        shape = self.shape() if shape is None else shape
        # A repeated factor would overflow.
        return self.view(self.values(dtype, shape, fills), repeats=factors not in fills)

    def view(self, values: Values, repeats: bool = False) -> Operand:
        """`values`, dense or strided. With `repeats`, an axis may be broadcast from its start."""
        shape, rank = values.shape, values.ndim
        if self.chance(0.35):
            return Operand(np.array(values, order="C"), (), tuple(range(rank)), shape)
        if repeats and rank and self.chance(0.2):
            values = values[(*[slice(None)] * self.between(0, rank - 1), slice(1))]
        order = self.shuffled(range(rank)) if self.chance(0.6) else list(range(rank))
        values = values.transpose(order)
        gapped = self.shuffled(range(rank))[: self.between(0, 2)]
        key, lengths = [], []
        for axis, length in enumerate(values.shape):
            step, start, spare = 1, 0, 0
            if axis in gapped:
                step, start, spare = self.pick((1, 1, 2, 3)), self.between(0, 3), self.between(0, 1)
            end = start + max((length - 1) * step + 1, 0)
            backwards = slice(end - 1, start - 1 if start else None, -step)
            key.append(backwards if length and self.chance(0.25) else slice(start, end, step))
            lengths.append(end + spare)
        stored = np.full(lengths, FILLER, values.dtype)
        stored[(*key, ...)] = values
        return Operand(stored, tuple(key), tuple(map(order.index, range(rank))), shape)
