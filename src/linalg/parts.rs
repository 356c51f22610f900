//! Blocks, triangles and diagonals of stacks.

use std::ops::Range;

use crate::{array::Array, error::Result};

/// The count, the rows and the columns of a stack.
pub(super) fn lengths(stack: &Array) -> [usize; 3] {
    stack.shape().try_into().expect("a stack has three axes")
}

pub(super) fn block(stack: &Array, rows: Range<usize>, columns: Range<usize>) -> Array {
    let layout = stack.layout().narrowed(1, rows.start, rows.len(), 1);
    stack.with_layout(layout.narrowed(2, columns.start, columns.len(), 1))
}

/// The first `count` columns, and the others.
pub(super) fn split_columns(stack: &Array, count: usize) -> [Array; 2] {
    let [_, rows, columns] = lengths(stack);
    [0..count, count..columns].map(|columns| block(stack, 0..rows, columns))
}

/// One matrix on the device of `like`, which is true on the diagonal.
pub(super) fn identity(like: &Array, [rows, columns]: [usize; 2]) -> Result<Array> {
    let positions = |len| Array::positions(&like.device(), len);
    Ok(positions(rows)?.unsqueeze(1)?.equal(positions(columns)?))
}

/// The identity for each of a stack, of the order of its rows.
pub(super) fn identities(like: &Array) -> Result<Array> {
    let [count, rows, _] = lengths(like);
    identity(like, [rows, rows])?.cast(like.dtype()).broadcast_to([count, rows, rows])
}

/// The diagonals, as rows.
pub(super) fn diagonal(stack: &Array) -> Result<Array> {
    stack.diagonal()?.unsqueeze(1)
}

/// Square matrices with the entries of `rows` on their diagonals, and `rest` elsewhere.
pub(super) fn with_diagonal(rows: &Array, rest: impl crate::Operand) -> Result<Array> {
    let order = rows.shape()[2];
    identity(rows, [order, order])?.try_select(rows, rest)
}

/// The lower triangle, with its diagonal halved.
pub(super) fn lower_half(stack: &Array) -> Result<Array> {
    with_diagonal(&(diagonal(stack)? * 0.5), stack.tril(-1)?)
}

/// `a + aᴴ`.
pub(super) fn plus_adjoint(stack: &Array) -> Array {
    stack + stack.adjoint()
}

/// From a cotangent of a Hermitian matrix, that of the lower triangle which it was read from.
pub(super) fn onto_lower(cotangent: &Array) -> Result<Array> {
    lower_half(&plus_adjoint(cotangent))
}

/// The product of three stacks.
pub(super) fn product(a: &Array, b: &Array, c: &Array) -> Result<Array> {
    a.matmul(b)?.matmul(c)
}

/// From the cotangent of a square basis, that of its first `count` vectors. The others only complete the
/// basis, and are taken to turn no more than they must.
pub(super) fn onto_leading(basis: &Array, cotangent: &Array, count: usize) -> Result<Array> {
    let ([leading, rest], [own, of_rest]) =
        (split_columns(basis, count), split_columns(cotangent, count));
    if rest.is_empty() {
        return Ok(own);
    }
    Ok(own - rest.matmul(&of_rest.adjoint().matmul(&leading)?)?)
}
