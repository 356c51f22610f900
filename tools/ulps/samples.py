"""Arguments at which a function is likely to go wrong. They are held as `float64`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from oracle.dtypes import DType, Values, digits, rounded, ulp

from .exact import gmpy2


@dataclass(frozen=True)
class Sampler:
    dtype: DType
    rng: np.random.Generator

    @property
    def exponents(self) -> range:
        """One for each binade, those of the subnormals included."""
        limits = np.finfo(self.dtype)
        return range(limits.minexp - digits(self.dtype) + 1, limits.maxexp)

    def rounded(self, values: Values) -> Values:
        return rounded(self.dtype, values).astype(float)

    def every(self) -> Values:
        """All the values of F16."""
        return np.arange(1 << 16, dtype=np.uint16).view(self.dtype).astype(float)

    def special(self) -> Values:
        """Every kind of argument that C99's Annex F tells apart, and the ends of the range."""
        least, whole = 2.0 ** self.exponents[0], 2.0 ** digits(self.dtype)
        normal, largest = least * whole / 2, (2 - 2 / whole) * 2.0 ** self.exponents[-1]
        ends = [0, least, normal - least, normal, largest, math.inf, math.nan]
        ordinary = [0.5, 1 - 1 / whole, 1, 1 + 2 / whole, 1.5, 2, 2.5, 3, 4]
        last_of_their_kind = [whole / 2 - 0.5, whole - 1, whole, whole + 2]
        return both_signs(np.array(ends + ordinary + last_of_their_kind))

    def signs(self, count: int) -> Values:
        return self.rng.choice([-1.0, 1.0], count)

    def uniform(self, low: float, high: float, count: int) -> Values:
        # The second term fills the low bits of the values near 0.
        return self.rng.uniform(low, high, count) * (1 + 1e-9 * self.rng.random(count))

    def binades(self, exponents: Sequence[int], count: int) -> Values:
        """As many in each binade as in any other, with either sign."""
        chosen = self.rng.permutation(np.resize(self.rng.permutation(exponents), count))
        return np.ldexp(self.signs(count) * self.rng.uniform(1, 2, count), chosen)

    def anywhere(self, count: int) -> Values:
        return self.binades(self.exponents, count)

    def moderate(self, count: int) -> Values:
        """From where a series is its first term to where no number has a fraction."""
        return self.binades(range(-digits(self.dtype) - 2, digits(self.dtype) + 2), count)

    def beside(self, points: Values, steps: int) -> Values:
        """The number nearest to each point, and its neighbours on both sides."""
        points = self.rounded(points)[:, None]
        return (points + np.arange(-steps, steps + 1) * ulp(self.dtype, points)).ravel()

    def around(self, points: Values, count: int) -> Values:
        """At every distance from the points in turn, from one ulp to a quarter of their size."""
        shifts = self.binades(range(-digits(self.dtype), -2), count)
        centres = np.resize(points, count)
        return centres + centres * shifts


def both_signs(values: Values) -> Values:
    return np.concatenate([values, -values])


@cache
def nearest_to_quarter_turns(digits: int, top_exponent: int) -> list[float]:
    """For each spacing of floats, those that come closest to a multiple of π/2.

    `m * 2^e` is such a number when `m` is the denominator of a convergent of `2^e / (π/2)`.
    """
    wide = gmpy2.context(precision=top_exponent + 4 * digits)
    top, bottom = map(int, wide.const_pi().as_integer_ratio())

    def denominators(a: int, b: int) -> Iterator[int]:
        previous, current = 0, 1
        a %= b
        while a and current < 1 << digits:
            yield current
            previous, current = current, b // a * current + previous
            a, b = b % a, a

    return [
        math.ldexp(denominator, exponent)
        for exponent in range(1 - digits, top_exponent - digits + 2)
        for denominator in [*denominators(bottom << (exponent + 1 + digits), top << digits)][-2:]
    ]


def angles(s: Sampler, count: int) -> Values:
    """Near multiples of π/4, where a reduction cancels or changes its quadrant."""
    multiples = np.rint(s.binades(range(36), count // 3)) * np.arctan(np.longdouble(1))
    hardest = nearest_to_quarter_turns(digits(s.dtype), s.exponents[-1])
    return np.concatenate([s.beside(multiples, 1), hardest])


def powers(s: Sampler, count: int) -> Values:
    """Pairs whose power lies anywhere in the range, and where it leaves the range."""
    part = count // 4
    # The logarithm is least precise where its reduced argument is largest.
    seams = s.around(np.array([0.5**0.5, 1, 2**0.5]), 2 * part)
    base = np.abs(s.rounded(np.concatenate([s.anywhere(part), s.moderate(part), seams])))
    low, high = s.exponents.start, s.exponents.stop
    edges = s.around(np.array([low - 1.0, low + digits(s.dtype) - 1, high]), part)
    result = s.rng.permutation(np.concatenate([s.uniform(low, high, 3 * part), edges]))
    power = result / np.log2(base)
    whole = s.rng.random(4 * part) < 0.25
    return np.array([np.where(whole, -base, base), np.where(whole, np.rint(power), power)])


def quotients(s: Sampler, count: int) -> Values:
    """Pairs whose quotient is all but a whole number."""
    divisor = s.rounded(s.anywhere(count // 3))
    multiple = divisor * np.rint(s.binades(range(digits(s.dtype) + 2), count // 3))
    return np.array([s.beside(multiple, 1), divisor.repeat(3)])


def sides(s: Sampler, count: int) -> Values:
    """Pairs of like size: ordinary, or with squares about to overflow or underflow."""
    seams = s.around(np.array([1e-153, 1e-18, 2.0**64, 2.0**512]), count // 2)
    first = np.concatenate([seams, s.moderate(count // 2)])
    return np.array([first, first * s.around(np.array([-1, -0.5, 0.5, 1]), first.size)])
