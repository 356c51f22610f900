//! Loops over `C32` and `C64`.

pub(super) mod scalar;
mod special;
mod vector;
mod wide;

use num_complex::{Complex, Complex64};

use super::float::{Float, resized};
use super::isa::{Baseline, Isa, compile};
use super::math::{self, Special};
use super::order::{Ordered, equality, inequality};
use super::walk::{map, repeating, zip, zip_commuting};
use super::{Loop, Uniform, partial, real};
use crate::kernel::{BinaryOp, UnaryOp};

pub(super) fn unary<I: Isa, T: Float + Ordered>(op: UnaryOp) -> Loop {
    macro_rules! partial {
        ($function:ident, $op:ident) => {
            partial::map::<I, Complex<T>, _>(
                #[inline(always)]
                |z| vector::$function(z),
                #[inline(always)]
                |z| special::$function(z),
                || by_element::<T>($op),
            )
        };
    }
    macro_rules! wide {
        ($function:ident, $op:ident) => {
            partial::map::<I, Complex<T>, Complex<T>>(
                #[inline(always)]
                |z| resized(wide::$function(resized(z))),
                special::of_nan,
                || by_element::<T>($op),
            )
        };
    }
    use UnaryOp::*;
    match op {
        Neg => map::<I, Complex<T>, _>(|z| Complex::new(-z.re, -z.im)),
        Conj => map::<I, Complex<T>, _>(|z| Complex::new(z.re, -z.im)),
        Real => map::<I, Complex<T>, _>(|z| z.re),
        Imag => map::<I, Complex<T>, _>(|z| z.im),
        Square => map::<I, Complex<T>, _>(|z| product(z, z)),
        Round => map::<I, Complex<T>, _>(|z| {
            Complex::new(z.re.round_ties_even(), z.im.round_ties_even())
        }),
        IsNan => map::<I, Complex<T>, _>(Ordered::has_nan),
        IsInfinite => {
            map::<I, Complex<T>, _>(|z| (z.re.abs() == T::INFINITY) | (z.im.abs() == T::INFINITY))
        }
        IsFinite => {
            map::<I, Complex<T>, _>(|z| (z.re.abs() < T::INFINITY) & (z.im.abs() < T::INFINITY))
        }
        Abs => partial::map_within::<I, Complex<T>, T>(
            |z, length| math::is_hypot_right(z.re, z.im, length),
            |z| math::hypot(z.re, z.im),
            special::abs,
            || by_element::<T>(Abs),
        ),
        Sign => partial!(sign, Sign),
        Sqrt => partial!(sqrt, Sqrt),
        Recip => partial!(recip, Recip),
        _ if I::FMA => match op {
            Arg => partial!(arg, Arg),
            Exp => partial!(exp, Exp),
            Ln => partial!(ln, Ln),
            Sin => partial!(sin, Sin),
            Cos => partial!(cos, Cos),
            Sinh => partial!(sinh, Sinh),
            Cosh => partial!(cosh, Cosh),
            Exp2 => wide!(exp2, Exp2),
            Expm1 => wide!(expm1, Expm1),
            Ln1p => wide!(ln_1p, Ln1p),
            Log2 => wide!(log2, Log2),
            Log10 => wide!(log10, Log10),
            Tan => wide!(tan, Tan),
            Tanh => wide!(tanh, Tanh),
            Asin => wide!(asin, Asin),
            Acos => wide!(acos, Acos),
            Atan => wide!(atan, Atan),
            Asinh => wide!(asinh, Asinh),
            Acosh => wide!(acosh, Acosh),
            Atanh => wide!(atanh, Atanh),
            _ => by_element::<T>(op),
        },
        _ => by_element::<T>(op),
    }
}

/// For any argument on any machine.
pub(super) fn by_element<T: Float>(op: UnaryOp) -> Loop {
    fn widened<T: Float>(f: impl Fn(Complex64) -> Complex64 + Copy) -> Loop {
        map::<Baseline, Complex<T>, Complex<T>>(move |z| resized(f(resized(z))))
    }
    use UnaryOp::*;
    match op {
        Abs => map::<Baseline, Complex<T>, T>(|z| T::of(z.re.into().hypot(z.im.into()))),
        Arg => map::<Baseline, Complex<T>, T>(|z| T::of(z.im.into().atan2(z.re.into()))),
        Sign => widened::<T>(scalar::sign),
        Sqrt => widened::<T>(scalar::sqrt),
        Rsqrt => widened::<T>(scalar::rsqrt),
        Recip => widened::<T>(|z| scalar::div(Complex64::ONE, z)),
        Exp => widened::<T>(scalar::exp),
        Exp2 => widened::<T>(scalar::exp2),
        Expm1 => widened::<T>(scalar::expm1),
        Ln => widened::<T>(scalar::ln),
        Ln1p => widened::<T>(scalar::ln_1p),
        Log2 => widened::<T>(|z| scalar::log(z, f64::log2, std::f64::consts::LOG2_E)),
        Log10 => widened::<T>(|z| scalar::log(z, f64::log10, std::f64::consts::LOG10_E)),
        Sin => widened::<T>(scalar::sin),
        Cos => widened::<T>(scalar::cos),
        Tan => widened::<T>(scalar::tan),
        Asin => widened::<T>(scalar::asin),
        Acos => widened::<T>(scalar::acos),
        Atan => widened::<T>(scalar::atan),
        Sinh => widened::<T>(scalar::sinh),
        Cosh => widened::<T>(scalar::cosh),
        Tanh => widened::<T>(scalar::tanh),
        Asinh => widened::<T>(scalar::asinh),
        Acosh => widened::<T>(scalar::acosh),
        Atanh => widened::<T>(scalar::atanh),
        _ => unreachable!("no loop for {}", op.name()),
    }
}

pub(super) fn binary<I: Isa, T: Float + Ordered>(op: BinaryOp, uniform: Uniform) -> Loop {
    match op {
        BinaryOp::Add => by_parts::<I, T>(uniform, || BinaryOp::Add),
        BinaryOp::Sub => by_parts::<I, T>(uniform, || BinaryOp::Sub),
        #[cfg(target_arch = "x86_64")]
        BinaryOp::Mul if I::AVX2 => {
            // SAFETY: `Loop`'s contract, on a machine with AVX2.
            let body = |out, operands, len| unsafe { super::x86::product::<T>(out, operands, len) };
            repeating::<I, Complex<T>, Complex<T>>(uniform, body)
        }
        BinaryOp::Mul => zip_commuting::<I, Complex<T>, _>(uniform, product),
        BinaryOp::Div => partial::zip::<I, Complex<T>>(
            uniform,
            #[inline(always)]
            |a, b| vector::div(a, b),
            #[inline(always)]
            |a, b| special::div(a, b),
            || pair_by_element::<T>(Uniform::Neither, scalar::div),
        ),
        BinaryOp::Pow => power::<I, T>(uniform),
        BinaryOp::Minimum => zip::<I, Complex<T>, _>(uniform, Ordered::minimum),
        BinaryOp::Maximum => zip::<I, Complex<T>, _>(uniform, Ordered::maximum),
        BinaryOp::Equal | BinaryOp::NotEqual => equality::<I, Complex<T>>(op, uniform),
        _ => inequality::<I, Complex<T>>(op, uniform),
    }
}

/// A power of 2 is the square wherever that is finite, and takes its vector loop if it is uniform.
fn power<I: Isa, T: Float + Ordered>(uniform: Uniform) -> Loop {
    fn two<T: Float>() -> Complex<T> {
        Complex::new(T::of(2.0), T::ZERO)
    }
    #[inline(always)]
    fn finite_square<T: Float>(z: Complex<T>) -> Complex<T> {
        let Complex { re, im } = product(z, z);
        Complex::new(re.only_if(re.is_finite() & im.is_finite()), im)
    }
    fn any<T: Float>(base: Complex<T>, power: Complex<T>) -> Complex<T> {
        let square = (power == two()).then(|| finite_square(base)).filter(|z| !z.re.is_nan());
        square.unwrap_or_else(|| resized(scalar::pow(resized(base), resized(power))))
    }
    fn general<I: Isa, T: Float + Ordered>(uniform: Uniform) -> Loop {
        if !I::FMA {
            return zip::<Baseline, Complex<T>, _>(uniform, any::<T>);
        }
        partial::zip::<I, Complex<T>>(
            uniform,
            #[inline(always)]
            |base, power| resized(wide::pow(resized(base), resized(power))),
            |base, _| Special::new(base, false),
            || zip::<Baseline, Complex<T>, _>(Uniform::Neither, any::<T>),
        )
    }
    fn whole<I: Isa, T: Float + Ordered, const N: u32>() -> Loop {
        let by_element =
            || map::<Baseline, Complex<T>, _>(|z| any(z, Complex::new(T::of(N.into()), T::ZERO)));
        partial::map::<I, Complex<T>, Complex<T>>(
            #[inline(always)]
            |z| resized(wide::whole_power::<N>(resized(z))),
            special::of_nan,
            by_element,
        )
    }
    if uniform != Uniform::Right {
        return general::<I, T>(uniform);
    }
    compile::<Baseline, _>(|out: *mut u8, operands: [*const u8; 3], len: usize| {
        // SAFETY: a uniform operand has one element.
        let power = unsafe { *operands[1].cast::<Complex<T>>() };
        let chosen = if power == two() {
            let by_element = || map::<Baseline, Complex<T>, _>(|z| any(z, two()));
            let undefined = |z| Special::new(product(z, z), special::is_undefined(z));
            partial::map::<I, Complex<T>, _>(finite_square::<T>, undefined, by_element)
        } else if power.im == T::ZERO && power.re.trunc() == power.re {
            match power.re.into() {
                3.0 => whole::<I, T, 3>(),
                4.0 => whole::<I, T, 4>(),
                // The general vector loop would leave every element.
                _ => zip::<Baseline, Complex<T>, _>(Uniform::Right, any::<T>),
            }
        } else {
            general::<I, T>(Uniform::Right)
        };
        // SAFETY: `Loop`'s contract. The loops for one power read only the first operand.
        unsafe { chosen(out, operands, len) }
    })
}

/// Runs a real loop over the parts.
fn by_parts<I: Isa, T: Float + Ordered>(
    uniform: Uniform,
    op: impl Fn() -> BinaryOp + Copy,
) -> Loop {
    repeating::<I, Complex<T>, Complex<T>>(uniform, move |out, operands, len| {
        // SAFETY: `len` complex numbers are twice as many reals.
        unsafe { real::binary::<I, T>(op(), Uniform::Neither)(out, operands, 2 * len) }
    })
}

fn pair_by_element<T: Float>(
    uniform: Uniform,
    f: impl Fn(Complex64, Complex64) -> Complex64 + Copy,
) -> Loop {
    zip::<Baseline, Complex<T>, Complex<T>>(uniform, move |a, b| resized(f(resized(a), resized(b))))
}

#[inline(always)]
fn product<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
}
