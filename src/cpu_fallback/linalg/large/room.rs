//! What a solver of one large matrix works with: its threads, its memory, and copies between layouts.

use faer::{
    MatMut, MatRef, Par,
    dyn_stack::{MemStack, StackReq},
    reborrow::{Reborrow, ReborrowMut},
    unzip, zip,
};

use super::field::Field;

/// The most parts into which the work on one matrix is cut. The count decides the order of some sums, so it follows
/// from the shape, and not from the number of threads.
const MAX_PARTS: usize = 16;
/// The multiplications that repay another part.
const WORK_PER_PART: usize = 1 << 21;
/// The side of the squares in which a matrix is transposed.
const TILE: usize = 32;
const ALIGNMENT: usize = 64;

/// How to share out this many multiplications.
pub(super) fn par_for(work: usize) -> Par {
    match (work / WORK_PER_PART).min(MAX_PARTS) {
        ..=1 => Par::Seq,
        parts => Par::rayon(parts),
    }
}

/// The same for a step of something that is shared out as `whole`.
pub(super) fn par_within(whole: Par, work: usize) -> Par {
    if whole == Par::Seq { whole } else { par_for(work) }
}

/// Columns are a little apart if they would otherwise compete for the same places in the cache.
fn pitch<T>(rows: usize) -> usize {
    let line = ALIGNMENT / size_of::<T>();
    if rows < 8 * line { rows } else { (rows.div_ceil(line) | 1) * line }
}

/// What [`zeros`] takes.
pub(super) fn room_for<T>(rows: usize, columns: usize) -> StackReq {
    StackReq::new_aligned::<T>(pitch::<T>(rows) * columns, ALIGNMENT)
}

/// A column-major matrix, and the memory that is left.
pub(super) fn zeros<T: Field>(
    rows: usize,
    columns: usize,
    stack: &mut MemStack,
) -> (MatMut<'_, T>, &mut MemStack) {
    let pitch = pitch::<T>(rows);
    let (room, rest) = stack.make_aligned_uninit::<T>(pitch * columns, ALIGNMENT);
    room.fill(std::mem::MaybeUninit::new(T::of(0.0)));
    // SAFETY: it has just been filled.
    let entries = unsafe { room.assume_init_mut() };
    (MatMut::from_column_major_slice_mut(entries, pitch, columns).subrows_mut(0, rows), rest)
}

/// Which entries a [`copy`] takes. The others become zeros.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    All,
    Lower,
    Upper,
}

/// Copies between matrices of one shape and any strides, a tile at a time.
pub(super) fn copy<T: Field>(mut to: MatMut<'_, T>, from: MatRef<'_, T>, part: Part, par: Par) {
    let (rows, columns) = from.shape();
    if part == Part::All && par == Par::Seq && (to.row_stride() == 1) == (from.row_stride() == 1) {
        return to.copy_from(from);
    }
    let band = |top: usize, mut to: MatMut<'_, T>| {
        for left in (0..columns).step_by(TILE) {
            let (height, width) = (to.nrows(), TILE.min(columns - left));
            let mut to = to.rb_mut().subcols_mut(left, width);
            let from = from.rb().submatrix(top, left, height, width);
            match (part, left.cmp(&top)) {
                (Part::All, _) => to.copy_from(from),
                (Part::Lower, order) if order.is_lt() => to.copy_from(from),
                (Part::Upper, order) if order.is_gt() => to.copy_from(from),
                (_, order) => {
                    zip!(to.rb_mut()).for_each(|unzip!(entry)| *entry = T::of(0.0));
                    match part {
                        _ if order.is_ne() => {}
                        Part::Lower => to.copy_from_triangular_lower(from),
                        _ => to.copy_from_triangular_upper(from),
                    }
                }
            }
        }
    };
    if par == Par::Seq {
        for top in (0..rows).step_by(TILE) {
            band(top, to.rb_mut().subrows_mut(top, TILE.min(rows - top)));
        }
    } else {
        use rayon::prelude::*;
        to.par_row_chunks_mut(TILE).enumerate().for_each(|(number, to)| band(number * TILE, to));
    }
}
