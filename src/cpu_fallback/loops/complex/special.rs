//! What the [`vector`](super::vector) functions give for zero, for numbers that are not finite and for
//! large angles, without branches. Each is asked only where its namesake gave a NaN part.

use num_complex::Complex;

use super::super::float::Float;
use super::super::math::{self, Special, special};
use super::super::order::Ordered;

#[inline(always)]
fn is_zero<T: Float>(z: Complex<T>) -> bool {
    (z.re == T::ZERO) & (z.im == T::ZERO)
}

#[inline(always)]
fn is_infinite<T: Float>(x: T) -> bool {
    x.abs() == T::INFINITY
}

#[inline(always)]
fn has_infinity<T: Float>(z: Complex<T>) -> bool {
    is_infinite(z.re) | is_infinite(z.im)
}

#[inline(always)]
fn is_finite<T: Float>(z: Complex<T>) -> bool {
    (z.re.abs() < T::INFINITY) & (z.im.abs() < T::INFINITY)
}

/// Whether a part is NaN, and no infinity overrules it.
#[inline(always)]
pub(super) fn is_undefined<T: Float>(z: Complex<T>) -> bool {
    z.has_nan() & !has_infinity(z)
}

/// For any function: a number that has no part has no value.
#[inline(always)]
pub(super) fn of_nan<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    Special::new(z, z.re.is_nan() & z.im.is_nan())
}

/// The magnitude of zero, or of a number that is not finite.
#[inline(always)]
fn extreme_abs<T: Float>(z: Complex<T>) -> Special<T> {
    let value = if has_infinity(z) { T::INFINITY } else { T::ZERO.only_if(is_zero(z)) };
    Special::new(value, is_zero(z) | !is_finite(z))
}

/// Smith's formula, which decides NumPy's infinities and NaNs.
#[inline(always)]
pub(super) fn div<T: Float>(a: Complex<T>, b: Complex<T>) -> Special<Complex<T>> {
    let is_flat = b.re.abs() >= b.im.abs();
    let (major, minor) = if is_flat { (b.re, b.im) } else { (b.im, b.re) };
    let ratio = minor / major;
    let (re, im, divisor) = match (is_zero(b), is_flat) {
        (true, _) => (a.re, a.im, T::ZERO),
        (_, true) => (a.re + a.im * ratio, a.im - a.re * ratio, major + minor * ratio),
        (_, false) => (a.re * ratio + a.im, a.im * ratio - a.re, major + minor * ratio),
    };
    // Where a finite `b` takes the formula out of range, the scalar routine decides.
    let is_in_range = !is_infinite(divisor) & ((ratio != T::ZERO) | (minor == T::ZERO));
    let is_known = is_zero(b) | !is_finite(b) | (!is_finite(a) & is_in_range);
    // Each part is 0, infinite or NaN, so the size of a finite divisor makes no difference.
    let size = if is_infinite(divisor) { T::ZERO } else { T::ONE.only_if(!divisor.is_nan()) };
    let inverse = if divisor == T::ZERO { T::INFINITY } else { size.copysign(divisor) };
    Special::new(Complex::new(re * inverse, im * inverse), is_known)
}

#[inline(always)]
pub(super) fn recip<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    div(Complex::new(T::ONE, T::ZERO), z)
}

#[inline(always)]
pub(super) fn abs<T: Float>(z: Complex<T>) -> Special<T> {
    special::hypot(z.re, z.im)
}

#[inline(always)]
pub(super) fn arg<T: Float>(z: Complex<T>) -> Special<T> {
    special::atan2(z.im, z.re)
}

#[inline(always)]
pub(super) fn sign<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    let is_on_axis = is_infinite(z.re) != is_infinite(z.im);
    let part = |x: T| {
        (if is_infinite(x) { T::ONE.copysign(x) } else { T::ZERO }).only_if(is_on_axis | is_zero(z))
    };
    Special::new(Complex::new(part(z.re), part(z.im)), is_zero(z) | !is_finite(z))
}

#[inline(always)]
pub(super) fn sqrt<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    let Special { value: major, is_known } = extreme_abs(z);
    let minor = if is_infinite(z.im) { T::INFINITY } else { T::ZERO.only_if(!z.has_nan()) };
    let (re, im) = if z.re >= T::ZERO { (major, minor) } else { (minor, major) };
    Special::new(Complex::new(re, im.copysign(z.im)), is_known)
}

#[inline(always)]
pub(super) fn ln<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    let Special { value: size, is_known } = extreme_abs(z);
    let angle = math::atan2(z.im, z.re);
    let angle = if angle.is_nan() { arg(z).value } else { angle };
    Special::new(Complex::new(special::ln(size).value, angle), is_known)
}

/// `factor * trig`, where `trig` is a sine or a cosine. A zero factor wins over NaN, and so does a zero
/// `trig`, which is that of a zero angle.
#[inline(always)]
fn scaled<T: Float>(factor: T, trig: T) -> T {
    let vanishes = (factor == T::ZERO) | (trig == T::ZERO);
    let zero = T::ZERO.flipped_by(factor.bits() ^ trig.bits());
    let zero = if factor.is_nan() | trig.is_nan() { T::ZERO } else { zero };
    if vanishes { zero } else { factor * trig }
}

#[inline(always)]
pub(super) fn exp<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    let (size, (sin, cos)) = (math::exp(z.re), math::wide_sin_cos(z.im));
    let is_lost = is_infinite(z.re) & cos.is_nan();
    let re = if is_lost { size } else { size * cos };
    let im = if is_lost { T::ZERO.only_if(size == T::ZERO) } else { size * sin };
    let overflows = is_infinite(size) & !is_infinite(z.re) & !cos.is_nan();
    let value = Complex::new(re, if z.im == T::ZERO { z.im } else { im });
    Special::new(value, special::is_angle_known(z.im) & !overflows)
}

/// `sinh` if it is `ODD`, or else `cosh`.
#[inline(always)]
fn hyperbolic<T: Float, const ODD: bool>(z: Complex<T>) -> Special<Complex<T>> {
    let (sin, cos) = math::wide_sin_cos(z.im);
    let (sinh, cosh) = math::sinh_cosh(z.re);
    let is_bounded = z.re.abs() < T::INFINITY;
    let overflows = is_bounded & cosh.is_nan();
    let (sinh, cosh) = if is_bounded { (sinh, cosh) } else { (z.re, z.re.abs()) };
    let (real_factor, imaginary_factor) = if ODD { (sinh, cosh) } else { (cosh, sinh) };
    let re = if is_infinite(z.re) & cos.is_nan() { real_factor } else { scaled(real_factor, cos) };
    let value = Complex::new(re, scaled(imaginary_factor, sin));
    Special::new(value, special::is_angle_known(z.im) & !overflows)
}

#[inline(always)]
pub(super) fn sinh<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    hyperbolic::<T, true>(z)
}

#[inline(always)]
pub(super) fn cosh<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    hyperbolic::<T, false>(z)
}

#[inline(always)]
pub(super) fn sin<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    let Special { value: mirrored, is_known } = sinh(Complex::new(z.im, z.re));
    Special::new(Complex::new(mirrored.im, mirrored.re), is_known)
}

#[inline(always)]
pub(super) fn cos<T: Float>(z: Complex<T>) -> Special<Complex<T>> {
    cosh(Complex::new(-z.im, z.re))
}
