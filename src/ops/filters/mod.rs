//! The filters that are no convolution: by rank, by feedback, and by connection.

mod label;
mod rank;
mod recursive;

pub(crate) use recursive::{delayed, recurrence};

use crate::{
    array::Array,
    dtype::DType,
    graph::Call,
    kernel::FilterKind,
    layout::{Layout, Shape},
};

/// `array` as `[planes, rows, columns]`, in which its last `axes` axes, one or two, are a plane.
fn planes(array: &Array, axes: usize) -> Array {
    let (batch, plane) = array.shape().split_at(array.ndim() - axes);
    let rows = plane[..axes - 1].iter().product();
    array.reshaped(Shape::from_iter([batch.iter().product(), rows, plane[axes - 1]]))
}

/// The row-major result of a filter's kernel, with no history.
fn call(kind: FilterKind, inputs: &[&Array], dtype: DType, shape: Shape) -> Array {
    let [result] =
        Array::from_call(Call::Filter(kind), inputs, [(dtype, Layout::row_major(shape))]);
    result
}
