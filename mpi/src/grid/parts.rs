//! Making one array of a block and its halos, without copying the block.

use std::ops::Range;

use arrayfuse::{Array, Result, raw};

use crate::region::{Region, cut, cut_along, items};

/// A block, and its halos along its first axes.
pub(super) struct Parts {
    pub block: Array,
    /// The halos before and after it along each axis. They reach across those of the earlier axes.
    pub sides: Vec<[Array; 2]>,
}

impl Parts {
    /// A lazy concat, whose pieces a stencil reads where they lie.
    pub(super) fn joined(&self) -> Result<Array> {
        let join = |inner, (axis, [before, after]): (usize, &[Array; 2])| {
            Array::concat(&[before, &inner, after], axis)
        };
        self.sides.iter().enumerate().try_fold(self.block.clone(), join)
    }

    /// Some layers across the first axis that has no halos yet.
    ///
    /// They are joined after they are cut. The library would store all of a concat that was read a second time.
    pub(super) fn layers(&self, range: Range<usize>) -> Result<Array> {
        let part = |array| cut_along(array, self.sides.len(), range.clone());
        let sides = self.sides.iter().map(|[before, after]| Ok([part(before)?, part(after)?]));
        Self { block: part(&self.block)?, sides: sides.collect::<Result<_>>()? }.joined()
    }

    /// The [`frame`] of the block, with these halos. The assigns are lazy, and run in place if the old array
    /// has been dropped by then.
    pub(super) fn written_into(&self, mut frame: Array) -> Result<Array> {
        let width = self.sides[0][0].shape()[0];
        let lengths = &self.block.shape()[..self.sides.len()];
        let mut region = Region::from_iter(lengths.iter().map(|len| width..width + len));
        for (axis, [before, after]) in self.sides.iter().enumerate() {
            let end = region[axis].end;
            for (side, range) in [(before, 0..width), (after, end..end + width)] {
                region[axis] = range;
                frame.assign(items(&region), side)?;
            }
            region[axis] = 0..end + width;
        }
        Ok(frame)
    }
}

/// If an evaluated block is the `interior` of an array that is laid out like `model`, that array: its *frame*.
pub(super) fn frame(block: &Array, model: &Array, interior: &Region) -> Result<Option<Array>> {
    let place = |array: &Array| {
        let raw::Placement { offset, capacity, .. } = raw::placement(array);
        (offset, capacity, array.strides().to_vec())
    };
    let fills = |storage: &raw::Storage| storage.bytes() == model.len() * model.dtype().size();
    match raw::Storage::of(block).filter(fills) {
        Some(storage) if place(block) == place(&cut(model, interior)?) => {
            // SAFETY: the storage holds just the elements of an evaluated array of this dtype.
            unsafe { storage.to_array(model.shape(), model.dtype()) }.map(Some)
        }
        _ => Ok(None),
    }
}
