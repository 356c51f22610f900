//! The rank skeleton. Threads share tiles of results.
//!
//! The values that a tile's windows cover are sorted once. A window is then a set of places in that order, with a
//! bit for each. It winds through the tile, and each step changes only the bits of the two edges that move.

use std::marker::PhantomData;

use super::Planes;
use crate::{
    cpu_fallback::{
        routine::{Invocation, Routine},
        sort::{
            keys::{Sortable, with_sortable},
            radix::Key,
        },
        threads::{Cost, Threads},
    },
    dtype::DType,
    error::Result,
    kernel::{Address, Filter},
};

/// The work of sorting one value, and of moving one bit.
const SORTING_COST: Cost = 1024;
const BIT_COST: Cost = 64;
const WORD: usize = u64::BITS as usize;

pub(super) fn build(
    dtype: DType,
    shape: [usize; 3],
    window: [usize; 2],
    rank: usize,
    threads: &'static Threads,
) -> Box<dyn Routine> {
    // A larger tile sorts fewer values twice, but spreads a window's bits over more words.
    let tile = [0, 1].map(|axis| (3 * window[axis] - 2).min(shape[1 + axis]));
    with_sortable!(dtype, T => Box::new(Ranker::<T> { shape, window, tile, rank, threads, dtype: PhantomData }))
}

struct Ranker<T> {
    shape: [usize; 3],
    window: [usize; 2],
    tile: [usize; 2],
    rank: usize,
    threads: &'static Threads,
    dtype: PhantomData<T>,
}

impl<T: Sortable> Ranker<T> {
    /// The rows and columns that the windows of so many results cover.
    fn covered(&self, results: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| results[axis] + self.window[axis] - 1)
    }

    fn tiles(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.shape[1 + axis].div_ceil(self.tile[axis]))
    }
}

impl<T: Sortable> Routine for Ranker<T> {
    fn heap_bytes(&self) -> usize {
        let [values, tiles] = [self.covered(self.tile), self.tiles()].map(|[a, b]| a * b);
        let of_value = size_of::<u128>() + size_of::<u32>() + 1;
        values * of_value * self.threads.count().min(self.shape[0] * tiles)
    }

    unsafe fn run(&self, invocation: Invocation<'_>, _: Address) -> Result<()> {
        // Sorting is quicker if a key and its position fit one word.
        // SAFETY: passed on.
        unsafe {
            match size_of::<T>() {
                ..=4 => self.run_with::<u64>(invocation),
                _ => self.run_with::<u128>(invocation),
            }
        }
        Ok(())
    }
}

impl<T: Sortable> Ranker<T> {
    /// An `Entry` holds a value's key above the 32 bits of its position in the tile.
    ///
    /// # Safety
    /// As for [`Routine::run`].
    unsafe fn run_with<Entry: Key>(&self, invocation: Invocation<'_>) {
        let ([planes, rows, columns], [down, across]) = (self.shape, self.tiles());
        let values: usize = self.covered(self.tile).iter().product();
        let cost = values * (SORTING_COST + BIT_COST * self.window[0].min(self.window[1]));
        let input_columns = columns + self.window[1] - 1;
        self.threads.share(planes * down * across, cost, |tiles| {
            let input = Planes::<T>::of(invocation, Filter::INPUT);
            let results = invocation.start(0, size_of::<i64>()).cast::<i64>();
            let (mut sorted, mut window) = (Vec::<Entry>::with_capacity(values), Window::default());
            for tile in tiles {
                let plane = tile / (down * across);
                let (top, left) =
                    (tile / across % down * self.tile[0], tile % across * self.tile[1]);
                let size = [self.tile[0].min(rows - top), self.tile[1].min(columns - left)];
                let [height, width] = self.covered(size);

                let mut numbers = 0;
                sorted.clear();
                for row in 0..height {
                    sorted.extend((0..width).map(|column| {
                        // SAFETY: the windows of the results lie within the input.
                        let value = unsafe { *input.at(plane, top + row, left + column) };
                        numbers += usize::from(value.partial_cmp(&value).is_some());
                        Entry::low_bits(value.key().into() << 32 | (row * width + column) as u128)
                    }));
                }
                sorted.sort_unstable();
                let position = |entry: Entry| entry.into() as u32;
                window.reset(sorted.iter().map(|&entry| position(entry)), numbers);

                window.wind(size, self.window, self.rank, |[row, column], place| {
                    let (at, width) = (position(sorted[place]), width as u32);
                    let found = (top + (at / width) as usize) * input_columns
                        + left
                        + (at % width) as usize;
                    let result = (plane * rows + top + row) * columns + left + column;
                    // SAFETY: the result is in this tile, which no other thread has.
                    unsafe { results.add(result).write(found as i64) };
                });
            }
        });
    }
}

/// Some of a tile's values, by their places in its sorted order.
#[derive(Default)]
struct Window {
    /// The place of each value of the tile, in row-major order.
    places: Vec<u32>,
    bits: Vec<u64>,
    /// The places from here on are those of NaNs.
    first_nan: usize,
    /// The word in which the last search ended, and the number of bits before it.
    word: usize,
    before: usize,
}

impl Window {
    /// Starts empty, on a tile whose values have these positions when they are in order.
    fn reset(&mut self, positions: impl ExactSizeIterator<Item = u32>, first_nan: usize) {
        self.places.resize(positions.len(), 0);
        self.bits.clear();
        self.bits.resize(positions.len().div_ceil(WORD), 0);
        (0..).zip(positions).for_each(|(place, position)| self.places[position as usize] = place);
        (self.first_nan, self.word, self.before) = (first_nan, 0, 0);
    }

    /// Gives `found` the row and column of each of `size` results, and the place of its value.
    fn wind(
        &mut self,
        size: [usize; 2],
        window: [usize; 2],
        rank: usize,
        mut found: impl FnMut([usize; 2], usize),
    ) {
        let strides = [size[1] + window[1] - 1, 1];
        // Most steps are along the window's longer axis, across which its edges are short.
        let (major, minor) = if window[1] >= window[0] { (1, 0) } else { (0, 1) };
        let (mut at, mut corner) = ([0; 2], 0);
        for row in 0..window[0] {
            self.toggle::<true>(row * strides[0], 1, window[1]);
        }
        for line in 0..size[minor] {
            for step in 1..=size[major] {
                found(at, self.last_nan().unwrap_or_else(|| self.select(rank)));
                let axis = if step < size[major] { major } else { minor };
                if axis == minor && line + 1 == size[minor] {
                    return;
                }
                let (stride, span) = (strides[axis], window[axis] * strides[axis]);
                let (leaving, coming);
                if axis == minor || line % 2 == 0 {
                    (leaving, coming) = (corner, corner + span);
                    (at[axis], corner) = (at[axis] + 1, corner + stride);
                } else {
                    (at[axis], corner) = (at[axis] - 1, corner - stride);
                    (leaving, coming) = (corner + span, corner);
                }
                self.toggle::<false>(leaving, strides[1 - axis], window[1 - axis]);
                self.toggle::<true>(coming, strides[1 - axis], window[1 - axis]);
            }
        }
    }

    /// Adds the values along an edge, or takes them out.
    #[inline(always)]
    fn toggle<const ADDS: bool>(&mut self, first: usize, stride: usize, len: usize) {
        let mut earlier = 0;
        for step in 0..len {
            let place = self.places[first + step * stride] as usize;
            self.bits[place / WORD] ^= 1 << (place % WORD);
            earlier += usize::from(place / WORD < self.word);
        }
        self.before = if ADDS { self.before + earlier } else { self.before - earlier };
    }

    #[inline(always)]
    fn last_nan(&self) -> Option<usize> {
        if self.first_nan == self.places.len() {
            return None;
        }
        let word = (self.first_nan / WORD..self.bits.len()).rfind(|&word| self.bits[word] != 0)?;
        Some(word * WORD + self.bits[word].ilog2() as usize)
            .filter(|&place| place >= self.first_nan)
    }

    /// The place that has `rank` others of the window before it.
    #[inline(always)]
    fn select(&mut self, rank: usize) -> usize {
        let count = |word: usize| self.bits[word].count_ones() as usize;
        while self.before > rank {
            self.word -= 1;
            self.before -= count(self.word);
        }
        while self.before + count(self.word) <= rank {
            self.before += count(self.word);
            self.word += 1;
        }
        let rest = (self.before..rank).fold(self.bits[self.word], |bits, _| bits & (bits - 1));
        self.word * WORD + rest.trailing_zeros() as usize
    }
}
