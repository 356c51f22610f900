/*
 * Elementwise arithmetic, logic and mathematical functions.
 *
 * Results are lazy: a chain of these calls runs as one kernel when its value is needed. Operands of
 * different types are promoted. With `batch`, an axis of length 1 stretches to match the other
 * side.
 */
#ifndef AF_ARITH_H
#define AF_ARITH_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Arithmetic. These six stretch axes whatever `batch` is. */
AFAPI af_err af_add(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_sub(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_mul(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_div(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_minof(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_maxof(af_array *out, af_array lhs, af_array rhs, bool batch);

/** For floats, af_mod is C's fmod and af_rem is C's remainder. For integers, both are C's `%`. */
AFAPI af_err af_mod(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_rem(af_array *out, af_array lhs, af_array rhs, bool batch);

/** Comparisons, giving b8. Complex numbers are ordered by magnitude. */
AFAPI af_err af_lt(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_gt(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_le(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_ge(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_eq(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_neq(af_array *out, af_array lhs, af_array rhs, bool batch);

/** Logic on "is not zero", giving b8. */
AFAPI af_err af_and(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_or(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_not(af_array *out, af_array in);

/** Operations on the bits of integers. */
AFAPI af_err af_bitand(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_bitor(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_bitxor(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_bitshiftl(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_bitshiftr(af_array *out, af_array lhs, af_array rhs, bool batch);
AFAPI af_err af_bitnot(af_array *out, af_array in);

/** Converts to `type`. Floats truncate toward zero and integers wrap. */
AFAPI af_err af_cast(af_array *out, af_array in, af_dtype type);

/** Limits each element to the range from `low` to `high`. */
AFAPI af_err af_clamp(af_array *out, af_array in, af_array low, af_array high, bool batch);

/** Magnitude and phase angle. */
AFAPI af_err af_abs(af_array *out, af_array in);
AFAPI af_err af_arg(af_array *out, af_array in);

/** The sign bit: 1 for a negative number or -0.0, and otherwise 0. */
AFAPI af_err af_sign(af_array *out, af_array in);

/** Rounding to whole numbers. af_round takes halves away from zero. */
AFAPI af_err af_round(af_array *out, af_array in);
AFAPI af_err af_trunc(af_array *out, af_array in);
AFAPI af_err af_floor(af_array *out, af_array in);
AFAPI af_err af_ceil(af_array *out, af_array in);

/** Trigonometric and hyperbolic functions, in radians. */
AFAPI af_err af_sin(af_array *out, af_array in);
AFAPI af_err af_cos(af_array *out, af_array in);
AFAPI af_err af_tan(af_array *out, af_array in);
AFAPI af_err af_asin(af_array *out, af_array in);
AFAPI af_err af_acos(af_array *out, af_array in);
AFAPI af_err af_atan(af_array *out, af_array in);
AFAPI af_err af_sinh(af_array *out, af_array in);
AFAPI af_err af_cosh(af_array *out, af_array in);
AFAPI af_err af_tanh(af_array *out, af_array in);
AFAPI af_err af_asinh(af_array *out, af_array in);
AFAPI af_err af_acosh(af_array *out, af_array in);
AFAPI af_err af_atanh(af_array *out, af_array in);

/** The angle and the length of the vector (x, y). */
AFAPI af_err af_atan2(af_array *out, af_array y, af_array x, bool batch);
AFAPI af_err af_hypot(af_array *out, af_array x, af_array y, bool batch);

/** Complex numbers from a real part, or from both parts. */
AFAPI af_err af_cplx(af_array *out, af_array real);
AFAPI af_err af_cplx2(af_array *out, af_array real, af_array imag, bool batch);

/** The real part, the imaginary part and the conjugate. */
AFAPI af_err af_real(af_array *out, af_array in);
AFAPI af_err af_imag(af_array *out, af_array in);
AFAPI af_err af_conjg(af_array *out, af_array in);

/**
 * Powers and roots. af_pow2 raises 2 to `in`, and af_rsqrt is the reciprocal of the square root.
 */
AFAPI af_err af_pow(af_array *out, af_array base, af_array exponent, bool batch);
AFAPI af_err af_root(af_array *out, af_array degree, af_array value, bool batch);
AFAPI af_err af_pow2(af_array *out, af_array in);
AFAPI af_err af_sqrt(af_array *out, af_array in);
AFAPI af_err af_rsqrt(af_array *out, af_array in);
AFAPI af_err af_cbrt(af_array *out, af_array in);

/** Exponentials and logarithms. af_sigmoid is 1 / (1 + exp(-in)). */
AFAPI af_err af_exp(af_array *out, af_array in);
AFAPI af_err af_expm1(af_array *out, af_array in);
AFAPI af_err af_sigmoid(af_array *out, af_array in);
AFAPI af_err af_log(af_array *out, af_array in);
AFAPI af_err af_log1p(af_array *out, af_array in);
AFAPI af_err af_log10(af_array *out, af_array in);
AFAPI af_err af_log2(af_array *out, af_array in);

/** The error and gamma functions. af_factorial is the gamma function of `in` + 1. */
AFAPI af_err af_erf(af_array *out, af_array in);
AFAPI af_err af_erfc(af_array *out, af_array in);
AFAPI af_err af_factorial(af_array *out, af_array in);
AFAPI af_err af_tgamma(af_array *out, af_array in);
AFAPI af_err af_lgamma(af_array *out, af_array in);

/** Tests of each element, giving b8. */
AFAPI af_err af_iszero(af_array *out, af_array in);
AFAPI af_err af_isinf(af_array *out, af_array in);
AFAPI af_err af_isnan(af_array *out, af_array in);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
