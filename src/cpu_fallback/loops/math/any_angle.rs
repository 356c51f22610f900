//! The trigonometric functions of any angle, one `f64` at a time.

/// From about here glibc reduces an angle with too few digits of π, and can be 100,000 ulp out
/// next to a root. Below it, the platform's functions are the faster.
const HUGE: f64 = 1e8;

pub(in super::super) fn sin(x: f64) -> f64 {
    if x.abs() < HUGE { x.sin() } else { libm::sin(x) }
}

pub(in super::super) fn cos(x: f64) -> f64 {
    if x.abs() < HUGE { x.cos() } else { libm::cos(x) }
}

pub(in super::super) fn sin_cos(x: f64) -> (f64, f64) {
    if x.abs() < HUGE { x.sin_cos() } else { libm::sincos(x) }
}

pub(in super::super) fn tan(x: f64) -> f64 {
    if x.abs() < HUGE { x.tan() } else { libm::tan(x) }
}
