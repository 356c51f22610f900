//! A long line as a matrix, whose columns are transformed twice.
//!
//! With `n = rows × columns`, the first pass transforms each column, multiplies it by *twiddles*, which are powers
//! of the root of unity, and stores it as a row of the result. The second transforms the result's columns where
//! they lie. Both take a *strip* of neighbouring columns at a time, which stays in the cache.

use num_complex::Complex;

use super::{
    STRIP_BYTES,
    complex::{Direct, MAX_DIRECT_LEN, Precision, cost, items_mut, padded},
    lines::Rows,
};
use crate::{
    cpu_fallback::{address, copy, loops::vectorized, pointer, scratch::Scratch, threads::Threads},
    kernel::{Address, root_of_unity},
};

/// With fewer rows than this, the second pass would not have a whole strip.
const MIN_ROWS: usize = 16;

pub(super) struct FourStep<T> {
    rows: usize,
    columns: usize,
    passes: [Direct<T>; 2],
    /// A column's twiddles are the product of its strip's and of those of its place in the strip. A table of
    /// them all would be as large as the line.
    of_strip: Vec<Complex<T>>,
    of_place: Vec<Complex<T>>,
}

/// The most even way to write `len` as rows times columns, if that is even enough.
pub(super) fn factors(len: usize) -> Option<[usize; 2]> {
    let most_columns = MAX_DIRECT_LEN.max(4 * len.isqrt());
    let mut candidates = (len.div_ceil(most_columns).max(MIN_ROWS)..=len.isqrt()).rev();
    candidates.find(|&rows| len.is_multiple_of(rows)).map(|rows| [rows, len / rows])
}

impl<T: Precision> FourStep<T> {
    const SIZE: usize = size_of::<Complex<T>>();
    const WIDTH: usize = STRIP_BYTES / Self::SIZE;

    pub(super) fn new([rows, columns]: [usize; 2], is_inverse: bool) -> Self {
        let twiddles = |column: usize| {
            (0..rows)
                .map(move |row| T::twiddle(root_of_unity(row * column, rows * columns), is_inverse))
        };
        Self {
            rows,
            columns,
            passes: [rows, columns].map(|len| Direct::new(len, is_inverse)),
            of_strip: (0..columns).step_by(Self::WIDTH).flat_map(twiddles).collect(),
            of_place: (0..Self::WIDTH).flat_map(twiddles).collect(),
        }
    }

    /// # Safety
    /// Each address starts a line, the two lie apart, and nothing else uses `to`.
    pub(super) unsafe fn run(&self, from: Address, to: Address, threads: &Threads) {
        let (rows, columns) = (self.rows, self.columns);
        // SAFETY: each strip is one thread's, and so are the rows of the result that it becomes.
        let first_pass = |first: usize, width: usize, [strip, _]: [Rows; 2]| unsafe {
            let result = Rows { start: Address(to.0 + first * rows * Self::SIZE), pitch: rows };
            self.passes[0].run(strip, result, width);
            let of_strip = &self.of_strip[first / Self::WIDTH * rows..][..rows];
            let lines =
                items_mut::<Complex<T>>(result.start, 0..width * rows).chunks_exact_mut(rows);
            vectorized(
                #[inline(always)]
                || {
                    for (line, of_place) in lines.zip(self.of_place.chunks_exact(rows)) {
                        for (value, (&a, &b)) in line.iter_mut().zip(of_strip.iter().zip(of_place))
                        {
                            *value = *value * (a * b);
                        }
                    }
                },
            );
        };
        // SAFETY: each strip is one thread's.
        let second_pass = |first: usize, width: usize, [strip, result]: [Rows; 2]| unsafe {
            self.passes[1].run(strip, result, width);
            let to = (pointer(to).add(first * Self::SIZE), &[rows as isize, 1][..]);
            copy::strided(
                Self::SIZE,
                &[columns, width],
                to,
                (pointer(result.start), &[1, result.pitch as isize]),
            );
        };
        // SAFETY: passed on.
        unsafe {
            Self::each_strip(from, [rows, columns], threads, &first_pass);
            Self::each_strip(to, [columns, rows], threads, &second_pass);
        }
    }

    /// Shows `work` each strip's first column and its width, a buffer with those columns as lines, and a spare one.
    ///
    /// # Safety
    /// The matrix is there, and `work` writes no strip but its own.
    unsafe fn each_strip(
        matrix: Address,
        [rows, columns]: [usize; 2],
        threads: &Threads,
        work: &(dyn Fn(usize, usize, [Rows; 2]) + Sync),
    ) {
        let (pitch, strip_cost) = (padded(rows, Self::SIZE), Self::WIDTH * cost(rows, Self::SIZE));
        threads.share(columns.div_ceil(Self::WIDTH), strip_cost, |strips| {
            let mut memory = Scratch::new(2 * pitch * STRIP_BYTES);
            let start = address(memory.start());
            let buffers =
                [0, 1].map(|it| Rows { start: Address(start.0 + it * pitch * STRIP_BYTES), pitch });
            for first in strips.map(|strip| strip * Self::WIDTH) {
                let width = Self::WIDTH.min(columns - first);
                // SAFETY: the strip lies in the matrix, and fits the buffer.
                unsafe {
                    let from = (
                        pointer(matrix).add(first * Self::SIZE).cast_const(),
                        &[columns as isize, 1][..],
                    );
                    copy::strided(
                        Self::SIZE,
                        &[rows, width],
                        (pointer(start), &[1, pitch as isize]),
                        from,
                    );
                }
                work(first, width, buffers);
            }
        });
    }
}
