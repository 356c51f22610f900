//! Cholesky's factorisation.

use super::{
    batch::Batch,
    call::run,
    parts::{lower_half, onto_lower},
    triangular::Triangular,
};
use crate::{array::Array, autodiff::with_rule, error::Result, kernel::Solver, origin};

/// The lower triangular `l` with `a = l lᴴ`, for a Hermitian and positive definite `a`.
///
/// Only the lower triangle of `a` is read, so the derivative by the upper one is zero.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let l = linalg::cholesky(Array::from([[4.0f32, 2.0], [2.0, 10.0]]))?;
/// assert_eq!(l, Array::from([[2.0f32, 0.0], [1.0, 3.0]]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) unless the matrices are square, and
/// [`Error::Linalg`](crate::Error::Linalg) at the read if one is not positive definite, or not finite.
#[track_caller]
pub fn cholesky(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of_squares("cholesky", a.as_ref())?;
    let [l] = with_rule(&[&a], run(Solver::Cholesky, &[&a], Some(batch.subject()))?, |at| {
        let of_l = at.cotangent_or_zeros(0).tril(0)?;
        let inner = lower_half(&at.output(0).adjoint().matmul(&of_l)?)?;
        let adjoint = Triangular::lower(at.output(0)).adjoint();
        Ok(vec![onto_lower(&adjoint.divide_by_adjoint(&adjoint.solve(&inner, None)?)?)?])
    });
    batch.matrices(&l)
}
