//! The complex functions of many steps, without branches. They work in `f64` whatever the dtype.
//!
//! Like those of [`vector`], each is partial: it gives a NaN part for arguments that need the care of
//! [`scalar`](super::scalar), whose identities it shares.

use std::f64::consts::{LOG2_E, LOG10_E};

use num_complex::{Complex64, c64};

use super::super::float::Float;
use super::super::math;
use super::scalar::{DWARFS_ONE, SATURATED, greater_part, mirrored, offset_norm_sqr, times_ln_2};
use super::vector;

#[inline(always)]
fn only_if(z: Complex64, is_covered: bool) -> Complex64 {
    c64(z.re.only_if(is_covered), z.im)
}

#[inline(always)]
pub(super) fn exp2(z: Complex64) -> Complex64 {
    let (size, (angle, lost)) = (math::exp2(z.re), times_ln_2(z.im));
    let (sin, cos) = math::sin_cos(angle);
    let im = if z.im == 0.0 { z.im } else { size * lost.mul_add(cos, sin) };
    // Up to this angle, the square of what is lost is lost too.
    only_if(c64(size * lost.mul_add(-sin, cos), im), (size < f64::INFINITY) & (z.im.abs() < 1e4))
}

#[inline(always)]
pub(super) fn expm1(z: Complex64) -> Complex64 {
    let (power, half_sine) = (vector::exp(z), math::sin_cos(0.5 * z.im).0);
    let near = math::expm1(z.re) * math::sin_cos(z.im).1 - 2.0 * half_sine * half_sine;
    c64(if z.re.abs() < 1.0 { near } else { power.re - 1.0 }, power.im)
}

/// The logarithm to another base. `on_axis` is the real one, which keeps that base's powers exact.
#[inline(always)]
fn log(z: Complex64, on_axis: f64, log_e: f64) -> Complex64 {
    let ln = vector::ln(z);
    c64(if z.im == 0.0 { on_axis } else { ln.re * log_e }, ln.im * log_e)
}

#[inline(always)]
pub(super) fn log2(z: Complex64) -> Complex64 {
    log(z, math::log2(z.re.abs()), LOG2_E)
}

#[inline(always)]
pub(super) fn log10(z: Complex64) -> Complex64 {
    log(z, math::log10(z.re.abs()), LOG10_E)
}

#[inline(always)]
pub(super) fn ln_1p(z: Complex64) -> Complex64 {
    let far = vector::ln(c64(1.0 + z.re, z.im));
    let near = 0.5 * math::ln_1p(offset_norm_sqr(2.0 * z.re, z));
    c64(if (z.re > -0.5) & (greater_part(z) < 2.0) { near } else { far.re }, far.im)
}

/// It leaves the powers that [`scalar::pow`](super::scalar::pow) has a more exact way to.
#[inline(always)]
pub(super) fn pow(base: Complex64, power: Complex64) -> Complex64 {
    let is_plain = (power.re.trunc() == power.re) | (power.re.abs() == 0.5);
    let is_of_positive = (base.im == 0.0) & (base.re > 0.0);
    let ln = vector::ln(base);
    let exponent = if power.im == 0.0 { ln * power.re } else { power * ln };
    let is_covered = (power.im != 0.0) | !(is_plain | is_of_positive);
    only_if(vector::exp(exponent), is_covered & (exponent.re.abs() < f64::INFINITY))
}

/// A small whole power, with the bits that [`scalar::pow`](super::scalar::pow) gives.
#[inline(always)]
pub(super) fn whole_power<const N: u32>(z: Complex64) -> Complex64 {
    let is_finite = (z.re.abs() < f64::INFINITY) & (z.im.abs() < f64::INFINITY);
    only_if(z.powu(N), is_finite & ((z.im != 0.0) | (z.re < 0.0)))
}

#[inline(always)]
pub(super) fn tanh(z: Complex64) -> Complex64 {
    let ((sinh, cosh), (sin, cos)) = (math::sinh_cosh(z.re), math::sin_cos(z.im));
    let divisor = sinh.mul_add(sinh, cos * cos);
    let re = if z.re.abs() > SATURATED { 1f64.copysign(z.re) } else { sinh * cosh / divisor };
    only_if(c64(re, sin * cos / divisor), divisor < f64::INFINITY)
}

#[inline(always)]
pub(super) fn tan(z: Complex64) -> Complex64 {
    mirrored(tanh(mirrored(z)))
}

/// `asin(z)`, and the real part of `acos(z)`.
#[inline(always)]
fn arcs(z: Complex64) -> (Complex64, f64) {
    let Complex64 { re: x, im: y } = z;
    let (below, above) = (vector::sqrt(c64(1.0 - x, -y)), vector::sqrt(c64(1.0 + x, y)));
    let re = math::atan2(x, below.re * above.re - below.im * above.im);
    let im = math::asinh(below.re * above.im - below.im * above.re);
    (c64(re, im.only_if(greater_part(z) <= DWARFS_ONE)), 2.0 * math::atan2(below.re, above.re))
}

#[inline(always)]
pub(super) fn asin(z: Complex64) -> Complex64 {
    arcs(z).0
}

#[inline(always)]
pub(super) fn acos(z: Complex64) -> Complex64 {
    let (asin, re) = arcs(z);
    c64(re, -asin.im)
}

#[inline(always)]
pub(super) fn asinh(z: Complex64) -> Complex64 {
    mirrored(asin(mirrored(z)))
}

#[inline(always)]
pub(super) fn acosh(z: Complex64) -> Complex64 {
    let acos = acos(z);
    c64(acos.im.abs(), acos.re.copysign(z.im))
}

#[inline(always)]
pub(super) fn atanh(z: Complex64) -> Complex64 {
    let (x, y) = (z.re.abs(), z.im);
    let from_one = (1.0 - x) * (1.0 - x) + y * y;
    let re = 0.25 * math::ln_1p(4.0 * x / from_one);
    let im = 0.5 * math::atan2(2.0 * y, (1.0 - x) * (1.0 + x) - y * y);
    only_if(c64(re.copysign(z.re), im), (from_one > 1e-290) & (greater_part(z) <= DWARFS_ONE))
}

#[inline(always)]
pub(super) fn atan(z: Complex64) -> Complex64 {
    mirrored(atanh(mirrored(z)))
}
