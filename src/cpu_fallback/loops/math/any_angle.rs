//! The trigonometric functions of any angle, one `f64` at a time.
//!
//! The platform's are twice as fast as `libm`'s on a huge angle. But glibc reduces one only to about
//! 1e-28, which next to a multiple of π/2 can be 100,000 ulp of the result.

/// A result below this is computed again.
const NEAR_ROOT: f64 = 1e-6;

pub(in super::super) fn sin(x: f64) -> f64 {
    let sin = x.sin();
    if sin.abs() < NEAR_ROOT { libm::sin(x) } else { sin }
}

pub(in super::super) fn cos(x: f64) -> f64 {
    let cos = x.cos();
    if cos.abs() < NEAR_ROOT { libm::cos(x) } else { cos }
}

pub(in super::super) fn sin_cos(x: f64) -> (f64, f64) {
    let (sin, cos) = x.sin_cos();
    if (sin * cos).abs() < NEAR_ROOT { libm::sincos(x) } else { (sin, cos) }
}

pub(in super::super) fn tan(x: f64) -> f64 {
    let tan = x.tan();
    if tan.abs() < NEAR_ROOT || tan.abs() > 1.0 / NEAR_ROOT { libm::tan(x) } else { tan }
}
