//! Dense linear algebra.

mod arguments;
mod blocks;
mod counts;
mod derivatives;
mod failures;
mod hard_cases;
mod matrix;
mod ratios;
mod repeated;
mod reproducible;

use arrayfuse::{Array, Complex64, DType};

use crate::support::{Dice, Model};

/// Evaluated entries in `-1..1`.
pub fn random(seed: u64, shape: &[usize], dtype: DType) -> Array {
    let mut dice = Dice(seed);
    Model::from_fn(shape, |_| Complex64::new(dice.real(), dice.real())).to_array(dtype)
}

/// Evaluated, Hermitian and positive definite.
fn definite(seed: u64, shape: &[usize], dtype: DType) -> Array {
    let (a, order) = (Model::of(&random(seed, shape, dtype)), shape[shape.len() - 1]);
    let sum = a.zip(&a.t(), |entry, mirror| entry + mirror.conj());
    let shift = |at: &[usize]| if at[0] == at[1] { 3.0 * order as f64 } else { 0.0 }.into();
    sum.zip(&Model::from_fn(&[order, order], shift), |a, b| a + b).to_array(dtype)
}

/// Asserts the shape, and that no entry is further off than `tolerance`.
#[track_caller]
fn assert_near(found: impl AsRef<Array>, expected: impl AsRef<Array>, tolerance: f64) {
    let (found, expected) = (Model::of(found.as_ref()), Model::of(expected.as_ref()));
    assert_eq!(found.shape, expected.shape);
    let is_near =
        found.values.iter().zip(&expected.values).all(|(a, b)| (a - b).norm() <= tolerance);
    assert!(is_near, "{:?} is not {:?}", found.values, expected.values);
}
