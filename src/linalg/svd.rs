//! The singular value decomposition.

use super::{
    batch::Batch,
    call::run,
    gaps::{Sloped, Spectrum},
    parts::{onto_leading, product, split_columns, with_diagonal},
};
use crate::{
    array::Array,
    autodiff::{Pullback, with_spectral_rule},
    error::Result,
    graph::Subject,
    kernel::Solver,
    origin,
};

/// `(u, s, vh)` with `a = u diag(s) vh`. `s` is real and falling; the columns of `u` and the rows of `vh` are orthonormal.
///
/// For `[.., m, n]` they are `[.., m, k]`, `[.., k]` and `[.., k, n]`, where `k` is the lesser of `m` and `n`. The sign
/// or phase of a pair of vectors may differ between devices.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let a = Array::from([[0.0f64, 2.0, 0.0], [-5.0, 0.0, 0.0]]);
/// let (u, s, vh) = linalg::svd(&a)?;
/// assert_eq!(s.to_vec::<f64>()?, [5.0, 2.0]);
/// assert_eq!((u * s).matmul(&vh)?, a);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) below rank 2, and [`Error::Linalg`](crate::Error::Linalg) at the read if a
/// matrix is not finite or does not converge.
#[track_caller]
pub fn svd(a: impl AsRef<Array>) -> Result<(Array, Array, Array)> {
    let _origin = origin::enter();
    factorise("svd", a.as_ref(), false)
}

/// As [`svd`], with a square `u` and a square `vh`.
///
/// # Errors
/// As [`svd`].
#[track_caller]
pub fn svd_full(a: impl AsRef<Array>) -> Result<(Array, Array, Array)> {
    let _origin = origin::enter();
    factorise("svd_full", a.as_ref(), true)
}

/// The values of [`svd`], found without the vectors.
///
/// # Errors
/// As [`svd`].
#[track_caller]
pub fn svdvals(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of("svdvals", a.as_ref())?;
    let mut values = untracked_values(&a, batch.subject())?;
    if a.is_tracked() {
        // These are computed only if the derivative is.
        let [_, u, vh] = decomposed(&a.detach(), false, None)?;
        [values, _, _] = with_spectral_rule(&a, [values, u, vh], rule);
    }
    batch.vectors(&values)
}

fn factorise(op: &'static str, a: &Array, full: bool) -> Result<(Array, Array, Array)> {
    let (batch, a) = Batch::of(op, a)?;
    let [s, u, vh] = decomposed(&a, full, Some(batch.subject()))?;
    Ok((batch.matrices(&u)?, batch.vectors(&s)?, batch.matrices(&vh)?))
}

pub(super) fn untracked_values(a: &Array, subject: Subject) -> Result<Array> {
    run(Solver::Svd { vectors: false, full: false }, &[a], Some(subject)).map(|[values]| values)
}

/// `[s, u, vh]` of a stack.
pub(super) fn decomposed(a: &Array, full: bool, subject: Option<Subject>) -> Result<[Array; 3]> {
    Ok(with_spectral_rule(a, run(Solver::Svd { vectors: true, full }, &[a], subject)?, rule))
}

fn rule(at: &Pullback<'_>) -> Result<Vec<Array>> {
    let (rank, of_values) = (at.output(0).shape()[2], at.cotangent_or_zeros(0));
    let bases = [at.output(1), at.output(2).adjoint()];
    let [u, v] = bases.each_ref().map(|basis| split_columns(basis, rank)[0].clone());
    if at.cotangent(1).is_none() && at.cotangent(2).is_none() {
        return Ok(vec![(&u * of_values).matmul(&v.adjoint())?]);
    }
    let spectrum = Spectrum::of(at, 2)?;
    let of_u = spectrum.cotangents[0].map(|it| onto_leading(&bases[0], it, rank))?;
    let of_v = spectrum.cotangents[1].map(|it| onto_leading(&bases[1], &it.adjoint(), rank))?;

    // Turning both bases alike is resisted by the gaps, and turning them apart by the sums.
    let (within_u, within_v) =
        (of_u.map(|it| u.adjoint().matmul(it))?, of_v.map(|it| v.adjoint().matmul(it))?);
    let skew = |turns: Array| (&turns - turns.adjoint()) * 0.5;
    let sums = spectrum.values.map(|row| Ok(row + row.t()))?;
    let inner = spectrum.quotient(&within_u.join(&within_v, |a, b| skew(a + b)), &spectrum.gaps()?)
        + spectrum.quotient(&within_u.join(&within_v, |a, b| skew(a - b)), &sums)
        + with_diagonal(&of_values, 0)?;
    let cotangent = product(&u, &inner, &v.adjoint())?;

    // The longer vectors may also leave their span.
    let leaving = |basis: &Array, whole: &Sloped, within: &Sloped| -> Result<Array> {
        let outside = whole.join(&within.map(|it| basis.matmul(it))?, |a, b| a - b);
        Ok(spectrum.quotient(&outside, &spectrum.values))
    };
    Ok(vec![match (u.shape()[1] > rank, v.shape()[1] > rank) {
        (true, _) => cotangent + leaving(&u, &of_u, &within_u)?.matmul(&v.adjoint())?,
        (_, true) => cotangent + u.matmul(&leaving(&v, &of_v, &within_v)?.adjoint())?,
        _ => cotangent,
    }])
}
