//! `softmax` and `logsumexp`.

use std::f64::consts::{FRAC_PI_4, LN_2};

use arrayfuse::{Array, Complex64, DType, Device, Dim, Keep, Program, Result, f16, s};

use crate::support::{assert_error, assert_values, counted, counts, derivative, floats};

const INF: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;

fn special_rows() -> Array {
    Array::from([[3e38, -3e38], [-INF, 5.0], [-INF, -INF], [INF, 5.0], [INF, INF], [INF, NAN]])
}

#[test]
fn special_values_are_scipys() -> Result<()> {
    let weights = special_rows().softmax(1)?;
    assert_values(weights.slice(s![..2])?, &[1f32, 0.0, 0.0, 1.0]);
    assert_values(weights.slice(s![2..])?, &[NAN; 8]);
    assert_values(special_rows().logsumexp(1)?, &[3e38, 5.0, -INF, INF, INF, NAN]);
    Ok(())
}

#[test]
fn infinite_peaks_share_the_derivative_of_logsumexp() {
    let found = derivative(special_rows(), |x| x.logsumexp(1));
    assert_values(found, &[1.0, 0.0, 0.0, 1.0, 0.5, 0.5, 1.0, 0.0, 0.5, 0.5, NAN, NAN]);
}

#[test]
fn logsumexp_keeps_terms_that_one_would_round_away() -> Result<()> {
    let x = Array::from([[0.0, -40.0, -40.0], [-1000.0, -1000.0, -2000.0]]);
    let expected = Array::from([2.0 * (-40f64).exp(), LN_2 - 1000.0]);
    assert!(x.logsumexp(1)?.allclose(expected, 4.0 * f64::EPSILON, 0.0)?);
    Ok(())
}

#[test]
fn dtypes_follow_those_of_a_mean() -> Result<()> {
    assert_values(Array::from([200u8, 200]).softmax(0)?, &[0.5, 0.5]);
    // An `F16` could not hold this sum.
    let many = Array::from(vec![f16::ONE; 1 << 16]);
    assert_values(many.softmax(0)?.slice(s![0])?, &[f16::from_f32(1.0 / 65536.0)]);
    assert_values(many.logsumexp(..)?, &[f16::from_f64(1.0 + 16.0 * LN_2)]);

    let z = Array::from([0.0, 2.0 * FRAC_PI_4].map(|angle| Complex64::new(800.0, angle)));
    assert!(z.logsumexp(0)?.allclose(Complex64::new(800.0 + LN_2 / 2.0, FRAC_PI_4), 1e-15, 0.0)?);
    Ok(())
}

#[test]
fn empty_axes_work_and_missing_ones_fail() -> Result<()> {
    let empty = Array::zeros([2, 0], DType::I32)?;
    for axis in [0, 1] {
        let weights = empty.softmax(axis)?;
        assert_eq!((weights.shape(), weights.to_vec::<f64>()?), (empty.shape(), vec![]));
    }
    assert_values(empty.logsumexp(1)?, &[f64::NEG_INFINITY; 2]);
    assert_eq!(empty.logsumexp(Keep(0))?.shape(), [1, 0]);
    assert_values(floats([3.0, -INF]).logsumexp([0; 0])?, &[3.0, -INF]);
    assert_error!(empty.softmax(2), Axis, "softmax");
    assert_error!(empty.logsumexp([0, 0]), Axis, "logsumexp", "twice");
    Ok(())
}

#[test]
fn rows_take_one_launch() -> Result<()> {
    for &dtype in counted(&[DType::BF16][..], &[DType::BF16, DType::F32, DType::F64]) {
        for [rows, len] in [[300, 3], [20, 100], [4, 4096]] {
            let items = Vec::from_iter((0..rows * len).map(|n| (n % 13) as f64));
            let x = Array::from_slice(&items, [rows, len])?.cast(dtype);
            x.eval()?;
            let totals = items.chunks(len).map(|row| row.iter().map(|x| x.exp()).sum::<f64>());
            let totals = Vec::from_iter(totals);
            let weights = items.iter().enumerate().map(|(n, x)| x.exp() / totals[n / len]);
            let cases = [
                (x.softmax(1)?, Array::from_iter(weights)),
                (x.logsumexp(1)?, totals.iter().map(|total| total.ln()).collect()),
            ];
            for (found, expected) in cases {
                assert_eq!(counts(|| found.eval()).launches, 1, "{dtype}, {:?}", found.shape());
                let tolerance = if dtype == DType::BF16 { 1.0 / 256.0 } else { 1e-6 };
                assert!(found.flatten().allclose(expected, tolerance, 0.0)?);
            }
        }
    }
    Ok(())
}

#[test]
fn a_program_takes_any_number_of_rows() -> Result<()> {
    let program = Program::builder()
        .parameter("x", DType::F32, [Dim::range(1, 9), Dim::fixed(2)])
        .build(|p| {
            let mut x = p["x"].repeat(2, 1)?;
            x.update(s![.., 1..-1], |part| part - INF)?;
            Ok(vec![x.softmax(1)?, x.logsumexp(1)?.floor_div(1)])
        })?
        .compile(&Device::current())?;
    for rows in [1, 3] {
        let results = program.eval(&[("x", &Array::from_vec(vec![7f32; 2 * rows], [rows, 2])?)])?;
        assert_values(&results[0], &[0.5f32, 0.0, 0.0, 0.5].repeat(rows));
        assert_values(&results[1], &vec![7f32; rows]);
    }
    Ok(())
}
