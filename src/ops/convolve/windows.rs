//! The one problem to which every convolution is brought.

use std::ops::Range;

use crate::{
    array::Array,
    error::Result,
    layout::{Layout, Shape},
    ops::Pad,
};

/// The convolution at each place where the kernel lies wholly within the padded signal. The two have one dtype and
/// one rank. Along each of the first `batch` axes, one of them has length 1.
#[derive(Clone)]
pub(super) struct Windows {
    pub signal: Array,
    /// The zeros before and after each axis.
    pub padding: Vec<(usize, usize)>,
    pub kernel: Array,
    pub batch: usize,
}

impl Windows {
    /// The axes that are convolved.
    pub(super) fn axes(&self) -> Range<usize> {
        self.batch..self.signal.ndim()
    }

    /// That of the result.
    pub(super) fn shape(&self) -> Shape {
        let len = |axis: usize| {
            let (n, (before, after), k) =
                (self.signal.shape()[axis], self.padding[axis], self.kernel.shape()[axis]);
            if axis < self.batch { n * k } else { before + n + after + 1 - k }
        };
        (0..self.signal.ndim()).map(len).collect()
    }

    pub(super) fn padded(&self) -> Result<Array> {
        self.signal.pad(&self.padding, Pad::Zero)
    }

    /// The number of elements in a window.
    pub(super) fn taps(&self) -> usize {
        self.kernel.shape()[self.batch..].iter().product()
    }

    /// The padded signal and the kernel with one batch axis, which leaves room for two axes in place of each other one.
    pub(super) fn with_flat_batch(&self) -> Result<[Array; 2]> {
        let flat = |array: &Array| {
            let (batch, rest) = array.shape().split_at(self.batch);
            array.reshaped(
                [batch.iter().product()].into_iter().chain(rest.iter().copied()).collect(),
            )
        };
        Ok([flat(&self.padded()?), flat(&self.kernel)])
    }
}

/// A view of `array` with two axes in place of each but the first: the number of a block, and a place in it. Blocks
/// may overlap. For each such axis, `blocks` gives their count, the distance between them and their length.
pub(super) fn in_blocks(array: &Array, blocks: impl Fn(usize) -> [usize; 3]) -> Array {
    let layout: &Layout = array.layout();
    let split = |(axis, (_, stride)): (usize, (usize, isize))| {
        let [count, hop, len] = blocks(axis);
        [(count, stride * hop as isize), (len, stride)]
    };
    array.with_layout(
        layout.with_axes(
            layout.axes().take(1).chain(layout.axes().enumerate().skip(1).flat_map(split)),
        ),
    )
}
