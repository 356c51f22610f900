//! Cutting and padding arrays to the lengths that transforms and windows need.

use std::ops::Range;

use arrayfuse::{Array, Pad, SliceItem, raw};

use crate::abi::{
    dims::{ColumnMajor, Dim, RANK},
    failure::Result,
};

/// The axes of the first `rank` dims. That of dim 0 comes last, so a real transform halves it.
pub fn leading_axes(rank: usize) -> Range<usize> {
    RANK - rank..RANK
}

/// The given positions along the first dims, with zeros where they lie outside the array.
pub fn section(array: &Array, ranges: impl IntoIterator<Item = Range<i128>>) -> Result<Array> {
    let (mut inside, mut zeros) = ([SliceItem::from(..); RANK], [(0, 0); RANK]);
    let count = |from: i128, to: i128| usize::try_from((to - from).max(0)).unwrap_or(usize::MAX);
    for (dim, Range { start, end }) in Dim::ALL.into_iter().zip(ranges) {
        let len = array.dims()[dim] as i128;
        inside[dim.axis()] = (start.clamp(0, len) as usize..end.clamp(0, len) as usize).into();
        zeros[dim.axis()] = (count(start, end.min(0)), count(start.max(len), end));
    }
    Ok(raw::slice(array, inside)?.pad(&zeros, Pad::Zero)?)
}

/// The least length from `len` on that has no prime factors but 2 and `odd_primes`.
pub fn smooth_len(len: usize, odd_primes: &[usize]) -> usize {
    let Some((&prime, others)) = odd_primes.split_last() else { return len.next_power_of_two() };
    let without = smooth_len(len, others);
    if without == len {
        len
    } else {
        without.min(prime * smooth_len(len.div_ceil(prime), odd_primes))
    }
}
