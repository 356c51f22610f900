//! Real functions against references in `f64`, at every level. `scripts/accuracy` measures the best
//! level against MPFR.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::super::float::Float;
use super::super::isa::{self, Baseline, Body, Isa, at_level};
use super::super::order::Ordered;
use super::super::real::{binary, unary};
use super::*;

/// The promised 4 ulp, less one for the reference's own error.
const ULPS: u64 = 3;
const SWEEP: usize = 20_000;
const REALS: [DType; 2] = [DType::F32, DType::F64];

fn within(ulps: u64, got: Scalar, expected: f64) -> bool {
    ulps_apart(parts(got)[0], parts(float(expected, got.dtype()))[0], got.dtype()) <= ulps
}

/// A function that is rounded correctly.
fn exact(op: UnaryOp, x: f64) -> Option<f64> {
    Some(match op {
        UnaryOp::Neg => -x,
        UnaryOp::Abs => x.abs(),
        UnaryOp::Sign | UnaryOp::Relu if x == 0.0 => 0.0,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Relu => x.clamp(0.0, f64::INFINITY),
        UnaryOp::Sqrt => libm::sqrt(x),
        UnaryOp::Square => x * x,
        UnaryOp::Recip => x.recip(),
        UnaryOp::Floor => libm::floor(x),
        UnaryOp::Ceil => libm::ceil(x),
        UnaryOp::Round => libm::rint(x),
        UnaryOp::Trunc => libm::trunc(x),
        UnaryOp::IsNan => x.is_nan().into(),
        UnaryOp::IsInfinite => x.is_infinite().into(),
        UnaryOp::IsFinite => x.is_finite().into(),
        UnaryOp::SignBit => x.is_sign_negative().into(),
        UnaryOp::Arg => libm::atan2(0.0, x),
        _ => return None,
    })
}

fn approximate(op: UnaryOp, x: f64) -> f64 {
    match op {
        UnaryOp::Rsqrt => libm::sqrt(x).recip(),
        UnaryOp::Cbrt => libm::cbrt(x),
        UnaryOp::Exp => libm::exp(x),
        UnaryOp::Exp2 => libm::exp2(x),
        UnaryOp::Expm1 => libm::expm1(x),
        UnaryOp::Ln => libm::log(x),
        UnaryOp::Ln1p => libm::log1p(x),
        UnaryOp::Log2 => libm::log2(x),
        UnaryOp::Log10 => libm::log10(x),
        UnaryOp::Sin => libm::sin(x),
        UnaryOp::Cos => libm::cos(x),
        UnaryOp::Tan => libm::tan(x),
        UnaryOp::Asin => libm::asin(x),
        UnaryOp::Acos => libm::acos(x),
        UnaryOp::Atan => libm::atan(x),
        UnaryOp::Sinh => libm::sinh(x),
        UnaryOp::Cosh => libm::cosh(x),
        UnaryOp::Tanh => libm::tanh(x),
        UnaryOp::Asinh => libm::asinh(x),
        UnaryOp::Acosh if x < 1.0 => f64::NAN,
        UnaryOp::Acosh => libm::acosh(x),
        UnaryOp::Atanh => libm::atanh(x),
        UnaryOp::Erf => libm::erf(x),
        UnaryOp::Erfc => libm::erfc(x),
        UnaryOp::Gamma => libm::tgamma(x),
        UnaryOp::LnGamma => libm::lgamma(x),
        UnaryOp::Sigmoid if x < -40.0 => libm::exp(x),
        UnaryOp::Sigmoid => (1.0 + libm::exp(-x)).recip(),
        _ => panic!("no reference for {op:?}"),
    }
}

fn is_close(op: UnaryOp, x: f64, got: Scalar) -> bool {
    let expected = approximate(op, x);
    match op {
        // The promised bound, which `libm`'s own error alone may reach.
        UnaryOp::Gamma if got.dtype() == DType::F64 => within(10, got, expected),
        // Among the roots only the absolute error is small, in `libm` as here.
        UnaryOp::LnGamma if (-10.0..-2.0).contains(&x) => {
            within(ULPS, got, expected) || (parts(got)[0] - expected).abs() < 1e-14
        }
        _ => within(ULPS, got, expected),
    }
}

#[test]
fn functions_of_one_real_keep_their_bounds() {
    for dtype in REALS {
        let a = values(dtype, SWEEP);
        for &op in unary_ops().filter(|op| op.takes(dtype)) {
            check_unary(op, &a, |a, got| match exact(op, parts(a)[0]) {
                Some(expected) => within(0, got, expected),
                None => is_close(op, parts(a)[0], got),
            });
        }
    }
}

#[test]
fn functions_of_two_reals_keep_their_bounds() {
    for dtype in REALS {
        let (a, b) = pairs(dtype, SWEEP);
        for &op in binary_ops(dtype).filter(|&op| !exact::ORDERING.contains(op)) {
            check_binary(op, &a, &b, |operands, got| {
                let [a, b] = operands.map(|operand| parts(operand)[0]);
                match op {
                    BinaryOp::Add => within(0, got, a + b),
                    BinaryOp::Sub => within(0, got, a - b),
                    BinaryOp::Mul => within(0, got, a * b),
                    BinaryOp::Div => within(0, got, a / b),
                    BinaryOp::Rem => within(0, got, libm::fmod(a, b)),
                    BinaryOp::RemEuclid => within(0, got, a.rem_euclid(b)),
                    BinaryOp::Pow => within(1, got, libm::pow(a, b)),
                    BinaryOp::Atan2 => within(ULPS, got, libm::atan2(a, b)),
                    BinaryOp::Hypot => within(ULPS, got, libm::hypot(a, b)),
                    BinaryOp::Copysign => within(0, got, a.copysign(b)),
                    BinaryOp::NextAfter if dtype == DType::F32 => {
                        within(0, got, libm::nextafterf(a as f32, b as f32).into())
                    }
                    BinaryOp::NextAfter => within(0, got, libm::nextafter(a, b)),
                    BinaryOp::Complex => same(got, complex(a, b, dtype.complex())),
                    _ => panic!("no reference for {op:?}"),
                }
            });
        }
    }
}

#[test]
fn angles_of_every_size_keep_their_bounds() {
    let mut samples = Samples(7);
    for (dtype, reach) in
        REALS.into_iter().flat_map(|it| [1e5, 1e6, 7e6, 1e9, 2e12].map(|n| (it, n)))
    {
        let angle = |count: usize| {
            let x = samples.signed_unit() * reach;
            let near_root = (x / FRAC_PI_2).round() * FRAC_PI_2;
            float(if count.is_multiple_of(2) { x } else { near_root }, dtype)
        };
        let a: Vec<_> = (0..5000).map(angle).collect();
        for op in [UnaryOp::Sin, UnaryOp::Cos, UnaryOp::Tan] {
            check_unary(op, &a, |a, got| is_close(op, parts(a)[0], got));
        }
    }
}

/// An argument that is not known here would be computed one element at a time.
#[test]
fn special_values_need_no_general_loop() {
    use super::super::math::{Special, special::*};
    let others = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let unary: [fn(f32) -> Special<f32>; 10] =
        [unbounded, ln, ln_1p, acosh, atanh, overflowing, cosh, sin, cos, tan];
    let binary: [fn(f32, f32) -> Special<f32>; 5] = [atan2, hypot, rem, rem_euclid, pow];
    for x in others {
        assert!(unary.iter().all(|function| function(x).is_known), "{x}");
        assert!(binary.iter().all(|it| it(x, 2.5).is_known && it(2.5, x).is_known), "{x}");
    }
    let outside = [ln(0.0), ln(-2.0), ln_1p(-1.0), acosh(0.5), atanh(2.0), cosh(-100.0), sin(1e9)];
    let pairs = [rem(1.0, 0.0), pow(-2.0, 0.5), pow(0.0, -1.0), pow(10.0, 60.0)];
    assert!(outside.iter().chain(&pairs).all(|special: &Special<f32>| special.is_known));
}

/// Where `libm` or the platform's library is far out, or is the code under test.
#[test]
fn hard_arguments_give_the_values_that_mpfr_does() {
    use UnaryOp::*;
    for (op, x, expected) in [
        (Sin, 1.2853022199154463e174, -4.970732575237069e-18),
        (Cos, 1.5986289000543612e74, -4.796584752012325e-18),
        (Tan, 1.5986289000543612e74, 2.0848167012590928e17),
        (Erfc, 5.0, 1.537459794428035e-12),
        (Gamma, 5.970769231363864, 114.1711014845586),
        (Gamma, -3.266967792505244, 0.4984615856213586),
        (Gamma, -13.59468753265719, 1.1079396513654358e-10),
        (Gamma, 171.5, 9.4833675668248e307),
        (Gamma, -175.5, 2.1075e-319),
        (LnGamma, -2.169974000871547, 0.9645144843974672),
        (LnGamma, 10.0, 12.801827480081469),
    ] {
        check_unary(op, &[float(x, DType::F64)], |_, got| within(ULPS, got, expected));
    }
}

/// The baseline with a fused multiply-add, in software if need be.
struct Fused;

impl Isa for Fused {
    const NAME: &'static str = "fused";
    const FMA: bool = true;
    type Vector = <Baseline as Isa>::Vector;

    unsafe fn run<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    unsafe fn enter<B: Body>(out: *mut u8, operands: [*const u8; 3], len: usize) {
        // SAFETY: the caller's contract, and every machine has the baseline.
        unsafe { Baseline::enter::<B>(out, operands, len) }
    }
}

/// Without a fused multiply-add the platform's library serves, which keeps only the bounds.
#[test]
fn every_level_that_fuses_gives_the_same_bits() {
    fn compare<T: Float + Ordered>(level: Level, dtype: DType) {
        let (a, b) = pairs(dtype, SWEEP);
        let agree = |name: &str, got: Vec<Scalar>, model: Loop, operands: &[&[Scalar]]| {
            let expected = run(model, operands, got[0].dtype());
            let first = (0..got.len()).find(|&i| !same(got[i], expected[i]));
            assert_eq!(first.map(|i| [a[i], b[i]].map(parts)), None, "{level:?}, {dtype}: {name}");
        };
        for &op in unary_ops().filter(|op| op.takes(dtype) && !op.works_on_bits()) {
            agree(op.name(), run_unary(level, op, &a), unary::<Fused, T>(op), &[&a]);
        }
        for &op in binary_ops(dtype).filter(|op| !op.works_on_bits()) {
            let model = binary::<Fused, T>(op, Uniform::Neither);
            agree(op.name(), run_binary(level, op, &a, &b), model, &[&a, &b]);
        }
    }
    for level in Level::available().filter(|&level| at_level!(level, I => I::FMA)) {
        compare::<f32>(level, DType::F32);
        compare::<f64>(level, DType::F64);
    }
}

#[test]
fn familiar_values_come_out_exact() {
    use UnaryOp::*;
    let mut cases = vec![
        (Exp, 0.0, 1.0),
        (Ln, 1.0, 0.0),
        (Cos, 0.0, 1.0),
        (Cos, PI, -1.0),
        (Sin, FRAC_PI_2, 1.0),
        (Asin, 1.0, FRAC_PI_2),
        (Acos, -1.0, PI),
        (Atan, 1.0, FRAC_PI_4),
        (Atan, f64::INFINITY, FRAC_PI_2),
        (Cosh, 0.0, 1.0),
        (Tanh, f64::INFINITY, 1.0),
        (Erf, f64::INFINITY, 1.0),
        (Sigmoid, 0.0, 0.5),
        (Sigmoid, f64::INFINITY, 1.0),
        (Sigmoid, f64::NEG_INFINITY, 0.0),
    ];
    let whole = |range: std::ops::RangeInclusive<i32>| range.map(f64::from);
    cases.extend(whole(-149..=127).flat_map(|n| [(Exp2, n, n.exp2()), (Log2, n.exp2(), n)]));
    cases.extend((0..=22).map(|n| (Log10, 10u128.pow(n) as f64, n.into())));
    cases.extend(whole(-256..=256).map(|n| (Cbrt, n * n * n, n)));
    cases.extend((0..=22).map(|n| (Gamma, f64::from(n) + 1.0, whole(1..=n).product())));
    for dtype in REALS {
        for &(op, x, expected) in &cases {
            check_unary(op, &[float(x, dtype)], |_, got| within(0, got, expected));
        }
    }
}

#[test]
fn powers_that_can_be_exact_are() {
    for (dtype, digits) in [(DType::F32, 24), (DType::F64, 53)] {
        let fits = |&(base, power): &(i64, u32)| {
            base.checked_pow(power).is_some_and(|n| n.unsigned_abs() <= 1 << digits)
        };
        let cases = (-3000..3000)
            .flat_map(|base| (0..=digits).map(move |power| (base, power)))
            .filter(fits);
        let (a, b): (Vec<_>, Vec<_>) = cases
            .map(|(base, power)| (float(base as f64, dtype), float(power.into(), dtype)))
            .unzip();
        check_binary(BinaryOp::Pow, &a, &b, |[a, b], got| {
            within(0, got, (parts(a)[0] as i64).pow(parts(b)[0] as u32) as f64)
        });
    }
}

#[test]
fn bounded_functions_stay_within_one() {
    for dtype in REALS {
        let peaks = (1..20_000).map(|n| f64::from(n % 40) * FRAC_PI_2 + f64::from(n) * 2e-8);
        let a: Vec<_> = peaks.map(|x| float(x, dtype)).collect();
        for op in [UnaryOp::Sin, UnaryOp::Cos, UnaryOp::Tanh, UnaryOp::Erf, UnaryOp::Sigmoid] {
            check_unary(op, &a, |_, got| parts(got)[0].abs() <= 1.0);
        }
    }
}
