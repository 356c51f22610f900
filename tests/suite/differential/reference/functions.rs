//! The elementwise functions that are only right to within a bound.

use std::f64::consts::{LN_2, LN_10};

use arrayfuse::{BinaryOp, Complex64, DType, UnaryOp};

use crate::differential::{
    claim::Claim,
    number::{Format, Number},
};

/// What the library promises for most real functions.
const ULPS: f64 = 4.0;
/// What CUDA documents for `erfc` and the gamma functions, at most.
const SPECIAL_ULPS: f64 = 10.0;
/// Complex results are held to this many ulps of their magnitude.
const COMPLEX_ULPS: f64 = 16.0;
/// The relative error of the textbook formulas for complex functions, where they are trusted.
const TEXTBOOK_ERROR: f64 = 1e-11;

pub fn unary(op: UnaryOp, z: Complex64, dtype: DType) -> Claim {
    if dtype.is_complex() { complex(op, z, dtype) } else { real(op, z.re, dtype) }
}

fn real(op: UnaryOp, x: f64, dtype: DType) -> Claim {
    use UnaryOp::*;
    let value = match op {
        Rsqrt => x.sqrt().recip(),
        Cbrt => libm::cbrt(x),
        Exp => x.exp(),
        Exp2 => x.exp2(),
        Expm1 => x.exp_m1(),
        Ln => x.ln(),
        Ln1p => x.ln_1p(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        Asinh => libm::asinh(x),
        Acosh if x < 1.0 => f64::NAN,
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Gamma => libm::tgamma(x),
        LnGamma => libm::lgamma(x),
        Sigmoid if x < 0.0 => x.exp() / (1.0 + x.exp()),
        Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Softplus if x < 0.0 => x.exp().ln_1p(),
        Softplus => x + (-x).exp().ln_1p(),
        Arg => 0f64.atan2(x),
        _ => unreachable!("{op:?} is exact"),
    };
    // Near the zeros that `ln_gamma` has there, only the absolute error is bounded.
    let scale =
        if op == LnGamma && (-23.0..-2.0).contains(&x) { value.abs().max(16.0) } else { value };
    within(
        value,
        scale,
        if matches!(op, Erfc | Gamma | LnGamma) { SPECIAL_ULPS } else { ULPS },
        dtype,
    )
}

/// Within `ulps` of `scale`, and half as many more of `f64` for the reference's own error.
fn within(value: f64, scale: f64, ulps: f64, dtype: DType) -> Claim {
    if value == 0.0 {
        return Claim::Exact(Number::real(value));
    }
    Claim::near(
        value,
        ulps * (Format::of(dtype).ulp(scale) + 0.5 * Format::of(DType::F64).ulp(scale)),
    )
}

/// Off the axes, where the branch cuts lie, and where the textbook formulas hardly cancel.
fn is_tame(z: Complex64) -> bool {
    [z.re, z.im].iter().all(|part| (0.01..=10.0).contains(&part.abs()))
}

fn complex(op: UnaryOp, z: Complex64, dtype: DType) -> Claim {
    use UnaryOp::*;
    match op {
        Abs => return within(z.norm(), z.norm(), ULPS, dtype),
        Arg => return within(z.arg(), z.arg(), ULPS, dtype),
        Recip => return binary(BinaryOp::Div, Complex64::ONE, z, dtype),
        Expm1 if !z.is_finite() || z.re.exp() > Format::of(dtype).max() => return Claim::Open,
        // The angle `im * ln 2` is held to twice the dtype's digits, which past this is too few.
        Exp2 if z.im.is_finite() && Format::of(dtype).ulp(z.im) > 1.0 => return Claim::Open,
        _ if !is_tame(z) => return Claim::Alike,
        _ => {}
    }
    let value = match op {
        Sign => z / z.norm(),
        Sqrt => z.sqrt(),
        Rsqrt => z.sqrt().inv(),
        Exp => z.exp(),
        Exp2 => (z * LN_2).exp(),
        Expm1 => z.exp() - 1.0,
        Ln => z.ln(),
        Ln1p => (z + 1.0).ln(),
        Log2 => z.ln() / LN_2,
        Log10 => z.ln() / LN_10,
        Sin => z.sin(),
        Cos => z.cos(),
        Tan => z.tan(),
        Asin => z.asin(),
        Acos => z.acos(),
        Atan => z.atan(),
        Sinh => z.sinh(),
        Cosh => z.cosh(),
        Tanh => z.tanh(),
        Asinh => z.asinh(),
        Acosh => z.acosh(),
        Atanh => z.atanh(),
        _ => unreachable!("{op:?} is exact"),
    };
    textbook(value, COMPLEX_ULPS, dtype)
}

fn textbook(value: Complex64, ulps: f64, dtype: DType) -> Claim {
    Claim::near(value, ulps * Format::of(dtype).ulp(value.norm()) + TEXTBOOK_ERROR * value.norm())
}

pub fn binary(op: BinaryOp, a: Complex64, b: Complex64, dtype: DType) -> Claim {
    let can_be_squared = |z: Complex64| (1e-100..1e100).contains(&z.norm());
    let value = match op {
        BinaryOp::Div if can_be_squared(a) && can_be_squared(b) => {
            return Claim::near(a / b, COMPLEX_ULPS * Format::of(dtype).ulp((a / b).norm()));
        }
        BinaryOp::Div => return Claim::Alike,
        BinaryOp::Pow if dtype.is_complex() => {
            // The logarithm's error grows by the size of the exponent.
            let exponent = b * a.ln();
            return match can_be_squared(a) && exponent.norm() < 60.0 && b.norm() < 100.0 {
                true => textbook(
                    exponent.exp(),
                    COMPLEX_ULPS * (1.0 + exponent.norm() + b.norm()),
                    dtype,
                ),
                false => Claim::Open,
            };
        }
        BinaryOp::Pow => a.re.powf(b.re),
        BinaryOp::Atan2 => a.re.atan2(b.re),
        BinaryOp::Hypot => a.re.hypot(b.re),
        BinaryOp::Logaddexp => {
            let (low, high) = if a.re < b.re { (a.re, b.re) } else { (b.re, a.re) };
            let ratio = match () {
                () if low == high => 1.0,
                // Here the rounding of a difference could show.
                () if high.abs() < 1.0 => low.exp() / high.exp(),
                () => (low - high).exp(),
            };
            let value = high + ratio.ln_1p();
            return within(value, value.abs() - high.min(0.0), ULPS, dtype);
        }
        _ => unreachable!("{op:?} is exact"),
    };
    within(value, value, ULPS, dtype)
}
