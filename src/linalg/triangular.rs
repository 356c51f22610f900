//! Triangular systems.

use super::{
    batch::{order, unified, with_sides},
    call::run,
};
use crate::{
    array::Array, autodiff::with_rule, error::Result, graph::Subject, kernel::Solver, origin,
};

/// The half of a matrix that holds a triangular one, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "a matrix has two triangles")]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
}

/// As [`solve`](super::solve), for a triangular `a`. The other triangle is not read.
///
/// ```
/// use arrayfuse::{Array, linalg::{Triangle, solve_triangular}};
///
/// let a = Array::from([[2.0f32, 9.0], [1.0, 4.0]]);
/// let x = solve_triangular(&a, Array::from([2.0f32, 9.0]), Triangle::Lower)?;
/// assert_eq!(x.to_vec::<f32>()?, [1.0, 2.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// As [`solve`](super::solve). The pivots are the diagonal.
#[track_caller]
pub fn solve_triangular(
    a: impl AsRef<Array>,
    b: impl AsRef<Array>,
    triangle: Triangle,
) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "solve_triangular";
    let [a, b] = unified(OP, [a.as_ref(), b.as_ref()])?;
    order(OP, &a)?;
    with_sides(OP, &a, &b, |batch, b| {
        let is_upper = triangle == Triangle::Upper;
        Triangular { stack: batch.stack(&a, 2)?, is_upper, is_unit: false }
            .solve(b, Some(batch.subject()))
    })
}

/// One triangle of a stack of square matrices.
#[derive(Clone)]
pub(super) struct Triangular {
    stack: Array,
    is_upper: bool,
    /// Whether the diagonal is taken to be ones.
    is_unit: bool,
}

impl Triangular {
    pub(super) fn upper(stack: Array) -> Self {
        Self { stack, is_upper: true, is_unit: false }
    }

    pub(super) fn lower(stack: Array) -> Self {
        Self { stack, is_upper: false, is_unit: false }
    }

    pub(super) fn unit_lower(stack: Array) -> Self {
        Self { stack, is_upper: false, is_unit: true }
    }

    pub(super) fn adjoint(&self) -> Self {
        Self { stack: self.stack.adjoint(), is_upper: !self.is_upper, ..*self }
    }

    /// `T⁻¹ b`.
    pub(super) fn solve(&self, b: &Array, subject: Option<Subject>) -> Result<Array> {
        let (&Self { is_upper, is_unit, .. }, inputs) = (self, [&self.stack, b]);
        let solution =
            run(Solver::Triangular { upper: is_upper, unit: is_unit }, &inputs, subject)?;
        let [solution] = with_rule(&inputs, solution, move |at| {
            let adjoint = Self { stack: at.input(0), is_upper, is_unit }.adjoint();
            let of_b = adjoint.solve(&at.cotangent_or_zeros(0), None)?;
            let (whole, gap) = (-of_b.matmul(&at.output(0).adjoint())?, i32::from(is_unit));
            Ok(vec![if is_upper { whole.triu(gap)? } else { whole.tril(-gap)? }, of_b])
        });
        Ok(solution)
    }

    /// `b T⁻ᴴ`.
    pub(super) fn divide_by_adjoint(&self, b: &Array) -> Result<Array> {
        Ok(self.solve(&b.adjoint(), None)?.adjoint())
    }
}
