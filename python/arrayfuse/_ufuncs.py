"""NumPy's ufuncs: those that are one of the library's operations, and those composed of several."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from . import _core
from ._base import ArrayLike, cast, method
from ._core import ndarray, select
from ._ufunc_type import in_loop, ufunc

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_count",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "divmod",
    "equal",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "gcd",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "lcm",
    "ldexp",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log10",
    "log1p",
    "log2",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "modf",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "rad2deg",
    "radians",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "spacing",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
    "ufunc",
]


def _native(name: str) -> ufunc:
    return ufunc(getattr(numpy, name), _core.ELEMENTWISE[name])


def _composed(body: Callable[..., Any]) -> ufunc:
    """The ufunc with the name of `body`, which gets operands of the dtypes that NumPy works in."""
    twin = getattr(numpy, body.__name__)
    result = ufunc(twin, lambda *operands: body(*in_loop(twin, operands)))
    result.__doc__ = body.__doc__
    return result


absolute = _native("absolute")
add = _native("add")
arccos = _native("arccos")
arccosh = _native("arccosh")
arcsin = _native("arcsin")
arcsinh = _native("arcsinh")
arctan = _native("arctan")
arctan2 = _native("arctan2")
arctanh = _native("arctanh")
bitwise_and = _native("bitwise_and")
bitwise_or = _native("bitwise_or")
bitwise_xor = _native("bitwise_xor")
cbrt = _native("cbrt")
ceil = _native("ceil")
conjugate = _native("conjugate")
copysign = _native("copysign")
cos = _native("cos")
cosh = _native("cosh")
divide = _native("divide")
equal = _native("equal")
exp = _native("exp")
exp2 = _native("exp2")
expm1 = _native("expm1")
fabs = _native("fabs")
float_power = _native("float_power")
floor = _native("floor")
floor_divide = _native("floor_divide")
fmod = _native("fmod")
greater = _native("greater")
greater_equal = _native("greater_equal")
hypot = _native("hypot")
invert = _native("invert")
isfinite = _native("isfinite")
isinf = _native("isinf")
isnan = _native("isnan")
left_shift = _native("left_shift")
less = _native("less")
less_equal = _native("less_equal")
log = _native("log")
log10 = _native("log10")
log1p = _native("log1p")
log2 = _native("log2")
logaddexp = _native("logaddexp")
logical_and = _native("logical_and")
logical_not = _native("logical_not")
logical_or = _native("logical_or")
logical_xor = _native("logical_xor")
maximum = _native("maximum")
minimum = _native("minimum")
multiply = _native("multiply")
negative = _native("negative")
nextafter = _native("nextafter")
not_equal = _native("not_equal")
positive = _native("positive")
power = _native("power")
reciprocal = _native("reciprocal")
remainder = _native("remainder")
right_shift = _native("right_shift")
rint = _native("rint")
sign = _native("sign")
signbit = _native("signbit")
sin = _native("sin")
sinh = _native("sinh")
sqrt = _native("sqrt")
square = _native("square")
subtract = _native("subtract")
tan = _native("tan")
tanh = _native("tanh")
trunc = _native("trunc")


@_composed
def fmax(a: ndarray, b: ndarray) -> ndarray:
    """The greater of each pair, where a NaN loses to any number."""
    return select((a >= b) | isnan(b), a, b)


@_composed
def fmin(a: ndarray, b: ndarray) -> ndarray:
    """The lesser of each pair, where a NaN loses to any number."""
    return select((a <= b) | isnan(b), a, b)


@functools.cache
def _ratio(numerator: float, denominator: float, dtype: Any) -> tuple[float, Any]:
    """The ratio, and the dtype in which NumPy rounds it: `dtype`, or at least float32."""
    working = numpy.promote_types(dtype, numpy.float32)
    return float(working.type(numerator) / denominator), working


def _rescaled(x: ndarray, numerator: float, denominator: float) -> ndarray:
    ratio, working = _ratio(numerator, denominator, x.dtype)
    return cast(cast(x, working) * ratio, x.dtype)


@_composed
def deg2rad(x: ndarray) -> ndarray:
    """Degrees as radians."""
    return _core.to_scalar(_rescaled(x, math.pi, 180))


@_composed
def rad2deg(x: ndarray) -> ndarray:
    """Radians as degrees."""
    return _core.to_scalar(_rescaled(x, 180, math.pi))


@_composed
def heaviside(x: ndarray, at_zero: ndarray) -> ndarray:
    """The step from 0 for negative `x` to 1 for positive."""
    return select(x == 0, at_zero, select(isnan(x), x, cast(x > 0, x.dtype)))


@_composed
def logaddexp2(a: ndarray, b: ndarray) -> ndarray:
    """`log2(2**a + 2**b)`, without overflow."""
    return select(a == b, a + 1, maximum(a, b) + log1p(exp2(-absolute(a - b))) / math.log(2))


@_composed
def divmod(a: ndarray, b: ndarray) -> tuple[ndarray, ndarray]:
    """`a // b` and `a % b`."""
    return a // b, a % b


@_composed
def modf(x: ndarray) -> tuple[ndarray, ndarray]:
    """The fraction and the whole part, both with the sign of `x`."""
    whole = trunc(x)
    return copysign(select(isinf(x), 1 / x, x - whole), x), whole


def _times_power_of_two(x: ndarray, exponent: ndarray) -> ndarray:
    """In two steps, since the power alone may be out of range. Both are float64."""
    half = trunc(exponent * 0.5)
    result: ndarray = x * exp2(half) * exp2(exponent - half)
    return result


def _split(x: ndarray) -> tuple[ndarray, ndarray]:
    """As `frexp`, with both parts in float64."""
    x = cast(x, numpy.float64)
    is_ordinary = isfinite(x) & (x != 0)
    guess = select(is_ordinary, floor(log2(absolute(x))) + 1, _core.array(0.0, None, x.device))
    # Near a power of two, the logarithm may have rounded to its other side.
    size = absolute(_times_power_of_two(x, -guess))
    exponent = guess + (is_ordinary & (size >= 1)) - (is_ordinary & (size < 0.5))
    return _times_power_of_two(x, -exponent), exponent


@_composed
def frexp(x: ndarray) -> tuple[ndarray, ndarray]:
    """The mantissa, from a half to 1 in size, and the exponent of 2 that give `x`."""
    mantissa, exponent = _split(x)
    return _core.to_scalar(cast(mantissa, x.dtype)), _core.to_scalar(cast(exponent, numpy.int32))


@_composed
def ldexp(x: ndarray, n: ndarray) -> ndarray:
    """`x * 2**n`, rounded once."""
    wide, n = cast(x, numpy.float64), cast(n, numpy.float64)
    if x.dtype == numpy.float64:
        # Up to two steps bring the power into range. One down leaves room for 53 bits, so
        # that only the last product can round.
        for _ in range(2):
            is_high, is_low = n > 1023, n < -1022
            wide = select(is_high, wide * 2.0**1023, select(is_low, wide * 2.0**-969, wide))
            n = select(is_high, n - 1023, select(is_low, n + 969, n))
    return _core.to_scalar(cast(wide * exp2(minimum(maximum(n, -1022), 1023)), x.dtype))


@_composed
def spacing(x: ndarray) -> ndarray:
    """The step from `x` to the next float away from zero. For float16 it is the step upwards."""
    if x.dtype == numpy.float16:
        step = nextafter(x, math.inf) - x
    else:
        step = select(x < 0, nextafter(x, -math.inf), nextafter(x, math.inf)) - x
    return select(isinf(x), x - x, step)


def _magnitude(x: ndarray) -> ndarray:
    """An integer's size as an unsigned one, which holds that of the lowest too."""
    return cast(absolute(x), f"u{x.dtype.itemsize}")


@_composed
def gcd(a: ndarray, b: ndarray) -> ndarray:
    """The greatest common divisor."""
    dtype, a, b = a.dtype, _magnitude(a), _magnitude(b)
    # Euclid's algorithm takes fewer than 1.5 steps a bit. `x % 0` is 0, so a finished pair stays.
    for step in range(12 * dtype.itemsize + 1):
        # Most pairs finish long before that. A compiled function cannot look.
        if step and step % 6 == 0 and not _core.is_recording():
            _core.eval((a, b))
            if not b.any():
                break
        a, b = select(b == 0, a, b), a % b
    return _core.to_scalar(cast(a, dtype))


@_composed
def lcm(a: ndarray, b: ndarray) -> ndarray:
    """The least common multiple."""
    multiple = _magnitude(a) // _magnitude(gcd(a, b)) * _magnitude(b)
    return _core.to_scalar(cast(multiple, a.dtype))


@_composed
def bitwise_count(x: ndarray) -> ndarray:
    """How many bits of the absolute value are set."""
    # Neighbouring counts are added: of single bits, of pairs, of fours, and then all the bytes.
    bits = _magnitude(x)
    width = 8 * bits.dtype.itemsize
    ones = (1 << width) // 255  # a 1 in each byte
    bits = bits - ((bits >> 1) & 0x55 * ones)
    bits = (bits & 0x33 * ones) + ((bits >> 2) & 0x33 * ones)
    bits = (bits + (bits >> 4)) & 0x0F * ones
    return _core.to_scalar(cast((bits * ones) >> (width - 8), numpy.uint8))


abs = absolute
acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = invert
bitwise_left_shift = left_shift
bitwise_not = invert
bitwise_right_shift = right_shift
conj = conjugate
degrees = rad2deg
mod = remainder
pow = power
radians = deg2rad
true_divide = divide


@method
def __divmod__(self: ndarray, other: ArrayLike) -> Any:
    return divmod(self, other)


@method
def __rdivmod__(self: ndarray, other: ArrayLike) -> Any:
    return divmod(other, self)
