"""The library's dtypes, and how NumPy holds and rounds them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

# An array or a NumPy scalar. Its dtype is known only at run time.
Values = Any


class Kind(IntEnum):
    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    COMPLEX = 3


@dataclass(frozen=True, repr=False)
class DType:
    name: str
    numpy: np.dtype[Any]

    def __repr__(self) -> str:
        return self.name

    @property
    def kind(self) -> Kind:
        return Kind({"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}[self.numpy.kind])

    @property
    def is_exact(self) -> bool:
        return self.kind <= Kind.INTEGER

    @property
    def real(self) -> "DType":
        return {C32: F32, C64: F64}.get(self, self)

    @property
    def complex(self) -> "DType":
        return C64 if self.real == F64 else C32

    @property
    def digits(self) -> int:
        """The bits of a float's significand."""
        return 8 if self == BF16 else int(np.finfo(self.numpy).nmant) + 1

    @property
    def roundoff(self) -> float:
        """The greatest relative error of one rounding."""
        return 2.0**-self.digits

    def ulp(self, values: Values) -> Values:
        """The spacing of this dtype's numbers at the magnitude of each value."""
        limits = np.finfo(self.numpy)
        magnitude = np.clip(np.abs(widened(values)), limits.smallest_normal, limits.max)
        return np.ldexp(np.longdouble(1), np.frexp(magnitude)[1] - self.digits)

    def rounded(self, values: Values) -> Values:
        """`values` in this dtype, rounded once."""
        values = np.asarray(values)
        if self.kind in (Kind.INTEGER, Kind.FLOAT):
            values = values.real
        # NumPy has no BF16, and takes a long double to F16 in two roundings.
        if self == BF16 or (self == F16 and values.dtype == np.longdouble):
            values = widened(values)
            spacing = self.ulp(values)
            values = np.where(np.isfinite(values), np.rint(values / spacing) * spacing, values)
        return values.astype(self.numpy)


BOOL = DType("Bool", np.dtype(bool))
I8, I16, I32, I64 = (DType(f"I{bits}", np.dtype(f"int{bits}")) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (DType(f"U{bits}", np.dtype(f"uint{bits}")) for bits in (8, 16, 32, 64))
F16, F32, F64 = (DType(f"F{bits}", np.dtype(f"float{bits}")) for bits in (16, 32, 64))
C32, C64 = (DType(f"C{bits}", np.dtype(f"complex{2 * bits}")) for bits in (32, 64))
# It travels as the F32 numbers that it can hold.
BF16 = DType("BF16", np.dtype(np.float32))

INTEGERS = (I8, I16, I32, I64, U8, U16, U32, U64)
NUMPY_DTYPES = (BOOL, *INTEGERS, F16, F32, F64, C32, C64)
DTYPES = (*NUMPY_DTYPES, BF16)
# The Rust types that may stand on the left of an operator.
LITERALS = (BOOL, I32, F64, C32, C64)

_BY_NUMPY_DTYPE = {dtype.numpy: dtype for dtype in NUMPY_DTYPES}


def from_numpy(dtype: np.dtype[Any], origin: DType | None = None) -> DType:
    """The dtype of a NumPy result. Its F32 is BF16 if that is what the operands stood for."""
    return BF16 if origin == BF16 and dtype == np.float32 else _BY_NUMPY_DTYPE[dtype]


def widened(values: Values) -> Values:
    """`values` as long doubles, whose rounding is too fine to count against the library."""
    return np.asarray(values).astype(np.clongdouble if np.iscomplexobj(values) else np.longdouble)


def from_parts(real: Values, imag: Values) -> Values:
    """Unlike `real + 1j * imag`, this keeps infinities and the signs of zeros."""
    result = np.empty(np.broadcast(real, imag).shape, np.result_type(real, imag, np.complex64))
    result.real, result.imag = real, imag
    return result
