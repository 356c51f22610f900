"""Dtypes, constants and questions about them. The objects are NumPy's own."""

import builtins
from typing import Any

import numpy
from numpy import (
    False_,
    ScalarType,
    True_,
    bool,
    bool_,
    byte,
    bytes_,
    cdouble,
    character,
    clongdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    datetime64,
    double,
    dtype,
    dtypes,
    e,
    euler_gamma,
    exceptions,
    flexible,
    float16,
    float32,
    float64,
    floating,
    generic,
    geterr,
    half,
    index_exp,
    inexact,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    isdtype,
    little_endian,
    long,
    longdouble,
    longlong,
    nan,
    ndindex,
    newaxis,
    number,
    object_,
    pi,
    promote_types,
    s_,
    short,
    signedinteger,
    single,
    str_,
    timedelta64,
    typecodes,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    unsignedinteger,
    ushort,
    void,
)

from ._base import ArrayLike, to_host, unsupported
from ._core import Array, scalar

__all__ = [
    "False_",
    "ScalarType",
    "True_",
    "bool",
    "bool_",
    "byte",
    "bytes_",
    "can_cast",
    "cdouble",
    "character",
    "clongdouble",
    "common_type",
    "complex128",
    "complex64",
    "complexfloating",
    "csingle",
    "datetime64",
    "double",
    "dtype",
    "dtypes",
    "e",
    "errstate",
    "euler_gamma",
    "exceptions",
    "finfo",
    "flexible",
    "float16",
    "float32",
    "float64",
    "floating",
    "generic",
    "geterr",
    "half",
    "iinfo",
    "index_exp",
    "inexact",
    "inf",
    "int16",
    "int32",
    "int64",
    "int8",
    "int_",
    "intc",
    "integer",
    "intp",
    "iscomplexobj",
    "isdtype",
    "isrealobj",
    "isscalar",
    "issubdtype",
    "iterable",
    "little_endian",
    "long",
    "longdouble",
    "longlong",
    "min_scalar_type",
    "nan",
    "ndindex",
    "newaxis",
    "number",
    "object_",
    "pi",
    "promote_types",
    "result_type",
    "s_",
    "seterr",
    "short",
    "signedinteger",
    "single",
    "str_",
    "timedelta64",
    "typecodes",
    "ubyte",
    "uint",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "uintc",
    "uintp",
    "ulong",
    "ulonglong",
    "unsignedinteger",
    "ushort",
    "void",
]


def _dtype_of(x: Any) -> Any:
    return x.dtype if isinstance(x, Array) else x


def _stand_in(x: ArrayLike) -> Any:
    """Something of the same dtype that NumPy can look at without reading our values."""
    if isinstance(x, list | tuple):
        return [_stand_in(item) for item in x]
    return numpy.broadcast_to(x.dtype.type(), x.shape) if isinstance(x, Array) else x


def finfo(dtype: Any) -> "numpy.finfo[Any]":
    """The precision and range of a floating dtype, or of an array's."""
    return numpy.finfo(_dtype_of(dtype))


def iinfo(int_type: Any) -> "numpy.iinfo[Any]":
    """The range of an integer dtype, or of an array's."""
    return numpy.iinfo(_dtype_of(int_type))


def result_type(*arrays_and_dtypes: Any) -> dtype[Any]:
    """The dtype to which arithmetic would promote these."""
    return numpy.result_type(*map(_dtype_of, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> builtins.bool:
    """Whether the rule `casting` allows a cast."""
    return numpy.can_cast(_dtype_of(from_), to, casting)


def issubdtype(arg1: Any, arg2: Any) -> builtins.bool:
    """Whether the first is the second, or belongs to that family of dtypes."""
    return numpy.issubdtype(_dtype_of(arg1), _dtype_of(arg2))


def common_type(*arrays: ArrayLike) -> Any:
    """The floating or complex type that suits all the arrays."""
    return numpy.common_type(*map(_stand_in, arrays))


def min_scalar_type(a: ArrayLike, /) -> dtype[Any]:
    """The smallest dtype that holds a single number, and an array's own."""
    return a.dtype if isinstance(a, Array) and a.ndim else numpy.min_scalar_type(to_host(a))


def isscalar(element: object) -> builtins.bool:
    """Whether it is a single number or a string. An array with no axes is not."""
    return isinstance(element, scalar) or numpy.isscalar(element)


def iterable(y: object) -> builtins.bool:
    """Whether a loop can go over it."""
    return y.ndim > 0 if isinstance(y, Array) else numpy.iterable(y)


def iscomplexobj(x: ArrayLike) -> builtins.bool:
    """Whether the dtype is complex, whatever the values."""
    return x.dtype.kind == "c" if isinstance(x, Array) else numpy.iscomplexobj(_stand_in(x))


def isrealobj(x: ArrayLike) -> builtins.bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def _check_responses(responses: dict[str, Any]) -> None:
    for response in ("raise", "call"):
        if response in responses.values():
            unsupported(f"{response!r} as the response to a floating-point error")


def errstate(**responses: Any) -> numpy.errstate:
    """A context in which NumPy's own warnings change. Our kernels never warn."""
    _check_responses(responses)
    return numpy.errstate(**responses)


def seterr(all: Any = None, **responses: Any) -> Any:
    """Changes NumPy's own warnings, and returns the old settings. Our kernels never warn."""
    _check_responses({"all": all, **responses})
    return numpy.seterr(all, **responses)
