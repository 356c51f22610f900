//! Tridiagonal systems.

use super::{
    batch::{Batch, unified},
    call::run,
    parts::{block, lengths},
};
use crate::{
    array::Array,
    autodiff::with_rule,
    error::{Error, Result},
    graph::Subject,
    kernel::Solver,
    origin,
};

/// Solves tridiagonal systems along the last axis, with partial pivoting. The other axes of all four broadcast.
///
/// Row `i` is `below[i-1] x[i-1] + diagonal[i] x[i] + above[i] x[i+1] = b[i]`, so `below` and `above` are one shorter.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let (off, diagonal) = (Array::from([-1.0f64, -1.0]), Array::from([2.0f64, 2.5, 1.5]));
/// let x = linalg::solve_tridiagonal(&off, &diagonal, &off, Array::from([0.0, 1.0, 2.5]))?;
/// assert_eq!(x.to_vec::<f64>()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`] if the lengths do not fit, and [`Error::Linalg`] at the read if a pivot is zero.
#[track_caller]
pub fn solve_tridiagonal(
    below: impl AsRef<Array>,
    diagonal: impl AsRef<Array>,
    above: impl AsRef<Array>,
    b: impl AsRef<Array>,
) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "solve_tridiagonal";
    let arrays = unified(OP, [below.as_ref(), diagonal.as_ref(), above.as_ref(), b.as_ref()])?;
    let lengths = arrays.each_ref().map(|array| array.shape().last().copied());
    let (len, shorter) = (lengths[1], lengths[1].map(|len| len.saturating_sub(1)));
    if len.is_none() || lengths != [shorter, len, shorter, len] {
        let [below, diagonal, above, b] = arrays.each_ref().map(Array::shape);
        let reason = format!(
            "the last axes must have lengths n - 1, n, n - 1 and n, but the shapes are {below:?}, {diagonal:?}, {above:?} and {b:?}"
        );
        return Err(Error::shape(OP, reason));
    }
    let batch = Batch::common(OP, &arrays.each_ref(), 1)?;
    let [below, diagonal, above, b] = arrays.map(|array| batch.stack(&array, 1));
    batch.vectors(&solve([&diagonal?, &below?, &above?, &b?], Some(batch.subject()))?)
}

/// The inputs are stacks of rows, in the order of [`Solver::Tridiagonal`].
fn solve(inputs: [&Array; 4], subject: Option<Subject>) -> Result<Array> {
    // A call has no empty input, so the diagonal stands in for those that are not read. The sum of
    // nothing is added to it, which keeps that input's errors.
    let [first, second, third, fourth] = inputs.map(|input| match input.is_empty() {
        true => input.detach().sum(..).map(|zero| inputs[0].detach() + zero),
        false => Ok(input.clone()),
    });
    let given = [&first?, &second?, &third?, &fourth?];
    let [solution] = with_rule(&inputs, run(Solver::Tridiagonal, &given, subject)?, |at| {
        let [diagonal, below, above] = [0, 1, 2].map(|position| at.input(position).conj());
        let of_b = solve([&diagonal, &above, &below, &at.cotangent_or_zeros(0)], None)?;
        let (x, [_, _, len]) = (-at.output(0).conj(), lengths(&of_b));
        let (earlier, later) = (|row| block(row, 0..1, 0..len - 1), |row| block(row, 0..1, 1..len));
        Ok(vec![&of_b * &x, later(&of_b) * earlier(&x), earlier(&of_b) * later(&x), of_b.clone()])
    });
    Ok(solution)
}
