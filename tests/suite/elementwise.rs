//! Elementwise operations: promotion, rounding and the corners of each function.

use std::collections::HashMap;

use approx::assert_relative_eq;
use arrayfuse::{
    Array, BinaryOp, Complex32, Complex64, DType, Device, Error, Result, UnaryOp, eval,
};

use crate::support::{Dice, Model, TUNED, assert_error, assert_values, floats, sized};

#[test]
fn operators_take_arrays_and_scalars_on_either_side() {
    let x = floats([1.0, 2.0]);
    assert_values((2.0 * &x).square() - 1 + &x / x.clone() + (3 - x.clone()), &[6f32, 17.]);
    assert_values(-&x % 2.0, &[-1f32, -0.]);
    let n = Array::from([6u8, 3]);
    assert_values((&n & 3 | 8) ^ 1, &[11u8, 10]);
    assert_values((1 << &n) >> 1, &[32u8, 4]);
    assert_values(!n.greater(3) | false, &[false, true]);
    assert_values([&x, &x, &x].into_iter().sum::<Array>(), &[3f32, 6.]);
    assert_values(Array::complex(&x, 5.0), &[Complex32::new(1., 5.), Complex32::new(2., 5.)]);
}

#[test]
fn each_method_and_operator_is_the_operation_of_its_name() {
    type Form = fn(&Array, &Array) -> Array;
    macro_rules! forms {
        ($($unary:ident)*; $($binary:ident)*; $($name:literal $symbol:tt)*) => {
            HashMap::<_, Form>::from([
                ("neg", (|x, _| -x) as Form),
                ("not", |x, _| !x),
                ("complex", |x, y| Array::complex(x, y)),
                $((stringify!($unary), |x, _| x.$unary()),)*
                $((stringify!($binary), |x, y| x.$binary(y)),)*
                $(($name, |x, y| x $symbol y),)*
            ])
        };
    }
    let forms = forms!(
        abs sign sqrt rsqrt cbrt square recip exp exp2 expm1 ln ln_1p log2 log10 sin cos tan asin acos
        atan sinh cosh tanh asinh acosh atanh erf erfc gamma ln_gamma floor ceil round trunc relu
        sigmoid is_nan is_infinite is_finite real imag conj arg softplus sign_bit;
        pow atan2 hypot minimum maximum rem_euclid equal not_equal less less_equal greater
        greater_equal floor_div rem_floor logaddexp copysign next_after;
        "add" + "sub" - "mul" * "div" / "rem" % "bitand" & "bitor" | "bitxor" ^ "shl" << "shr" >>
    );
    assert_eq!(forms.len(), UnaryOp::ALL.len() + BinaryOp::ALL.len());
    Device::cpu().scope(|| {
        let reals = Array::from([-7.5, -0.6, 0.3, 2.5, 3.0, 13.7, f64::INFINITY, f64::NAN]);
        let others = Array::from([2.0, -0.6, -4.0, 0.7, 5.0, -3.0, 1.0, 2.0]);
        for dtype in [DType::F64, DType::I32, DType::C64] {
            let y = others.cast(dtype);
            let x = if dtype.is_complex() {
                Array::complex(&reals, &others)
            } else {
                reals.cast(dtype)
            };
            let unary = UnaryOp::ALL.iter().map(|&op| (op.name(), x.try_unary(op)));
            let binary = BinaryOp::ALL.iter().map(|&op| (op.name(), x.try_binary(op, &y)));
            for (name, result) in unary.chain(binary) {
                let Ok(result) = result else { continue };
                assert_eq!(
                    forms[name](&x, &y).to_string(),
                    result.to_string(),
                    "{name} of {dtype}"
                );
            }
        }
    });
}

#[test]
fn assigning_forms_keep_the_left_dtype_and_other_handles() {
    let mut x = floats([1.0, 2.0]);
    let before = x.clone();
    x += Array::from([0.5f64, 0.25]);
    x *= 2;
    assert_values(&x, &[3f32, 4.5]);
    assert_values(before, &[1f32, 2.]);
}

#[test]
#[should_panic(expected = "cannot be assigned to I32")]
fn assigning_forms_refuse_a_higher_kind() {
    let mut n = Array::from([1, 2]);
    n += 0.5;
}

#[test]
fn comparisons_with_integers_out_of_range_are_exact() {
    let n = Array::from([0u8, 255]);
    assert_values(n.less(256) & n.greater(-1) & n.not_equal(511), &[true, true]);
    assert_values(n.equal(256) | n.greater_equal(300) | n.less_equal(-1), &[false, false]);
    assert_values(Array::from([u64::MAX]).greater(-1), &[true]);
}

#[test]
fn every_dtype_casts_to_every_other() -> Result<()> {
    for &from in DType::ALL {
        let x = Array::from([0u8, 1, 1, 0, 1]).cast(from);
        x.eval()?;
        let casts: Vec<_> = DType::ALL.iter().map(|&to| x.cast(to)).collect();
        eval(&casts)?;
        for cast in casts {
            assert_values(cast.cast(DType::U8), &[0u8, 1, 1, 0, 1]);
        }
    }
    Ok(())
}

#[test]
fn functions_agree_with_the_standard_library() -> Result<()> {
    type Case = (fn(&Array) -> Array, fn(Complex64) -> Complex64);
    let cases: [Case; 23] = [
        (Array::abs, |z| z.norm().into()),
        (Array::arg, |z| z.arg().into()),
        (Array::sign, |z| z / z.norm()),
        (Array::sqrt, Complex64::sqrt),
        (Array::rsqrt, |z| z.sqrt().inv()),
        (Array::recip, |z| z.inv()),
        (Array::exp, Complex64::exp),
        (Array::exp2, Complex64::exp2),
        (Array::expm1, |z| z.exp() - 1.0),
        (Array::ln, Complex64::ln),
        (Array::ln_1p, |z| (z + 1.0).ln()),
        (Array::log2, Complex64::log2),
        (Array::log10, Complex64::log10),
        (Array::sin, Complex64::sin),
        (Array::cos, Complex64::cos),
        (Array::tan, Complex64::tan),
        (Array::asin, Complex64::asin),
        (Array::acos, Complex64::acos),
        (Array::atan, Complex64::atan),
        (Array::sinh, Complex64::sinh),
        (Array::cosh, Complex64::cosh),
        (Array::tanh, Complex64::tanh),
        (
            |x| x.asinh() + x.atanh() + (x + 1.0).acosh(),
            |z| z.asinh() + z.atanh() + (z + 1.0).acosh(),
        ),
    ];
    let mut dice = Dice(1);
    for dtype in TUNED {
        let x =
            Model::from_fn(&[37], |_| Complex64::new(0.5 + 0.4 * dice.real(), 3.0 * dice.real()))
                .to_array(dtype);
        let (inputs, results) = (Model::of(&x).values, cases.map(|(function, _)| function(&x)));
        eval(&results)?;
        let tolerance = if matches!(dtype, DType::F32 | DType::C32) {
            5.0 * f64::from(f32::EPSILON)
        } else {
            1e-14
        };
        for (case, (result, (_, reference))) in results.iter().zip(cases).enumerate() {
            for (&z, actual) in inputs.iter().zip(Model::of(result).values) {
                let expected = reference(z);
                assert!(
                    (actual - expected).norm() <= tolerance * expected.norm(),
                    "case {case}, {dtype} {z}: {actual}, not {expected}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn special_functions_have_their_known_values() -> Result<()> {
    let x = Array::from([0.5f64]);
    let cases = [
        (x.erf(), 0.520_499_877_813_046_5),
        (x.erfc(), 0.479_500_122_186_953_5),
        (x.gamma(), std::f64::consts::PI.sqrt()),
        (x.ln_gamma(), 0.572_364_942_924_700_1),
        (x.sigmoid(), 0.622_459_331_201_854_6),
        (x.cbrt(), 0.5f64.cbrt()),
        (x.atan2(-2.0), 0.5f64.atan2(-2.0)),
        (x.hypot(1.2), 1.3),
    ];
    for (result, expected) in cases {
        assert_relative_eq!(result.item::<f64>()?, expected, max_relative = 4.0 * f64::EPSILON);
    }
    Ok(())
}

#[test]
fn every_operation_runs_or_is_refused_for_every_dtype() -> Result<()> {
    for &dtype in sized(&[DType::Bool, DType::I8, DType::U64, DType::BF16][..], DType::ALL) {
        let x = Array::from([1u8, 1]).cast(dtype);
        x.eval()?;
        let unary = UnaryOp::ALL.iter().map(|&op| x.try_unary(op));
        let attempts = unary.chain(BinaryOp::ALL.iter().map(|&op| x.try_binary(op, &x)));
        let results: Vec<Array> = attempts
            .filter(|attempt| !matches!(attempt, Err(Error::DType { .. })))
            .collect::<Result<_>>()?;
        assert!(results.len() >= 40, "{dtype} takes only {} operations", results.len());
        eval(&results)?;
    }
    assert_error!(floats([1.0]).try_unary(UnaryOp::Not), DType, "not", "F32");
    assert_error!(Array::from([Complex32::I]).try_unary(UnaryOp::Erf), DType, "erf", "C32");
    assert_error!(Array::from([true]).try_binary(BinaryOp::Sub, true), DType, "sub", "Bool");
    Ok(())
}
