//! Square systems, and the inverse.

use super::{
    batch::{Batch, order, unified, with_sides},
    call::run,
    lu::Factors,
    parts::{identities, lengths},
};
use crate::{
    array::Array, autodiff::with_rule, error::Result, graph::Subject, kernel::Solver, origin,
};

/// The `x` with `a x = b`, by LU with partial pivoting.
///
/// `b` is one vector if it has rank 1. Otherwise its last two axes are a matrix, whose columns are the right-hand sides.
///
/// ```
/// use arrayfuse::{Array, Error, linalg};
///
/// let a = Array::from([[[1.0f64, 0.0], [0.0, 2.0]], [[1.0, 2.0], [2.0, 4.0]]]);
/// let x = linalg::solve(&a, Array::from([8.0, 16.0]))?;
/// let error = x.to_vec::<f64>().unwrap_err();
/// assert_eq!(error.to_string(), "solve: matrix [1] of the batch is singular");
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) unless the matrices are square and `b` fits them, and
/// [`Error::Linalg`](crate::Error::Linalg) at the read if a pivot is exactly zero.
#[track_caller]
pub fn solve(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "solve";
    let [a, b] = unified(OP, [a.as_ref(), b.as_ref()])?;
    order(OP, &a)?;
    with_sides(OP, &a, &b, |batch, b| solved(&batch.stack(&a, 2)?, b, None, Some(batch.subject())))
}

/// The inverse. To apply one, [`solve`] is faster and more accurate.
///
/// # Errors
/// As [`solve`].
#[track_caller]
pub fn inv(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    inverse("inv", a.as_ref())
}

pub(super) fn inverse(op: &'static str, a: &Array) -> Result<Array> {
    let (batch, a) = Batch::of_squares(op, a)?;
    batch.matrices(&solved(&a, &identities(&a)?, None, Some(batch.subject()))?)
}

/// `a⁻¹ b` for stacks. A large `a` is factorised unless its `factors` are given, and the derivative uses them again.
pub(super) fn solved(
    a: &Array,
    b: &Array,
    factors: Option<Factors>,
    subject: Option<Subject>,
) -> Result<Array> {
    let [_, order, sides] = lengths(b);
    let factors = match factors {
        _ if order <= Solver::SMALL && sides <= 2 * Solver::SMALL => None,
        None => Some(Factors::of(a)?.0),
        known => known,
    };
    let solution = match &factors {
        Some(factors) => [factors.solve(&b.detach(), subject)?],
        None => run(Solver::Solve, &[a, b], subject)?,
    };
    let [solution] = with_rule(&[a, b], solution, move |at| {
        let adjoint = factors.as_ref().map(Factors::adjoint);
        let of_b = solved(&at.input(0).adjoint(), &at.cotangent_or_zeros(0), adjoint, None)?;
        Ok(vec![-of_b.matmul(&at.output(0).adjoint())?, of_b])
    });
    Ok(solution)
}
