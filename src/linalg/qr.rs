//! The QR factorisation.

use super::{
    batch::Batch,
    call::run,
    parts::{block, lengths, lower_half, onto_leading, plus_adjoint, split_columns},
    triangular::Triangular,
};
use crate::{
    array::Array,
    autodiff::{Pullback, with_rule},
    error::Result,
    kernel::Solver,
    origin,
};

/// `(q, r)` with `a = q r`, where `q` has orthonormal columns, and `r` is upper triangular with a real diagonal.
///
/// For `[.., m, n]` they are `[.., m, k]` and `[.., k, n]`, where `k` is the lesser of `m` and `n`.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let (q, r) = linalg::qr(Array::from([[3.0f64], [4.0]]))?;
/// assert_eq!((q.shape(), r.item::<f64>()?), (&[2, 1][..], -5.0));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) below rank 2.
#[track_caller]
pub fn qr(a: impl AsRef<Array>) -> Result<(Array, Array)> {
    let _origin = origin::enter();
    factorise("qr", a.as_ref(), false)
}

/// As [`qr`], with a square `q`, and an `r` of the shape of `a`.
///
/// # Errors
/// As [`qr`].
#[track_caller]
pub fn qr_full(a: impl AsRef<Array>) -> Result<(Array, Array)> {
    let _origin = origin::enter();
    factorise("qr_full", a.as_ref(), true)
}

fn factorise(op: &'static str, a: &Array, full: bool) -> Result<(Array, Array)> {
    let (batch, a) = Batch::of(op, a)?;
    let [q, r] =
        with_rule(&[&a], run(Solver::Qr { full }, &[&a], None)?, |at| Ok(vec![pull_back(at)?]));
    Ok((batch.matrices(&q)?, batch.matrices(&r)?))
}

/// The columns of a wide matrix that follow its first square are only multiplied by `qᴴ`.
fn pull_back(at: &Pullback<'_>) -> Result<Array> {
    let [_, rows, columns] = lengths(&at.input(0));
    let rank = rows.min(columns);
    let top = |r: Array| split_columns(&block(&r, 0..rank, 0..columns), rank);
    let ([r, _], [of_r, of_rest]) = (top(at.output(1)), top(at.cotangent_or_zeros(1).triu(0)?));
    let ([q, _], [_, rest]) =
        (split_columns(&at.output(0), rank), split_columns(&at.input(0), rank));
    let of_q = onto_leading(&at.output(0), &at.cotangent_or_zeros(0), rank)?
        + rest.matmul(&of_rest.adjoint())?;

    let inner =
        plus_adjoint(&lower_half(&(r.matmul(&of_r.adjoint())? - of_q.adjoint().matmul(&q)?))?);
    let of_square = Triangular::upper(r).divide_by_adjoint(&(of_q + q.matmul(&inner)?))?;
    Array::concat(&[of_square, q.matmul(&of_rest)?], 2)
}
