//! Powers, traces, and the products of two vectors.

use super::{
    batch::{Batch, matrix_shape, order, unified},
    parts::identity,
    solve::inverse,
};
use crate::{
    array::{Array, Axis, checked_shape},
    error::{Error, Result},
    origin,
};

/// The product of `n` copies of `a`, by repeated squaring. For a negative `n` it is that of the inverse.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let fibonacci = linalg::matrix_power(Array::from([[1, 1], [1, 0]]), 10)?;
/// assert_eq!(fibonacci.to_vec::<f64>()?, [89.0, 55.0, 55.0, 34.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`] unless the matrices are square, and those of [`inv`](super::inv) if `n` is negative.
#[track_caller]
pub fn matrix_power(a: impl AsRef<Array>, n: impl Axis) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "matrix_power";
    let ([a], n) = (unified(OP, [a.as_ref()])?, n.widen());
    let order = order(OP, &a)?;
    let Some(top_bit) = n.unsigned_abs().checked_ilog2() else {
        // A select, so that the result is tracked as `a` is.
        return Ok(Array::scalar(true).select(identity(&a, [order; 2])?.cast(a.dtype()), a));
    };
    let base = if n < 0 { inverse(OP, &a)? } else { a };
    (0..top_bit).rev().try_fold(base.clone(), |power, bit| {
        let square = power.matmul(&power)?;
        if n.unsigned_abs() >> bit & 1 == 1 { square.matmul(&base) } else { Ok(square) }
    })
}

/// The sum of the main diagonal.
///
/// # Errors
/// [`Error::Shape`] below rank 2.
#[track_caller]
pub fn trace(a: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "trace";
    matrix_shape(OP, a.as_ref())?;
    let [diagonal] = unified(OP, [&a.as_ref().diagonal()?])?;
    diagonal.sum(-1)
}

/// The matrix of each entry of `a` times each of `b`, with no conjugate.
///
/// # Errors
/// [`Error::Shape`] unless both are vectors.
#[track_caller]
pub fn outer(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "outer";
    let [a, b] = unified(OP, [a.as_ref(), b.as_ref()])?;
    let (&[rows], &[columns]) = (a.shape(), b.shape()) else {
        let reason = format!(
            "shapes {:?} and {:?} are not both vectors; flatten them first",
            a.shape(),
            b.shape()
        );
        return Err(Error::shape(OP, reason));
    };
    checked_shape(OP, &[rows, columns])?;
    Ok(a.unsqueeze(1)? * b)
}

/// The cross product along the last axis. The other axes broadcast.
///
/// ```
/// use arrayfuse::{Array, linalg};
///
/// let z = linalg::cross(Array::from([1.0f32, 0.0, 0.0]), Array::from([0.0f32, 1.0, 0.0]))?;
/// assert_eq!(z.to_vec::<f32>()?, [0.0, 0.0, 1.0]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`] unless the last axes have length 3 and the others broadcast.
#[track_caller]
pub fn cross(a: impl AsRef<Array>, b: impl AsRef<Array>) -> Result<Array> {
    let _origin = origin::enter();
    const OP: &str = "cross";
    let [a, b] = unified(OP, [a.as_ref(), b.as_ref()])?;
    if a.shape().last() != Some(&3) || b.shape().last() != Some(&3) {
        let reason = format!(
            "the last axes of shapes {:?} and {:?} must have length 3",
            a.shape(),
            b.shape()
        );
        return Err(Error::shape(OP, reason));
    }
    Batch::common(OP, &[&a, &b], 1)?;
    let part = |vectors: &Array, axis: usize| {
        vectors.with_layout(vectors.layout().narrowed(vectors.ndim() - 1, axis % 3, 1, 1))
    };
    let component = |axis: usize| {
        part(&a, axis + 1) * part(&b, axis + 2) - part(&a, axis + 2) * part(&b, axis + 1)
    };
    Array::concat(&[0, 1, 2].map(component), -1)
}
