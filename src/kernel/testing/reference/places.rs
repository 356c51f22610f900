//! The positions of a kernel, and where its accesses lead from them.

use std::iter;

use crate::{kernel::Access, layout::Shape};

/// Every position, in row-major order.
pub(crate) fn positions(shape: Shape) -> impl Iterator<Item = Shape> {
    iter::successors(Some(shape.iter().map(|_| 0).collect()), move |&last: &Shape| {
        let axis = (0..shape.len()).rev().find(|&axis| last[axis] + 1 < shape[axis])?;
        let mut next = last;
        next[axis] += 1;
        next[axis + 1..].fill(0);
        Some(next)
    })
}

/// The element that an access finds, after `along` steps of its extra axis; `None` is a zero.
pub(crate) fn locate(access: &Access, mut at: Shape, along: usize) -> Option<isize> {
    for edge in &access.edges {
        at[edge.axis] = edge.boundary.fold(edge.start + at[edge.axis] as isize, edge.len)?;
    }
    let steps: isize = at.iter().zip(&access.strides).map(|(&at, by)| at as isize * by).sum();
    let extra = access.extra.map_or(0, |extra| along as isize * extra.stride);
    Some(access.offset + steps + extra)
}

/// The row-major numbers of each line's positions, in a shape `[outer, len, inner]`.
pub(super) fn lines([outer, len, inner]: [usize; 3]) -> impl Iterator<Item = Vec<usize>> {
    (0..outer * inner).map(move |line| {
        (0..len).map(|i| (line / inner * len + i) * inner + line % inner).collect()
    })
}
