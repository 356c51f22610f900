//! The values that a reduction folds, by their row-major positions.

use std::ops::Range;

use crate::{
    cpu_fallback::{
        block::{Block, Tiling, transposed_axis},
        evaluator::{Launch, Machine, NoHeads, Program, Route},
        scratch::Scratch,
    },
    dtype::DType,
    kernel::{Instr, Kernel},
    layout::{Layout, MAX_RANK, Shape},
};

/// A band has this many rows at least, so that a transposed load uses its cache lines whole.
const BAND_ROWS: usize = 16;
const MAX_BAND_BYTES: usize = 1 << 20;

/// How the values are come by. It has no bearing on the order in which they are folded.
#[derive(Clone, Copy)]
pub(super) enum Supply {
    /// They lie in order behind this access, as elements of this size.
    Stored { access: usize, size: usize },
    /// They are computed as they are asked for.
    Computed,
    /// A load lies along this axis, so they are computed in tiles, for a band of rows across it.
    Banded { axis: usize },
}

impl Supply {
    /// The access and dtype of an expression that is one load in order, or a cast of one.
    pub(super) fn stored(kernel: &Kernel) -> Option<(usize, DType)> {
        let instrs = &kernel.expr.instrs;
        let loaded = match instrs[kernel.expr.results[0].index()] {
            (Instr::Cast(value), _) => instrs[value.index()],
            result => result,
        };
        let (Instr::Load(access), dtype) = loaded else { return None };
        let (load, all) =
            (&kernel.accesses[usize::from(access)], Block::new(&[0; MAX_RANK], &kernel.shape));
        (load.edges.is_empty() && all.is_packed(all.axes, &load.strides))
            .then_some((access.into(), dtype))
    }

    /// For values of `size` bytes that will be read in order, or nearly so.
    pub(super) fn computed_in_order(kernel: &Kernel, size: usize, slab: usize) -> Self {
        let mut loads = kernel.accesses[1..].iter();
        let axis = loads.find_map(|load| transposed_axis(&kernel.shape, &load.strides));
        let suits = |&axis: &usize| {
            let len = BAND_ROWS.saturating_mul(row_len(&kernel.shape, axis));
            (2 * slab..=MAX_BAND_BYTES / size).contains(&len)
        };
        axis.filter(suits).map_or(Self::Computed, |axis| Self::Banded { axis })
    }
}

fn row_len(shape: &Shape, axis: usize) -> usize {
    shape[axis + 1..].iter().product()
}

/// One thread's reader.
pub(super) struct Input<'a> {
    launch: Launch<'a>,
    supply: Supply,
    machine: Machine<'a>,
    size: usize,
    slab: usize,
    room: Scratch,
    /// The positions whose values are in the room, if they are a band.
    band: Range<usize>,
}

impl<'a> Input<'a> {
    /// A reader for up to `slab` values at once, of `size` bytes if they are computed.
    pub(super) fn new(
        launch: Launch<'a>,
        program: &'a Program,
        supply: Supply,
        size: usize,
        slab: usize,
    ) -> Self {
        let len = match supply {
            Supply::Banded { axis } => BAND_ROWS * row_len(&launch.kernel.shape, axis),
            _ => slab,
        };
        let machine = Machine::new(launch, program, &NoHeads, slab);
        Self { launch, supply, machine, size, slab, room: Scratch::new(len * size), band: 0..0 }
    }

    /// # Safety
    /// The `len` positions from `start` lie in the kernel's shape, and fit a slab.
    #[inline]
    pub(super) unsafe fn read(&mut self, start: usize, len: usize) -> *const u8 {
        // SAFETY: passed on.
        unsafe {
            match self.supply {
                Supply::Stored { access, size } => {
                    self.launch.start(access, size).add(start * size)
                }
                Supply::Computed => self.compute(start, len),
                Supply::Banded { axis } => {
                    if start < self.band.start || start + len > self.band.end {
                        self.compute_band(axis, start);
                    }
                    if start + len > self.band.end {
                        self.band = 0..0;
                        return self.compute(start, len);
                    }
                    self.room.start().add((start - self.band.start) * self.size)
                }
            }
        }
    }

    unsafe fn compute(&mut self, start: usize, len: usize) -> *const u8 {
        let (room, mut done) = (self.room.start(), 0);
        while done < len {
            let block = Block::starting_at(&self.launch.kernel.shape, start + done, len - done);
            // SAFETY: the block is some of those positions, and has its own part of the room.
            unsafe {
                self.machine.evaluate(&block, Route::default());
                let values = self.machine.result(0);
                if block.len == len {
                    return values.spread(&block, self.size, block.axes, room);
                }
                let to = (room.add(done * self.size), &block.packed_strides(block.axes)[..]);
                values.store(&block, self.size, block.axes, to);
            }
            done += block.len;
        }
        room
    }

    /// Computes a band from the row in which `position` lies.
    unsafe fn compute_band(&mut self, axis: usize, position: usize) {
        let shape = &self.launch.kernel.shape;
        let row_len = row_len(shape, axis);
        let start = position - position % row_len;
        let band = Block::starting_at(shape, start, BAND_ROWS * row_len);
        let extent: Shape = band.extent[..shape.len()].iter().copied().collect();
        let (tiling, strides) =
            (Tiling::new(extent, self.slab, Some(axis)), Layout::row_major(extent).strides);
        for mut tile in (0..tiling.len()).map(|index| tiling.block(index)) {
            let to = self.room.start().wrapping_offset(tile.offset(&strides) * self.size as isize);
            tile.origin.iter_mut().zip(band.origin).for_each(|(origin, first)| *origin += first);
            // SAFETY: the tile fits a slab and lies in the band, which fits the room.
            unsafe {
                self.machine.evaluate(&tile, Route::default());
                self.machine.result(0).store(&tile, self.size, tile.axes, (to, &strides));
            }
        }
        self.band = start..start + band.len;
    }
}
