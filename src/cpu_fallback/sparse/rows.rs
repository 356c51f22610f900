//! The loops over the rows of one tile. None fuses a multiplication with an addition, so every processor gives the
//! same bits.

use std::{array, ops::Range};

use super::{
    number::{LANES, Number, total},
    ragged::{self, SAMPLED_ROWS, Terms},
};
use crate::{
    cpu_fallback::{copy::prefetch, loops::vectorized},
    kernel::{TILE_ENTRIES, Tile},
};

/// An offset or a column. None is negative, so it is read as unsigned.
pub(super) trait Index: Copy + Into<u64> + Sync {
    #[inline(always)]
    fn get(self) -> usize {
        self.into() as usize
    }
}

impl Index for u32 {}
impl Index for u64 {}

/// The inputs of a [`SparseMatmul`](crate::kernel::SparseMatmul).
#[derive(Clone, Copy)]
pub(super) struct Factors<T, I> {
    pub values: *const T,
    pub offsets: *const I,
    pub columns: *const I,
    pub dense: *const T,
    pub dense_stride: isize,
    pub width: usize,
}

impl<T: Number, I: Index> Factors<T, I> {
    /// Stores some `columns` of a tile's rows of the product, the first of which starts at `out`. `terms` is scratch.
    ///
    /// # Safety
    /// The factors and the tile are those of a running kernel, and nothing else uses what is stored.
    pub(super) unsafe fn multiply(
        self,
        tile: &Tile,
        mut columns: Range<usize>,
        out: *mut T,
        terms: &mut Terms<T>,
    ) {
        // SAFETY: passed on, and each strip lies within `columns`.
        unsafe {
            match (self.width, self.dense_stride) {
                (1, 1) => return self.by_vector::<true>(tile, out, terms),
                (1, _) => return self.by_vector::<false>(tile, out, terms),
                _ => {}
            }
            while !columns.is_empty() {
                let (rest, out) =
                    (Self { dense: self.dense.add(columns.start), ..self }, out.add(columns.start));
                columns.start += match columns.len() {
                    1 => rest.by_strip::<1>(tile, out),
                    2 => rest.by_strip::<2>(tile, out),
                    3 => rest.by_strip::<3>(tile, out),
                    4..8 => rest.by_strip::<4>(tile, out),
                    8..16 => rest.by_strip::<8>(tile, out),
                    _ => rest.by_strip::<16>(tile, out),
                };
            }
        }
    }

    /// Calls `visit` with the number of each row within the tile, and the entries that the tile has of it.
    #[inline(always)]
    unsafe fn each_row(self, tile: &Tile, mut visit: impl FnMut(usize, Range<usize>)) {
        let mut start = tile.entries.start;
        for (number, row) in tile.rows.clone().enumerate() {
            // SAFETY: there is one more offset than there are rows.
            let end = unsafe { self.offsets.add(row + 1).read() }.get().min(tile.entries.end);
            // The processor's own prefetching falls behind on short rows.
            prefetch(self.values.wrapping_add(start + TILE_ENTRIES).cast(), 1);
            prefetch(self.columns.wrapping_add(start + TILE_ENTRIES).cast(), 1);
            visit(number, start..end);
            start = end;
        }
    }

    /// An entry's value, and the start of the dense factor's row that it multiplies.
    #[inline(always)]
    unsafe fn entry(self, entry: usize) -> (T, *const T) {
        // SAFETY: the entry exists, and its column has been checked.
        unsafe {
            let column = self.columns.add(entry).read().get();
            (self.values.add(entry).read(), self.dense.offset(column as isize * self.dense_stride))
        }
    }

    /// An entry's term in a product with a vector.
    #[inline(always)]
    unsafe fn term(self, entry: usize) -> T {
        // SAFETY: passed on.
        unsafe {
            let (value, element) = self.entry(entry);
            value * element.read()
        }
    }

    /// Knowing that the vector is `PACKED` spares a multiplication for each entry.
    #[inline(never)]
    unsafe fn by_vector<const PACKED: bool>(
        mut self,
        tile: &Tile,
        out: *mut T,
        terms: &mut Terms<T>,
    ) {
        if PACKED {
            self.dense_stride = 1;
        }
        // SAFETY: as for `multiply`.
        unsafe {
            let offset = |row: usize| self.offsets.add(tile.rows.start + row).read().get();
            if ragged::is_ragged(offset, tile.rows.len().min(SAMPLED_ROWS)) {
                for (at, term) in terms[..tile.entries.len()].iter_mut().enumerate() {
                    *term = self.term(tile.entries.start + at);
                }
                return self.add_up_ragged(tile, out, terms);
            }
            self.each_row(tile, |row, mut entries| {
                let mut sum = T::zero();
                if entries.len() >= LANES {
                    let mut sums = [T::zero(); LANES];
                    while entries.len() >= LANES {
                        sums = array::from_fn(|lane| sums[lane] + self.term(entries.start + lane));
                        entries.start += LANES;
                    }
                    sum = total(sums);
                }
                // With this bound the loop is unrolled whole, and a row takes one jump.
                for at in (0..LANES - 1).take_while(|&at| at != entries.end - entries.start) {
                    sum = sum + self.term(entries.start + at);
                }
                out.add(row).write(sum);
            });
        }
    }

    /// Stores the sum of each row's `terms`.
    #[inline(never)]
    unsafe fn add_up_ragged(self, tile: &Tile, out: *mut T, terms: &Terms<T>) {
        let first = tile.entries.start;
        // SAFETY: as for `multiply`.
        vectorized(
            #[inline(always)]
            move || unsafe {
                self.each_row(
                    tile,
                    #[inline(always)]
                    move |row, Range { start, end }| {
                        out.add(row).write(ragged::sum(terms, start - first..end - first));
                    },
                );
            },
        );
    }

    /// Multiplies by the first `N` columns, whose sums stay in registers, and returns `N`.
    unsafe fn by_strip<const N: usize>(self, tile: &Tile, out: *mut T) -> usize {
        // SAFETY: as for `multiply`.
        vectorized(
            #[inline(always)]
            move || unsafe {
                self.each_row(
                    tile,
                    #[inline(always)]
                    move |row, entries| {
                        let mut sums = [T::zero(); N];
                        for entry in entries {
                            let (value, start) = self.entry(entry);
                            for (column, sum) in sums.iter_mut().enumerate() {
                                *sum = *sum + value * start.add(column).read();
                            }
                        }
                        out.add(row * self.width).cast::<[T; N]>().write(sums);
                    },
                );
            },
        );
        N
    }
}
