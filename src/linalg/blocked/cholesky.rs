//! Cholesky's factorisation by blocks.

use super::{PANEL, beside, between_zeros, first_run, leaf, split_rows};
use crate::{
    array::Array,
    error::Result,
    graph::Subject,
    kernel::Solver,
    linalg::parts::{lengths, split_columns},
};

/// From the first columns of a matrix, those of its factor. What lies above the diagonal stays there, and is dropped.
///
/// A bad pivot makes all the later ones NaN. So the last panel alone reports, and names the first matrix that
/// has failed anywhere.
pub(super) fn factorise(a: &Array, subject: Option<Subject>) -> Result<Array> {
    let [_, _, columns] = lengths(a);
    if columns <= PANEL {
        return leaf(Solver::Cholesky, &[a], subject).map(|[factor]| factor);
    }
    let cut = first_run(a);
    let [left, right] = split_columns(a, cut);
    let left = factorise(&left, None)?;
    let ([_, below], [_, rest]) = (split_rows(&left, cut), split_rows(&right, cut));
    let [mirrored, _] = split_rows(&below, columns - cut);
    let right = factorise(&(rest - below.matmul(&mirrored.adjoint())?), subject)?;
    beside(&left, &between_zeros(&right, [cut, 0])?)
}
