"""Every way in which the library may differ from NumPy. Each is a documented rule.

The tables call NumPy directly for all else. A difference that has no rule here is a fault.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from importlib import import_module
from math import isfinite, prod

import numpy as np

from .dtypes import (
    BF16,
    C64,
    F16,
    F32,
    F64,
    I64,
    U64,
    DType,
    Kind,
    Values,
    from_numpy,
    from_parts,
    widened,
)
from .model import Expected, Operand, Refusal, Shape

# Promotion


def promote(a: DType, b: DType) -> DType:
    """Across kinds the higher kind's dtype wins, but F64 with C32 is C64. The two half types meet
    in F32. U64 with a signed dtype is an error, where NumPy goes to F64."""
    low, high = sorted((a, b), key=lambda dtype: dtype.kind)
    if a == b or low.kind < high.kind:
        return C64 if low == F64 and high.kind == Kind.COMPLEX else high
    common = from_numpy(np.promote_types(a.numpy, b.numpy))
    if common.kind != a.kind:
        raise Refusal("DType", reason=f"no dtype holds both {a} and {b}")
    return common


def promote_scalar(array: DType, scalar: DType) -> DType:
    """A Rust scalar of no higher kind takes the array's dtype. A float array keeps its precision,
    Bool with an integer is I64, and otherwise the scalar's own dtype wins."""
    if scalar.kind <= array.kind:
        return array
    if array.kind == Kind.FLOAT:
        return array.complex
    return I64 if scalar.kind == Kind.INTEGER else scalar


def common_dtype(operands: Sequence[Operand]) -> DType:
    """The two rules above, for a list. The highest kind goes first, since it wins in any case."""
    arrays = [operand.dtype for operand in operands if not operand.is_scalar]
    scalars = [operand.dtype for operand in operands if operand.is_scalar]
    if not arrays:
        arrays, scalars = scalars, []
    if not arrays:
        raise Refusal("Shape", reason="there are no operands")
    common = reduce(promote, sorted(arrays, key=lambda dtype: -dtype.kind))
    return reduce(promote_scalar, scalars, common)


def misfits(operand: Operand, dtype: DType) -> bool:
    """An integer scalar that does not fit is an error, except in a comparison, which is exact."""
    if not (operand.is_scalar and operand.dtype.kind == dtype.kind == Kind.INTEGER):
        return False
    return not np.iinfo(dtype.numpy).min <= int(operand.values) <= np.iinfo(dtype.numpy).max


def converted(operand: Operand, dtype: DType) -> Values:
    """Operands, scalars too, are rounded to the common dtype before anything is computed."""
    if misfits(operand, dtype):
        raise Refusal("DType", reason=f"{operand.values} does not fit {dtype}")
    return operand.values if operand.dtype == dtype else dtype.rounded(operand.values)


def check_kind_of_update(target: DType, update: DType) -> None:
    """`+=`, `assign` and `scatter` keep the left side's dtype, and refuse a higher kind.
    A scatter's values take that dtype before they are added."""
    if update.kind > target.kind:
        raise Refusal("DType", reason=f"{update} is of a higher kind than {target}")


# Integers


def inexact(dtype: DType) -> DType:
    """`sin`, `mean`, `gradient` and the like give F64 for every integer, however narrow."""
    return F64 if dtype.is_exact else dtype


def rounded(values: Values) -> Values:
    """NumPy rounds Bool to its smallest float, so by the rule above it is F64 here."""
    return np.round(values.astype(np.float64) if values.dtype == bool else values)


def total_dtype(dtype: DType) -> DType:
    """Sums and products of integers are I64, unsigned ones too. U64 stays."""
    return I64 if dtype.is_exact and dtype != U64 else dtype


def truncating_remainder(a: Values, b: Values) -> Values:
    """`%` has the sign of the dividend, for floats too, and an integer `x % 0` is 0."""
    return np.fmod(a, b)


def truncating_divide(a: Values, b: Values) -> Values:
    """Integer `/` stays an integer and truncates. `x / 0` is 0."""
    rounded_down = (np.fmod(a, b) != 0) & ((a < 0) != (b < 0))
    return np.floor_divide(a, b) + rounded_down


def truncating_power(a: Values, b: Values) -> Values:
    """A negative integer power truncates as `1 / x` does, where NumPy raises."""
    power = np.power(a, np.where(b < 0, b & b.dtype.type(1), b))
    return np.where((b < 0) & (np.abs(a) != 1), np.zeros_like(power), power)


def saturating_cast(values: Values, dtype: DType) -> Values:
    """A float cast to an integer saturates, and takes NaN to 0."""
    if dtype.kind == Kind.INTEGER and values.dtype.kind in "fc":
        low, high = widened(np.array([np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max], "O"))
        values = np.clip(np.nan_to_num(widened(values.real), nan=0), low, high)
    return dtype.rounded(values)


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


def without_negative_nans(operand: Operand) -> Operand:
    """A NaN that is cast to another dtype may lose its sign, as it may in arithmetic."""
    stored = operand.stored.copy()
    if operand.dtype.kind == Kind.FLOAT:
        stored[np.isnan(stored)] = np.nan
    return replace(operand, stored=stored)


def accumulator(dtype: DType) -> DType:
    """The half types accumulate in F32, in running sums too, and are rounded once."""
    return F32 if dtype in (F16, BF16) else dtype


def without_needless_overflow(values: Values) -> Values:
    """Complex `/`, `abs` and `sqrt` do not overflow on the way, and nor do `mean`, `median`, `var`,
    `std` and `norm`. So NumPy is given wider operands than the library is."""
    return widened(values)


def with_every_bit(operand: Operand, dtype: DType) -> Values:
    """`mean`, `var`, `gradient`, `allclose` and their kin do not round an array of integers before
    they add or subtract, where NumPy casts it to F64. A long double holds all 64 bits."""
    return widened(operand.values) if operand.dtype.is_exact else converted(operand, dtype)


# Gradients, indices and slices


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


def search(function: Callable[..., Values]) -> Callable[..., Values]:
    """`argmin` and `argmax` take any axes, which count as one in row-major order. NumPy takes one
    or all."""

    def over_axes(values: Values, listed: tuple[int, ...] | None, keepdims: bool) -> Values:
        if listed is None or len(listed) == 1:
            axis = listed and np.lib.array_utils.normalize_axis_index(listed[0], values.ndim)
            return function(values, axis, keepdims=keepdims)
        axes = sorted(np.lib.array_utils.normalize_axis_tuple(listed, values.ndim))
        moved = np.moveaxis(values, axes, range(-len(axes), 0))
        kept = values.ndim - len(axes)
        positions = function(moved.reshape(*moved.shape[:kept], prod(moved.shape[kept:])), -1)
        return np.expand_dims(positions, axes) if keepdims else positions

    return over_axes


def gradient(values: Values, axis: int) -> Values:
    """Along an axis shorter than 2 it is zeros, where NumPy raises. A difference is halved by the
    real 0.5, where NumPy's complex division would spread a NaN from one part to the other. Where a
    difference overflows, the values are halved first."""
    if np.iscomplexobj(values):
        return from_parts(gradient(values.real, axis), gradient(values.imag, axis))
    axis = np.lib.array_utils.normalize_axis_index(axis, values.ndim)
    if values.shape[axis] < 2:
        return np.zeros_like(values)
    plain, of_halves = (np.gradient(side, axis=axis) for side in (values, values / 2))
    return np.where(np.isfinite(plain), plain, 2 * of_halves)


def checked_indices(indices: Values, values: Values, axis: int) -> Values:
    """Indices have any integer dtype and are checked whole, in that dtype: a huge U64 does not wrap
    round, and a bad index is an error even if the result is empty."""
    length = values.shape[np.lib.array_utils.normalize_axis_index(axis, values.ndim)]
    if indices.dtype.kind not in "iu":
        raise Refusal("DType", reason="indices must be integers")
    if indices.size and not -length <= int(indices.min()) <= int(indices.max()) < length:
        raise Refusal("Index", reason=f"an index is outside -{length}..{length}")
    return indices.astype(np.intp)


def ndarray_range(start: int, end: int | None, step: int, length: int) -> slice:
    """Ranges follow ndarray: a bound past the axis is an error, and a negative step takes the range
    first, then walks it backwards."""
    if not all(-length <= bound <= length for bound in (start, end or 0)):
        raise Refusal("Index", reason=f"a bound is outside -{length}..={length}")
    positions = range(length)[start:end][::step]
    if not positions:
        return slice(0)
    return slice(positions.start, positions.stop if positions.stop >= 0 else None, step)


def transposed(values: Values) -> Values:
    """`t` swaps the last two axes, and is the identity below rank 2."""
    return values.mT if values.ndim >= 2 else values


def check_rank(values: Values) -> None:
    """The rank is at most 8."""
    if np.ndim(values) > 8:
        raise Refusal("Shape", reason="the rank is above 8")


def check_vectors(*operands: Operand) -> None:
    """`dot` is for vectors alone."""
    if any(len(operand.shape) != 1 for operand in operands):
        raise Refusal("Shape", reason="an operand is not a vector")


# Transforms


def transform_axes(
    listed: tuple[int, ...] | None, rank: int, is_real: bool = False
) -> tuple[int, ...]:
    """A repeated axis is an error, where NumPy transforms or shifts it twice. A real transform
    needs an axis to halve."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(rank) if listed is None else listed, rank)
    if is_real and not axes:
        raise Refusal("Axis", reason="there is no axis to halve")
    return axes


def spectrum_dtype(dtype: DType) -> DType:
    """Every integer gives C64, and the half types C32."""
    return inexact(dtype).complex


def transform_of_nothing(dtype: DType, shape: Shape, new_lengths: dict[int, int]) -> Expected:
    """An axis of length 0 is accepted, where NumPy raises. Any results are sums of no terms."""
    lengths = [new_lengths.get(axis, length) for axis, length in enumerate(shape)]
    return Expected(dtype, np.zeros(lengths, dtype.numpy), 0.0)


def check_spacing(spacing: float) -> None:
    """Samples lie a finite distance apart, where NumPy refuses only 0."""
    if spacing == 0 or not isfinite(spacing):
        raise Refusal("Shape", reason=f"the spacing is {spacing}")


# Filters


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


# Files


def check_savable(dtype: DType) -> None:
    """NumPy has no BF16, so saving it is an error."""
    if dtype == BF16:
        raise Refusal("DType", reason="BF16 cannot be saved")


# Searches, histograms and quantiles


def check_real(*operands: Operand) -> None:
    """Complex numbers are not ranked, looked up or put in bins, and `rfft` takes none."""
    if any(operand.dtype.kind == Kind.COMPLEX for operand in operands):
        raise Refusal("DType", reason="an operand is complex")


def interpolated_dtype(*operands: Operand) -> DType:
    """`interp` rounds its result to the common dtype of the operands, where NumPy gives F64."""
    dtypes = [operand.dtype for operand in operands if not operand.dtype.is_exact]
    return reduce(promote, dtypes) if dtypes else F64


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
