//! Loops over `F32` and `F64`.

use std::f64::consts::PI;

use num_complex::Complex;

use super::float::Float;
use super::isa::{Baseline, Isa};
use super::math::special;
use super::order::{Ordered, equality, inequality};
use super::walk::{map, zip, zip_cheap, zip_commuting};
use super::{Loop, Uniform, math, partial};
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
        Arg => map::<I, T, _>(|x| {
            (if x.is_sign_negative() { T::of(PI) } else { T::ZERO }).only_if(!x.is_nan())
        }),
        _ if I::FMA => by_vector::<I, T>(op),
        _ => by_element::<T>(op),
    }
}

fn by_vector<I: Isa, T: Float + Ordered>(op: UnaryOp) -> Loop {
    macro_rules! total {
        ($function:ident) => {
            map::<I, T, _>(
                #[inline(always)]
                |x| math::$function(x),
            )
        };
    }
    // These do not vectorise, but gain from the instruction set's `mul_add`.
    macro_rules! widened {
        ($function:ident) => {
            map::<I, T, _>(
                #[inline(always)]
                |x| T::of(math::$function(x.into())),
            )
        };
    }
    macro_rules! partial {
        ($function:ident, $special:ident, $op:ident, $covered:ident) => {
            partial::map_within::<I, T, _>(
                |x, _| math::$covered(x),
                #[inline(always)]
                |x| math::$function(x),
                #[inline(always)]
                |x| special::$special(x),
                || by_element::<T>($op),
            )
        };
        ($function:ident, $special:ident, $op:ident) => {
            partial::map::<I, T, _>(
                #[inline(always)]
                |x| math::$function(x),
                #[inline(always)]
                |x| special::$special(x),
                || by_element::<T>($op),
            )
        };
    }
    macro_rules! of_angle {
        ($function:ident, $op:ident) => {
            if const { size_of::<T>() == 4 } {
                partial::map_or_else::<I, T, _>(
                    math::is_reducible::<T, false>,
                    #[inline(always)]
                    |x| math::$function::<T, false>(x),
                    || of_angle!($function, $op, far: true),
                )
            } else {
                of_angle!($function, $op, far: false)
            }
        };
        ($function:ident, $op:ident, far: $far:literal) => {
            partial::map_within::<I, T, _>(
                // An infinity has become NaN, which is its result.
                |x, _| math::is_reducible::<T, $far>(x) | ($far & (x.abs() == T::INFINITY)),
                #[inline(always)]
                |x| math::$function::<T, $far>(x),
                #[inline(always)]
                |x| special::$function(x),
                || by_element::<T>($op),
            )
        };
    }
    use UnaryOp::*;
    match op {
        Cbrt => partial!(cbrt, unbounded, Cbrt),
        Exp => total!(exp),
        Exp2 => total!(exp2),
        Expm1 => partial!(expm1, overflowing, Expm1),
        Ln => partial!(ln, ln, Ln, is_positive_normal),
        Ln1p => partial!(ln_1p, ln_1p, Ln1p),
        Log2 => partial!(log2, ln, Log2, is_positive_normal),
        Log10 => partial!(log10, ln, Log10, is_positive_normal),
        Sin => of_angle!(sin, Sin),
        Cos => of_angle!(cos, Cos),
        Tan => of_angle!(tan, Tan),
        Asin => total!(asin),
        Acos => total!(acos),
        Atan => total!(atan),
        Sinh => partial!(sinh, overflowing, Sinh),
        Cosh => partial!(cosh, cosh, Cosh),
        Tanh => total!(tanh),
        Asinh => partial!(asinh, unbounded, Asinh),
        Acosh => partial!(acosh, acosh, Acosh),
        Atanh => partial!(atanh, atanh, Atanh),
        Erf => total!(erf),
        Erfc => total!(erfc),
        Gamma => widened!(gamma),
        LnGamma => widened!(ln_gamma),
        Sigmoid => total!(sigmoid),
        _ => by_element::<T>(op),
    }
}

/// For any argument on any machine.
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
        Sin => widened::<T>(math::any_angle::sin),
        Cos => widened::<T>(math::any_angle::cos),
        Tan => widened::<T>(math::any_angle::tan),
        Asin => widened::<T>(f64::asin),
        Acos => widened::<T>(f64::acos),
        Atan => widened::<T>(f64::atan),
        Sinh => widened::<T>(f64::sinh),
        Cosh => widened::<T>(f64::cosh),
        Tanh => widened::<T>(f64::tanh),
        Asinh => widened::<T>(libm::asinh),
        Acosh => widened::<T>(|x| libm::acosh(x).only_if(x >= 1.0)),
        Atanh => widened::<T>(libm::atanh),
        Erf => widened::<T>(libm::erf),
        Erfc => widened::<T>(libm::erfc),
        Gamma => widened::<T>(math::gamma),
        LnGamma => widened::<T>(math::ln_gamma),
        Sigmoid => widened::<T>(|x| x.at_most(0.0).exp() / (1.0 + (-x.abs()).exp())),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

pub(super) fn binary<I: Isa, T: Float + Ordered>(op: BinaryOp, uniform: Uniform) -> Loop {
    macro_rules! partial {
        ($function:ident, $op:ident) => {
            if I::FMA {
                let general = || pair_by_element::<T>(BinaryOp::$op, Uniform::Neither);
                partial::zip::<I, T>(
                    uniform,
                    #[inline(always)]
                    |a, b| math::$function(a, b),
                    #[inline(always)]
                    |a, b| special::$function(a, b),
                    general,
                )
            } else {
                pair_by_element::<T>(op, uniform)
            }
        };
    }
    match op {
        BinaryOp::Add => zip_commuting::<I, T, _>(uniform, T::add),
        BinaryOp::Sub => zip_cheap::<I, T, _>(uniform, T::sub),
        BinaryOp::Mul => zip_commuting::<I, T, _>(uniform, T::mul),
        BinaryOp::Div => zip_cheap::<I, T, _>(uniform, T::div),
        BinaryOp::Rem => partial!(rem, Rem),
        BinaryOp::RemEuclid => partial!(rem_euclid, RemEuclid),
        BinaryOp::Pow => partial!(pow, Pow),
        BinaryOp::Atan2 => partial!(atan2, Atan2),
        BinaryOp::Hypot => partial::zip_within::<I, T>(
            uniform,
            math::is_hypot_right,
            math::hypot,
            special::hypot,
            || pair_by_element::<T>(BinaryOp::Hypot, Uniform::Neither),
        ),
        BinaryOp::Minimum => zip_commuting::<I, T, _>(uniform, T::minimum),
        BinaryOp::Maximum => zip_commuting::<I, T, _>(uniform, T::maximum),
        BinaryOp::Complex => zip::<I, T, _>(uniform, Complex::new),
        BinaryOp::Equal | BinaryOp::NotEqual => equality::<I, T>(op, uniform),
        _ => inequality::<I, T>(op, uniform),
    }
}

/// For any arguments on any machine.
fn pair_by_element<T: Float>(op: BinaryOp, uniform: Uniform) -> Loop {
    fn widened<T: Float>(uniform: Uniform, f: impl Fn(f64, f64) -> f64 + Copy) -> Loop {
        zip::<Baseline, T, _>(uniform, move |a, b| T::of(f(a.into(), b.into())))
    }
    match op {
        BinaryOp::Rem => zip::<Baseline, T, _>(uniform, T::rem),
        BinaryOp::RemEuclid => zip::<Baseline, T, _>(uniform, |a, b| math::not_negative(a % b, b)),
        BinaryOp::Pow => widened::<T>(uniform, f64::powf),
        BinaryOp::Atan2 => widened::<T>(uniform, f64::atan2),
        BinaryOp::Hypot => widened::<T>(uniform, f64::hypot),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

#[inline(always)]
fn sign<T: Float>(x: T) -> T {
    let unless_negative = if x > T::ZERO { T::ONE } else { x.abs() };
    if x < T::ZERO { -T::ONE } else { unless_negative }
}
