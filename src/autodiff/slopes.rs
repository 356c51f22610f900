//! The derivatives of elementwise functions that need a second derivative of their own.
//!
//! Differentiating these formulas step by step would cancel near 0, or overflow in the tails. So
//! each is computed untracked, and recorded as one [`Cause::Slope`] whose rule is a closed form.

use std::f64::consts::FRAC_2_SQRT_PI;

use num_complex::Complex64;

use super::site::Site;
use crate::{
    array::Array,
    graph::Primitive,
    kernel::{BinaryOp, UnaryOp},
    trace::Cause,
};

/// The derivative of `op` at `x`.
pub(super) fn unary(op: UnaryOp, x: &Array) -> Array {
    first_derivative(op, &x.detach()).with_history(Cause::Slope(Primitive::Unary(op)), &[x])
}

/// The derivative of `hypot(a, b)` or `atan2(a, b)` by `a`.
pub(super) fn binary(op: BinaryOp, a: &Array, b: &Array) -> Array {
    let point = Point::new(&a.detach(), &b.detach());
    let slope = match op {
        BinaryOp::Hypot => point.on_circle(&point.a),
        _ => point.over_radius(point.on_circle(&point.b)),
    };
    slope.with_history(Cause::Slope(Primitive::Binary(op)), &[a, b])
}

/// The cotangent of the operand at `position`, for a site that is the slope of `function`.
pub(super) fn pull_back(site: &Site, function: &Primitive, position: usize) -> Array {
    site.times(match *function {
        Primitive::Unary(op) => second_derivative(op, &site.input(0), &site.result()),
        Primitive::Binary(op) => {
            Point::new(&site.input(0), &site.input(1)).second_derivative(op, position)
        }
        _ => unreachable!("only elementwise functions have slopes"),
    })
}

fn first_derivative(op: UnaryOp, x: &Array) -> Array {
    use UnaryOp::*;
    let is_complex = x.dtype().is_complex();
    let times_i = || Array::complex(-x.imag(), x.real());
    match op {
        Tan => inverse_square(&x.cos()),
        Tanh if is_complex => inverse_square(&x.cosh()),
        Tanh => bell(&(-2 * x.abs()).exp(), 4),
        Sigmoid => bell(&(-x.abs()).exp(), 1),
        Asin => (shifted(&-x, 1.0).sqrt() * shifted(x, 1.0).sqrt()).recip(),
        Acos => -first_derivative(Asin, x),
        Asinh if is_complex => first_derivative(Asin, &times_i()),
        Asinh => x.hypot(1).recip(),
        Acosh => (shifted(x, -1.0).sqrt() * shifted(x, 1.0).sqrt()).recip(),
        Atanh if is_complex => (1 - x).recip() * (1 + x).recip(),
        Atanh => ((1 - x) * (1 + x)).recip(),
        Atan if is_complex => first_derivative(Atanh, &times_i()),
        Atan => {
            let sum = 1 + x.square();
            let overflows = sum.is_infinite();
            let inverse = overflows.select(x, sum).recip();
            overflows.select(inverse.square(), inverse)
        }
        Erf => gaussian(x, FRAC_2_SQRT_PI),
        Erfc => gaussian(x, -FRAC_2_SQRT_PI),
        _ => unreachable!("the derivative of {} is made of tracked steps", op.name()),
    }
}

fn second_derivative(op: UnaryOp, x: &Array, slope: &Array) -> Array {
    use UnaryOp::*;
    // The slope vanishes faster than `x` grows, and an infinite `x` would make NaN of it.
    let x_times_slope = || slope.equal(0).select(0, x) * slope;
    match op {
        Tan => 2 * x.tan() * slope,
        Tanh => -2 * x.tanh() * slope,
        Sigmoid => -(0.5 * x).tanh() * slope,
        Asin | Acos => x_times_slope() * slope * slope,
        Asinh | Acosh => -x_times_slope() * slope * slope,
        Atanh => 2 * x_times_slope() * slope,
        Atan => -2 * x_times_slope() * slope,
        Erf | Erfc => -2 * x_times_slope(),
        _ => unreachable!("the derivative of {} is made of tracked steps", op.name()),
    }
}

/// `1 / x²`, which is 0 for a complex infinity too.
fn inverse_square(x: &Array) -> Array {
    x.is_infinite().select(0, x.recip()).square()
}

/// `height * decay / (1 + decay)²`.
fn bell(decay: &Array, height: i32) -> Array {
    decay * height / (1 + decay).square()
}

/// `height * exp(-x²)`, corrected for the rounding of the square, which `exp` magnifies.
fn gaussian(x: &Array, height: f64) -> Array {
    /// From here on the result is 0 in every dtype.
    const FADED: f64 = 30.0;
    /// Multiples of this have exact squares, wherever the result is not 0.
    const GRID: f64 = 1.0 / 256.0;
    let x = x.abs().minimum(FADED);
    let (square, head) = (x.square(), (&x * GRID.recip()).round() * GRID);
    let lost = (head.square() - &square) + (&x - &head) * (&x + &head);
    (-square).exp() * (height - height * lost)
}

/// `x + by`, with the sign of a zero imaginary part kept: it tells the side of a branch cut.
fn shifted(x: &Array, by: f64) -> Array {
    if x.dtype().is_complex() { x + Complex64::new(by, -0.0) } else { x + by }
}

/// A point of the plane, scaled so that its distance from 0 is neither infinite nor subnormal.
struct Point {
    a: Array,
    b: Array,
    /// The scaled distance, or 1 at the origin, where every derivative is taken to be 0.
    radius: Array,
    scale: Array,
}

impl Point {
    fn new(a: &Array, b: &Array) -> Self {
        /// Sizes from the reciprocal of this up to it need no scaling.
        const MODERATE: f64 = 1e30;
        /// Makes every subnormal number normal.
        const LIFT: f64 = (1u64 << 56) as f64;
        let size = a.detach().abs().maximum(b.detach().abs());
        let unless_huge = size.less(MODERATE.recip()).select(LIFT, size.ones_like());
        let scale = size.greater(MODERATE).select(0.5, unless_huge);
        // A point at infinity keeps only its direction.
        let scale = size.is_infinite().select(0, scale);
        let [a, b] = [a, b].map(|side| side.is_infinite().select(side.sign(), side * &scale));
        Self { radius: size.equal(0).select(1, a.hypot(&b)), a, b, scale }
    }

    /// A scaled length as a fraction of the distance.
    fn on_circle(&self, length: &Array) -> Array {
        length / &self.radius
    }

    /// `x` divided by the distance before it was scaled.
    fn over_radius(&self, x: Array) -> Array {
        x * &self.scale / &self.radius
    }

    /// The derivative of `hypot` or `atan2` by `a`, and then by the operand at `position`.
    fn second_derivative(&self, op: BinaryOp, position: usize) -> Array {
        let (a, b) = (self.on_circle(&self.a), self.on_circle(&self.b));
        let over_square = |x: Array| self.over_radius(self.over_radius(x));
        match (op, position) {
            (BinaryOp::Hypot, 0) => self.over_radius(b.clone()) * b,
            (BinaryOp::Hypot, _) => self.over_radius(-a * b),
            (_, 0) => over_square(-2 * a * b),
            // The sides are subtracted before they are rounded.
            _ => over_square(
                self.on_circle(&(&self.a - &self.b)) * self.on_circle(&(&self.a + &self.b)),
            ),
        }
    }
}
