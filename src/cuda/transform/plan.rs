//! What is decided of a transform from its kind, its dtype and its shape: its passes, and the table that they read.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    factors::{self, small_primes},
    tile::{Direction, Tile},
};
use crate::{
    cuda::{
        Machine,
        bindings::{SplitRoots, TransformParams},
        tables::{Roots, Section},
    },
    dtype::DType,
    kernel::{Fourier, MAX_CHAINED_LEN, smooth_len},
};

/// The longest column of a long line. Two passes then take 2²² points.
const LONGEST_COLUMN: usize = 2048;

/// Sections of a table, each with the field of [`TransformParams`] that points to it. Those of one field lie together.
pub(super) type Needs = Vec<(usize, Vec<Section>)>;

pub(super) struct Plan {
    pub fourier: Fourier,
    /// `C32` or `C64`.
    pub dtype: DType,
    pub len: usize,
    /// Whether neighbouring real points are taken as one complex point.
    pub is_paired: bool,
    /// The complex points of a line, and how many Bluestein's algorithm makes of them, if it is needed.
    pub points: usize,
    pub padded: usize,
    /// One with whole lines, or one for each pass over a long line's columns.
    pub tiles: Vec<Tile>,
}

impl Plan {
    pub(super) fn new(
        fourier: Fourier,
        dtype: DType,
        len: usize,
        is_row: bool,
        machine: &Machine,
    ) -> Self {
        let is_paired = fourier.is_real() && len.is_multiple_of(2);
        let points = if is_paired { len / 2 } else { len };
        let padded = small_primes(points).map_or_else(|| smooth_len(2 * points - 1), |_| points);

        let element = if fourier.is_real() && !is_row { dtype.real().size() } else { dtype.size() };
        let across = Direction::Across(element);
        let whole =
            Tile::new(padded, dtype, if is_row { Direction::Along } else { across }, machine);
        let tiles = match whole.filter(|tile| len <= MAX_CHAINED_LEN || tile.fills_sectors()) {
            Some(tile) => vec![tile],
            None => {
                let tile = |len| Tile::new(len, dtype, across, machine).filter(Tile::fills_sectors);
                let tiles = |halvings: u32| {
                    factors::columns(padded, LONGEST_COLUMN >> halvings)
                        .into_iter()
                        .map(tile)
                        .collect()
                };
                (0..).find_map(tiles).expect("short columns fit every card")
            }
        };
        Self { fourier, dtype, len, is_paired, points, padded, tiles }
    }

    pub(super) fn is_chirped(&self) -> bool {
        self.padded != self.points
    }

    /// Those that every pass has.
    pub(super) fn params(&self) -> TransformParams {
        let halves = SplitRoots { fine_bits: fine_bits(self.points).into(), ..Zeroable::zeroed() };
        let (points, scale) = (self.points as i64, 1.0 / self.len as f64);
        TransformParams { points, scale, halves, ..Zeroable::zeroed() }
    }

    pub(super) fn chirp(&self) -> Needs {
        let count = if self.tiles.len() == 1 { self.padded / 2 } else { self.points };
        let chirp = vec![Section::Chirp { len: self.points, count }];
        Vec::from_iter(self.is_chirped().then_some((offset_of!(TransformParams, chirp), chirp)))
    }

    pub(super) fn filter(&self) -> Needs {
        let filter = vec![Section::Filter { len: self.points, padded: self.padded }];
        Vec::from_iter(self.is_chirped().then_some((offset_of!(TransformParams, filter), filter)))
    }

    /// `exp(-2πi k / len)` for `k` up to `len / 2`, if the line is paired.
    pub(super) fn halves(&self) -> Needs {
        let powers = |columns, step| Roots { rows: 1..2, columns, step, turn: self.len };
        let fine = if self.tiles.len() == 1 { 1 } else { 1 << fine_bits(self.points) };
        let coarse = Section::Roots(powers(self.points / fine + 1, fine));
        let sections = [
            (offset_of!(TransformParams, halves.coarse), vec![coarse]),
            (offset_of!(TransformParams, halves.fine), vec![Section::FineRoots(powers(fine, 1))]),
        ];
        if self.is_paired { sections.into() } else { Needs::new() }
    }
}

/// Those of `stockham_passes`. The first pass's are never read, and only keep the others in their places.
pub(super) fn twiddles(tile: &Tile) -> Needs {
    let mut done = 1;
    let of_pass = |&radix: &usize| {
        let (rows, columns) = (usize::from(done > 1)..radix, done);
        done *= radix;
        Section::Roots(Roots { rows, columns, step: 1, turn: done })
    };
    vec![(offset_of!(TransformParams, twiddles), tile.radices.iter().map(of_pass).collect())]
}

/// `exp(-2πi k point / (done * len))` for `k` below `done`, in the two levels that `run_four_step` reads. A warp
/// has neighbouring `k`, so it reads few coarse roots, and fine ones that lie side by side.
pub(super) fn turns(done: usize, len: usize) -> Needs {
    let (fine, turn) = (1 << fine_bits(done), done * len);
    let coarse = Roots { rows: 0..done.div_ceil(fine), columns: len, step: fine, turn };
    let fine = Roots { rows: 0..len, columns: fine, step: 1, turn };
    vec![
        (offset_of!(TransformParams, turns.coarse), vec![Section::Roots(coarse)]),
        (offset_of!(TransformParams, turns.fine), vec![Section::FineRoots(fine)]),
    ]
}

/// Where a number below `count` is split, so that both levels of a table are small.
pub(super) fn fine_bits(count: usize) -> u32 {
    count.ilog2() / 2
}
