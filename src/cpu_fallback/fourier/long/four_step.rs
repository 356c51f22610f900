//! A long line as a matrix, whose columns are transformed twice.
//!
//! With `n = rows × columns`, the first pass transforms each column, multiplies it by *twiddles*, which are powers
//! of the root of unity, and stores it as a row of the result. The second transforms the result's columns where
//! they lie. Both take a *strip* of neighbouring columns at a time, which stays in the cache.

use std::sync::Arc;

use num_complex::Complex;

use super::{Line, after, items_mut};
use crate::{
    cpu_fallback::{
        fourier::{
            ALONE, MAX_BATCHED_LEN, Precision, STRIP_BYTES, cost, lanes,
            lines::{Lines, Rows},
        },
        loops::vectorized,
        threads::Threads,
    },
    kernel::{Address, Fourier, root_of_unity},
};

/// With fewer rows than this, the second pass would not fill a vector.
const MIN_ROWS: usize = 8;

pub(super) struct FourStep<T> {
    rows: usize,
    columns: usize,
    passes: [Arc<dyn Lines>; 2],
    /// A column's twiddles are the product of its strip's and of those of its place in the strip. A table of
    /// them all would be as large as the line.
    of_strip: Vec<Complex<T>>,
    of_place: Vec<Complex<T>>,
}

/// The most even way to write `len` as rows times columns, if that is even enough.
pub(super) fn factors(len: usize) -> Option<[usize; 2]> {
    let most_columns = MAX_BATCHED_LEN.max(4 * len.isqrt());
    let mut candidates = (len.div_ceil(most_columns).max(MIN_ROWS)..=len.isqrt()).rev();
    candidates.find(|&rows| len.is_multiple_of(rows)).map(|rows| [rows, len / rows])
}

impl<T: Precision> FourStep<T> {
    const SIZE: usize = size_of::<Complex<T>>();
    const WIDTH: usize = STRIP_BYTES / Self::SIZE;

    pub(super) fn new([rows, columns]: [usize; 2], is_inverse: bool, scale: f64) -> Self {
        let twiddles = |column: usize| {
            (0..rows)
                .map(move |row| T::twiddle(root_of_unity(row * column, rows * columns), is_inverse))
        };
        let fourier = if is_inverse { Fourier::Inverse } else { Fourier::Forward };
        Self {
            rows,
            columns,
            passes: [(rows, scale), (columns, 1.0)]
                .map(|(len, scale)| lanes::plan(fourier, T::COMPLEX, len, scale)),
            of_strip: (0..columns).step_by(Self::WIDTH).flat_map(twiddles).collect(),
            of_place: (0..Self::WIDTH).flat_map(twiddles).collect(),
        }
    }

    /// Shows `work` the first column of each strip of a matrix, and the strip's width.
    fn each_strip(
        [rows, columns]: [usize; 2],
        threads: &Threads,
        work: &(dyn Fn(usize, usize) + Sync),
    ) {
        threads.share(
            columns.div_ceil(Self::WIDTH),
            Self::WIDTH * cost(rows, Self::SIZE),
            |strips| {
                strips
                    .map(|strip| strip * Self::WIDTH)
                    .for_each(|first| work(first, Self::WIDTH.min(columns - first)));
            },
        );
    }
}

impl<T: Precision> Line for FourStep<T> {
    unsafe fn run(&self, from: Address, to: Address, scratch: Address, threads: &Threads) {
        let (rows, columns) = (self.rows, self.columns);
        // SAFETY: each strip is one thread's, and so are the rows of the result that it becomes.
        Self::each_strip([rows, columns], threads, &|first, width| unsafe {
            let strip = Rows { start: after::<T>(from, first), pitch: 1, step: columns };
            let result = Rows { start: after::<T>(to, first * rows), pitch: rows, step: 1 };
            self.passes[0].run(strip, result, width, scratch, &ALONE);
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
        });
        Self::each_strip([columns, rows], threads, &|first, width| {
            let strip = Rows { start: after::<T>(to, first), pitch: 1, step: rows };
            // SAFETY: each strip is one thread's, and a batch may work in place.
            unsafe { self.passes[1].run(strip, strip, width, scratch, &ALONE) };
        });
    }
}
