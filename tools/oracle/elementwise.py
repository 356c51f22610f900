"""Ufuncs, operators, casts and whole-array comparisons."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from arrayfuse import _core

from . import departures
from .draw import (
    ANYTHING,
    LITERALS,
    SUMMABLE,
    Draw,
    Fill,
    moderate,
    ties,
)
from .dtypes import (
    BOOL,
    C32,
    DTYPES,
    F64,
    INTEGERS,
    DType,
    Values,
    from_parts,
    is_exact,
    rounded,
    roundoff,
    ulp,
    widened,
)
from .model import Arguments, Expected, Function, exactly, made
from .operation import PAIRS, Operation, Reference, shared, twins

# The documented bound for real functions.
ULPS = 4
# A complex function is a few real ones. Its error is measured against the result's magnitude.
COMPLEX_ULPS = 8


def prepared(function: Function, *operands: Values) -> tuple[DType, list[Values]]:
    """The dtype of NumPy's result, and the operands as it rounds them for that."""
    dtype = np.asarray(function(*operands)).dtype
    is_complex = any(map(np.iscomplexobj, operands))
    working = np.result_type(dtype, C32) if is_complex else dtype
    return dtype, [np.asarray(operand, working) for operand in operands]


def same(function: Function, *operands: Values) -> Expected:
    """NumPy's result, bit for bit."""
    return replace(exactly(function(*operands)), inputs=operands)


def same_as(formula: Function) -> Reference:
    """For a departure: NumPy gives only the dtype."""
    return lambda function, *operands: same(formula, *prepared(function, *operands)[1])


def near(
    formula: Function | None = None, ulps: float = ULPS, slack: Function | None = None
) -> Reference:
    """Within `ulps` of the result in long doubles, plus any `slack` for ill conditioning."""

    def judge(function: Function, *operands: Values) -> Expected:
        dtype, inputs = prepared(function, *operands)
        if is_exact(dtype):
            return same(function, *operands)
        wide = [*map(departures.without_needless_overflow, inputs)]
        values = np.asarray((formula or function)(*wide))
        allowed = max(ulps, COMPLEX_ULPS) if np.iscomplexobj(values) else ulps
        tolerance = allowed * ulp(dtype, values) + (slack(dtype, values, *wide) if slack else 0)
        excused = partial(departures.c99_unspecified_sign, values)
        return Expected(
            dtype, values, tolerance, excused if dtype.kind == "c" else None, inputs=operands
        )

    return judge


def by_kind(of_reals: Reference, of_complexes: Reference) -> Reference:
    return lambda function, *operands: (
        of_complexes if any(map(np.iscomplexobj, operands)) else of_reals
    )(function, *operands)


def from_math(function: Callable[[float], float], at_fault: Callable[[float], float]) -> Function:
    """`at_fault` gives C's value where `math` raises instead."""

    def one(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return at_fault(x)

    return lambda x: np.vectorize(one, otypes=[float])(x.astype(float))


def gamma_at_fault(x: float) -> float:
    """Its poles below 0 have no sign. Elsewhere it has overflowed, or is at the pole at 0."""
    return math.nan if x <= -1 else math.copysign(math.inf, x)


def ln_gamma_slack(dtype: DType, result: Values, x: Values) -> Values:
    """Below 0 the value is a difference of larger terms, and CUDA gives no bound near its roots.
    Near 1 and 2 it is `math.lgamma` that is good only to a few units in the last place of 1."""
    terms = np.where((x > -24) & (x < -2), 1 + np.abs(x * np.log(np.abs(x))), 0)
    return 8 * roundoff(dtype) * terms + 32 * roundoff(F64) * np.maximum(1, np.abs(result))


def power_slack(dtype: DType, result: Values, a: Values, b: Values) -> Values:
    """A complex power is `exp(b ln a)`, so the rounding of that exponent is a relative error."""
    exponent = np.nan_to_num(np.abs(b * np.log(a)), nan=0, posinf=0)
    return np.nan_to_num(COMPLEX_ULPS * roundoff(dtype) * exponent * np.abs(result), posinf=np.inf)


def real_power(a: Values, b: Values) -> Values:
    """On x86, glibc's long double `pow` takes -inf to the power -2^63 for infinite."""
    of_infinity = departures.c99_power(a.astype(float), b.astype(float))
    return np.where(np.isinf(a), of_infinity, np.power(a, b))


def exp2_slack(dtype: DType, result: Values, z: Values) -> Values:
    return power_slack(dtype, result, np.longdouble(2), z.imag) if np.iscomplexobj(z) else 0


def ln_1p(x: Values) -> Values:
    """NumPy's complex `log1p` adds 1 first, which loses a small operand even in long double."""
    if not np.iscomplexobj(x):
        return np.log1p(x)
    real = np.log1p(x.real * (2 + x.real) + x.imag**2) / 2
    return np.where(np.abs(x) < 0.25, from_parts(real, np.log1p(x).imag), np.log1p(x))


def rem_euclid(a: Values, b: Values) -> Values:
    remainder = np.fmod(a, b)
    return np.where(remainder < 0, remainder + np.abs(b), remainder)


def logaddexp_slack(dtype: DType, result: Values, a: Values, b: Values) -> Values:
    """The greater operand is one of two terms, which cancel if it is negative."""
    terms = np.abs(result) - np.minimum(np.maximum(a, b), 0)
    return ULPS * (ulp(dtype, terms) - ulp(dtype, result))


def power(function: Function, base: Values, exponent: Values) -> Expected | list[Expected]:
    """A real float to the scalar power 2 has the bits of its square."""
    is_square = not isinstance(exponent, np.ndarray) and exponent == 2
    of_reals = same_as(lambda x, _: np.square(x)) if is_square else near(real_power)
    return by_kind(of_reals, complex_power)(function, base, exponent)


def complex_power(function: Function, *operands: Values) -> Expected:
    """NumPy's own bits are right too. It multiplies out whole powers, which near 1 loses more."""
    expected, numpys = near(np.power, slack=power_slack)(function, *operands), function(*operands)
    assert isinstance(expected, Expected)
    is_open = partial(departures.c99_unspecified_sign, expected.values)
    return replace(expected, excused=lambda actual: is_open(actual) | (actual == numpys))


def checked_power(function: Function, *operands: Values) -> Expected | list[Expected]:
    departures.check_exponent(*operands)
    return power(function, *operands)


def reciprocal(function: Function, x: Values) -> Expected:
    """That of the integer 0 is 0, where NumPy leaves it to the processor."""
    expected = same(function, x)
    return replace(expected, values=expected.values * (x != 0)) if is_exact(x.dtype) else expected


def copysign(function: Function, x: Values, signs: Values) -> Expected:
    """A NaN that is cast to another dtype may lose its sign, as it may in arithmetic."""
    expected = same(function, x, signs)
    is_free = np.isnan(signs) & (np.asarray(signs).dtype != expected.dtype)
    return replace(expected, excused=lambda actual: is_free & (actual == -expected.values))


def each(judge: Reference, names: str) -> dict[str, Reference]:
    return dict.fromkeys(names.split(), judge)


same_if_real = by_kind(same, near())
minimum, maximum = map(departures.with_ordered_zeros, (np.minimum, np.maximum))

UNARY = {
    **each(same, "negative positive invert logical_not fabs floor ceil rint round trunc signbit"),
    **each(same, "isnan isinf isfinite real imag conjugate"),
    **each(same_if_real, "absolute sign sqrt square"),
    **each(near(), "cbrt exp log log2 log10 sin cos tan arcsin arccos arctan angle"),
    **each(near(), "sinh cosh tanh arcsinh arccosh arctanh"),
    "reciprocal": by_kind(reciprocal, near(lambda x: 1 / x)),
    "exp2": near(slack=exp2_slack),
    "expm1": near(departures.expm1),
    "log1p": near(ln_1p),
}
BINARY = {
    **each(same, "add subtract floor_divide remainder fmod left_shift right_shift"),
    **each(same, "bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor"),
    **each(same, "equal not_equal less less_equal greater greater_equal"),
    **each(same_if_real, "multiply divide"),
    **each(near(), "arctan2 hypot"),
    "power": checked_power,
    "float_power": power,
    "minimum": same_as(minimum),
    "maximum": same_as(maximum),
    "logaddexp": near(slack=logaddexp_slack),
    "copysign": copysign,
    "nextafter": same_as(departures.c99_next_after),
}
if unlisted := _core.ELEMENTWISE.keys() - UNARY.keys() - BINARY.keys():
    raise LookupError(f"these ufuncs have no row: {unlisted}")

# Each operator's name in Python, and its ufunc.
OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "left_shift",
    "rshift": "right_shift",
}


def of_floats(judge: Reference, is_real: bool = True) -> Reference:
    """For a function that NumPy lacks. `judge` has its formula."""

    def reference(*operands: Values) -> Expected | list[Expected]:
        if is_real:
            departures.check_real(*operands)
        return judge(lambda x, *_: x, *departures.promoted(*operands, in_floats=True))

    return reference


def of_reals(formula: Function, in_floats: bool = False) -> Reference:
    """The same, for one that is exact."""

    def reference(*operands: Values) -> Expected:
        departures.check_real(*operands)
        return same(formula, *departures.promoted(*operands, in_floats=in_floats))

    return reference


OWN_UNARY = {
    "rsqrt": of_floats(near(lambda x: np.where(np.isinf(np.sqrt(x)), 0, 1 / np.sqrt(x))), False),
    # The library's bound (CUDA's, for the last three), plus that of `math` itself.
    "erf": of_floats(near(from_math(math.erf, abs), ULPS + 1)),
    "erfc": of_floats(near(from_math(math.erfc, abs), 5 + 5)),
    "gamma": of_floats(near(from_math(math.gamma, gamma_at_fault), 10 + 10)),
    "ln_gamma": of_floats(near(from_math(math.lgamma, lambda _: math.inf), 6, ln_gamma_slack)),
    "sigmoid": of_floats(near(lambda x: 1 / (1 + np.exp(-x)))),
    "softplus": of_floats(near(lambda x: np.logaddexp(x, 0))),
    "relu": of_reals(lambda x: maximum(x, np.zeros_like(x))),
}
OWN_BINARY = {"rem_euclid": of_reals(rem_euclid), "complex": of_reals(from_parts, in_floats=True)}


def fills_for(name: str, *dtypes: DType) -> tuple[Fill, ...]:
    """Where a complex product overflows on the way, NumPy's result varies with the processor."""
    is_product = name in ("multiply", "square", "power", "float_power")
    return SUMMABLE if is_product and any(dtype.kind == "c" for dtype in dtypes) else ANYTHING


def one(name: str, draw: Draw, dtype: DType, fill: int) -> Arguments:
    fills = fills_for(name, dtype)
    return (draw.array(dtype, draw.shape(huge=0.005), [fills[fill % len(fills)]]),)


def two(name: str, draw: Draw, a: DType, b: DType | float, scalar: str = "") -> Arguments:
    """`b` is a dtype, or else the operand itself."""
    if not isinstance(b, np.dtype):
        return draw.array(a, draw.shape(), fills_for(name, a)), b
    if name == "power" and scalar and b.kind == "i":
        # A scalar that does not fit is a second fault.
        draw.mistakes.append(OverflowError)
    shape, fills = draw.shape(huge=0.01 if a == b else 0), fills_for(name, a, b)
    if scalar == "left":
        return draw.scalar(a, fills), draw.array(b, shape, fills)
    if scalar == "right":
        return draw.array(a, shape, fills), draw.scalar(b, fills)
    shapes = [shape, draw.partner(shape)]
    first, second = shapes[::-1] if draw.chance(0.25) else shapes
    operands = draw.array(a, first, fills), draw.array(b, second, fills)
    if name == "power" and b.kind == "i" and draw.chance(0.9):
        # One negative exponent would have every power of integers refused.
        np.abs(operands[1].stored | 1, out=operands[1].stored, where=operands[1].stored < 0)
    return operands


def written(name: str) -> Function:
    return lambda np, a, b: getattr(operator, f"__{name}__")(a, b)


def with_target(ufunc: str, draw: Draw, a: DType, b: DType, scalar: str = "") -> Arguments:
    """A broadcast array cannot be written."""
    target, operand = two(ufunc, draw, a, b, scalar)
    return draw.view(made(np, target)), operand


def in_place(ufunc: str) -> Reference:
    """NumPy's own update says whether it is allowed. The result is rounded to the target."""

    def judge(function: Function, target: Values, operand: Values) -> Expected:
        result = BINARY[ufunc](getattr(np, ufunc), target.copy(), operand)
        assert isinstance(result, Expected)
        dtype = function(target, operand).dtype
        if result.tolerance is None:
            return replace(result, dtype=dtype, values=rounded(dtype, result.values))
        return replace(
            result, dtype=dtype, tolerance=result.tolerance + ulp(dtype, result.values) / 2
        )

    return judge


def array_and_two_operands(draw: Draw, first: DType, dtype: DType) -> Arguments:
    shape = draw.shape(huge=0.01)

    def operand() -> Values:
        if draw.chance(0.4):
            # Where a Python integer does not fit, the package's `where` raises and NumPy's wraps.
            value = draw.scalar(draw.pick(LITERALS))
            return value % 100 if type(value) is int else value
        return draw.array(dtype if draw.chance(0.7) else draw.pick(DTYPES), draw.partner(shape))

    return draw.array(first, shape), operand(), operand()


def cast(function: Function, x: Values, dtype: DType) -> Expected:
    """NumPy leaves it to the processor what becomes of a float that an integer does not hold."""
    expected = replace(exactly(function(x, dtype)), inputs=(x,))
    if is_exact(x.dtype) or dtype not in INTEGERS:
        return expected
    return replace(expected, excused=lambda _: np.trunc(widened(x.real)) != expected.values)


def lookalikes(draw: Draw, a: DType, b: DType) -> Arguments:
    """Two arrays that are equal, or that differ in one place."""
    values = draw.values(a, draw.shape(), (ties, moderate, *SUMMABLE))
    others = np.array(rounded(b, values))
    if others.size and draw.chance(0.5):
        others.flat[draw.between(0, others.size - 1)] = 1
    return draw.view(values), draw.view(others)


def with_tolerances(draw: Draw, a: DType, b: DType) -> Arguments:
    return *lookalikes(draw, a, b), draw.pick((0.0, 1e-5, 0.31)), draw.pick((0.0, 1e-8, 1.27))


EACH_FILL = list(product(DTYPES, range(len(ANYTHING)))) * 2
RIGHT_SCALARS = [(*pair, "right") for pair in PAIRS]
ALL_PAIRS = [*twins(6), *PAIRS, *RIGHT_SCALARS]
SOME_PAIRS = [*twins(3), *PAIRS[::3], *RIGHT_SCALARS[::5]]
EITHER_SIDE = [*SOME_PAIRS, *product(LITERALS, DTYPES, ["left"])]
# The whole and half exponents that are multiplied out, and their neighbours.
SMALL_POWERS = list(product(DTYPES, [n / 2 if n % 2 else n // 2 for n in range(-10, 13)]))
COMPARABLE = [*twins(4), *product(LITERALS, LITERALS)]

OPERATIONS = [
    *(shared(name, partial(one, name), EACH_FILL, judge=judge) for name, judge in UNARY.items()),
    *(
        shared(name, partial(two, name), ALL_PAIRS + SMALL_POWERS * (name == "power"), judge=judge)
        for name, judge in BINARY.items()
    ),
    *(
        shared(f"__{name}__", partial(two, ufunc), EITHER_SIDE, written(name), BINARY[ufunc])
        for name, ufunc in OPERATORS.items()
    ),
    *(
        shared(
            f"__i{name}__",
            partial(with_target, ufunc),
            SOME_PAIRS,
            written(f"i{name}"),
            in_place(ufunc),
        )
        for name, ufunc in OPERATORS.items()
    ),
    *(
        Operation(name, partial(one, name), EACH_FILL, partial(_core.unary, name), reference)
        for name, reference in OWN_UNARY.items()
    ),
    *(
        Operation(
            name, partial(two, name), [*twins(6), *PAIRS], partial(_core.binary, name), reference
        )
        for name, reference in OWN_BINARY.items()
    ),
    shared("astype", lambda d, a, b: (d.array(a, d.shape(huge=0.005)), b), PAIRS * 4, judge=cast),
    shared("where", array_and_two_operands, list(product([BOOL], DTYPES)) * 12),
    shared("clip", array_and_two_operands, twins(12), judge=same_as(departures.clip)),
    shared("array_equal", lookalikes, COMPARABLE),
    shared("allclose", with_tolerances, COMPARABLE),
]
