//! Moving elements of any dtype between layouts.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as x86;
use std::array;

use crate::layout::PerAxis;

/// The bytes in a cache line.
pub(super) const LINE: usize = 64;

/// The side of the squares in which a plane is transposed.
const SIDE: usize = 4;

/// Evaluates `$body` with `$ty` as a type of `$size` bytes, or else `$otherwise`. Besides the
/// dtypes' sizes it knows those of short rows, which then move as one element.
macro_rules! with_size {
    ($size:expr, $ty:ident => $body:expr, _ => $otherwise:expr) => {
        with_size!(@ $size, $ty, $body, $otherwise,
            1 u8, 2 u16, 3 [u8; 3], 4 u32, 8 u64, 12 [u32; 3], 16 u128, 24 [u64; 3], 32 [u128; 2])
    };
    (@ $size:expr, $ty:ident, $body:expr, $otherwise:expr, $($bytes:literal $plain:ty),*) => {
        match $size {
            $($bytes => {
                type $ty = $plain;
                $body
            })*
            _ => $otherwise,
        }
    };
}

/// One loop of a copy, with strides in bytes.
#[derive(Clone, Copy)]
struct Dim {
    len: usize,
    to: isize,
    from: isize,
}

impl Default for Dim {
    fn default() -> Self {
        Self { len: 1, to: 0, from: 0 }
    }
}

/// Copies a box of elements of `size` bytes. Each side is its first element and its strides, in
/// elements, for at least the axes whose `extent` is more than 1.
///
/// # Safety
/// Every element of `from` is readable and every element of `to` writable, and none overlap.
pub(super) unsafe fn strided(
    mut size: usize,
    extent: &[usize],
    (to, to_strides): (*mut u8, &[isize]),
    (from, from_strides): (*const u8, &[isize]),
) {
    // The loops, fastest first. What is contiguous on both sides becomes one larger element.
    let mut dims = PerAxis::<Dim>::new();
    let unit = size as isize;
    for (axis, &len) in extent.iter().enumerate().rev().filter(|&(_, &len)| len > 1) {
        let dim = Dim { len, to: to_strides[axis] * unit, from: from_strides[axis] * unit };
        let follows = |inner: &Dim| {
            (dim.to, dim.from) == (inner.to * inner.len as isize, inner.from * inner.len as isize)
        };
        match dims.last_mut() {
            None if dim.to == size as isize && dim.from == dim.to => size *= len,
            Some(inner) if follows(inner) => inner.len *= len,
            _ => dims.push(dim),
        }
    }
    if dims.is_empty() {
        // SAFETY: the box is these bytes.
        return unsafe { to.copy_from_nonoverlapping(from, size) };
    }
    if let Some(best) = innermost(&dims, size) {
        dims[..=best].rotate_right(1);
    }
    // SAFETY: the loops visit the caller's box.
    unsafe { nested(size, &dims, to, from) }
}

/// The loop to run innermost, if not the fastest: a short one is all overhead, and a transposing
/// one would leave each cache line after one element.
fn innermost(dims: &[Dim], size: usize) -> Option<usize> {
    const SHORT: usize = 8;
    if dims[0].len < SHORT {
        return (0..dims.len()).rev().max_by_key(|&position| dims[position].len);
    }
    let reads_along = |dim: &Dim| dim.from.unsigned_abs() == size && dim.len >= SHORT;
    dims.iter().position(reads_along).filter(|_| dims[0].from.unsigned_abs() >= LINE)
}

unsafe fn nested(size: usize, dims: &[Dim], to: *mut u8, from: *const u8) {
    // SAFETY: each step stays inside the box.
    unsafe {
        if let [inner @ .., outer] = dims
            && inner.len() >= 2
        {
            return repeat(*outer, to, from, |to, from| nested(size, inner, to, from));
        }
        let (inner, outer) = (dims[0], dims.get(1).copied().unwrap_or_default());
        with_size!(size, T => plane::<T>(inner, outer, to, from), _ => {
            repeat(outer, to, from, |to, from| {
                repeat(inner, to, from, |to, from| to.copy_from_nonoverlapping(from, size));
            });
        });
    }
}

unsafe fn plane<T: Copy>(inner: Dim, outer: Dim, to: *mut u8, from: *const u8) {
    let unit = size_of::<T>() as isize;
    // SAFETY: the loops pass only elements of the box.
    let read = |from: *const u8| unsafe { from.cast::<T>().read_unaligned() };
    // SAFETY: likewise.
    let write = |to: *mut u8, value: T| unsafe { to.cast::<T>().write_unaligned(value) };
    let row = |inner, to, from| repeat(inner, to, from, |to, from| write(to, read(from)));
    // Constant strides let the compiler vectorise filling and reversing.
    if (inner.to, inner.from) == (unit, 0) {
        repeat(outer, to, from, |to, from| {
            let value = read(from);
            repeat(Dim { to: unit, ..inner }, to, from, |to, _| write(to, value));
        });
    } else if (inner.to, inner.from) == (unit, -unit) {
        repeat(outer, to, from, |to, from| row(Dim { to: unit, from: -unit, ..inner }, to, from));
    } else if (inner.from, outer.to) == (unit, unit) && outer.len >= SIDE && unit <= 8 {
        // SAFETY: passed on.
        unsafe { transpose_squares::<T>(inner, outer, to, from) };
        // What is left over along each axis, as rows across the other.
        for (ragged, other) in [(inner, outer), (outer, inner)] {
            let (done, len) = ((ragged.len - ragged.len % SIDE) as isize, ragged.len % SIDE);
            let (to, from) =
                (to.wrapping_offset(done * ragged.to), from.wrapping_offset(done * ragged.from));
            repeat(Dim { len, ..ragged }, to, from, |to, from| row(other, to, from));
        }
    } else {
        repeat(outer, to, from, |to, from| row(inner, to, from));
    }
}

/// Copies the whole squares of a plane that is read along `inner` and written along `outer`.
unsafe fn transpose_squares<T: Copy>(inner: Dim, outer: Dim, to: *mut u8, from: *const u8) {
    // The rows are too short and far apart for the processor to see them coming.
    const ROWS_AHEAD: isize = 8;
    let squares = |Dim { len, to, from }| Dim {
        len: len / SIDE,
        to: to * SIDE as isize,
        from: from * SIDE as isize,
    };
    repeat(squares(outer), to, from, |to, from| {
        for row in ROWS_AHEAD..ROWS_AHEAD + SIDE as isize {
            prefetch(from.wrapping_offset(row * outer.from), inner.len * size_of::<T>());
        }
        // SAFETY: the square lies in the plane.
        repeat(squares(inner), to, from, |to, from| unsafe {
            let row = |row| from.offset(row as isize * outer.from).cast::<[T; SIDE]>();
            let square = transposed(array::from_fn(|index| row(index).read_unaligned()));
            for (index, column) in square.into_iter().enumerate() {
                to.offset(index as isize * inner.to).cast::<[T; SIDE]>().write_unaligned(column);
            }
        });
    });
}

#[inline(always)]
fn transposed<T: Copy>(rows: [[T; SIDE]; SIDE]) -> [[T; SIDE]; SIDE] {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() == 4 {
        // SAFETY: a row has the size of a vector, `T` is plain bits, and SSE is part of x86-64.
        unsafe {
            let mut vectors: [x86::__m128; SIDE] = std::mem::transmute_copy(&rows);
            let [a, b, c, d] = &mut vectors;
            x86::_MM_TRANSPOSE4_PS(a, b, c, d);
            return std::mem::transmute_copy(&vectors);
        }
    }
    array::from_fn(|column| array::from_fn(|row| rows[row][column]))
}

#[inline(always)]
fn repeat(dim: Dim, to: *mut u8, from: *const u8, body: impl Fn(*mut u8, *const u8)) {
    for step in 0..dim.len as isize {
        body(to.wrapping_offset(step * dim.to), from.wrapping_offset(step * dim.from));
    }
}

/// Packs into `to` the `size` bytes at each of `count` places. Unless those `are_cached`, each is asked
/// for ahead of time.
///
/// # Safety
/// Those bytes are readable, and `to` has room for them and overlaps none.
#[inline(never)]
pub(super) unsafe fn indexed(
    size: usize,
    count: usize,
    to: *mut u8,
    are_cached: bool,
    at: impl Fn(usize) -> *const u8,
) {
    macro_rules! pieces {
        ($size:expr) => {{
            // SAFETY: the caller vouches for each piece.
            let copy = |piece: usize, from| unsafe {
                to.add(piece * $size).copy_from_nonoverlapping(from, $size)
            };
            if are_cached {
                (0..count).for_each(|piece| copy(piece, at(piece)))
            } else {
                fetching($size, count, at, copy)
            }
        }};
    }
    with_size!(size, T => pieces!(size_of::<T>()), _ => pieces!(size));
}

/// Visits `count` scattered pieces of `size` bytes in order, having asked for each ahead of time.
#[inline(always)]
fn fetching(
    size: usize,
    count: usize,
    at: impl Fn(usize) -> *const u8,
    visit: impl Fn(usize, *const u8),
) {
    // Enough cache misses in flight to hide the memory's latency.
    const LINES_AHEAD: usize = 64;
    let lines = size.div_ceil(LINE).min(LINES_AHEAD);
    let ahead = (LINES_AHEAD / lines).min(count);
    let announce = |piece| prefetch(at(piece), lines * LINE);
    (0..ahead).for_each(announce);
    for piece in 0..count - ahead {
        announce(piece + ahead);
        visit(piece, at(piece));
    }
    (count - ahead..count).for_each(|piece| visit(piece, at(piece)));
}

/// Hints that these bytes will soon be read. Any address will do.
#[inline(always)]
pub(super) fn prefetch(start: *const u8, len: usize) {
    for _line in (0..len).step_by(LINE).map(|at| start.wrapping_add(at)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch cannot fault, and SSE is part of x86-64.
        unsafe {
            x86::_mm_prefetch::<{ x86::_MM_HINT_T0 }>(_line.cast());
        }
    }
}
