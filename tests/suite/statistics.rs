//! The reductions that are composed of others.

use arrayfuse::{Array, Complex64, DType, Keep, Result};

use crate::support::{Dice, assert_values, counts};

#[test]
fn integers_give_f64() -> Result<()> {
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
