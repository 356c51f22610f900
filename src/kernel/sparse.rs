//! The product of a sparse matrix and a dense one, and how its work is cut into tiles.
//!
//! A *tile* is some consecutive rows with at most [`TILE_ENTRIES`] entries between them, or else one longer row.
//! A row that is longer even than a *piece* is split into pieces, each a tile of its own, whose sums are then added.
//! So no tile has much more work than another, however the entries are spread over the rows. The tiles follow from
//! the offsets alone, and are listed once, when a matrix is made.

use std::{iter, ops::Range};

use super::{Extent, Kernel, Skeleton};
use crate::dtype::DType;

/// As in `sparse.cuh`.
pub(crate) const TILE_ENTRIES: usize = 1024;
/// The most rows in a tile, since an empty row is work too.
const TILE_ROWS: usize = 512;
const SHORTEST_PIECE: usize = 4 * TILE_ENTRIES;
/// The most pieces in a matrix. A larger matrix has longer ones.
pub(crate) const MAX_PIECES: usize = 8192;

/// How a matrix's longest rows are split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pieces {
    /// They are the first tiles, in the order of their entries.
    pub count: usize,
    /// The entries in each but the last of a row.
    pub len: usize,
}

/// The rows of a tile, and the entries of those that it covers.
pub(crate) struct Tile {
    pub rows: Range<usize>,
    pub entries: Range<usize>,
}

/// A map in which [`Instr::Head`](super::Instr::Head)`(0)` is the product. The kernel's shape may be any whose
/// row-major positions are those of the product.
///
/// The order of a sum may depend on the matrix's offsets, the dtype and the width alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SparseMatmul {
    /// That of the values, the dense factor and the product. Integers wrap.
    pub dtype: DType,
    /// That of the offsets, the columns and the tiles: `I32` or `I64`.
    pub index_dtype: DType,
    /// The columns of the dense factor and of the product. A vector has one.
    pub width: usize,
    pub pieces: Pieces,
}

/// What a [`SparseMatmul`] reads, in the order of their accesses, which follow the stores.
///
/// The [`extra`](super::Access::extra) axis of each is its first, and is not empty. The rows of the dense factor are
/// any distance apart, and otherwise all elements lie side by side. The offsets and the columns have been checked.
#[derive(Clone, Copy)]
pub(crate) enum SparseInput {
    Values,
    Dense,
    Offsets,
    Columns,
    /// For each tile, its [`bounds`](Tile::bounds).
    Tiles,
}

impl SparseMatmul {
    /// Other dtypes are widened first.
    pub(crate) fn takes(dtype: DType) -> bool {
        matches!(dtype, DType::F32 | DType::F64 | DType::C32 | DType::C64 | DType::I64)
    }

    pub(crate) fn of(kernel: &Kernel) -> Self {
        match kernel.skeleton {
            Skeleton::SparseMatmul(product) => product,
            _ => unreachable!("the registry goes by the skeleton"),
        }
    }
}

impl SparseInput {
    pub(crate) fn access(self, kernel: &Kernel) -> usize {
        kernel.expr.results.len() + self as usize
    }

    pub(crate) fn first_axis(self, kernel: &Kernel) -> Extent {
        kernel.accesses[self.access(kernel)].extra.expect("each input has an axis")
    }
}

impl Tile {
    pub(crate) fn bounds(&self) -> [usize; 4] {
        [self.rows.start, self.rows.end, self.entries.start, self.entries.end]
    }

    /// The tiles of a matrix whose rows start at `offsets`.
    pub(crate) fn all(offsets: &[usize]) -> (Pieces, impl Iterator<Item = Self>) {
        let rows = offsets.len() - 1;
        // A row that is split has less than twice as many pieces as would fit in it.
        let len = offsets[rows].div_ceil(MAX_PIECES / 2).max(SHORTEST_PIECE);
        let is_split = move |row: &usize| offsets[row + 1] - offsets[*row] > len;
        let pieces = (0..rows).filter(is_split).flat_map(move |row| {
            let end = offsets[row + 1];
            let piece =
                move |start| Self { rows: row..row + 1, entries: start..end.min(start + len) };
            (offsets[row]..end).step_by(len).map(piece)
        });

        let mut next = 0;
        let others = iter::from_fn(move || {
            let first = (next..rows).find(|row| !is_split(row))?;
            let ends = &offsets[first + 1..=rows.min(first + TILE_ROWS)];
            next = first + ends.partition_point(|end| end - offsets[first] <= TILE_ENTRIES).max(1);
            Some(Self { rows: first..next, entries: offsets[first]..offsets[next] })
        });
        (Pieces { count: pieces.clone().count(), len }, pieces.chain(others))
    }
}
