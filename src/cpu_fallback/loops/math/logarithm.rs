//! `ln`, and the functions that are built on it. All are partial: a logarithm's argument must be
//! a positive normal number.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use super::exponential::exp_of_sum;
use super::polynomial::{LN, LN_TAIL};
use super::{Float, exact_product, ln_2, ordered_sum, rounder};

/// A positive normal number as `2^exponent * (1 + fraction)`, with the last factor between
/// `sqrt(1/2)` and `sqrt(2)`.
struct Split<T> {
    /// NaN for any other number.
    exponent: T,
    fraction: T,
    /// `2^-exponent`, while that is a normal number.
    inverse_scale: T,
}

impl<T: Float> Split<T> {
    #[inline(always)]
    fn new(x: T) -> Self {
        let one = T::ONE.bits();
        let biased = (x.bits() + (one - T::of(FRAC_1_SQRT_2).bits())) >> T::FRACTION_BITS;
        let step = one - (biased << T::FRACTION_BITS);
        let carrier = rounder::<T>();
        let exponent = T::from_bits(carrier.bits() | biased) - (carrier + T::of(T::BIAS.into()));
        Self {
            exponent: exponent.only_if(is_positive_normal(x)),
            fraction: T::from_bits(x.bits() + step) - T::ONE,
            inverse_scale: T::from_bits(one + step),
        }
    }
}

#[inline(always)]
pub(in super::super) fn is_positive_normal<T: Float>(x: T) -> bool {
    (x >= T::MIN_POSITIVE) & (x < T::INFINITY)
}

/// `ln(1 + f)` is `2 atanh(s)` for `s = f / (2 + f)`. Writing `2s` as `f - s * f` keeps the
/// division's rounding out of the leading term.
#[inline(always)]
fn ln_1p_of_fraction<T: Float>(f: T) -> T {
    let s = f / (T::of(2.0) + f);
    let square = s * s;
    s.mul_add(square.mul_add(LN.at(square), -f), f)
}

#[inline(always)]
pub(in super::super) fn ln<T: Float>(x: T) -> T {
    let Split { exponent, fraction, .. } = Split::new(x);
    exponent.mul_add(T::of(LN_2), ln_1p_of_fraction(fraction))
}

#[inline(always)]
pub(in super::super) fn log2<T: Float>(x: T) -> T {
    let Split { exponent, fraction, .. } = Split::new(x);
    ln_1p_of_fraction(fraction).mul_add(T::of(LOG2_E), exponent)
}

/// Powers of ten give integers.
#[inline(always)]
pub(in super::super) fn log10<T: Float>(x: T) -> T {
    let Split { exponent, fraction, .. } = Split::new(x);
    let missed = exponent * T::pick(-1.4320989e-8, -2.8037281277851704e-18);
    let small = ln_1p_of_fraction(fraction).mul_add(T::of(LOG10_E), missed);
    exponent.mul_add(T::of(LOG10_2), small)
}

/// `|ln_1p(x)|` with the sign of `sign`.
#[inline(always)]
fn signed_ln_1p<T: Float>(x: T, sign: T) -> T {
    // The sum only chooses the exponent: the fraction comes from all the bits of `x`.
    let Split { exponent, inverse_scale, .. } = Split::new(T::ONE + x);
    let fraction = x.mul_add(inverse_scale, inverse_scale - T::ONE);
    let ln = exponent.mul_add(T::of(LN_2), ln_1p_of_fraction(fraction));
    ln.copysign(sign).only_if(x < T::pick(1e37, 1e307))
}

#[inline(always)]
pub(in super::super) fn ln_1p<T: Float>(x: T) -> T {
    signed_ln_1p(x, x)
}

#[inline(always)]
pub(in super::super) fn asinh<T: Float>(x: T) -> T {
    signed_ln_1p(x.abs() + x * x / (T::ONE + x.mul_add(x, T::ONE).sqrt()), x)
}

#[inline(always)]
pub(in super::super) fn acosh<T: Float>(x: T) -> T {
    let excess = x - T::ONE;
    signed_ln_1p(excess + x.mul_add(x, -T::ONE).sqrt(), T::ONE).only_if(excess >= T::ZERO)
}

#[inline(always)]
pub(in super::super) fn atanh<T: Float>(x: T) -> T {
    let magnitude = x.abs();
    T::of(0.5) * signed_ln_1p((magnitude + magnitude) / (T::ONE - magnitude), x)
}

/// `ln(x)` as a sum of two floats, with a dozen more bits than one has.
#[inline(always)]
fn precise_ln<T: Float>(x: T) -> (T, T) {
    let Split { exponent, fraction, .. } = Split::new(x);
    let (divisor, divisor_low) = ordered_sum(T::of(2.0), fraction);
    let inverse = T::ONE / divisor;
    let s = fraction * inverse;
    let s_low = (-s).mul_add(divisor_low, (-s).mul_add(divisor, fraction)) * inverse;

    let (square, square_low) = exact_product(s, s);
    let (cube, cube_low) = exact_product(square, s);
    let two_thirds = T::of(2.0 / 3.0);
    let (cubic, cubic_low) = exact_product(cube, two_thirds);
    let tail = square.mul_add(LN_TAIL.at(square), T::pick(-1.9868216e-8, 3.700743415417188e-17));
    let slope = square.mul_add(square, square) + T::ONE;

    let (ln_2_high, ln_2_low) = ln_2::<T>();
    let (whole, whole_low) = exact_product(exponent, ln_2_high);
    let (linear, linear_low) = ordered_sum(whole, s + s);
    let (sum, sum_low) = ordered_sum(linear, cubic);

    let low = exponent.mul_add(ln_2_low, whole_low) + (linear_low + sum_low);
    let low = square_low.mul_add(s, cube_low).mul_add(two_thirds, cubic_low + low);
    ordered_sum(sum, cube.mul_add(tail, (s_low + s_low).mul_add(slope, low)))
}

/// Exact where the result can be. The base may also be zero, or negative under an integer.
#[inline(always)]
pub(in super::super) fn pow<T: Float>(base: T, power: T) -> T {
    let (ln, ln_low) = precise_ln(base.abs());
    let (high, low) = exact_product(power, ln);
    let magnitude = exp_of_sum(high, power.mul_add(ln_low, low));
    let vanishes = (base == T::ZERO) & (power > T::ZERO);
    let magnitude = if vanishes { T::ZERO } else { magnitude };

    let half = T::of(0.5) * power;
    let (integer, even) = (power.trunc() == power, half.trunc() == half);
    let signed = if even { magnitude } else { magnitude.copysign(base) };
    signed.only_if(integer | !base.is_sign_negative())
}
