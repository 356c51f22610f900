//! Checking arguments, and moving between the user's shapes and *stacks*.
//!
//! A stack is `[count, rows, columns]`, with the batch as one axis. Vectors and single numbers are stacks of rows. The
//! rest of this module works on stacks alone.

use crate::{
    array::{Array, Input, checked_shape, common_device_and_dtype},
    error::{Error, Result},
    graph::Subject,
    kernel::Solver,
    layout::{Shape, broadcast_shapes},
};

/// The axes before the matrices, in one call of `op`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Batch {
    op: &'static str,
    shape: Shape,
    /// How many of those, from the first, the matrices have only by broadcasting. A failure does not name them.
    added: usize,
}

/// The arrays on one device, and in the dtype in which solvers take them.
pub(super) fn unified<const N: usize>(op: &'static str, arrays: [&Array; N]) -> Result<[Array; N]> {
    let (device, dtype) = common_device_and_dtype(op, &arrays)?;
    let mut unified = arrays.map(Array::clone);
    for array in &mut unified {
        *array = Input::of(&*array).into_array(op, dtype.inexact().widened(), &device)?;
    }
    Ok(unified)
}

/// The rows and the columns of the matrices in `a`.
pub(super) fn matrix_shape(op: &'static str, a: &Array) -> Result<[usize; 2]> {
    let refusal = || {
        Error::shape(op, format!("shape {:?} has fewer than the two axes of a matrix", a.shape()))
    };
    a.shape().last_chunk().copied().ok_or_else(refusal)
}

/// The order of the matrices in `a`, if they are square.
pub(super) fn order(op: &'static str, a: &Array) -> Result<usize> {
    match matrix_shape(op, a)? {
        [rows, columns] if rows == columns => Ok(rows),
        _ => Err(Error::shape(op, format!("the matrices of shape {:?} are not square", a.shape()))),
    }
}

impl Batch {
    /// The batch of `a`, and its matrices as a stack.
    pub(super) fn of(op: &'static str, a: &Array) -> Result<(Self, Array)> {
        matrix_shape(op, a)?;
        let (batch, [a]) = (Self::common(op, &[a], 2)?, unified(op, [a])?);
        Ok((batch, batch.stack(&a, 2)?))
    }

    pub(super) fn of_squares(op: &'static str, a: &Array) -> Result<(Self, Array)> {
        order(op, a)?;
        Self::of(op, a)
    }

    /// The batch to which those of all the arrays broadcast. Each has at least `own_axes` after its batch.
    pub(super) fn common(op: &'static str, arrays: &[&Array], own_axes: usize) -> Result<Self> {
        let mut batches =
            arrays.iter().map(|it| it.shape()[..it.ndim() - own_axes].iter().copied().collect());
        let shape = batches.try_fold(Shape::default(), broadcast_shapes).ok_or_else(|| {
            let shapes = Vec::from_iter(arrays.iter().map(|it| format!("{:?}", it.shape())));
            Error::shape(
                op,
                format!("the batches of shapes {} do not broadcast", shapes.join(" and ")),
            )
        })?;
        Ok(Self { op, shape: checked_shape(op, &shape)?, added: 0 })
    }

    /// What a failure is to name.
    pub(super) fn subject(&self) -> Subject {
        let batch = self.shape[self.added..].iter().copied().collect();
        Subject { op: self.op, batch, accepts_nan: false }
    }

    fn count(&self) -> usize {
        self.shape.iter().product()
    }

    fn followed_by(&self, lengths: &[usize]) -> Result<Shape> {
        checked_shape(self.op, &[&self.shape, lengths].concat())
    }

    /// `array`, whose last one or two axes are its own, broadcast over the batch.
    pub(super) fn stack(&self, array: &Array, own_axes: usize) -> Result<Array> {
        let own = &array.shape()[array.ndim() - own_axes..];
        let (rows, columns) = (if own_axes == 2 { own[0] } else { 1 }, own[own_axes - 1]);
        let stretched = array.clone().stretched(&self.followed_by(own)?);
        Ok(stretched.reshaped(Shape::from_iter([self.count(), rows, columns])))
    }

    pub(super) fn matrices(&self, stack: &Array) -> Result<Array> {
        Ok(stack.reshaped(self.followed_by(&stack.shape()[1..])?))
    }

    pub(super) fn vectors(&self, rows: &Array) -> Result<Array> {
        Ok(rows.reshaped(self.followed_by(&rows.shape()[2..])?))
    }

    pub(super) fn numbers(&self, stack: &Array) -> Array {
        stack.reshaped(self.shape)
    }
}

/// Solves for the right-hand sides `b`, which are one vector if they have rank 1. `solve` is given them as a
/// stack, and the batch over which it is to stack `a`.
pub(super) fn with_sides(
    op: &'static str,
    a: &Array,
    b: &Array,
    solve: impl FnOnce(&Batch, &Array) -> Result<Array>,
) -> Result<Array> {
    let [rows, columns] = matrix_shape(op, a)?;
    let sides = if b.ndim() == 1 { b.unsqueeze(1)? } else { b.clone() };
    if sides.shape().last_chunk().is_none_or(|&[height, _]| height != rows) {
        let (a, b) = (a.shape(), b.shape());
        let reason = format!(
            "matrices of shape {a:?} need right-hand sides of shape [{rows}] or [.., {rows}, k], not {b:?}"
        );
        return Err(Error::shape(op, reason));
    }
    let (own, batch) = (Batch::common(op, &[a], 2)?, Batch::common(op, &[a, &sides], 2)?);
    let batch = Batch { added: batch.shape.len() - own.shape.len(), ..batch };
    let (sides, width) = (batch.stack(&sides, 2)?, sides.shape()[sides.ndim() - 1]);
    batch.followed_by(&[columns, width])?;

    // A large matrix that the whole batch shares is factorised once, for all their columns.
    let solutions = if own.count() == 1 && rows.max(columns) > Solver::SMALL {
        let side_by_side = sides.permute([1, 0, 2])?.reshape([1, rows, batch.count() * width])?;
        solve(&own, &side_by_side)?.reshape([columns, batch.count(), width])?.permute([1, 0, 2])?
    } else {
        solve(&batch, &sides)?
    };
    if b.ndim() == 1 { batch.vectors(&solutions.t()) } else { batch.matrices(&solutions) }
}
