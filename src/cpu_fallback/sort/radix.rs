//! Sorting unsigned integers, most significant digit first.
//!
//! Each step cuts the range from the least key to the greatest into equal buckets, so bits in which
//! the keys agree cost nothing. The last step has about a bucket for each key, and leaves little
//! for an insertion sort to do.

use std::{
    mem::{self, MaybeUninit},
    ops::{Shr, Sub},
};

use crate::cpu_fallback::{
    address,
    loops::vectorized,
    pointer,
    threads::{Cost, Threads},
};

/// Threads share the work on more keys than this.
pub(super) const SHARED_LEN: usize = 1 << 17;

/// The work of sorting one key, and of one pass over it.
pub(super) const KEY_COST: Cost = 512;
const PASS_COST: Cost = 64;

/// So few keys are sorted by insertion.
const FEW: usize = 20;

/// The most bits in a digit, while the keys are in the cache and while they are not.
const NEAR_BITS: u32 = 13;
const FAR_BITS: u32 = 10;

pub(in crate::cpu_fallback) trait Key:
    Copy + Ord + Send + Sync + Into<u128> + Sub<Output = Self> + Shr<u32, Output = Self>
{
    fn low_bits(wide: u128) -> Self;
}

macro_rules! keys {
    ($($ty:ty),*) => {$(
        impl Key for $ty {
            #[inline(always)]
            fn low_bits(wide: u128) -> Self {
                wide as Self
            }
        }
    )*};
}

keys!(u32, u64, u128);

/// Sorts `keys`, with a `spare` of the same length.
pub(super) fn sort<K: Key>(keys: &mut [K], spare: &mut [MaybeUninit<K>], threads: &Threads) {
    if keys.len() > SHARED_LEN { sort_far(keys, spare, threads) } else { sort_near(keys, spare) }
}

/// One step with all the threads, each of which deals its own pieces into the buckets.
fn sort_far<K: Key>(keys: &mut [K], spare: &mut [MaybeUninit<K>], threads: &Threads) {
    let (len, cost) = (keys.len(), keys.len() * PASS_COST);
    let piece_len = len.div_ceil(4 * threads.count()).max(SHARED_LEN / 4);
    let pieces = || keys.chunks(piece_len);
    let mut surveys = vec![Survey::of(&keys[..1]); pieces().len()];
    threads.each(pieces().zip(&mut surveys), cost, |(piece, to)| *to = Survey::of(piece));
    let survey = surveys.into_iter().reduce(Survey::then);
    let Some(digit) = survey.and_then(|survey| survey.digit(FAR_BITS)) else { return };

    let mut places = vec![vec![0; digit.buckets]; pieces().len()];
    threads.each(pieces().zip(&mut places), cost, |(piece, counts)| digit.count(piece, counts));
    let mut next = 0;
    for bucket in 0..digit.buckets {
        places.iter_mut().for_each(|places| next += mem::replace(&mut places[bucket], next));
    }
    let to = address(spare.as_mut_ptr().cast());
    // SAFETY: each piece has as many places in each bucket as it has keys, and none overlap.
    threads.each(pieces().zip(&mut places), cost, |(piece, places)| unsafe {
        digit.deal(piece, places, pointer(to).cast());
    });

    // SAFETY: the places make up the spare.
    let (mut dealt, mut homes) = (unsafe { spare.assume_init_mut() }, keys);
    let ends = places.last().into_iter().flatten();
    let (large, small): (Vec<_>, Vec<_>) = ends
        .filter_map(|end| {
            let bucket = ..end - (len - dealt.len());
            dealt.split_off_mut(bucket).zip(homes.split_off_mut(bucket))
        })
        .partition(|(bucket, _)| bucket.len() > SHARED_LEN);
    threads.each(small, len * KEY_COST, |(bucket, home)| {
        sort_near(bucket, as_spare(home));
        home.copy_from_slice(bucket);
    });
    for (bucket, home) in large {
        sort_far(bucket, as_spare(home), threads);
        let (pieces, cost) = (home.chunks_mut(SHARED_LEN), size_of_val(bucket) * 4);
        threads.each(pieces.zip(bucket.chunks(SHARED_LEN)), cost, |(to, from)| {
            to.copy_from_slice(from)
        });
    }
}

fn sort_near<K: Key>(keys: &mut [K], spare: &mut [MaybeUninit<K>]) {
    if keys.len() <= FEW {
        return sort_few(keys);
    }
    // A digit that cannot finish the job leaves a fair share of it to the next.
    let bits = keys.len().ilog2() + 1;
    let bits = if bits > NEAR_BITS + 1 { bits / 2 } else { bits.min(NEAR_BITS) };
    let Some(digit) = Survey::of(keys).digit(bits) else { return };
    let mut places = vec![0; digit.buckets];
    digit.count(keys, &mut places);
    let (mut next, mut largest) = (0, 0);
    for place in &mut places {
        largest = largest.max(*place);
        next += mem::replace(place, next);
    }
    // SAFETY: each bucket has as many places as keys, and they make up the spare.
    let dealt = unsafe {
        digit.deal(keys, &mut places, spare.as_mut_ptr().cast());
        spare.assume_init_mut()
    };
    if largest > FEW {
        let mut start = 0;
        for end in places {
            if end - start > FEW {
                sort_near(&mut dealt[start..end], as_spare(&mut keys[start..end]));
            }
            start = end;
        }
    }
    insert_all(dealt, keys);
}

/// An insertion sort that never stops early, and so has no branch to mispredict.
fn sort_few<K: Key>(keys: &mut [K]) {
    for last in 1..keys.len() {
        let mut carried = keys[last];
        for key in &mut keys[..last] {
            (*key, carried) = (carried.min(*key), carried.max(*key));
        }
        keys[last] = carried;
    }
}

/// An insertion sort for two or more keys that are near their places. A move of one place, which is
/// the commonest, takes no branch.
fn insert_all<K: Key>(from: &[K], to: &mut [K]) {
    let (mut second, mut greatest) = (from[0].min(from[1]), from[0].max(from[1]));
    to[0] = second;
    for (mut at, &key) in (1..).zip(&from[2..]) {
        let lesser = key.min(greatest);
        greatest = key.max(greatest);
        if lesser >= second {
            (to[at], second) = (lesser, lesser);
            continue;
        }
        while at > 0 && to[at - 1] > lesser {
            to[at] = to[at - 1];
            at -= 1;
        }
        to[at] = lesser;
    }
    to[from.len() - 1] = greatest;
}

fn as_spare<K: Key>(keys: &mut [K]) -> &mut [MaybeUninit<K>] {
    // SAFETY: the layouts are the same, and this module writes nothing but keys to a spare.
    unsafe { &mut *(std::ptr::from_mut(keys) as *mut [MaybeUninit<K>]) }
}

/// What one look at some keys finds.
#[derive(Clone, Copy)]
struct Survey<K> {
    least: K,
    greatest: K,
    is_sorted: bool,
}

impl<K: Key> Survey<K> {
    fn of(keys: &[K]) -> Self {
        if keys.is_sorted() {
            return Self { least: keys[0], greatest: keys[keys.len() - 1], is_sorted: true };
        }
        vectorized(
            #[inline(always)]
            || {
                let (mut least, mut greatest) = (keys[0], keys[0]);
                for &key in keys {
                    (least, greatest) = (least.min(key), greatest.max(key));
                }
                Self { least, greatest, is_sorted: false }
            },
        )
    }

    fn then(self, later: Self) -> Self {
        Self {
            least: self.least.min(later.least),
            greatest: self.greatest.max(later.greatest),
            is_sorted: self.is_sorted && later.is_sorted && self.greatest <= later.least,
        }
    }

    /// The leading digit of at most `bits`, unless there is nothing to sort.
    fn digit(self, bits: u32) -> Option<Digit<K>> {
        let span: u128 = (self.greatest - self.least).into();
        let shift = (span.checked_ilog2()? + 1).saturating_sub(bits);
        let buckets = (span >> shift) as usize + 1;
        (!self.is_sorted).then_some(Digit { least: self.least, shift, buckets })
    }
}

#[derive(Clone, Copy)]
struct Digit<K> {
    least: K,
    shift: u32,
    buckets: usize,
}

impl<K: Key> Digit<K> {
    #[inline(always)]
    fn of(self, key: K) -> usize {
        ((key - self.least) >> self.shift).into() as usize
    }

    fn count(self, keys: &[K], counts: &mut [usize]) {
        keys.iter().for_each(|&key| counts[self.of(key)] += 1);
    }

    /// Writes each key at its bucket's next place.
    ///
    /// # Safety
    /// Those places of `to` are writable, and no other thread uses them.
    unsafe fn deal(self, keys: &[K], places: &mut [usize], to: *mut K) {
        for &key in keys {
            let place = &mut places[self.of(key)];
            let at = mem::replace(place, *place + 1);
            // SAFETY: passed on.
            unsafe { to.add(at).write(key) };
        }
    }
}
