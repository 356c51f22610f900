//! LU with partial pivoting.

use super::{
    batch::{Batch, order, unified, with_sides},
    call::run,
    parts::{block, identity, lengths},
    triangular::Triangular,
};
use crate::{
    array::Array,
    autodiff::{Pullback, with_rule},
    error::Result,
    graph::Subject,
    kernel::Solver,
    origin,
};

/// The factors from [`lu`], with which to solve for any number of right-hand sides.
#[derive(Clone, Debug)]
pub struct Lu {
    /// `u`, with `l` below its diagonal.
    packed: Array,
    permutation: Array,
}

/// Factorises matrices of any shape, with partial pivoting. A singular matrix is no error.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let a = Array::from([[1.0f32, 3.0], [2.0, 4.0]]);
/// let lu = linalg::lu(&a)?;
/// assert_eq!(a.gather(lu.permutation(), -2)?, lu.l().matmul(&lu.u())?);
/// assert_eq!(lu.solve(Array::from([7.0f32, 10.0]))?.to_vec::<f32>()?, [1.0, 2.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) below rank 2.
#[track_caller]
pub fn lu(a: impl AsRef<Array>) -> Result<Lu> {
    let _origin = origin::enter();
    let (batch, a) = Batch::of("lu", a.as_ref())?;
    let (Factors { packed, origins, .. }, _) = Factors::of(&a)?;
    let permutation = batch.vectors(&origins.t())?;
    let [packed] =
        with_rule(&[&a], [packed], move |at| Ok(vec![unpermuted(&pull_back(at)?, &origins)?]));
    Ok(Lu { packed: batch.matrices(&packed)?, permutation })
}

impl Lu {
    /// The lower factor, `[.., m, k]`, with ones on its diagonal. `k` is the lesser of `m` and `n`.
    #[track_caller]
    pub fn l(&self) -> Array {
        let _origin = origin::enter();
        unit_lower(&self.narrowed(self.packed.ndim() - 1))
            .expect("it is no larger than the factors")
    }

    /// The upper factor, `[.., k, n]`.
    #[track_caller]
    pub fn u(&self) -> Array {
        let _origin = origin::enter();
        self.narrowed(self.packed.ndim() - 2).triu(0).expect("it is a matrix")
    }

    /// For each row of `l u`, the row of the matrix that it is: `[.., m]` of `I64`.
    pub fn permutation(&self) -> &Array {
        &self.permutation
    }

    /// As [`solve`](super::solve), with no second factorisation.
    ///
    /// # Errors
    /// As [`solve`](super::solve).
    #[track_caller]
    pub fn solve(&self, b: impl AsRef<Array>) -> Result<Array> {
        let _origin = origin::enter();
        const OP: &str = "Lu::solve";
        let [packed, b] = unified(OP, [&self.packed, b.as_ref()])?;
        order(OP, &packed)?;
        with_sides(OP, &packed, &b, |batch, b| {
            let (packed, origins) =
                (batch.stack(&packed, 2)?, batch.stack(&self.permutation, 1)?.t());
            Factors { packed, origins, is_adjoint: false }.solve(b, Some(batch.subject()))
        })
    }

    /// The factors, with one of the matrix's axes cut to the shorter.
    fn narrowed(&self, axis: usize) -> Array {
        let shorter = self.packed.shape().iter().rev().take(2).fold(usize::MAX, |a, &b| a.min(b));
        self.packed.with_layout(self.packed.layout().narrowed(axis, 0, shorter, 1))
    }
}

fn unit_lower(packed: &Array) -> Result<Array> {
    let &shape = packed.shape().last_chunk().expect("it is a matrix");
    Ok(identity(packed, shape)?.select(1, packed.tril(-1)?))
}

/// The LU of a stack, or of its adjoint.
#[derive(Clone)]
pub(super) struct Factors {
    pub packed: Array,
    /// The permutation, as columns.
    origins: Array,
    is_adjoint: bool,
}

impl Factors {
    /// Also returns the sign of each permutation. Neither has a history.
    pub(super) fn of(a: &Array) -> Result<(Self, Array)> {
        let [packed, origins, sign] = run(Solver::Lu, &[a], None)?;
        Ok((Self { packed, origins, is_adjoint: false }, sign))
    }

    pub(super) fn adjoint(&self) -> Self {
        Self { is_adjoint: !self.is_adjoint, ..self.clone() }
    }

    pub(super) fn solve(&self, b: &Array, subject: Option<Subject>) -> Result<Array> {
        let (l, u) =
            (Triangular::unit_lower(self.packed.clone()), Triangular::upper(self.packed.clone()));
        if self.is_adjoint {
            unpermuted(&l.adjoint().solve(&u.adjoint().solve(b, subject)?, None)?, &self.origins)
        } else {
            u.solve(&l.solve(&b.take_along_axis(&self.origins, 1)?, None)?, subject)
        }
    }
}

fn unpermuted(stack: &Array, origins: &Array) -> Result<Array> {
    stack.take_along_axis(&origins.argsort(1)?, 1)
}

/// The cotangent of the permuted matrix. The factors are cut after the last pivot that divides anything, so it is
/// finite for a square matrix whose last pivot is zero.
fn pull_back(at: &Pullback<'_>) -> Result<Array> {
    let [_, rows, columns] = lengths(&at.output(0));
    let cut = columns.min(rows - 1);
    let quarters = |stack: Array| {
        [0..cut, cut..rows]
            .map(|rows| [0..cut, cut..columns].map(|columns| block(&stack, rows.clone(), columns)))
    };
    let [[corner, beside], [below, _]] = quarters(at.output(0));
    let [[of_corner, of_beside], [of_below, of_rest]] = quarters(at.cotangent_or_zeros(0));
    let (l, u) =
        (Triangular::unit_lower(corner.clone()).adjoint(), Triangular::upper(corner.clone()));

    let of_below = u.divide_by_adjoint(&(of_below - of_rest.matmul(&beside.adjoint())?))?;
    let of_beside = l.solve(&(of_beside - below.adjoint().matmul(&of_rest)?), None)?;
    let of_l = (&of_corner - of_beside.matmul(&beside.adjoint())?).tril(-1)?;
    let of_u = (&of_corner - below.adjoint().matmul(&of_below)?).triu(0)?;
    let inner = unit_lower(&corner)?.adjoint().matmul(&of_l)?.tril(-1)?
        + of_u.matmul(&corner.triu(0)?.adjoint())?.triu(0)?;
    let of_corner = u.divide_by_adjoint(&l.solve(&inner, None)?)?;
    Array::concat(
        &[Array::concat(&[of_corner, of_beside], 2)?, Array::concat(&[of_below, of_rest], 2)?],
        1,
    )
}
