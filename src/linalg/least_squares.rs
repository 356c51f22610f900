//! What follows from the SVD once its negligible values are dropped.

use super::{
    batch::{Batch, unified, with_sides},
    gaps::epsilon,
    parts::{block, identities, lengths},
    svd::{decomposed, untracked_values},
};
use crate::{array::Array, autodiff::with_rule, error::Result, graph::Subject, origin};

/// The `x` that brings `a x` nearest to `b`. If several do, it is the one of least norm.
///
/// `b` is as for [`solve`](super::solve). The rank of `a` is its [`matrix_rank`], and the derivative takes that as fixed.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let a = Array::from([[1.0f64, 0.0], [1.0, 1.0], [1.0, 2.0]]);
/// let line = linalg::lstsq(&a, Array::from([1.0, 2.0, 6.0]))?;
/// assert!(line.allclose(Array::from([0.5, 2.5]), 1e-14, 0.0)?);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) unless `b` fits the matrices, and [`Error::Linalg`](crate::Error::Linalg) at
/// the read if an SVD does not converge.
#[track_caller]
pub fn lstsq(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "lstsq";
    let [a, b] = unified(OP, [a.as_ref(), b.as_ref()])?;
    with_sides(OP, &a, &b, |batch, b| {
        let a = batch.stack(&a, 2)?;
        Pseudoinverse::of(&a, batch)?.apply(&a, b)
    })
}

/// The Moore-Penrose pseudoinverse, which is the matrix that [`lstsq`] applies.
///
/// # Errors
/// As [`lstsq`].
#[track_caller]
pub fn pinv(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of("pinv", a.as_ref())?;
    // Transposing a tall matrix keeps the identity small.
    let is_tall = a.shape()[1] > a.shape()[2];
    let wide = if is_tall { a.t() } else { a };
    let inverse = Pseudoinverse::of(&wide, &batch)?.apply(&wide, &identities(&wide)?)?;
    batch.matrices(&if is_tall { inverse.t() } else { inverse })
}

/// The number of singular values above `max(m, n) ε` times the greatest, as `I64`. `ε` is the dtype's epsilon.
///
/// # Errors
/// As [`svd`](super::svd).
#[track_caller]
pub fn matrix_rank(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of("matrix_rank", a.as_ref())?;
    let values = untracked_values(&a, batch.subject())?;
    Ok(batch.numbers(&(!are_negligible(&values, &a)).count_nonzero(2)?))
}

/// Which of the singular values of `a` are only rounding. NaN is not.
fn are_negligible(values: &Array, a: &Array) -> Array {
    let [_, rows, columns] = lengths(a);
    let greatest = block(values, 0..1, 0..values.shape()[2].min(1));
    values.less_equal(greatest * (rows.max(columns) as f64 * epsilon(a.dtype())))
}

/// `v diag(1 / s) uh`, with no history.
#[derive(Clone)]
struct Pseudoinverse {
    v: Array,
    /// As columns. Those that are dropped are infinite.
    s: Array,
    uh: Array,
}

impl Pseudoinverse {
    fn of(a: &Array, batch: &Batch) -> Result<Self> {
        let [s, u, vh] =
            decomposed(&a.detach(), false, Some(Subject { accepts_nan: true, ..batch.subject() }))?;
        Ok(Self {
            v: vh.adjoint(),
            s: are_negligible(&s, a).select(f64::INFINITY, &s).t(),
            uh: u.adjoint(),
        })
    }

    fn adjoint(&self) -> Self {
        Self { v: self.uh.adjoint(), s: self.s.clone(), uh: self.v.adjoint() }
    }

    /// This is that of `a`, whose history the result takes with that of `b`.
    fn apply(self, a: &Array, b: &Array) -> Result<Array> {
        let solution = self.v.matmul(&(self.uh.matmul(&b.detach())? / &self.s))?;
        let [solution] = with_rule(&[a, b], [solution], move |at| {
            let (a, b, x, of_x) =
                (at.input(0), at.input(1), at.output(0), at.cotangent_or_zeros(0));
            let backwards = |sides: &Array| self.adjoint().apply(&a.adjoint(), sides);
            let of_b = backwards(&of_x)?;
            let (residual, unseen) = (b - a.matmul(&x)?, of_x - a.adjoint().matmul(&of_b)?);
            let of_a = residual.matmul(&self.clone().apply(&a, &of_b)?.adjoint())?
                + backwards(&x)?.matmul(&unseen.adjoint())?
                - of_b.matmul(&x.adjoint())?;
            Ok(vec![of_a, of_b])
        });
        Ok(solution)
    }
}
