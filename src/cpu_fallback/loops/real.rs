//! Loops over `F32` and `F64`.

use num_complex::Complex;

use super::float::Float;
use super::isa::{Baseline, Isa};
use super::order::{Ordered, equality, inequality};
use super::walk::{map, zip, zip_cheap, zip_commuting};
use super::{Loop, Uniform};
use crate::kernel::{BinaryOp, UnaryOp};

pub(super) fn unary<I: Isa, T: Float + Ordered>(op: UnaryOp) -> Loop {
    use UnaryOp::*;
    match op {
        Neg => map::<I, T, _>(T::neg),
        Abs => map::<I, T, _>(T::abs),
        Sign => map::<I, T, _>(sign),
        Sqrt => map::<I, T, _>(T::sqrt),
        Rsqrt => map::<I, T, _>(|x| T::ONE / x.sqrt()),
        Square => map::<I, T, _>(|x| x * x),
        Recip => map::<I, T, _>(|x| T::ONE / x),
        Floor => map::<I, T, _>(T::floor),
        Ceil => map::<I, T, _>(T::ceil),
        Round => map::<I, T, _>(T::round_ties_even),
        Trunc => map::<I, T, _>(T::trunc),
        Relu => map::<I, T, _>(|x| if x <= T::ZERO { T::ZERO } else { x }),
        IsNan => map::<I, T, _>(T::is_nan),
        IsInfinite => map::<I, T, _>(|x| x.abs() == T::INFINITY),
        IsFinite => map::<I, T, _>(|x| x.abs() < T::INFINITY),
        _ => by_element::<T>(op),
    }
}

fn by_element<T: Float>(op: UnaryOp) -> Loop {
    fn widened<T: Float>(f: impl Fn(f64) -> f64 + Copy) -> Loop {
        map::<Baseline, T, _>(move |x| T::of(f(x.into())))
    }
    use UnaryOp::*;
    match op {
        Cbrt => widened::<T>(libm::cbrt),
        Exp => widened::<T>(f64::exp),
        Exp2 => widened::<T>(f64::exp2),
        Expm1 => widened::<T>(f64::exp_m1),
        Ln => widened::<T>(f64::ln),
        Ln1p => widened::<T>(f64::ln_1p),
        Log2 => widened::<T>(f64::log2),
        Log10 => widened::<T>(f64::log10),
        Sin => widened::<T>(f64::sin),
        Cos => widened::<T>(f64::cos),
        Tan => widened::<T>(f64::tan),
        Asin => widened::<T>(f64::asin),
        Acos => widened::<T>(f64::acos),
        Atan => widened::<T>(f64::atan),
        Sinh => widened::<T>(f64::sinh),
        Cosh => widened::<T>(f64::cosh),
        Tanh => widened::<T>(f64::tanh),
        Asinh => widened::<T>(libm::asinh),
        Acosh => widened::<T>(libm::acosh),
        Atanh => widened::<T>(libm::atanh),
        Erf => widened::<T>(libm::erf),
        Erfc => widened::<T>(libm::erfc),
        Gamma => widened::<T>(libm::tgamma),
        LnGamma => widened::<T>(libm::lgamma),
        Sigmoid => widened::<T>(|x| x.min(0.0).exp() / (1.0 + (-x.abs()).exp())),
        Arg => widened::<T>(|x| 0f64.atan2(x)),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

pub(super) fn binary<I: Isa, T: Float + Ordered>(op: BinaryOp, uniform: Uniform) -> Loop {
    match op {
        BinaryOp::Add => zip_commuting::<I, T, _>(uniform, T::add),
        BinaryOp::Sub => zip_cheap::<I, T, _>(uniform, T::sub),
        BinaryOp::Mul => zip_commuting::<I, T, _>(uniform, T::mul),
        BinaryOp::Div => zip_cheap::<I, T, _>(uniform, T::div),
        BinaryOp::Rem => zip::<Baseline, T, _>(uniform, T::rem),
        BinaryOp::RemEuclid => zip::<Baseline, T, _>(uniform, |a, b| {
            let remainder = a % b;
            if remainder < T::ZERO { remainder + b.abs() } else { remainder }
        }),
        BinaryOp::Pow => zip::<Baseline, T, _>(uniform, |a, b| T::of(a.into().powf(b.into()))),
        BinaryOp::Atan2 => zip::<Baseline, T, _>(uniform, |a, b| T::of(a.into().atan2(b.into()))),
        BinaryOp::Hypot => zip::<Baseline, T, _>(uniform, |a, b| T::of(a.into().hypot(b.into()))),
        BinaryOp::Minimum => zip_commuting::<I, T, _>(uniform, T::minimum),
        BinaryOp::Maximum => zip_commuting::<I, T, _>(uniform, T::maximum),
        BinaryOp::Complex => zip::<I, T, _>(uniform, Complex::new),
        BinaryOp::Equal | BinaryOp::NotEqual => equality::<I, T>(op, uniform),
        _ => inequality::<I, T>(op, uniform),
    }
}

#[inline(always)]
fn sign<T: Float>(x: T) -> T {
    let unless_negative = if x > T::ZERO { T::ONE } else { x.abs() };
    if x < T::ZERO { -T::ONE } else { unless_negative }
}
