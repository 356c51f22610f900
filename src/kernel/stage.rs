//! Temporal blocking: several time steps of a stencil in one pass over memory.
//!
//! The *grid* is cut into *cores*. For each core a *tile* is computed in *tile buffers*, which stay on chip.
//! A tile is its core with a *halo* around it, so tiles overlap, and none waits for another. Each step has
//! valid neighbours on a narrower *margin* than the step before, and the last is left with the core:
//!
//! ```text
//! stage 0, from memory    # # # # # # # # # #
//! stage 1                   # # # # # # # #
//! stage 2                     # # # # # #
//! stage 3, to memory            # # # #
//!                        |halo |  core | halo|
//! ```
//!
//! A tile may also be swept by a *wavefront*: its stages move down the first axis together, a *slab* of rows at a time, each a
//! little behind the one before. Only the rows between the first stage and the last are kept, so the tile can be
//! far longer than its buffers, and has hardly any halo along that axis.
//!
//! Every element is computed by the same instructions from the same values as in single steps.

use std::{ops::Range, sync::Arc};

use crate::layout::{Layout, PerAxis, Strides};

/// The most axes of a grid.
pub(crate) const MAX_GRID_RANK: usize = 3;
/// The most positions of an array on a grid. An origin and a shape then fit [`STAGE_WORDS`].
pub(crate) const MAX_GRID_LEN: usize = (1 << 40) - 1;
/// A row of a tile is best a multiple of this many elements, which are whole warps and whole cache lines.
pub(crate) const ROW_ALIGNMENT: usize = 32;
/// The parameter words for the origin and the shape of one kernel of a blocked launch.
pub(crate) const STAGE_WORDS: usize = 4;

/// A map that is part of a *blocked* launch, all of whose kernels are such maps, in rising stages.
///
/// For each tile, each kernel in turn runs over its [`stretches`](GridAxis::stretches). Its shape has the grid's axes,
/// some perhaps of length 1, and its expression has no gather.
///
/// An access with a [`tile`](super::Access::tile) reads or writes that tile buffer. Its offset counts from where
/// the kernel's position 0 lies in the tile, and along each long axis its stride is the [tile's](Blocking::strides).
/// Such a load may have edges. It reads only elements that an earlier stage has written.
///
/// Any other access is to memory, as in a plain map. A kernel stores either to tile buffers alone or, with no
/// margins, to memory alone. No load reads memory that the launch writes.
///
/// The kernels of one stage do not depend on one another. They may work in place on a tile buffer, as
/// [maps](super::Skeleton::Map) may in memory.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    /// The same for the whole launch.
    pub blocking: Arc<Blocking>,
    /// Counted from 0, with no gaps.
    pub number: usize,
    /// Where in the grid the kernel's position 0 lies.
    pub origin: PerAxis<usize>,
    /// Along each axis, how far before the core and after it the kernel runs.
    pub margins: PerAxis<[usize; 2]>,
    /// In a [`Wavefront`], how many rows it runs behind the first stage.
    pub lag: usize,
}

/// How a grid is cut into tiles.
#[derive(Debug)]
pub(crate) struct Blocking {
    /// One to [`MAX_GRID_RANK`], slowest first.
    pub axes: PerAxis<GridAxis>,
    /// The size of an element of each tile buffer.
    pub buffers: Vec<usize>,
    /// Only for a device that [has caches](super::Hardware::has_caches).
    pub wavefront: Option<Wavefront>,
}

/// How the stages move down a tile. The first axis is cut, and its `room` is at least `slab + trail`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wavefront {
    /// The rows that each stage takes in one turn.
    pub slab: usize,
    /// The rows behind the first stage's slab that later stages still need.
    pub trail: usize,
}

/// One axis of a grid. If it is not [cut](Self::is_cut), `len`, `core` and `room` are equal, and nothing has a margin.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GridAxis {
    pub len: usize,
    /// The length of each core but the last, which may be shorter.
    pub core: usize,
    /// The length of the halo before the core.
    pub before: usize,
    /// The length of a tile, with its halo on both sides. It is at most `len`, unless the device
    /// [has caches](super::Hardware::has_caches). The buffers of a swept tile hold only this many of its rows at a time.
    pub room: usize,
    /// Whether a halo beyond one end of the axis is the other end. If not, nothing is computed there.
    pub is_periodic: bool,
}

/// Positions of a kernel, along one axis, that lie side by side in a tile.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stretch {
    pub positions: Range<usize>,
    /// Where in the tile position 0 would lie.
    pub place: isize,
}

impl Stretch {
    /// Where in the tile it lies.
    pub(crate) fn places(&self) -> Range<isize> {
        self.positions.start as isize + self.place..self.positions.end as isize + self.place
    }

    /// The part that lies at some places of the tile.
    pub(crate) fn within(&self, places: Range<isize>) -> Option<Self> {
        let Self { positions: Range { start, end }, place } = *self;
        let [first, last] = [places.start, places.end]
            .map(|it| it.saturating_sub(place).clamp(start as isize, end as isize) as usize);
        (first < last).then_some(Self { positions: first..last, place })
    }
}

impl Blocking {
    pub(crate) fn tiles(&self) -> usize {
        self.axes.iter().map(GridAxis::tiles).product()
    }

    /// The elements in each tile buffer.
    pub(crate) fn tile_len(&self) -> usize {
        self.axes.iter().map(|axis| axis.room).product()
    }

    /// Those of each tile buffer, which is dense and row-major.
    pub(crate) fn strides(&self) -> Strides {
        Layout::row_major(self.axes.iter().map(|axis| axis.room).collect()).strides
    }
}

impl GridAxis {
    pub(crate) fn tiles(&self) -> usize {
        self.len.div_ceil(self.core)
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.core < self.len || self.is_periodic
    }

    /// What tile number `tile` computes of a kernel that covers `span` of the axis. There are several stretches only
    /// where the tile reaches around a periodic axis.
    pub(crate) fn stretches(
        &self,
        tile: usize,
        span: Range<usize>,
        margins: [usize; 2],
    ) -> impl Iterator<Item = Stretch> + use<> {
        let (len, start) = (self.len as isize, (tile * self.core) as isize);
        let end = len.min(start + self.core as isize);
        let (low, high) = (start - margins[0] as isize, end + margins[1] as isize);
        let (corner, laps) = (start - self.before as isize, isize::from(self.is_periodic));
        (-laps..=laps).filter_map(move |lap| {
            let origin = span.start as isize + lap * len;
            let (first, last) = ((low - origin).max(0), (high - origin).min(span.len() as isize));
            (first < last).then(|| Stretch {
                positions: first as usize..last as usize,
                place: origin - corner,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_halo_reaches_around_a_periodic_axis_alone() {
        let axis = GridAxis { len: 10, core: 4, before: 2, room: 8, is_periodic: true };
        let stretches = |axis: GridAxis, tile| Vec::from_iter(axis.stretches(tile, 0..10, [1, 2]));
        let stretch = |positions, place| Stretch { positions, place };
        assert_eq!(stretches(axis, 0), [stretch(9..10, -8), stretch(0..6, 2)]);
        assert_eq!(stretches(axis, 1), [stretch(3..10, -2)]);
        assert_eq!(stretches(axis, 2), [stretch(7..10, -6), stretch(0..2, 4)]);
        assert_eq!(stretches(GridAxis { is_periodic: false, ..axis }, 2), [stretch(7..10, -6)]);
    }
}
