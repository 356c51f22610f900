//! Fetching the values around a block.
//!
//! The axes take turns, and each sends faces that include the halos of those before it. That brings the corners
//! with no message of their own.

use std::ops::Range;

use arrayfuse::{Array, Pad};

use super::{
    Grid,
    parts::{Parts, frame},
    starts_with,
};
use crate::{
    error::Result,
    exchange::{evaluate, exchange},
    link::Call,
    region::{Region, cut, cut_along, joined, resized, zeros},
};

/// Some layers of a block, across one axis: the block's index along that axis, and which of its layers.
type Layers = (usize, Range<usize>);

impl Grid {
    /// This rank's block, with `width` more elements on each side of each of the grid's axes, corners included.
    /// Past an open end they are zeros. The width may be more than that of any block.
    ///
    /// The block is not copied: a stencil of slices reads the result's parts where they lie. A stencil that keeps
    /// the shape, as one of `roll`s does, spoils a layer of the halo in each step. So it can take `width` steps before
    /// [`without_halo`](Self::without_halo), and the next exchange then writes only the halo, in place.
    ///
    /// ```
    /// use arrayfuse::Array;
    /// use arrayfuse_mpi::{Grid, World};
    ///
    /// let grid = Grid::new(&World::init()?, [4], [true])?;
    /// let local = grid.block_of(&Array::from([0.0, 16.0, 0.0, 0.0]))?;
    /// let mut wide = grid.with_halo(&local, 2)?;
    /// for _ in 0..2 {
    ///     wide = 0.25 * (wide.roll(1, 0)? + wide.roll(-1, 0)?) + 0.5 * wide;
    /// }
    /// let local = grid.without_halo(&wide, 2)?;
    /// assert_eq!(grid.gather(&local)?, Array::from([4.0, 6.0, 4.0, 2.0]));
    /// # Ok::<(), arrayfuse_mpi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`gather`](Self::gather). All ranks must give the same width.
    pub fn with_halo(&self, local: &Array, width: usize) -> Result<Array> {
        self.with_halo_padded(local, width, Pad::Zero)
    }

    /// As [`with_halo`](Self::with_halo), with what [`Array::pad`] would put past an open end of the whole.
    ///
    /// # Errors
    /// As [`with_halo`](Self::with_halo).
    pub fn with_halo_padded(&self, local: &Array, width: usize, mode: Pad) -> Result<Array> {
        let terms = format!(" with width {width} and Pad::{mode:?}");
        let call = self.begin("with_halo", local, self.local_shape(), &terms)?;
        let frame = call.prepare(|| {
            let mut shape = local.shape().to_vec();
            shape[..self.shape().len()].iter_mut().for_each(|len| *len = wider(*len, width));
            let model = zeros(&shape, local)?;
            evaluate(local)?;
            Ok(frame(local, &model, &self.interior(width))?)
        })?;
        if width == 0 || self.world.size() == 1 {
            call.agree(Ok(()))?;
        }
        if width == 0 {
            return Ok(local.clone());
        }
        // A halo that is made from the block must read the frame, or it would keep that from being updated in place.
        let inside = |frame| cut(frame, &self.interior(width));
        let mut parts =
            Parts { block: frame.as_ref().map_or(Ok(local.clone()), inside)?, sides: vec![] };
        for (axis, &is_periodic) in self.periodic.iter().enumerate() {
            let mode = if is_periodic { Pad::Wrap } else { mode };
            parts.sides.push(self.sides(&call, &parts, axis, width, mode)?);
        }
        Ok(frame.map_or_else(|| parts.joined(), |frame| parts.written_into(frame))?)
    }

    /// A view of the block inside an array that has a halo of this width. It is not collective, and evaluates nothing.
    ///
    /// # Errors
    /// [`Error::Failed`](crate::Error::Failed) on this rank alone, if the array has another shape.
    pub fn without_halo(&self, wide: &Array, width: usize) -> Result<Array> {
        let expected = Vec::from_iter(self.local_shape.iter().map(|&len| wider(len, width)));
        starts_with(wide.shape(), &expected)
            .map_err(|cause| self.refusal("without_halo", cause))?;
        Ok(cut(wide, &self.interior(width))?)
    }

    fn interior(&self, width: usize) -> Region {
        self.local_shape.iter().map(|len| width..width + len).collect()
    }

    /// The halos before and after the block along `axis`, which is the first that `parts` has none for.
    fn sides(
        &self,
        call: &Call,
        parts: &Parts,
        axis: usize,
        width: usize,
        mode: Pad,
    ) -> Result<[Array; 2]> {
        let (partition, rank) = (&self.partition, self.world.rank());
        let own = partition.index(rank, axis);
        let peer = |index| partition.in_line(rank, axis, index);
        let wanted = |index| self.wanted(axis, index, width, mode == Pad::Wrap);
        let mut sends = Vec::new();
        for index in 0..partition.parts[axis] {
            for (_, layers) in wanted(index).concat().into_iter().filter(|it| it.0 == own) {
                sends.push((peer(index), parts.layers(layers)?));
            }
        }
        let ([first, second], face) = (wanted(own), parts.layers(0..1)?);
        let expect =
            |(owner, layers): &Layers| (peer(*owner), resized(face.shape(), axis, layers.len()));
        let receives = Vec::from_iter(first.iter().chain(&second).map(expect));
        let mut before = match partition.parts[axis] {
            1 => sends.into_iter().map(|(_, layers)| layers).collect(),
            _ => exchange(call, &face, sends, &receives)?,
        };
        let mut after = before.split_off(first.len());

        // What is still missing lies past an open end, or more than a period away. It is made from the nearest layers.
        let (len, period) = (self.local_shape[axis], self.shape()[axis]);
        let needed =
            |missing: usize| if mode == Pad::Wrap { period } else { period.min(missing + 1) };
        let missing =
            |side: &[Array]| width - side.iter().map(|it| it.shape()[axis]).sum::<usize>();
        let known = |own| joined(&[&before[..], &[parts.layers(own)?], &after].concat(), axis);
        let mut beyond = [None, None];
        if let count @ 1.. = missing(&before) {
            let near = known(0..len.min(needed(count)))?;
            beyond[0] =
                Some(padding(&cut_along(&near, axis, 0..needed(count))?, axis, count, mode)?);
        }
        if let count @ 1.. = missing(&after) {
            let near = known(len.saturating_sub(needed(count))..len)?.flip(axis)?;
            let near = cut_along(&near, axis, 0..needed(count))?;
            beyond[1] = Some(padding(&near, axis, count, mode)?.flip(axis)?);
        }
        let [start, end] = beyond;
        before.splice(..0, start);
        after.extend(end);
        Ok([joined(&before, axis)?, joined(&after, axis)?])
    }

    /// The layers that the blocks with this index along `axis` need, before them and after them, in order.
    /// They stop at an end of the axis, or after one period if it wraps.
    fn wanted(&self, axis: usize, index: usize, width: usize, wraps: bool) -> [Vec<Layers>; 2] {
        let (own, len) = (self.partition.range(axis, index), self.shape()[axis]);
        let (before, after) = if wraps { (len, len) } else { (own.start, len - own.end) };
        // Positions are counted from a period before the start, so that none is negative.
        let sides = [
            len + own.start - width.min(before)..len + own.start,
            len + own.end..len + own.end + width.min(after),
        ];
        sides.map(|mut side| {
            let mut parts = Vec::new();
            while !side.is_empty() {
                let owner = self.partition.owner(axis, side.start % len);
                let held = self.partition.range(axis, owner);
                let first = side.start % len - held.start;
                let count = side.len().min(held.len() - first);
                parts.push((owner, first..first + count));
                side.start += count;
            }
            parts
        })
    }
}

fn wider(len: usize, width: usize) -> usize {
    len.saturating_add(width.saturating_mul(2))
}

/// The `count` layers that padding puts before `near`.
fn padding(near: &Array, axis: usize, count: usize, mode: Pad) -> arrayfuse::Result<Array> {
    if mode == Pad::Zero {
        return zeros(&resized(near.shape(), axis, count), near);
    }
    let mut widths = vec![(0, 0); near.ndim()];
    widths[axis].0 = count;
    cut_along(&near.pad(&widths, mode)?, axis, 0..count)
}
