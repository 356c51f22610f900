//! The product with a vector of rows that are short and of uneven lengths, as those of a graph are.
//!
//! A loop over such a row ends where the processor did not expect it to, which costs more than the row's arithmetic. So
//! all of a tile's terms are computed first, in one loop, and each row is then added up in vectors, the last of them masked.

use std::{array, ops::Range};

use bytemuck::{cast_slice, cast_slice_mut};

use super::number::{LANES, Number, total};
use crate::kernel::TILE_ENTRIES;

/// The terms of a tile, and room for the last row's vector to reach past them.
pub(super) type Terms<T> = [T; TILE_ENTRIES + LANES];

/// How many of a tile's rows are taken to stand for all.
pub(super) const SAMPLED_ROWS: usize = 16;
/// A wrong guess of a row's length takes about as long as a second pass over this many entries.
const ENTRIES_PER_MISS: usize = 32;

/// The 32-bit words in a vector of the widest numbers.
const MOST_WORDS: usize = 4 * LANES;
/// A mask that keeps `n` words starts `n` before the middle.
static MASKS: [[u32; MOST_WORDS]; 2] = [[u32::MAX; MOST_WORDS], [0; MOST_WORDS]];

/// Whether the first `rows` of a tile are better served here. One row alone never is.
#[inline(always)]
pub(super) fn is_ragged(offset: impl Fn(usize) -> usize, rows: usize) -> bool {
    let len = |row: usize| offset(row + 1) - offset(row);
    let changes = (1..rows).filter(|&row| len(row) != len(row - 1)).count();
    changes * ENTRIES_PER_MISS > offset(rows) - offset(0)
}

#[inline(always)]
pub(super) fn sum<T: Number>(terms: &Terms<T>, mut row: Range<usize>) -> T {
    let vector = |start: usize| *terms[start..].first_chunk::<LANES>().expect("there is room");
    let add = |a: [T; LANES], b: [T; LANES]| array::from_fn(|lane| a[lane] + b[lane]);
    let mut sums = [T::zero(); LANES];
    while row.len() > LANES {
        sums = add(sums, vector(row.start));
        row.start += LANES;
    }
    let mut last = vector(row.start);
    let words: &mut [u32] = cast_slice_mut(&mut last);
    let kept = row.len() * (words.len() / LANES);
    let mask = &cast_slice::<_, u32>(&MASKS)[MOST_WORDS - kept..][..words.len()];
    words.iter_mut().zip(mask).for_each(|(word, mask)| *word &= mask);
    total(add(sums, last))
}
