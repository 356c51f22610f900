//! The derivatives of the elementwise functions.
//!
//! Where a formula is singular but the derivative is defined as 0, the singular input is replaced
//! before it is used. Masking only the outcome would leave NaN in the next derivative.
//! Half types are widened, as a step of a formula may overflow where the derivative does not.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use num_complex::Complex64;

use super::{digamma::digamma, site::Site};
use crate::{
    array::Array,
    kernel::{BinaryOp, UnaryOp},
};

pub(super) fn unary(site: &Site, op: UnaryOp) -> Array {
    use UnaryOp::*;
    let (g, x, y) = (&site.cotangent, || widened(site.input(0)), || widened(site.result()));
    let one_minus_square = |x: Array| (1 - &x) * (1 + &x);
    let cosine_of_arc = |x: Array| shifted(-&x, 1.0).sqrt() * shifted(x, 1.0).sqrt();
    match op {
        Neg => -g,
        Real => g.clone(),
        Imag => Array::complex(0, g),
        Conj => g.conj(),
        Abs => g * x().sign(),
        Sign if x().dtype().is_complex() => {
            let tangent = x().sign() * Complex64::I;
            (g.conj() * &tangent).real() * tangent / nonzero(x().abs())
        }
        Arg if x().dtype().is_complex() => g * x().sign() * Complex64::I / nonzero(x().abs()),
        Sign | Arg | Floor | Ceil | Round | Trunc => g.zeros_like(),
        Sqrt => site.over(2 * y()),
        Rsqrt => site.times(-0.5 * y().square() * y()),
        Cbrt => site.over(3 * y().square()),
        Square => site.times(2 * x()),
        Recip => site.times(-y().square()),
        Exp => site.times(y()),
        Exp2 => site.times(y() * LN_2),
        Expm1 => site.times(x().exp()),
        Ln => site.over(x()),
        Ln1p => site.over(1 + x()),
        Log2 => site.over(x() * LN_2),
        Log10 => site.over(x() * LN_10),
        Sin => site.times(x().cos()),
        Cos => site.times(-x().sin()),
        Tan => site.times(1 + y().square()),
        Asin => site.over(cosine_of_arc(x())),
        Acos => site.over(-cosine_of_arc(x())),
        Atan => site.over(1 + x().square()),
        Sinh => site.times(x().cosh()),
        Cosh => site.times(x().sinh()),
        Tanh => site.times(one_minus_square(y())),
        Asinh if g.dtype().is_complex() => {
            site.over(cosine_of_arc(Array::complex(-x().imag(), x().real())))
        }
        Asinh => site.over(x().hypot(1)),
        Acosh => site.over(shifted(x(), -1.0).sqrt() * shifted(x(), 1.0).sqrt()),
        Atanh => site.over(one_minus_square(x())),
        Erf => site.times(FRAC_2_SQRT_PI * (-x().square()).exp()),
        Erfc => site.times(-FRAC_2_SQRT_PI * (-x().square()).exp()),
        Gamma => site.times(y() * digamma(&x())),
        LnGamma => site.times(digamma(&x())),
        Relu => y().less_equal(0).select(0, g),
        Sigmoid => site.times(y() * (1 - y())),
        Not | IsNan | IsInfinite | IsFinite => unreachable!("its result cannot be tracked"),
    }
}

pub(super) fn binary(site: &Site, op: BinaryOp, position: usize) -> Array {
    use BinaryOp::*;
    let input = |position: usize| widened(site.input(position));
    let (g, a, b, y) = (&site.cotangent, || input(0), || input(1), || widened(site.result()));
    let (this, other) = (|| input(position), || input(1 - position));
    let share = |loses: Array| loses.select(0, a().equal(b()).select(g * 0.5, g));
    match (op, position) {
        (Add, _) | (Sub | Rem | RemEuclid, 0) => g.clone(),
        (Sub, _) => -g,
        (Mul, _) => site.times(other()),
        (Div, 0) => site.over(b()),
        (Div, _) => site.times(-(y() / b())),
        (Rem | RemEuclid, _) => g * ((y() - a()) / b()).round(),
        (Pow, 0) => {
            let is_singular = b().equal(0) & !a().recip().is_finite();
            site.times(b() * a().pow(is_singular.select(0, b() - 1)))
        }
        (Pow, _) => {
            site.times(y() * (a().equal(0) & b().real().greater_equal(0)).select(1, a()).ln())
        }
        (Atan2, _) => {
            let radius = nonzero(a().hypot(b()));
            (if position == 0 { b() } else { -a() }) / &radius / radius * g
        }
        (Hypot, _) => g * (this() / nonzero(y())),
        (Minimum, _) => share(this().greater(other())),
        (Maximum, _) => share(this().less(other())),
        (Complex, 0) => g.real(),
        (Complex, _) => g.imag(),
        (BitAnd | BitOr | BitXor | Shl | Shr, _)
        | (Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual, _) => {
            unreachable!("its result cannot be tracked")
        }
    }
}

fn widened(x: Array) -> Array {
    let dtype = x.dtype().widened();
    x.into_dtype(dtype)
}

/// `x + by`, with the sign of a zero imaginary part kept: it tells the side of a branch cut.
fn shifted(x: Array, by: f64) -> Array {
    if x.dtype().is_complex() { x + Complex64::new(by, -0.0) } else { x + by }
}

/// A denominator for a numerator that is 0 wherever this is.
fn nonzero(denominator: Array) -> Array {
    denominator.equal(0).select(1, &denominator)
}
