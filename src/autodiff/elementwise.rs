//! The derivatives of the elementwise functions.
//!
//! Where a formula is singular but the derivative is defined as 0, the singular input is replaced
//! before it is used. Masking only the outcome would leave NaN in the next derivative.
//! Half types are widened, as a step of a formula may overflow where the derivative does not.
//! For the same reason the cotangent takes the factors of a derivative one at a time.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use num_complex::Complex64;

use super::{digamma::digamma, site::Site, slopes};
use crate::{
    array::Array,
    kernel::{BinaryOp, UnaryOp},
    ops::gap_between,
};

pub(super) fn unary(site: &Site, op: UnaryOp) -> Array {
    use UnaryOp::*;
    let (x, y) = (|| site.input(0).into_widened(), || site.result().into_widened());
    let (g, wide_g) = (&site.cotangent, || site.cotangent.clone().into_widened());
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
        Rsqrt => site.times(-0.5 * y()) * y().conj() * y().conj(),
        Cbrt => site.over(3 * y().square()),
        Square => site.times(2 * x()),
        Recip => site.times(-y()) * y().conj(),
        Exp => site.times(y()),
        Exp2 => site.times(y() * LN_2),
        Expm1 => site.times(x().exp()),
        Ln => site.over(x()),
        Ln1p => site.over(1 + x()),
        Log2 => wide_g() * LOG2_E / x().conj(),
        Log10 => wide_g() * LOG10_E / x().conj(),
        Sin => site.times(x().cos()),
        Cos => site.times(-x().sin()),
        Sinh => site.times(x().cosh()),
        Cosh => site.times(x().sinh()),
        Tan | Asin | Acos | Atan | Tanh | Asinh | Acosh | Atanh | Erf | Erfc | Sigmoid => {
            site.times(slopes::unary(op, &x()))
        }
        Gamma => site.times(y() * digamma(&x())),
        LnGamma => site.times(digamma(&x())),
        Relu => y().less_equal(0).select(0, g),
        Softplus => g * x().sigmoid(),
        Not | IsNan | IsInfinite | IsFinite | SignBit => {
            unreachable!("its result cannot be tracked")
        }
    }
}

pub(super) fn binary(site: &Site, op: BinaryOp, position: usize) -> Array {
    use BinaryOp::*;
    let input = |position: usize| site.input(position).into_widened();
    let (g, a, b, y) = (&site.cotangent, || input(0), || input(1), || site.result().into_widened());
    let (this, other) = (|| input(position), || input(1 - position));
    let share = |loses: Array| loses.select(0, a().equal(b()).select(g * 0.5, g));
    match (op, position) {
        (Add, _) | (Sub | Rem | RemEuclid | RemFloor | NextAfter, 0) => g.clone(),
        (Sub, _) => -g,
        (Mul, _) => site.times(other()),
        (Div, 0) => site.over(b()),
        (Div, _) => site.times(-y()) / b().conj(),
        (Rem | RemEuclid | RemFloor, _) => g * (y() / b() - a() / b()).round(),
        (Pow, 0) => site.times(power_by_base(&a(), &b())),
        (Pow, _) => {
            site.times(y() * (a().equal(0) & b().real().greater_equal(0)).select(1, a()).ln())
        }
        (Hypot, _) | (Atan2, 0) => g * slopes::binary(op, &this(), &other()),
        (Atan2, _) => -g * slopes::binary(op, &this(), &other()),
        (Minimum, _) => share(this().greater(other())),
        (Maximum, _) => share(this().less(other())),
        (Logaddexp, _) => {
            let [gap, lost] = gap_between(&this(), &other());
            let weight = gap.sigmoid();
            g * (&weight + &weight * (1 - &weight) * lost)
        }
        (Copysign, 0) => site.input(1).sign_bit().select(-g, g) * a().sign(),
        (FloorDiv | Copysign | NextAfter, _) => g.zeros_like(),
        (Complex, 0) => g.real(),
        (Complex, _) => g.imag(),
        (BitAnd | BitOr | BitXor | Shl | Shr, _)
        | (Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual, _) => {
            unreachable!("its result cannot be tracked")
        }
    }
}

/// The derivative of `a` to the power `b` by `a`.
fn power_by_base(a: &Array, b: &Array) -> Array {
    match b.constant_halves() {
        Some(0) => return a.zeros_like(),
        // The exponent stays a constant, so that a small one is multiplied out here too.
        Some(halves) => return b * a.pow(f64::from(halves - 2) / 2.0),
        None => {}
    }
    // A power magnifies the rounding of its exponent, so where `b - 1` rounds, `a` is divided out.
    let lower = b - 1;
    let is_rounded = (&lower + 1).not_equal(b) | (b - &lower).not_equal(1);
    let divides = is_rounded & a.is_finite() & a.not_equal(0);
    let is_singular = b.equal(0) & !a.recip().is_finite();
    b * a.pow(divides.select(b, is_singular.select(0, lower))) / divides.select(a, 1)
}

/// A denominator for a numerator that is 0 wherever this is.
fn nonzero(denominator: Array) -> Array {
    denominator.equal(0).select(1, &denominator)
}
