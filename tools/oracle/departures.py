"""Every way in which the package may differ from NumPy or SciPy. Each is a documented rule.

A difference that has no rule here is a fault. Rust's own rules, such as its truncating division and
its slices, are held to a model in `tests/suite/differential`.
"""

from collections.abc import Callable
from functools import reduce
from importlib import import_module

import numpy as np

from .dtypes import C64, F16, F32, F64, DType, Values, from_parts, is_exact, widened
from .model import Shape


class RankError(ValueError):
    """An index that adds too many axes is an `IndexError`, as it is past NumPy's limit."""


def check_rank(*results: Values) -> None:
    """The rank is at most 8."""
    if any(np.ndim(values) > 8 for values in results):
        raise RankError("the rank is above 8")


def check_indices(*items: Values) -> None:
    """A huge U64 index does not wrap round to a negative one."""
    if any(isinstance(it, np.ndarray) and (it >= 2**63).any() for it in items):
        raise IndexError("an index is huge")


def check_whole(indices: Values, length: int) -> None:
    """A bad index is an error even if the result is empty."""
    np.take(np.arange(length), indices)


def check_exponent(base: Values, exponent: Values) -> None:
    """So is a negative power of integers."""
    if np.result_type(base, exponent).kind == "i" and np.any(exponent < 0):
        raise ValueError("an exponent is negative")


def assigned(values: Values) -> Values:
    """One of NumPy's scalars is cast as an array is, where NumPy refuses some that do not fit."""
    return np.asarray(values) if isinstance(values, np.generic) else values


# The dtypes of what NumPy lacks


def promoted(*operands: Values, in_floats: bool = False) -> list[Values]:
    """The operands in their common dtype. The highest kind's wins, but F64 with C32 is C64, and U64
    with a signed dtype is an error. With `in_floats`, integers go to F64 however narrow."""
    dtypes = {operand.dtype for operand in operands}
    kinds = ([it for it in dtypes if it.kind in kind] for kind in ("c", "f", "biu"))
    dtype = reduce(np.promote_types, next(filter(None, kinds)))
    if all(map(is_exact, dtypes)) and not is_exact(dtype):
        raise TypeError("no dtype holds both")
    if F64 in dtypes and dtype.kind == "c":
        dtype = C64
    return [it.astype(F64 if in_floats and is_exact(dtype) else dtype) for it in operands]


def check_real(*operands: Values, error: type[Exception] = TypeError) -> None:
    """Complex numbers are not ranked, looked up or put in bins, and some functions are real."""
    if any(map(np.iscomplexobj, operands)):
        raise error("an operand is complex")


# Floats


def with_ordered_zeros(choose: Callable[..., Values]) -> Callable[..., Values]:
    """Where a least or greatest real float is chosen, -0 is less than +0."""

    def apart(values: Values) -> Values:
        if not isinstance(values, np.ndarray):
            return values
        nudged = np.copysign(np.finfo(np.longdouble).smallest_normal, values)
        return np.where(values == 0, nudged, widened(values))

    def ordered(first: Values, *rest: object, **options: object) -> Values:
        if first.dtype.kind != "f":
            return choose(first, *rest, **options)
        return np.asarray(choose(apart(first), *map(apart, rest), **options)).astype(first.dtype)

    return ordered


def in_row_major_order(fold: Callable[..., Values]) -> Callable[..., Values]:
    """Of complex numbers with a NaN part, `min` and `max` keep the first in row-major order, and
    NumPy the first in memory."""
    return lambda values, *rest, **options: fold(values.copy(order="C"), *rest, **options)


def clip(x: Values, low: Values, high: Values) -> Values:
    """It is a `maximum` and then a `minimum`, where NumPy's loses some complex NaNs."""
    return with_ordered_zeros(np.minimum)(with_ordered_zeros(np.maximum)(x, low), high)


def c99_unspecified_sign(wanted: Values, actual: Values) -> Values:
    """Complex functions follow C99, which leaves open the sign of an infinity beside a NaN."""
    return (np.isnan(wanted.real) & np.isnan(actual.real) & np.isinf(wanted) & np.isinf(actual)) | (
        np.isnan(wanted.imag) & np.isnan(actual.imag) & np.isinf(wanted) & np.isinf(actual)
    )


def expm1(x: Values) -> Values:
    """Where NumPy's formula for a complex `expm1` gives no finite result, it is `exp(x) - 1`."""
    plain = np.expm1(x)
    return np.where(np.isfinite(plain), plain, np.exp(x) - 1)


def c99_power(a: Values, b: Values) -> Values:
    """`pow` has C99's special values for a scalar exponent too, where NumPy takes a power of 0.5
    for `sqrt`, and so gives NaN for -inf."""
    return np.where(np.isinf(a) & (b == 0.5), np.inf, np.power(a, b))


def c99_next_after(a: Values, b: Values) -> Values:
    """Between the two zeros the result is `b` in every dtype, where NumPy's F16 keeps `a`."""
    return np.where(a == b, b, np.nextafter(a, b))


def accumulator(dtype: DType) -> DType:
    """F16 accumulates in F32, in running sums too, and is rounded once."""
    return F32 if dtype == F16 else dtype


def without_needless_overflow(values: Values) -> Values:
    """Complex `/`, `abs` and `sqrt` do not overflow on the way, and nor do `mean`, `median`, `var`,
    `std` and `norm`. So NumPy is given wider operands than the package is."""
    return widened(values)


def mean(values: Values, axis: tuple[int, ...] | None, keepdims: bool) -> Values:
    """A complex mean is that of each part, where NumPy's division would make NaN of the part beside
    an infinite one."""
    if np.iscomplexobj(values):
        return from_parts(mean(values.real, axis, keepdims), mean(values.imag, axis, keepdims))
    return np.asarray(np.mean(values, axis, keepdims=keepdims))


def median(values: Values, axis: tuple[int, ...] | None, keepdims: bool) -> Values:
    """The middle values are averaged as `mean` above does it."""
    if not values.size:
        # `numpy.median` stumbles over a reshape where it has no values, and would give their mean.
        return mean(values, axis, keepdims)
    numpys = np.asarray(np.median(values, axis, keepdims=keepdims))
    if not np.iscomplexobj(values):
        return numpys
    axes = tuple(range(values.ndim)) if axis is None else axis
    rows = np.moveaxis(values, axes, range(-len(axes), 0)).reshape(numpys.size, -1)
    count = rows.shape[1]
    middle = mean(np.sort(rows)[:, (count - 1) // 2 : count // 2 + 1], (1,), keepdims=False)
    return np.where(np.isnan(rows).any(1), numpys.ravel(), middle).reshape(numpys.shape)


def gradient(values: Values, axis: int) -> Values:
    """A difference is halved by the real 0.5, where NumPy's complex division would spread a NaN
    from one part to the other. Where a difference overflows, the values are halved first."""
    if np.iscomplexobj(values):
        return from_parts(gradient(values.real, axis), gradient(values.imag, axis))
    plain, of_halves = (np.gradient(side, axis=axis) for side in (values, values / 2))
    return np.where(np.isfinite(plain), plain, 2 * of_halves)


def interp(x: Values, knots: Values, values: Values) -> Values:
    """Each part of a complex number is interpolated alone, so a NaN in `x` gives NaN in both."""
    if np.iscomplexobj(values):
        return from_parts(np.interp(x, knots, values.real), np.interp(x, knots, values.imag))
    return np.interp(x, knots, values)


def quantile(
    values: Values, q: float | list[float], axis: tuple[int, ...] | None, keepdims: bool
) -> Values:
    """Of no values it is NaN, where NumPy raises. Beside an infinity it is the value that has the
    rank, or else that infinity, where NumPy often makes NaN of `0 * inf` or `inf - inf`."""
    if not values.size or not np.size(q):
        means = mean(values, axis, keepdims)
        return np.broadcast_to(means, (*np.shape(q), *means.shape))
    lower, higher, numpys = (
        np.quantile(values, q, axis, keepdims=keepdims, method=method)
        for method in ("lower", "higher", "linear")
    )
    return np.where(
        np.isinf(lower) | np.isinf(higher), lower + higher, np.where(lower == higher, lower, numpys)
    )


def rank_filter(values: Values, rank: int, size: Shape, mode: str) -> Values:
    """A window with a NaN gives NaN, where SciPy's result is undefined. Every dtype is exact, where
    SciPy goes through F64. So it is given the place of each value in their order."""
    if not values.size:
        return values
    levels, places = np.unique(np.append(values, values.dtype.type(0)), return_inverse=True)
    image, zero = places[:-1].reshape(values.shape), places[-1]
    ndimage = import_module("scipy.ndimage")
    window = {"size": size, "axes": range(-len(size), 0), "mode": mode, "cval": zero}
    chosen, greatest = (levels[ndimage.rank_filter(image, it, **window)] for it in (rank, -1))
    return np.where(np.isnan(greatest), greatest, chosen)
