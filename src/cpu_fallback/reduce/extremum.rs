//! Finding the row of each column's first NaN, or else its first least or greatest value.

use std::{ops::Range, slice};

use num_complex::Complex;

use crate::{
    cpu_fallback::loops::{vectorized, with_ordered_type},
    dtype::DType,
};

/// The best value so far in each of `width` columns, and its row.
pub(super) struct Leaders {
    pub values: *mut u8,
    pub rows: *mut i64,
    pub width: usize,
}

/// Lets a packed slab of `rows` challenge the leaders. The first slab also sets them.
pub(super) type Scan = unsafe fn(Leaders, slab: *const u8, is_first: bool, rows: Range<usize>);

pub(super) fn scan_for<const GREATEST: bool>(dtype: DType) -> Scan {
    with_ordered_type!(dtype, T => scan::<T, GREATEST>)
}

trait Ranked: Copy {
    /// False if either is NaN.
    fn at_most(self, other: Self) -> bool;

    #[inline(always)]
    fn beats<const GREATEST: bool>(self, leader: Self) -> bool {
        let holds = if GREATEST { self.at_most(leader) } else { leader.at_most(self) };
        !holds & leader.at_most(leader)
    }
}

macro_rules! ranked {
    ($($ty:ty),*) => {$(
        impl Ranked for $ty {
            #[inline(always)]
            fn at_most(self, other: Self) -> bool {
                self <= other
            }
        }
    )*};
}

ranked!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl<T: Ranked + PartialOrd> Ranked for Complex<T> {
    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        let ordered = self.im.at_most(self.im) & other.im.at_most(other.im);
        ordered & ((self.re < other.re) | ((self.re == other.re) & (self.im <= other.im)))
    }
}

unsafe fn scan<T: Ranked, const GREATEST: bool>(
    leaders: Leaders,
    slab: *const u8,
    is_first: bool,
    rows: Range<usize>,
) {
    let (width, first_row) = (leaders.width, rows.start as i64);
    // SAFETY: the caller's slab and leaders have these lengths, and the first slab sets the leaders.
    let (slab, values, found) = unsafe {
        if is_first {
            leaders.values.copy_from_nonoverlapping(slab, width * size_of::<T>());
            (0..width).for_each(|column| leaders.rows.add(column).write(first_row));
        }
        (
            slice::from_raw_parts(slab.cast::<T>(), rows.len() * width),
            slice::from_raw_parts_mut(leaders.values.cast::<T>(), width),
            slice::from_raw_parts_mut(leaders.rows, width),
        )
    };
    vectorized(
        #[inline(always)]
        || match (values, found) {
            ([value], [found]) => scan_column::<T, GREATEST>(slab, first_row, value, found),
            (values, found) => scan_rows::<T, GREATEST>(slab, first_row, values, found),
        },
    );
}

/// A new leader is rare, so a vector test passes over most groups of values.
#[inline(always)]
fn scan_column<T: Ranked, const GREATEST: bool>(
    column: &[T],
    first_row: i64,
    leader: &mut T,
    found: &mut i64,
) {
    const GROUP: usize = 32;
    let (groups, rest) = column.as_chunks::<GROUP>();
    let (mut best, mut best_row, mut row) = (*leader, *found, first_row);
    let mut challenge = |values: &[T], first_row: i64, best: &mut T| {
        for (row, &value) in (first_row..).zip(values) {
            if value.beats::<GREATEST>(*best) {
                (*best, best_row) = (value, row);
            }
        }
    };
    for group in groups {
        if group.iter().fold(false, |any, value| any | value.beats::<GREATEST>(best)) {
            challenge(group, row, &mut best);
        }
        row += GROUP as i64;
    }
    challenge(rest, row, &mut best);
    (*leader, *found) = (best, best_row);
}

#[inline(always)]
fn scan_rows<T: Ranked, const GREATEST: bool>(
    slab: &[T],
    first_row: i64,
    leaders: &mut [T],
    found: &mut [i64],
) {
    for (row, values) in (first_row..).zip(slab.chunks_exact(leaders.len())) {
        for ((&value, leader), found) in values.iter().zip(&mut *leaders).zip(&mut *found) {
            let wins = value.beats::<GREATEST>(*leader);
            *leader = if wins { value } else { *leader };
            *found = if wins { row } else { *found };
        }
    }
}
