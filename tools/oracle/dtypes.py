"""The dtypes, and how they round."""

from typing import Any

import numpy as np

# An array or a NumPy scalar. Its dtype is known only at run time.
Values = Any
DType = np.dtype[Any]

DTYPES: tuple[DType, ...] = tuple(
    map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "e", "f", "d", "F", "D"])
)
BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, C32, C64 = DTYPES
INTEGERS = DTYPES[1:9]


def is_exact(dtype: DType) -> bool:
    return dtype.kind in "biu"


def real_of(dtype: DType) -> DType:
    return np.empty(0, dtype).real.dtype


def digits(dtype: DType) -> int:
    """The bits of a float's significand."""
    return int(np.finfo(dtype).nmant) + 1


def roundoff(dtype: DType) -> float:
    """The greatest relative error of one rounding."""
    return 2.0 ** -digits(dtype)


def ulp(dtype: DType, values: Values) -> Values:
    """The spacing of the dtype's numbers at the magnitude of each value."""
    limits = np.finfo(dtype)
    magnitude = np.clip(np.abs(widened(values)), limits.smallest_normal, limits.max)
    return np.ldexp(np.longdouble(1), np.frexp(magnitude)[1] - digits(dtype))


def rounded(dtype: DType, values: Values) -> Values:
    """`values` in the dtype, rounded once."""
    values = np.asarray(values).real if dtype.kind in "iuf" else np.asarray(values)
    # NumPy takes a long double to F16 in two roundings.
    if dtype == F16 and values.dtype == np.longdouble:
        spacing = ulp(dtype, values)
        values = np.where(np.isfinite(values), np.rint(values / spacing) * spacing, values)
    return values.astype(dtype)


def widened(values: Values) -> Values:
    """`values` as long doubles, whose rounding is too fine to count against the package."""
    return np.asarray(values).astype(np.clongdouble if np.iscomplexobj(values) else np.longdouble)


def magnitudes(values: Values) -> Values:
    """Without NaNs and infinities, which would excuse any error in a number's other part."""
    return np.abs(np.nan_to_num(widened(values), nan=0, posinf=0, neginf=0))


def from_parts(real: Values, imag: Values) -> Values:
    """Unlike `real + 1j * imag`, this keeps infinities and the signs of zeros."""
    result = np.empty(np.broadcast(real, imag).shape, np.result_type(real, imag, np.complex64))
    result.real, result.imag = real, imag
    return result
