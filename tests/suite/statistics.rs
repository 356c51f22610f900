//! The reductions that are composed of others.

use arrayfuse::{Array, Complex32, Complex64, DType, Keep, Result, f16};

use crate::support::{Dice, assert_error, assert_values, counts, floats};

#[test]
fn they_widen_first_and_round_once() -> Result<()> {
    assert_values(Array::ones([70_000], DType::F16)?.mean(..)?, &[f16::ONE]);
    assert_values(Array::from([i64::MAX; 2]).mean(..)?, &[9.223_372_036_854_776e18]);
    assert_values(floats([3e38, 3e38]).mean(..)?, &[3e38f32]);
    assert_values(Array::from([300., 400.].map(f16::from_f32)).norm(..)?, &[f16::from_f32(500.)]);
    assert_values(floats([3e30, 4e30]).norm(..)?, &[5e30f32]);
    assert_values(floats([10_000., 10_001., 10_002.]).var(.., 0)?, &[0.666_666_7f32]);
    assert_values(Array::from([Complex32::I, -Complex32::I]).var(.., 0)?, &[1f32]);
    assert_values(Array::from([[1u8, 3], [2, 8]]).std(Keep(1), 0)?, &[1f64, 3.]);
    Ok(())
}

#[test]
fn f64_norms_neither_overflow_nor_underflow() -> Result<()> {
    let scales = [2f64.powi(1000), 1.0, 2f64.powi(-1060), 0.0];
    let rows = Array::from(scales).unsqueeze(1)? * Array::from([3.0, 4.0]);
    assert_values(rows.norm(1)?, &scales.map(|scale| 5.0 * scale));
    assert_values(
        Array::from([Complex64::new(3.0, 4.0) * scales[0]]).norm(..)?,
        &[5.0 * scales[0]],
    );
    assert_values(Array::from([f64::INFINITY, 1.0]).norm(..)?, &[f64::INFINITY]);
    Ok(())
}

#[test]
fn truths() -> Result<()> {
    let x = Array::from([[0.0, f32::NAN], [-0.0, 2.0]]);
    assert_values(x.all(0)?, &[false, true]);
    assert_values(x.any(0)?, &[false, true]);
    assert_values(x.count_nonzero(..)?, &[2i64]);
    Ok(())
}

#[test]
fn over_nothing() -> Result<()> {
    let empty = Array::zeros([0, 3], DType::F64)?;
    assert_values(empty.mean(0)?, &[f64::NAN; 3]);
    assert_values(empty.var(0, 0)?, &[f64::NAN; 3]);
    assert_values(empty.norm(0)?, &[0f64; 3]);
    assert_values(empty.all(0)?, &[true; 3]);
    assert_values(empty.any(0)?, &[false; 3]);
    assert_error!(empty.var(2, 0), Axis, "var");
    Ok(())
}

#[test]
fn distances_to_centres_store_no_differences() -> Result<()> {
    let (n, k, d) = (500, 7, 16);
    let mut dice = Dice(26);
    let (points, centres) = (dice.model(&[n, 1, d], DType::F32), dice.model(&[k, d], DType::F32));
    let (x, c) = (points.to_array(DType::F32), centres.to_array(DType::F32));
    let distances = (x - c).square().sum(-1)?;
    let profile = counts(|| distances.eval());
    assert_eq!((profile.launches, profile.allocated_bytes), (1, 4 * n * k));
    points
        .zip(&centres, |a, b| (a - b) * (a - b))
        .sum(2)
        .reshape(&[n, k])
        .assert_matches(&distances, "distances");
    Ok(())
}
