//! Turning values into unsigned keys with the same order, and back.
//!
//! No sort of the keys need be stable. To find positions, each key has its own in its low half, so
//! no two are equal. Of values, only zeros and NaNs share a key without sharing their bits, and
//! those are copied from the input afterwards, if a batch has any but the usual zero and NaN.

use std::{
    mem::MaybeUninit,
    slice,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{
    counting, network,
    radix::{self, Key},
};
use crate::{
    cpu_fallback::{
        loops::vectorized,
        threads::{Cost, Threads},
    },
    dtype::DType,
};

/// Keys are made and undone in pieces of this many, for the threads.
const PIECE: usize = 1 << 15;
const CONVERSION_COST: Cost = 24;

/// The bits of a 64-bit key that give way to its position, in a line that is short enough.
const POSITION_BITS: u32 = 12;

/// Evaluates `$body` with `$ty` as the [`Sortable`] type of a dtype's values.
macro_rules! with_sortable {
    ($dtype:expr, $ty:ident => $body:expr) => {
        with_sortable!(@ $dtype, $ty, $body,
            Bool u8, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $ty:ident, $body:expr, $($variant:ident $sortable:ty),*) => {
        match $dtype {
            $($crate::dtype::DType::$variant => {
                type $ty = $sortable;
                $body
            })*
            other => unreachable!("the registry sorts no {other}"),
        }
    };
}
pub(in crate::cpu_fallback) use with_sortable;

/// Whole lines, packed. The results may be the spare; all else lies apart.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub values: *const u8,
    pub keys: *mut u8,
    /// As large as the keys.
    pub spare: *mut u8,
    pub results: *mut u8,
    pub len: usize,
    pub line_len: usize,
}

pub(super) struct Sorter {
    pub sort: unsafe fn(Batch, &Threads),
    /// Writes a sorted batch's values in the order of its results, which are positions.
    pub permute: unsafe fn(Batch, to: *mut u8, &Threads),
    pub key_size: usize,
}

impl Sorter {
    pub(super) fn new(dtype: DType, positions: bool, line_len: usize) -> Self {
        with_sortable!(dtype, T => Self::of::<T>(positions, line_len))
    }

    fn of<T: Sortable>(positions: bool, line_len: usize) -> Self {
        let new = |sort, key_size| Self { sort, permute: permute::<T>, key_size };
        if const { size_of::<T>() <= 2 } && ranks::<T>() <= 8 * line_len {
            // Keys are not made, but the spare may have to hold the results.
            match positions {
                true => new(count_positions::<T>, size_of::<i64>()),
                false => new(count_values::<T>, size_of::<T>()),
            }
        } else if !positions {
            new(sort_values::<T>, size_of::<T::Key>())
        } else if size_of::<T>() <= 4 && u32::try_from(line_len).is_ok() {
            new(sort_positions::<T, u64>, size_of::<u64>())
        } else if const { size_of::<T>() == 8 } && line_len <= 1 << POSITION_BITS {
            new(sort_positions_by_prefix::<T>, size_of::<u64>())
        } else {
            new(sort_positions::<T, u128>, size_of::<u128>())
        }
    }
}

pub(in crate::cpu_fallback) trait Sortable:
    Copy + PartialOrd + Send + Sync + 'static
{
    type Key: Key;
    /// A value for each key that stands for several.
    const AMBIGUOUS: &[Self] = &[];

    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    /// Whether `from_key` gives other bits for this value's key.
    #[inline(always)]
    fn is_lost(self) -> bool {
        false
    }
}

macro_rules! integers {
    ($($ty:ty: $key:ty),*) => {$(
        impl Sortable for $ty {
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                (self as $key).wrapping_sub(Self::MIN as $key)
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                (key as Self).wrapping_add(Self::MIN)
            }
        }
    )*};
}

integers!(u8: u32, u16: u32, u32: u32, u64: u64, i8: u32, i16: u32, i32: u32, i64: u64);

macro_rules! floats {
    ($($ty:ty: $key:ty),*) => {$(
        /// A key is the middle of its range, plus or minus the bits of the magnitude.
        impl Sortable for $ty {
            type Key = $key;
            const AMBIGUOUS: &[Self] = &[0.0, Self::NAN];

            #[inline(always)]
            fn key(self) -> $key {
                let (middle, magnitude) = (Self::to_bits(-0.0), self.abs().to_bits());
                let magnitude = if self.is_nan() { Self::NAN.abs().to_bits() } else { magnitude };
                middle.wrapping_add(if self < 0.0 { magnitude.wrapping_neg() } else { magnitude })
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                let middle = Self::to_bits(-0.0);
                Self::from_bits(if key < middle { key.wrapping_neg() } else { key ^ middle })
            }

            #[inline(always)]
            fn is_lost(self) -> bool {
                let is_other_nan = self.is_nan() & (self.to_bits() != Self::NAN.abs().to_bits());
                is_other_nan | (self.to_bits() == Self::to_bits(-0.0))
            }
        }
    )*};
}

floats!(f32: u32, f64: u64);

unsafe fn sort_values<T: Sortable>(batch: Batch, threads: &Threads) {
    let loses_bits = AtomicBool::new(false);
    let make_keys = |values: &[T], keys: &mut [MaybeUninit<T::Key>], _| {
        let any_is_lost = vectorized(
            #[inline(always)]
            || {
                keys.iter_mut().zip(values).fold(false, |any, (to, value)| {
                    to.write(value.key());
                    any | value.is_lost()
                })
            },
        );
        loses_bits.fetch_or(any_is_lost, Relaxed);
    };
    // SAFETY: the caller vouches for the batch, and each key is made.
    let (values, keys, results) = unsafe { batch.sort(threads, make_keys, T::from_key) };
    if !loses_bits.into_inner() {
        return;
    }
    for ambiguous in T::AMBIGUOUS.iter().map(|value| value.key()) {
        for start in (0..batch.len).step_by(batch.line_len) {
            let line = start..start + batch.line_len;
            let first = start + keys[line.clone()].partition_point(|&key| key < ambiguous);
            if first < line.end && keys[first] == ambiguous {
                let originals = values[line].iter().filter(|value| value.key() == ambiguous);
                originals.zip(&mut results[first..]).for_each(|(&value, to)| _ = to.write(value));
            }
        }
    }
}

unsafe fn sort_positions<T: Sortable, K: Key>(batch: Batch, threads: &Threads) {
    let (line_len, half) = (batch.line_len, || 4 * size_of::<K>());
    let make_keys = |values: &[T], keys: &mut [MaybeUninit<K>], first| {
        let pair = move |value: T, at| value.key().into() << half() | (first + at) as u128;
        write_keys(values, keys, line_len, move |value, at| K::low_bits(pair(value, at)));
    };
    // SAFETY: the caller vouches for the batch, and each key is made.
    unsafe { batch.sort(threads, make_keys, |key| (key.into() & ((1 << half()) - 1)) as i64) };
}

/// As [`sort_positions`] for 64-bit values, with keys of half the size. A key keeps only the leading
/// bits of its distance from the batch's least, so a line in which those tie is sorted again.
unsafe fn sort_positions_by_prefix<T: Sortable>(batch: Batch, threads: &Threads) {
    let (line_len, whole_key) = (batch.line_len, |value: T| value.key().into() as u64);
    // SAFETY: the caller vouches for the batch.
    let values = unsafe { slice::from_raw_parts(batch.values.cast::<T>(), batch.len) };
    let (least, greatest) = vectorized(
        #[inline(always)]
        || {
            let keys = values.iter().map(|&value| whole_key(value));
            keys.fold((u64::MAX, 0), |(least, greatest), key| (least.min(key), greatest.max(key)))
        },
    );
    let dropped = POSITION_BITS.saturating_sub((greatest - least).leading_zeros());
    let make_keys = |values: &[T], keys: &mut [MaybeUninit<u64>], first| {
        let prefix = move |value| (whole_key(value) - least) >> dropped << POSITION_BITS;
        write_keys(values, keys, line_len, move |value, at| prefix(value) | (first + at) as u64);
    };
    let position = |key: u64| (key & ((1 << POSITION_BITS) - 1)) as i64;
    // SAFETY: the caller vouches for the batch, each key is made, and so is each result.
    let (keys, results) = unsafe {
        let (_, keys, results) = batch.sort(threads, make_keys, position);
        (keys, results.assume_init_mut())
    };
    if dropped == 0 {
        return;
    }
    let lines =
        keys.chunks(line_len).zip(results.chunks_mut(line_len)).zip(values.chunks(line_len));
    for ((keys, positions), line) in lines {
        if keys.windows(2).any(|pair| (pair[0] ^ pair[1]) >> POSITION_BITS == 0) {
            // This costs one pass where the tied values are equal, and so in order already.
            positions.sort_unstable_by_key(|&at| (whole_key(line[at as usize]), at));
        }
    }
}

/// Writes the `key` of each value in a piece, given how far along the piece's part of its line it is.
fn write_keys<T: Copy, K>(
    values: &[T],
    keys: &mut [MaybeUninit<K>],
    line_len: usize,
    key: impl Fn(T, usize) -> K,
) {
    vectorized(
        #[inline(always)]
        move || {
            for (values, keys) in values.chunks(line_len).zip(keys.chunks_mut(line_len)) {
                for (at, (to, &value)) in keys.iter_mut().zip(values).enumerate() {
                    to.write(key(value, at));
                }
            }
        },
    );
}

unsafe fn permute<T: Sortable>(batch: Batch, to: *mut u8, threads: &Threads) {
    let Batch { len, line_len, .. } = batch;
    // SAFETY: the caller vouches for the batch, whose results are written, and for the room.
    let (values, positions, to) = unsafe {
        let values = slice::from_raw_parts(batch.values.cast::<T>(), len);
        (values, slice::from_raw_parts(batch.results.cast::<i64>(), len), room::<T>(to, len))
    };
    let pieces = to.chunks_mut(batch.piece_len()).zip(positions.chunks(batch.piece_len()));
    threads.each(pieces, len * CONVERSION_COST, |(to, positions)| {
        let lines = to.chunks_mut(line_len).zip(positions.chunks(line_len));
        for ((to, positions), line) in lines.zip(values.chunks(line_len)) {
            to.iter_mut().zip(positions).for_each(|(to, &at)| _ = to.write(line[at as usize]));
        }
    });
}

/// How many values a narrow integer has.
fn ranks<T>() -> usize {
    1 << (8 * size_of::<T>())
}

fn rank<T: Sortable>(value: T) -> usize {
    value.key().into() as usize
}

unsafe fn count_values<T: Sortable>(batch: Batch, _: &Threads) {
    let value = |rank| T::from_key(Key::low_bits(rank as u128));
    // SAFETY: the caller vouches for the batch.
    counting::values(unsafe { batch.lines() }, ranks::<T>(), rank, value);
}

unsafe fn count_positions<T: Sortable>(batch: Batch, _: &Threads) {
    // SAFETY: the caller vouches for the batch.
    counting::positions(unsafe { batch.lines() }, ranks::<T>(), rank::<T>);
}

impl Batch {
    /// Each line's values, and the room for its results.
    ///
    /// # Safety
    /// They have these types.
    unsafe fn lines<'a, T: 'a, R: 'a>(
        self,
    ) -> impl Iterator<Item = (&'a [T], &'a mut [MaybeUninit<R>])> {
        // SAFETY: passed on.
        let (values, results) = unsafe {
            (slice::from_raw_parts(self.values.cast(), self.len), room(self.results, self.len))
        };
        values.chunks(self.line_len).zip(results.chunks_mut(self.line_len))
    }

    /// The length of the pieces in which threads take a batch: parts of its only line, or else all
    /// of its lines together.
    fn piece_len(self) -> usize {
        if self.len == self.line_len { PIECE } else { self.len }
    }

    /// Sorts each line by its keys, and writes each key's `result`. `make_keys` is given each piece
    /// of the values, with the position of its first.
    /// Returns the values, the sorted keys and the results.
    ///
    /// # Safety
    /// The batch has values, and room for keys and results, of these types. `make_keys` writes
    /// every key.
    unsafe fn sort<'a, T: Copy + Sync, K: Key, R: Send>(
        self,
        threads: &Threads,
        make_keys: impl Fn(&[T], &mut [MaybeUninit<K>], usize) + Sync,
        result: impl Fn(K) -> R + Sync,
    ) -> (&'a [T], &'a [K], &'a mut [MaybeUninit<R>]) {
        let (len, line_len, cost) = (self.len, self.line_len, self.len * CONVERSION_COST);
        // SAFETY: passed on.
        let (values, keys, spare) = unsafe {
            let values = slice::from_raw_parts(self.values.cast::<T>(), len);
            (values, room::<K>(self.keys, len), room::<K>(self.spare, len))
        };
        let piece = self.piece_len();
        let pieces = keys.chunks_mut(piece).zip(values.chunks(piece)).enumerate();
        threads
            .each(pieces, cost, |(index, (keys, values))| make_keys(values, keys, index * piece));
        // SAFETY: the pieces cover the keys.
        let keys = unsafe { keys.assume_init_mut() };
        if len / line_len >= network::LANES && network::suits(line_len, size_of::<K>()) {
            network::sort(keys, spare, line_len);
        } else {
            for line in keys.chunks_exact_mut(line_len) {
                radix::sort(line, &mut spare[..line_len], threads);
            }
        }
        // SAFETY: passed on, and the spare is not used again.
        let results = unsafe { room::<R>(self.results, len) };
        threads.each(results.chunks_mut(PIECE).zip(keys.chunks(PIECE)), cost, |(results, keys)| {
            vectorized(
                #[inline(always)]
                || results.iter_mut().zip(keys).for_each(|(to, &key)| _ = to.write(result(key))),
            );
        });
        (values, keys, results)
    }
}

/// # Safety
/// `start` is aligned room for `len` elements, which nothing else uses meanwhile.
unsafe fn room<'a, T>(start: *mut u8, len: usize) -> &'a mut [MaybeUninit<T>] {
    // SAFETY: passed on.
    unsafe { slice::from_raw_parts_mut(start.cast(), len) }
}
