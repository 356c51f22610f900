//! Moving lines between memory and lanes.
//!
//! In lanes, a *group* of lines is a list of vectors: the first real number of each line, then the second, and so
//! on. A complex number counts as two.

use crate::cpu_fallback::simd::Vector;
use crate::cpu_fallback::{
    copy::{LINE, prefetch},
    fourier::lines::Rows,
    pointer,
};

/// Some lines in memory. All distances are in real numbers.
#[derive(Clone, Copy)]
pub(super) struct Strip<V: Vector> {
    start: *mut V::Real,
    pitch: usize,
    step: usize,
    lines: usize,
    len: usize,
    /// The real numbers in an element.
    parts: usize,
}

impl<V: Vector> Strip<V> {
    pub(super) fn new(rows: Rows, first: usize, lines: usize, len: usize, parts: usize) -> Self {
        let (pitch, step) = (rows.pitch * parts, rows.step * parts);
        let start = pointer(rows.start).cast::<V::Real>().wrapping_add(first * pitch);
        Self { start, pitch, step, lines, len, parts }
    }

    /// The strip that follows, if the lines go on.
    pub(super) fn next(self) -> Self {
        Self { start: self.start.wrapping_add(self.lines * self.pitch), ..self }
    }

    /// Moves the lines to groups that start `apart` vectors from each other if `LOADS`, and else back. Lanes past the last
    /// line repeat it.
    ///
    /// # Safety
    /// The lines and the groups are there and lie apart, and nothing else uses those that are written.
    pub(super) unsafe fn transfer<const LOADS: bool>(self, groups: *mut V, apart: usize) {
        let Self { start, pitch, step, lines, len, parts } = self;
        // SAFETY: each number lies in one of the lines, and each vector in a group.
        V::enter(
            #[inline(always)]
            move || unsafe {
                let mut done = 0;
                if step == parts && len * parts >= V::LANES {
                    for first in (0..lines).step_by(V::LANES) {
                        self.transpose::<LOADS>(first, groups.add(first / V::LANES * apart));
                    }
                    return;
                }
                if pitch == parts {
                    done = lines / V::LANES;
                    self.copy_across::<LOADS>(done, groups, apart);
                }
                let end = if LOADS { lines.next_multiple_of(V::LANES) } else { lines };
                for point in 0..len {
                    for line in done * V::LANES..end {
                        for part in 0..parts {
                            let vector = groups.add(line / V::LANES * apart + point * parts + part);
                            let lane = vector.cast::<V::Real>().add(line % V::LANES);
                            let number =
                                start.add(line.min(lines - 1) * pitch + point * step + part);
                            if LOADS {
                                lane.write(number.read())
                            } else {
                                number.write(lane.read())
                            }
                        }
                    }
                }
            },
        );
    }

    /// Moves one group of contiguous lines, square by square. The last square may overlap the one before.
    #[inline(always)]
    unsafe fn transpose<const LOADS: bool>(self, first: usize, group: *mut V) {
        let numbers = self.len * self.parts;
        for at in (0..numbers).step_by(V::LANES).map(|at| at.min(numbers - V::LANES)) {
            // SAFETY: passed on.
            unsafe {
                let line = |lane: usize| {
                    self.start.add((first + lane).min(self.lines - 1) * self.pitch + at).cast::<V>()
                };
                match LOADS {
                    true => V::transpose(
                        #[inline(always)]
                        |lane| line(lane).read_unaligned(),
                        #[inline(always)]
                        |number, vector| group.add(at + number).write(vector),
                    ),
                    false => V::transpose(
                        #[inline(always)]
                        |number| group.add(at + number).read(),
                        #[inline(always)]
                        |lane, vector| line(lane).write_unaligned(vector),
                    ),
                }
            }
        }
    }

    /// Moves so many whole groups of lines that lie side by side, as the columns of a matrix do.
    #[inline(always)]
    unsafe fn copy_across<const LOADS: bool>(self, count: usize, groups: *mut V, apart: usize) {
        // The rows are too short and far apart for the processor to see them coming.
        const ROWS_AHEAD: usize = 16;
        for point in 0..self.len {
            // SAFETY: passed on.
            unsafe {
                let row = self.start.add(point * self.step);
                prefetch(
                    row.wrapping_add(ROWS_AHEAD * self.step).cast(),
                    self.row_bytes() + LINE - 1,
                );
                for group in 0..count {
                    let (memory, lanes) = (
                        row.cast::<V>().add(group * self.parts),
                        groups.add(group * apart + point * self.parts),
                    );
                    let (pairs, parts) = (memory.cast::<[V; 2]>(), lanes.cast::<[V; 2]>());
                    match (self.parts, LOADS) {
                        (1, true) => lanes.write(memory.read_unaligned()),
                        (1, false) => memory.write_unaligned(lanes.read()),
                        (_, true) => parts.write(V::unzip(pairs.read_unaligned())),
                        (_, false) => pairs.write_unaligned(V::zip(parts.read())),
                    }
                }
            }
        }
    }

    fn row_bytes(self) -> usize {
        self.lines * self.parts * size_of::<V::Real>()
    }

    /// Its cache lines, if they are all in one run.
    fn run(self) -> (*const u8, usize) {
        let is_dense = self.step == self.parts && self.pitch == self.len * self.parts;
        (self.start.cast_const().cast(), if is_dense { self.len * self.row_bytes() } else { 0 })
    }
}

/// The memory that the next transfers will touch. It is asked for a little at a time during the arithmetic, which
/// would otherwise leave the memory idle.
pub(super) struct Ahead {
    /// A start and a length for each.
    runs: [(*const u8, usize); 2],
}

impl Ahead {
    pub(super) fn of<V: Vector>(strips: [Strip<V>; 2]) -> Self {
        Self { runs: strips.map(Strip::run) }
    }

    /// Asks for what is due after work on so many points.
    #[inline(always)]
    pub(super) fn advance(&mut self, points: usize) {
        let bytes = points.div_ceil(4) * LINE;
        for (start, left) in &mut self.runs {
            if *left >= bytes {
                prefetch(*start, bytes);
                (*start, *left) = (start.wrapping_add(bytes), *left - bytes);
            }
        }
    }
}
