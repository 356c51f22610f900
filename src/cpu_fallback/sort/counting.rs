//! Sorting by counting, for dtypes with few values.

use std::mem::{self, MaybeUninit};

/// Sorts each line by writing each rank's `value` as often as it occurs.
pub(super) fn values<'a, T: Copy + 'a>(
    lines: impl Iterator<Item = (&'a [T], &'a mut [MaybeUninit<T>])>,
    ranks: usize,
    rank: impl Fn(T) -> usize,
    value: impl Fn(usize) -> T,
) {
    /// A run this short is written with no loop, and the next overwrites what is too much.
    const SHORT: usize = 16;
    let mut counts = vec![0; ranks];
    for (line, mut to) in lines {
        line.iter().for_each(|&value| counts[rank(value)] += 1);
        for (rank, count) in counts.iter_mut().map(mem::take).enumerate() {
            let value = MaybeUninit::new(value(rank));
            match to.first_chunk_mut::<SHORT>() {
                Some(run) if count <= SHORT => *run = [value; SHORT],
                _ => to[..count].fill(value),
            }
            to = &mut to[count..];
        }
    }
}

/// Writes the positions of each line's values, in the order of their ranks.
pub(super) fn positions<'a, T: Copy + 'a>(
    lines: impl Iterator<Item = (&'a [T], &'a mut [MaybeUninit<i64>])>,
    ranks: usize,
    rank: impl Fn(T) -> usize,
) {
    let mut places = vec![0; ranks];
    for (line, to) in lines {
        places.fill(0);
        line.iter().for_each(|&value| places[rank(value)] += 1);
        places.iter_mut().fold(0, |next, place| next + mem::replace(place, next));
        for (position, &value) in (0..).zip(line) {
            let place = &mut places[rank(value)];
            to[mem::replace(place, *place + 1)].write(position);
        }
    }
}
