"""Operators, elementwise functions, casts and whole-array comparisons."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import product

import numpy as np

from . import departures
from .draw import ANYTHING, SUMMABLE, Draw, Fill, moderate, ties
from .dtypes import BF16, BOOL, DTYPES, F64, I32, LITERALS, DType, Kind, Values, from_parts, widened
from .model import Arguments, Expected, Operand, Refusal, exactly
from .operation import PAIRS, Operation, Reference, each_dtype, twins

Function = Callable[..., Values]

# The documented bound for real functions.
ULPS = 4
# A complex function is a few real ones. Its error is measured against the result's magnitude.
COMPLEX_ULPS = 8


def prepared(operands: tuple[Operand, ...], dtype: DType) -> tuple[Values, ...]:
    return tuple(departures.converted(operand, dtype) for operand in operands)


def exact(function: Function, in_floats: bool = False) -> Reference:
    """NumPy's result, bit for bit, in the operands' common dtype."""

    def reference(*operands: Operand) -> Expected:
        dtype = departures.common_dtype(operands)
        dtype = departures.inexact(dtype) if in_floats else dtype
        inputs = prepared(operands, dtype)
        return replace(exactly(function(*inputs), dtype), inputs=inputs)

    return reference


def near(function: Function, ulps: float = ULPS, slack: Function | None = None) -> Reference:
    """Within `ulps` of NumPy's long double result, plus any `slack` for ill conditioning."""

    def reference(*operands: Operand) -> Expected:
        dtype = departures.inexact(departures.common_dtype(operands))
        inputs = prepared(operands, dtype)
        wide = [departures.without_needless_overflow(values) for values in inputs]
        values = np.asarray(function(*wide))
        allowed = max(ulps, COMPLEX_ULPS) if np.iscomplexobj(values) else ulps
        tolerance = allowed * dtype.ulp(values) + (slack(dtype, values, *wide) if slack else 0)
        result = dtype if np.iscomplexobj(values) else dtype.real
        return Expected(result, values, tolerance, inputs=inputs)

    return reference


def circular(function: Function, slack: Function | None = None) -> Reference:
    """For the functions that C99 defines by way of `exp`, where a sign may be unspecified."""

    def reference(*operands: Operand) -> Expected:
        expected = near(function, slack=slack)(*operands)
        return replace(expected, excused=partial(departures.c99_unspecified_sign, expected.values))

    return reference


def by_kind(integers: Reference, floats: Reference, complexes: Reference) -> Reference:
    def reference(*operands: Operand) -> Expected:
        kind = departures.common_dtype(operands).kind
        return (integers, integers, floats, complexes)[kind](*operands)

    return reference


def exact_if_real(function: Function) -> Reference:
    return by_kind(exact(function), exact(function), near(function))


def rounded_once(function: Function) -> Reference:
    return by_kind(exact(function, in_floats=True), exact(function), near(function))


def comparison(function: Function) -> Reference:
    def reference(a: Operand, b: Operand) -> Expected:
        if departures.misfits(b, departures.common_dtype((a, b))):
            return exactly(function(a.values.astype(object), int(b.values), dtype=bool))
        return exact(function)(a, b)

    return reference


def real_only(function: Function) -> Function:
    """For functions that NumPy lacks, and that have no complex form."""

    def checked(*inputs: Values) -> Values:
        if any(map(np.iscomplexobj, inputs)):
            raise Refusal("DType", reason="the function is real")
        return function(*inputs)

    return checked


def from_math(function: Callable[[float], float], at_fault: Callable[[float], float]) -> Function:
    """`at_fault` gives C's value where `math` raises instead."""

    def one(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return at_fault(x)

    return real_only(lambda x: np.vectorize(one, otypes=[float])(x.astype(float)))


def gamma_at_fault(x: float) -> float:
    """Its poles below 0 have no sign. Elsewhere it has overflowed, or is at the pole at 0."""
    return math.nan if x <= -1 else math.copysign(math.inf, x)


def ln_gamma_slack(dtype: DType, result: Values, x: Values) -> Values:
    """Below 0 the value is a difference of larger terms, and CUDA gives no bound near its roots.
    Near 1 and 2 it is `math.lgamma` that is good only to a few units in the last place of 1."""
    terms = np.where((x > -24) & (x < -2), 1 + np.abs(x * np.log(np.abs(x))), 0)
    return 8 * dtype.roundoff * terms + 32 * F64.roundoff * np.maximum(1, np.abs(result))


def power_slack(dtype: DType, result: Values, a: Values, b: Values) -> Values:
    """A complex power is `exp(b ln a)`, so the rounding of that exponent is a relative error."""
    exponent = np.nan_to_num(np.abs(b * np.log(a)), nan=0, posinf=0)
    return np.nan_to_num(COMPLEX_ULPS * dtype.roundoff * exponent * np.abs(result), posinf=np.inf)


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
    return ULPS * (dtype.ulp(terms) - dtype.ulp(result))


def next_after(a: Operand, b: Operand) -> Expected:
    def in_bf16(x: Values, goal: Values) -> Values:
        """Its neighbour is the first at or past the neighbour in F32."""
        step = np.asarray(departures.c99_next_after(x, goal))
        outwards = np.where(np.abs(step) > np.abs(x), np.uint32(0xFFFF), np.uint32(0))
        return np.asarray((step.view(np.uint32) + outwards) & 0xFFFF0000).view(np.float32)

    is_bf16 = departures.common_dtype((a, b)) == BF16
    return exact(in_bf16 if is_bf16 else departures.c99_next_after, in_floats=True)(a, b)


def with_signs(draw: Draw, a: DType, b: DType, scalar: str = "") -> Arguments:
    x, signs = two("copysign", draw, a, b, scalar)
    return x, signs if a == b else departures.without_negative_nans(signs)


def assigning(operator: Reference) -> Reference:
    def reference(target: Operand, operand: Operand) -> Expected:
        result = operator(target, operand)
        departures.check_kind_of_update(target.dtype, result.dtype)
        if result.values.shape != target.shape:
            raise Refusal("Shape", reason="the result does not have the left side's shape")
        if result.tolerance is None:
            return replace(result, dtype=target.dtype, values=target.dtype.rounded(result.values))
        tolerance = result.tolerance + target.dtype.ulp(result.values) / 2
        return replace(result, dtype=target.dtype, tolerance=tolerance)

    return reference


def power(base: Operand, exponent: Operand) -> Expected:
    """A real float to the scalar power 2 has the bits of its square."""
    dtype = departures.common_dtype((base, exponent))
    if exponent.is_scalar and dtype.kind == Kind.FLOAT and exponent.values == 2:
        return exact(lambda x, _: np.square(x))(base, exponent)
    complexes = circular(np.power, slack=power_slack)
    return by_kind(exact(departures.truncating_power), near(real_power), complexes)(base, exponent)


def any_power(draw: Draw, a: DType, b: DType | int, scalar: str = "") -> Arguments:
    """`b` is the exponent's dtype, or its value in halves."""
    return small_power(draw, a, b) if isinstance(b, int) else two("pow", draw, a, b, scalar)


def as_operand(result: Expected) -> Operand:
    return Operand.whole(result.dtype, result.values)


minimum = exact(departures.with_ordered_zeros(np.minimum))
maximum = exact(departures.with_ordered_zeros(np.maximum))
relu = real_only(lambda x: departures.with_ordered_zeros(np.maximum)(x, np.zeros_like(x)))

UNARY: dict[str, Reference] = {
    "neg": exact(np.negative),
    "not": exact(np.invert),
    "abs": exact_if_real(np.abs),
    "sign": exact_if_real(np.sign),
    "sqrt": rounded_once(np.sqrt),
    "rsqrt": near(lambda x: np.where(np.isinf(np.sqrt(x)), 0, 1 / np.sqrt(x))),
    "cbrt": near(np.cbrt),
    "square": exact_if_real(np.square),
    "recip": rounded_once(lambda x: 1 / x),
    "exp": circular(np.exp),
    "exp2": near(np.exp2, slack=exp2_slack),
    "expm1": circular(departures.expm1),
    "ln": near(np.log),
    "ln_1p": near(ln_1p),
    "log2": near(np.log2),
    "log10": near(np.log10),
    "sin": circular(np.sin),
    "cos": circular(np.cos),
    "tan": near(np.tan),
    "asin": near(np.arcsin),
    "acos": near(np.arccos),
    "atan": near(np.arctan),
    "sinh": circular(np.sinh),
    "cosh": circular(np.cosh),
    "tanh": near(np.tanh),
    "asinh": near(np.arcsinh),
    "acosh": near(np.arccosh),
    "atanh": near(np.arctanh),
    # The library's bound (CUDA's, for the last three), plus that of `math` itself.
    "erf": near(from_math(math.erf, abs), ULPS + 1),
    "erfc": near(from_math(math.erfc, abs), 5 + 5),
    "gamma": near(from_math(math.gamma, gamma_at_fault), 10 + 10),
    "ln_gamma": near(from_math(math.lgamma, lambda _: math.inf), 6, ln_gamma_slack),
    "floor": exact(np.floor),
    "ceil": exact(np.ceil),
    "round": exact(departures.rounded),
    "trunc": exact(np.trunc),
    "relu": exact(relu),
    "sigmoid": near(real_only(lambda x: 1 / (1 + np.exp(-x)))),
    "is_nan": exact(np.isnan),
    "is_infinite": exact(np.isinf),
    "is_finite": exact(np.isfinite),
    "real": exact(np.real),
    "imag": exact(np.imag),
    "conj": exact(lambda x: x.conj()),
    "arg": near(np.angle),
    "softplus": near(lambda x: np.logaddexp(x, 0)),
    "sign_bit": exact(np.signbit),
}

OPERATORS: dict[str, Reference] = {
    "add": exact(np.add),
    "sub": exact(np.subtract),
    "mul": exact_if_real(np.multiply),
    "div": by_kind(exact(departures.truncating_divide), exact(np.divide), near(np.divide)),
    "rem": exact(departures.truncating_remainder),
    "bitand": exact(np.bitwise_and),
    "bitor": exact(np.bitwise_or),
    "bitxor": exact(np.bitwise_xor),
    "shl": exact(np.left_shift),
    "shr": exact(np.right_shift),
}

BINARY: dict[str, Reference] = {
    **OPERATORS,
    "rem_euclid": exact(rem_euclid),
    "pow": power,
    "atan2": near(np.arctan2),
    "hypot": near(np.hypot),
    "minimum": minimum,
    "maximum": maximum,
    "equal": comparison(np.equal),
    "not_equal": comparison(np.not_equal),
    "less": comparison(np.less),
    "less_equal": comparison(np.less_equal),
    "greater": comparison(np.greater),
    "greater_equal": comparison(np.greater_equal),
    "complex": exact(real_only(from_parts), in_floats=True),
    "floor_div": exact(np.floor_divide),
    "rem_floor": exact(np.remainder),
    "logaddexp": near(np.logaddexp, slack=logaddexp_slack),
    "copysign": exact(np.copysign, in_floats=True),
    "next_after": next_after,
}

# Where a complex product overflows on the way, NumPy's own result varies with the processor.
COMPLEX_FILLS: dict[str, tuple[Fill, ...]] = {"mul": SUMMABLE, "square": SUMMABLE, "pow": SUMMABLE}


def fills_for(name: str, *dtypes: DType) -> tuple[Fill, ...]:
    is_complex = any(dtype.kind == Kind.COMPLEX for dtype in dtypes)
    return COMPLEX_FILLS.get(name, ANYTHING) if is_complex else ANYTHING


def one(name: str, draw: Draw, dtype: DType, fill: int) -> Arguments:
    fills = fills_for(name, dtype)
    return (draw.array(dtype, draw.shape(huge=0.005), [fills[fill % len(fills)]]),)


def two(name: str, draw: Draw, a: DType, b: DType, scalar: str = "") -> Arguments:
    shape, fills = draw.shape(huge=0.01 if a == b else 0), fills_for(name, a, b)
    if scalar == "left":
        return draw.scalar(a, fills), draw.array(b, shape, fills)
    if scalar == "right":
        return draw.array(a, shape, fills), draw.scalar(b, fills)
    shapes = [shape, draw.partner(shape)]
    first, second = shapes[::-1] if draw.chance(0.25) else shapes
    return draw.array(a, first, fills), draw.array(b, second, fills)


def small_power(draw: Draw, dtype: DType, halves: int) -> Arguments:
    held = F64 if halves % 2 else I32
    exponent = Operand.whole(held, held.rounded(np.array(halves / 2)), is_scalar=True)
    return draw.array(dtype, draw.shape(), fills_for("pow", dtype)), exponent


def array_and_two_operands(draw: Draw, first: DType, dtype: DType) -> Arguments:
    shape = draw.shape(huge=0.01)

    def operand() -> Operand:
        if draw.chance(0.4):
            return draw.scalar(draw.pick(LITERALS))
        return draw.array(dtype if draw.chance(0.7) else draw.pick(DTYPES), draw.partner(shape))

    return draw.array(first, shape), operand(), operand()


def select(condition: Operand, if_true: Operand, if_false: Operand) -> Expected:
    return exact(partial(np.where, condition.values))(if_true, if_false)


def cast(x: Operand, dtype: DType) -> Expected:
    return Expected(dtype, departures.saturating_cast(x.values, dtype), inputs=(x.values,))


def lookalikes(draw: Draw, a: DType, b: DType) -> Arguments:
    """Two arrays that are equal, or that differ in one place."""
    values = draw.values(a, draw.shape(), (ties, moderate, *SUMMABLE))
    others = np.array(departures.saturating_cast(values, b))
    if others.size and draw.chance(0.5):
        others.flat[draw.between(0, others.size - 1)] = 1
    return draw.view(a, values), draw.view(b, others)


def allclose(a: Operand, b: Operand, rtol: float, atol: float) -> Expected:
    def is_close(x: Values, y: Values) -> bool:
        return np.allclose(widened(x), widened(y), rtol, atol)

    if a.dtype.is_exact or b.dtype.is_exact:
        return exactly(is_close(*(departures.with_every_bit(x, x.dtype) for x in (a, b))))
    return exact(is_close)(a, b)


def tolerances(draw: Draw) -> tuple[float, float]:
    return draw.pick((0.0, 1e-5, 0.31)), draw.pick((0.0, 1e-8, 1.27))


def addends(draw: Draw, dtype: DType) -> Arguments:
    shape = draw.shape()
    return ([draw.array(dtype, draw.partner(shape)) for _ in range(draw.between(1, 5))],)


def sum_of_arrays(arrays: list[Operand]) -> Expected:
    total = reduce(lambda a, b: as_operand(OPERATORS["add"](a, b)), arrays)
    return Expected(total.dtype, total.values)


EACH_FILL = list(product(DTYPES, range(len(ANYTHING)))) * 2
RIGHT_SCALARS = [(*pair, "right") for pair in PAIRS]
LEFT_SCALARS = list(product(LITERALS, DTYPES, ["left"]))
ALL_PAIRS = [*twins(6), *PAIRS, *RIGHT_SCALARS]
SOME_PAIRS = [*twins(1), *PAIRS[::4], *RIGHT_SCALARS[::7]]
# The whole and half exponents that are multiplied out, and their neighbours, in halves.
SMALL_POWERS = list(product(DTYPES, range(-10, 13)))
COMPARABLE = [*twins(4), *product(LITERALS, LITERALS)]

OPERATIONS = [
    *(Operation(name, partial(one, name), unary, EACH_FILL) for name, unary in UNARY.items()),
    *(
        Operation(name, partial(two, name), binary, ALL_PAIRS)
        for name, binary in BINARY.items()
        if name not in ("pow", "copysign")
    ),
    Operation("copysign", with_signs, BINARY["copysign"], ALL_PAIRS),
    Operation("pow", any_power, power, [*ALL_PAIRS, *SMALL_POWERS]),
    *(
        Operation(f"{name}_assign", partial(two, name), assigning(binary), SOME_PAIRS, panics=True)
        for name, binary in OPERATORS.items()
    ),
    *(
        Operation(f"scalar_{name}", partial(two, name), binary, LEFT_SCALARS, panics=True)
        for name, binary in OPERATORS.items()
    ),
    # Fails when the library gains a function that has no row above.
    Operation("elementwise_count", lambda _: (), lambda: exactly(len(UNARY) + len(BINARY)), [()]),
    Operation("cast", lambda d, a, b: (d.array(a, d.shape(huge=0.005)), b), cast, PAIRS * 4),
    Operation("select", array_and_two_operands, select, list(product([BOOL], DTYPES)) * 12),
    Operation(
        "clamp",
        array_and_two_operands,
        lambda x, low, high: minimum(as_operand(maximum(x, low)), high),
        twins(12),
        panics=True,
    ),
    Operation("sum_of_arrays", addends, sum_of_arrays, each_dtype(3), panics=True),
    Operation("eq", lookalikes, exact(np.array_equal), COMPARABLE),
    Operation(
        "allclose", lambda d, a, b: (*lookalikes(d, a, b), *tolerances(d)), allclose, COMPARABLE
    ),
]
