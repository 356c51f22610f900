//! Complex functions of any argument, one at a time, with C99's branch cuts and special values.
//!
//! The inverse functions and `tanh` use the identities of Kahan's "Branch Cuts for Complex
//! Elementary Functions".

use std::f64::consts::{FRAC_PI_2, LN_2};

use num_complex::{Complex64, c64};

use super::super::math::any_angle;

/// Above this, `exp`, `sinh` and `cosh` are close to overflowing.
const NEAR_OVERFLOW: f64 = 700.0;
/// Above this magnitude, `z² ± 1` rounds to `z²`.
pub(super) const DWARFS_ONE: f64 = 1e9;
/// Above this, the real part of `tanh` rounds to 1.
pub(super) const SATURATED: f64 = 22.0;
/// Up to this power, multiplying out loses less than going through a logarithm.
const MULTIPLIED_OUT: f64 = 100.0;

#[inline(always)]
pub(super) fn greater_part(z: Complex64) -> f64 {
    z.re.abs().max(z.im.abs())
}

fn has_infinity(z: Complex64) -> bool {
    z.re.is_infinite() || z.im.is_infinite()
}

/// `i * conj(z)`, which turns an odd circular function into its hyperbolic twin and back.
#[inline(always)]
pub(super) fn mirrored(z: Complex64) -> Complex64 {
    c64(z.im, z.re)
}

fn scaled(z: Complex64, exponent: i32) -> Complex64 {
    c64(libm::scalbn(z.re, exponent), libm::scalbn(z.im, exponent))
}

/// Splits off an even power of two, to leave a number whose parts can be squared.
fn split(z: Complex64) -> (Complex64, i32) {
    let size = greater_part(z);
    if (1e-100..1e100).contains(&size) {
        return (z, 0);
    }
    let exponent = libm::frexp(size).1 & !1;
    (scaled(z, -exponent), exponent)
}

/// `a / b` for operands whose parts can be squared.
#[inline(always)]
pub(super) fn plain_quotient(a: Complex64, b: Complex64) -> Complex64 {
    // A real divisor is not squared, so that each part is rounded once.
    let re = if b.im == 0.0 { 1.0 } else { b.re };
    let divisor = b.re * re + b.im * b.im;
    c64((a.re * re + a.im * b.im) / divisor, (a.im * re - a.re * b.im) / divisor)
}

pub(in super::super) fn div(a: Complex64, b: Complex64) -> Complex64 {
    if b == Complex64::ZERO {
        a / 0.0
    } else if a.is_finite() && b.is_finite() {
        if b.im == 0.0 {
            // Scaling both parts by the greater would lose a far smaller one.
            return a / b.re;
        }
        let ((a, up), (b, down)) = (split(a), split(b));
        scaled(plain_quotient(a, b), up - down)
    } else if b.is_finite() {
        // Each part is infinite or NaN, so only the signs of `b` matter. Its size might leave the range.
        let [re, im] = [b.re, b.im].map(|part| if part == 0.0 { part } else { part.signum() });
        c64(a.re * re + a.im * im, a.im * re - a.re * im)
    } else if b.re.abs() >= b.im.abs() {
        // Smith's formula, which decides NumPy's infinities and NaNs.
        let ratio = b.im / b.re;
        c64(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
    } else {
        let ratio = b.re / b.im;
        c64(a.re * ratio + a.im, a.im * ratio - a.re) / (b.im + b.re * ratio)
    }
}

pub(super) fn rsqrt(z: Complex64) -> Complex64 {
    if has_infinity(z) { Complex64::ZERO } else { div(Complex64::ONE, sqrt(z)) }
}

pub(super) fn sign(z: Complex64) -> Complex64 {
    match (z.re.is_infinite(), z.im.is_infinite()) {
        _ if z == Complex64::ZERO => Complex64::ZERO,
        (true, false) => c64(z.re.signum(), 0.0),
        (false, true) => c64(0.0, z.im.signum()),
        _ => split(z).0 / split(z).0.norm(),
    }
}

pub(super) fn sqrt(z: Complex64) -> Complex64 {
    if z.im.is_infinite() {
        return c64(f64::INFINITY, z.im);
    }
    if z == Complex64::ZERO {
        return c64(0.0, z.im);
    }
    let (unit, exponent) = split(z);
    let major = libm::scalbn((0.5 * (unit.re.abs() + unit.norm())).sqrt(), exponent / 2);
    let minor = z.im / (2.0 * major);
    if z.re >= 0.0 { c64(major, minor) } else { c64(minor.abs(), major.copysign(z.im)) }
}

fn cis(angle: f64) -> Complex64 {
    let (sin, cos) = any_angle::sin_cos(angle);
    c64(cos, sin)
}

/// `growth(x) * cis(angle)` for an exponential `growth`, which alone might overflow.
fn spiral(growth: fn(f64) -> f64, x: f64, angle: f64) -> Complex64 {
    if angle == 0.0 {
        return c64(growth(x), angle);
    }
    if x.is_infinite() && !angle.is_finite() {
        return if x < 0.0 { Complex64::ZERO } else { c64(x, f64::NAN) };
    }
    if x > NEAR_OVERFLOW {
        let root = growth(0.25 * x);
        return cis(angle) * root * root * root * root;
    }
    cis(angle) * growth(x)
}

pub(super) fn exp(z: Complex64) -> Complex64 {
    spiral(f64::exp, z.re, z.im)
}

/// The product, and what its rounding loses.
#[inline(always)]
pub(super) fn times_ln_2(x: f64) -> (f64, f64) {
    const LN_2_REST: f64 = 2.3190468138462996e-17;
    (x * LN_2, x.mul_add(LN_2, -(x * LN_2)) + x * LN_2_REST)
}

pub(super) fn exp2(z: Complex64) -> Complex64 {
    let (angle, lost) = times_ln_2(z.im);
    let power = spiral(f64::exp2, z.re, angle);
    if power.is_finite() && lost.abs() > 0.0 { power * cis(lost) } else { power }
}

pub(super) fn expm1(z: Complex64) -> Complex64 {
    let power = exp(z);
    if z.re.abs() < 1.0 {
        let half_sine = any_angle::sin(0.5 * z.im);
        c64(z.re.exp_m1() * any_angle::cos(z.im) - 2.0 * half_sine * half_sine, power.im)
    } else {
        power - 1.0
    }
}

/// `offset + |z|²`, accurate even where the terms cancel.
#[inline(always)]
pub(super) fn offset_norm_sqr(offset: f64, z: Complex64) -> f64 {
    let z = if z.re.abs() < z.im.abs() { mirrored(z) } else { z };
    let (xx, yy) = (z.re * z.re, z.im * z.im);
    let (mut sum, mut lost) = (offset, 0.0);
    for term in [xx, yy, z.re.mul_add(z.re, -xx), z.im.mul_add(z.im, -yy)] {
        let next = sum + term;
        let taken = next - sum;
        lost += (sum - (next - taken)) + (term - taken);
        sum = next;
    }
    sum + lost
}

fn ln_abs(z: Complex64) -> f64 {
    if (0.5..2.0).contains(&greater_part(z)) {
        return 0.5 * offset_norm_sqr(-1.0, z).ln_1p();
    }
    let (unit, exponent) = split(z);
    unit.norm().ln() + f64::from(exponent) * LN_2
}

pub(super) fn ln(z: Complex64) -> Complex64 {
    c64(ln_abs(z), z.arg())
}

/// The logarithm to the base of `real_log`, which keeps that base's powers exact.
pub(super) fn log(z: Complex64, real_log: fn(f64) -> f64, log_e: f64) -> Complex64 {
    let magnitude = if z.im == 0.0 { real_log(z.re.abs()) } else { ln_abs(z) * log_e };
    c64(magnitude, z.arg() * log_e)
}

pub(super) fn ln_1p(z: Complex64) -> Complex64 {
    let sum = c64(1.0 + z.re, z.im);
    // From -0.5 down to -2 the sum is exact.
    if z.re > -0.5 && greater_part(z) < 2.0 {
        c64(0.5 * offset_norm_sqr(2.0 * z.re, z).ln_1p(), sum.arg())
    } else {
        ln(sum)
    }
}

/// `a * b` as in C99, where a NaN part does not hide an infinity.
fn unbounded_product(a: Complex64, b: Complex64) -> Complex64 {
    let direction = |z: Complex64| {
        let part = |x: f64| match x {
            _ if x.is_infinite() => x.signum(),
            _ if x.is_nan() || has_infinity(z) => 0.0,
            _ => x,
        };
        c64(part(z.re), part(z.im))
    };
    let product = a * b;
    let is_lost =
        product.re.is_nan() && product.im.is_nan() && (has_infinity(a) || has_infinity(b));
    if is_lost { direction(a) * direction(b) * f64::INFINITY } else { product }
}

/// NumPy's power of operands that are not zero, and not both finite.
fn unbounded_power(base: Complex64, power: Complex64) -> Complex64 {
    match power.re {
        n if power.im != 0.0 || n.fract() != 0.0 || n.abs() >= MULTIPLIED_OUT => {
            exp(unbounded_product(power, ln(base)))
        }
        n @ 1.0..=3.0 => base.powu(n as u32),
        _ => c64(f64::NAN, f64::NAN),
    }
}

pub(super) fn pow(base: Complex64, power: Complex64) -> Complex64 {
    if power == Complex64::ZERO {
        Complex64::ONE
    } else if base == Complex64::ZERO {
        if power.re > 0.0 { Complex64::ZERO } else { c64(f64::NAN, f64::NAN) }
    } else if !base.is_finite() || !power.is_finite() {
        unbounded_power(base, power)
    } else if power.im != 0.0 {
        exp(power * ln(base))
    } else if base.im == 0.0 && base.re > 0.0 {
        c64(base.re.powf(power.re), base.im * power.re.signum())
    } else if power.re.abs() == 0.5 {
        if power.re > 0.0 { sqrt(base) } else { rsqrt(base) }
    } else if power.re.fract() == 0.0 && power.re.abs() <= MULTIPLIED_OUT {
        let product = base.powu(power.re.abs() as u32);
        match power.re > 0.0 {
            true => product,
            false if greater_part(product).is_normal() => div(Complex64::ONE, product),
            false => div(Complex64::ONE, base).powu(-power.re as u32),
        }
    } else {
        exp(ln(base) * power.re)
    }
}

/// `sinh` or `cosh`: `(real_factor(x) * cos y, imaginary_factor(x) * sin y)`.
fn hyperbolic(z: Complex64, real_factor: f64, imaginary_factor: f64) -> Complex64 {
    if z.re.abs() > NEAR_OVERFLOW {
        let half = spiral(f64::exp, z.re.abs() - 1.0, z.im) * (0.5 * std::f64::consts::E);
        return c64(half.re * real_factor.signum(), half.im * imaginary_factor.signum());
    }
    // A zero factor wins over NaN.
    let times =
        |a: f64, b: f64| if (a * b).is_nan() && (a == 0.0 || b == 0.0) { 0.0 } else { a * b };
    let (sin, cos) = any_angle::sin_cos(z.im);
    c64(times(real_factor, cos), times(imaginary_factor, sin))
}

pub(super) fn sinh(z: Complex64) -> Complex64 {
    hyperbolic(z, z.re.sinh(), z.re.cosh())
}

pub(super) fn cosh(z: Complex64) -> Complex64 {
    hyperbolic(z, z.re.cosh(), z.re.sinh())
}

pub(super) fn tanh(z: Complex64) -> Complex64 {
    let Complex64 { re: x, im: y } = z;
    if y == 0.0 {
        c64(x.tanh(), y)
    } else if x == 0.0 {
        c64(x, any_angle::tan(y))
    } else if x.is_infinite() && !y.is_finite() {
        c64(x.signum(), 0f64.copysign(y))
    } else if x.abs() > SATURATED && y.is_finite() {
        c64(x.signum(), 4.0 * any_angle::sin(y) * any_angle::cos(y) * (-2.0 * x.abs()).exp())
    } else {
        let (tan, sinh) = (any_angle::tan(y), x.sinh());
        let sec_squared = 1.0 + tan * tan;
        c64(sec_squared * sinh * x.cosh(), tan) / (1.0 + sec_squared * sinh * sinh)
    }
}

pub(super) fn sin(z: Complex64) -> Complex64 {
    mirrored(sinh(mirrored(z)))
}

pub(super) fn cos(z: Complex64) -> Complex64 {
    cosh(c64(-z.im, z.re))
}

pub(super) fn tan(z: Complex64) -> Complex64 {
    mirrored(tanh(mirrored(z)))
}

/// `asin(z)`, and the real part of `acos(z)`.
fn arcs(z: Complex64) -> (Complex64, f64) {
    let Complex64 { re: x, im: y } = z;
    if greater_part(z) > DWARFS_ONE {
        return (c64(x.atan2(y.abs()), (ln_abs(z) + LN_2).copysign(y)), y.abs().atan2(x));
    }
    if x == 0.0 {
        return (c64(x, libm::asinh(y)), FRAC_PI_2);
    }
    let (below, above) = (sqrt(c64(1.0 - x, -y)), sqrt(c64(1.0 + x, y)));
    let re = x.atan2(below.re * above.re - below.im * above.im);
    let im = libm::asinh(below.re * above.im - below.im * above.re);
    (c64(re, im), 2.0 * below.re.atan2(above.re))
}

pub(super) fn asin(z: Complex64) -> Complex64 {
    arcs(z).0
}

pub(super) fn acos(z: Complex64) -> Complex64 {
    let (asin, re) = arcs(z);
    c64(re, -asin.im)
}

pub(super) fn asinh(z: Complex64) -> Complex64 {
    mirrored(asin(mirrored(z)))
}

pub(super) fn acosh(z: Complex64) -> Complex64 {
    let acos = acos(z);
    c64(acos.im.abs(), acos.re.copysign(z.im))
}

pub(super) fn atanh(z: Complex64) -> Complex64 {
    let (x, y) = (z.re.abs(), z.im);
    if x == 0.0 {
        return c64(z.re, y.atan());
    }
    if greater_part(z) > DWARFS_ONE {
        let inverse = if has_infinity(z) { Complex64::ZERO } else { div(Complex64::ONE, z) };
        let turn = if y.is_nan() { y } else { FRAC_PI_2.copysign(y) };
        return c64(inverse.re.copysign(z.re), turn + inverse.im);
    }
    let re = if x == 1.0 && y.abs() < 1.0 {
        // The general form would square `y`, which may underflow.
        0.5 * (y.hypot(2.0).ln() - y.abs().ln())
    } else {
        0.25 * (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).ln_1p()
    };
    c64(re.copysign(z.re), 0.5 * (2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y))
}

pub(super) fn atan(z: Complex64) -> Complex64 {
    mirrored(atanh(mirrored(z)))
}
