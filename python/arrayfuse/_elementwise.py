"""Functions that work element by element, but that are not ufuncs in NumPy."""

import builtins
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from . import _core
from ._base import (
    ArrayLike,
    Function,
    cast,
    deliver,
    method,
    on_host,
    operand,
    promoted,
    to_host,
)
from ._core import Array, ndarray
from ._indexing import nonzero
from ._ufunc_type import NUMBERS, is_foreign
from ._ufuncs import (
    absolute,
    arctan2,
    isfinite,
    isinf,
    isnan,
    maximum,
    minimum,
    positive,
    rint,
    signbit,
    sin,
    trunc,
)

__all__ = [
    "angle",
    "around",
    "clip",
    "fix",
    "imag",
    "isclose",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
    "nan_to_num",
    "piecewise",
    "real",
    "real_if_close",
    "round",
    "select",
    "sinc",
    "vectorize",
    "where",
]


def _like_a_ufunc(function: Function) -> Function:
    """Leaves lone numbers, masked arrays, data frames and the like to NumPy's own function."""
    twin = on_host(getattr(numpy, function.__name__))

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if arguments and not isinstance(arguments[0], Array):
            given = (x for x in (*arguments, *keywords.values()) if x is not None)
            if is_foreign(arguments[0]) or all(isinstance(x, NUMBERS) for x in given):
                return twin(*arguments, **keywords)
        return function(*arguments, **keywords)

    return call  # type: ignore[return-value]


def _alike(x: ArrayLike, y: ArrayLike, beside: Array) -> Sequence[ndarray]:
    """As `promoted`, but quick for the usual pairs, and on the device of `beside`."""
    dtype: Any
    if isinstance(x, Array) and isinstance(y, Array):
        return (x, y) if x.dtype is y.dtype else promoted(x, y)  # type: ignore[return-value]
    if isinstance(x, Array) and type(y) in (int, float) and (dtype := x.dtype).kind in "fc":
        return x, _core.array(y, dtype, x.device)  # type: ignore[return-value]
    if isinstance(y, Array) and type(x) in (int, float) and (dtype := y.dtype).kind in "fc":
        return _core.array(x, dtype, y.device), y  # type: ignore[return-value]
    return [_core.array(it, None, beside.device) for it in promoted(x, y)]


# None would not do, as `where(mask, x, None)` asks for an array of objects.
_ABSENT = object()


def where(condition: ArrayLike, x: ArrayLike = _ABSENT, y: ArrayLike = _ABSENT, /) -> Any:
    """`x` where `condition` holds, and else `y`. With neither, as `nonzero`."""
    if not isinstance(condition, Array):
        device = next((it.device for it in (x, y) if isinstance(it, Array)), None)
        condition = _core.array(condition, None, device)
    if x is not _ABSENT and y is not _ABSENT:
        x, y = _alike(x, y, condition)
        result = _core.select(cast(condition, numpy.bool), x, y)
        return result if type(result) is ndarray else _core.array(result)
    if x is not _ABSENT or y is not _ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    return nonzero(condition)


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> ndarray:
    """At each place, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if not len(condlist):
        raise ValueError("select with an empty condition list is not possible")
    *choices, result = promoted(*choicelist, default)
    for condition, choice in reversed(list(zip(map(operand, condlist), choices, strict=True))):
        if condition.dtype != bool:
            raise TypeError("invalid entry in condlist: should be boolean ndarray")
        result = where(condition, choice, result)
    return result


def piecewise(
    x: ArrayLike, condlist: Any, funclist: Sequence[Any], *arguments: Any, **keywords: Any
) -> ndarray:
    """Each function, or constant, applied where its condition holds. One more covers the rest."""
    x, conditions = operand(x), _core.array(condlist, bool)
    if conditions.ndim == 0 or (conditions.ndim == 1 and x.ndim):
        conditions = conditions[None]
    masks = [conditions[at] for at in range(len(conditions))]
    if len(funclist) == len(masks) + 1:
        masks.append(~_core.any(conditions, [0], False))
    if len(funclist) != len(masks):
        count = len(masks)
        raise ValueError(
            f"with {count} condition(s), either {count} or {count + 1} functions are expected"
        )
    result = _core.zeros(x.shape, x.dtype, x.device)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := x[mask]).size:
            result[mask] = piece(values, *arguments, **keywords)
    return result


@method
@_like_a_ufunc
def clip(
    a: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Any = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    casting: Any = "same_kind",
) -> ndarray:
    """The values, raised to the lower bound and then lowered to the upper. Either may be None."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("a bound is given twice")
    a, low, high = operand(a), (min if a_min is None else a_min), (max if a_max is None else a_max)
    if a.dtype.kind in "iu":
        limits = numpy.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None and high is None:
        return positive(a, out=out, casting=casting)  # type: ignore[no-any-return]
    if low is not None and high is not None:
        if a.dtype.kind != "f" or type(low) not in (int, float):
            a, low, high = promoted(a, low, high)
        a, low = maximum(a, low), None
    bounded, bound = (minimum, high) if low is None else (maximum, low)
    return bounded(a, bound) if out is None else bounded(a, bound, out=out, casting=casting)  # type: ignore[no-any-return]


def _by_parts(function: Callable[[ndarray], ndarray], z: ndarray) -> ndarray:
    """A real function of a real array, or of each part of a complex one."""
    if z.dtype.kind != "c":
        return function(z)
    return _core.binary("complex", function(z.real), function(z.imag))


@method
@_like_a_ufunc
def round(a: ArrayLike, decimals: int = 0, out: Any = None) -> ndarray:
    """The nearest multiples of `10**-decimals`. A tie goes to the even one."""
    a, decimals = operand(a), operator.index(decimals)
    is_integer = a.dtype.kind in "iu"
    if decimals and a.dtype == bool:
        raise TypeError("a boolean array cannot be rounded to decimals")
    if is_integer and decimals >= 0:
        return deliver(_core.array(a), out)
    # Past 10**22 a float is inexact, and NumPy's is that of repeated multiplication.
    scale = math.prod([10.0] * builtins.min(abs(decimals), 309))

    def rounded(x: ndarray) -> Any:
        if decimals > 0:
            return rint(x * scale) / scale
        return rint(x / scale) * scale if decimals else rint(x)

    return deliver(cast(_by_parts(rounded, a), a.dtype if is_integer else None), out)


around = round


@_like_a_ufunc
def fix(x: ArrayLike, out: Any = None) -> ndarray:
    """The values rounded towards zero."""
    return deliver(trunc(operand(x)), out)


@_like_a_ufunc
def real(val: ArrayLike) -> ndarray:
    """A view of the real parts."""
    return operand(val).real


@_like_a_ufunc
def imag(val: ArrayLike) -> ndarray:
    """A view of the imaginary parts, or read-only zeros if the dtype is real."""
    return operand(val).imag


@_like_a_ufunc
def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    """The phase of each number, in radians or degrees."""
    z = operand(z)
    phase: ndarray = arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return phase * (180 / math.pi) if deg else phase


@_like_a_ufunc
def isreal(x: ArrayLike) -> ndarray:
    """Whether each imaginary part is zero."""
    return operand(x).imag == 0


@_like_a_ufunc
def iscomplex(x: ArrayLike) -> ndarray:
    """Whether each imaginary part is other than zero."""
    return operand(x).imag != 0


def real_if_close(a: ArrayLike, tol: float = 100) -> Any:
    """The real parts if all imaginary ones are below `tol`, which above 1 counts in epsilons."""
    a = operand(a)
    if a.dtype.kind != "c":
        return a
    bound = numpy.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if _core.all(absolute(a.imag) < bound, range(a.ndim), False) else a


@_like_a_ufunc
def isposinf(x: ArrayLike, out: Any = None) -> ndarray:
    """Whether each value is positive infinity."""
    return deliver(isinf(x) & ~signbit(x), out)


@_like_a_ufunc
def isneginf(x: ArrayLike, out: Any = None) -> ndarray:
    """Whether each value is negative infinity."""
    return deliver(isinf(x) & signbit(x), out)


@_like_a_ufunc
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Any:
    """Whether each `a` is within `atol + rtol * abs(b)` of its `b`."""
    a, b, rtol, atol = (
        x if isinstance(x, int | float | complex) else operand(x) for x in (a, b, rtol, atol)
    )
    if isinstance(b, Array):
        b = cast(b, numpy.result_type(b.dtype, 1.0))  # type: ignore[arg-type]
    elif isinstance(b, int):
        b = float(b)
    result: Any = (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b) | (a == b)
    return result | (isnan(a) & isnan(b)) if equal_nan else result


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> ndarray:
    """The values with numbers for NaN and the infinities, by default 0 and the dtype's extremes."""

    def finite(part: ndarray) -> ndarray:
        limits = numpy.finfo(part.dtype)
        result = part
        for is_hit, value in (
            (isnan(part), nan),
            (part == math.inf, float(limits.max) if posinf is None else posinf),
            (part == -math.inf, float(limits.min) if neginf is None else neginf),
        ):
            result = _core.select(is_hit, _core.array(value, part.dtype, part.device), result)
        return result

    a = operand(x)
    result = _by_parts(finite, a) if a.dtype.kind in "fc" else _core.array(a)
    is_in_place = not copy and isinstance(x, ndarray | numpy.ndarray)
    return _core.to_scalar(deliver(result, x if is_in_place else None))


@_like_a_ufunc
def sinc(x: ArrayLike) -> ndarray:
    """`sin(pi x) / (pi x)`, and 1 at 0."""
    phase = math.pi * operand(x)
    phase = where(phase != 0, phase, float(numpy.finfo(phase.dtype).eps))
    return sin(phase) / phase  # type: ignore[no-any-return]


class vectorize:
    """Calls a Python function for each element, on the host. It takes NumPy's options."""

    def __new__(cls, pyfunc: Any = None, *options: Any, **named: Any) -> Any:
        return functools.partial(cls, **named) if pyfunc is None else super().__new__(cls)

    def __init__(self, pyfunc: Callable[..., Any], *options: Any, **named: Any) -> None:
        @functools.wraps(pyfunc)
        def for_one(*arguments: Any, **keywords: Any) -> Any:
            return to_host(pyfunc(*arguments, **keywords))

        functools.update_wrapper(self, pyfunc, updated=())
        self.pyfunc = pyfunc
        self._for_all = on_host(numpy.vectorize(for_one, *options, **named))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._for_all(*arguments, **keywords)
