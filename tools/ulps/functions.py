"""The functions: their true values, their promised bounds, and where each is hard."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from oracle.dtypes import F32, F64, DType, Values
from oracle.elementwise import ULPS

from .exact import Formula, gmpy2, mp
from .samples import Sampler, angles, powers, quotients, sides

ROUNDED_ONCE = 0.5
# A half type's result is an F32 result, rounded.
HALF_ULPS = 1


@dataclass(frozen=True)
class Function:
    # The operation's name in the library.
    name: str
    formula: Formula
    # For F32 and for F64.
    bounds: tuple[float, float] = (ULPS, ULPS)
    # Magnitudes at which it has a root or a pole, leaves a dtype's range, or changes its method.
    landmarks: Sequence[float] = ()
    # Up to this magnitude it varies enough to be swept evenly.
    reach: float = 4
    # Draws about so many more arguments, with a row for each operand.
    hard: Callable[[Sampler, int], Values] | None = None
    # If it has two operands: the values that are also tried as a scalar.
    scalars: Sequence[float] = ()
    # Its part of the samples, where MPFR is slow or there is little to find.
    share: float = 1
    # The least magnitude whose ulp is the unit of error, for each argument.
    scale: Callable[[DType, Values], Values] = lambda dtype, x: 0
    # Marks the first operands, other than 0, infinity and NaN, whose results C99 fixes.
    fixed: Callable[[Values], Values] = lambda x: False

    def bound(self, dtype: DType) -> float:
        return {F32: self.bounds[0], F64: self.bounds[1]}.get(dtype, min(HALF_ULPS, *self.bounds))


def rounded_once(name: str, formula: Formula) -> Function:
    halves = [0.5, 1.5, 2.5, 2.0**22 + 0.5, 2.0**51 + 0.5]
    return Function(name, formula, (ROUNDED_ONCE, ROUNDED_ONCE), halves, share=0.1)


def from_cuda(single: int, double: int) -> tuple[float, float]:
    """CUDA counts ulps from the correctly rounded result, and not from the true value."""
    return single + ROUNDED_ONCE, double + ROUNDED_ONCE


def rem_euclid(a: float, b: float) -> object:
    remainder = mp.fmod(a, b)
    return mp.add(remainder, abs(b)) if remainder < 0 else remainder


def softplus(x: float) -> object:
    return mp.add(x, mp.log1p(mp.exp(-x))) if x > 0 else mp.log1p(mp.exp(x))


def cancelled_terms(dtype: DType, x: Values) -> Values:
    """Among its negative roots `ln_gamma` is the difference of two terms of about this size."""
    low, high = (-23.0001, -2.2637) if dtype == F64 else (-10.001, -2.264)
    return np.where((low <= x) & (x <= high), np.abs(x * np.log(-x)), 0)


# The powers of 2 at which F32 and F64 overflow, turn subnormal and reach 0.
RANGE_ENDS = [128, 126, 149, 150, 1024, 1022, 1074, 1075]
EXP2 = [*RANGE_ENDS, 129, 1025, 24, 25, 53, 54, *(n / 2 for n in range(1, 12))]
EXP = [*(n * math.log(2) for n in EXP2), 87, 708, 160, 1100]
LN = [1, *(2 ** (n + 0.5) for n in range(-3, 3))]
LN_1P = [*LN, *(abs(x - 1) for x in LN), 1e37, 1e307]
ARCSINH = [*(math.sinh(math.log(x)) for x in LN), 1, 2, 2.0**26, 2.0**64, 2.0**512]
ARCCOSH = [*(math.cosh(math.log(x)) for x in LN), *ARCSINH]
TURNS = [*(n * math.pi / 4 for n in range(1, 9)), 1e5, 105615, 6e6, 2.0**31, 1e12]
ERF = [0.25, 0.84375, 1, 1.25, 1 / 0.35, 3.92, 4, 5.92, 6]
GAMMA = [
    *(n / 2 for n in range(1, 22)),
    *range(11, 46),
    1.4616321,
    35.0401,
    170,
    171,
    171.624377,
    178,
    184,
    200,
]
LN_GAMMA_ROOTS = [2.4570247382208006, 2.7476826467274127, 3.14358088834998, 3.955294284858598]
LN_GAMMA = [*range(1, 26), *LN_GAMMA_ROOTS, 0.7, 0.9, 1.23, 1.5, 1.73, 2.26, 4.085e36, 2.56e305]

# Each of these has a formula of its own.
MULTIPLIED_OUT = [*range(-4, 6), *(halves / 2 for halves in range(-5, 8, 2))]
EXPONENTS = [*MULTIPLIED_OUT, 6, 10, 31, 2.0, 1 / 3, 2.4, math.e, -0.0, math.inf]
DIVISORS = [1, -3, 360, 0.1, math.tau, 0.0, math.inf]
SIDES = [1, -1, 0.3, 0.0, -0.0, math.inf, math.nan]
EXACT = (ROUNDED_ONCE, ROUNDED_ONCE)

FUNCTIONS = [
    rounded_once("abs", mp.abs),
    rounded_once("sign", lambda x: math.copysign(1, x) if abs(x) > 0 else abs(x)),
    rounded_once("relu", lambda x: 0.0 if x <= 0 else x),
    rounded_once("arg", lambda x: mp.atan2(0.0, x)),
    rounded_once("floor", mp.rint_floor),
    rounded_once("ceil", mp.rint_ceil),
    rounded_once("round", gmpy2.context(round=gmpy2.RoundToNearest).rint),
    rounded_once("trunc", mp.rint_trunc),
    rounded_once("square", mp.square),
    rounded_once("recip", lambda x: mp.div(1.0, x)),
    rounded_once("sqrt", mp.sqrt),
    # MPFR's own takes -0 to +∞, where IEEE 754 keeps the sign.
    Function("rsqrt", lambda x: mp.rec_sqrt(x) if x else mp.div(1.0, x)),
    Function("cbrt", mp.cbrt, landmarks=[1, 8, 27, 1e-30, 1e-290, 1e37, 1e307]),
    Function("exp", mp.exp, landmarks=EXP, reach=750),
    Function("exp2", mp.exp2, landmarks=[*EXP2, 160, 1100], reach=1080),
    Function("expm1", mp.expm1, landmarks=EXP, reach=750),
    Function("sigmoid", lambda x: mp.div(1, mp.add(1, mp.exp(-x))), landmarks=EXP, reach=750),
    Function("softplus", softplus, landmarks=EXP, reach=750),
    Function("ln", mp.log, landmarks=LN),
    Function("ln_1p", mp.log1p, landmarks=LN_1P),
    Function("log2", mp.log2, landmarks=LN),
    Function("log10", mp.log10, landmarks=[*LN, 0.1, 10, 100]),
    Function("sin", mp.sin, landmarks=TURNS, reach=1e5, hard=angles),
    Function("cos", mp.cos, landmarks=TURNS, reach=1e5, hard=angles),
    Function("tan", mp.tan, landmarks=TURNS, reach=1e5, hard=angles),
    Function("asin", mp.asin, landmarks=[0.5, 0.56, 1], reach=1),
    Function("acos", mp.acos, landmarks=[0.5, 0.56, 1], reach=1),
    Function("atan", mp.atan, landmarks=[1, math.tan(0.5), math.tan(1)]),
    Function("sinh", mp.sinh, landmarks=[*EXP, 1], reach=712),
    Function("cosh", mp.cosh, landmarks=EXP, reach=712),
    Function("tanh", mp.tanh, landmarks=[*(x / 2 for x in EXP), 0.6, 10, 20], reach=20),
    Function("asinh", mp.asinh, landmarks=ARCSINH),
    Function("acosh", mp.acosh, landmarks=ARCCOSH),
    Function("atanh", mp.atanh, landmarks=[1, *(abs(x - 1) / (x + 1) for x in LN)], reach=1),
    Function("erf", mp.erf, landmarks=ERF, reach=6, share=0.5),
    Function("erfc", mp.erfc, from_cuda(4, 5), [*ERF, 9.19, 10.05, 26.54, 27.22], 28, share=0.4),
    Function("gamma", mp.gamma, from_cuda(5, 10), GAMMA, 186, share=0.4),
    Function(
        "ln_gamma",
        lambda x: mp.lgamma(x)[0],
        from_cuda(6, 4),
        LN_GAMMA,
        reach=40,
        share=0.4,
        scale=cancelled_terms,
    ),
    Function("pow", mp.pow, landmarks=LN, hard=powers, scalars=EXPONENTS, fixed=lambda x: x == 1),
    Function("atan2", mp.atan2, landmarks=[1], hard=sides, scalars=SIDES),
    Function("hypot", mp.hypot, landmarks=[1], hard=sides, scalars=SIDES),
    Function("rem", mp.fmod, EXACT, [1, 3, 360], hard=quotients, scalars=DIVISORS, share=0.5),
    Function(
        "rem_euclid", rem_euclid, EXACT, [1, 3, 360], hard=quotients, scalars=DIVISORS, share=0.5
    ),
]
