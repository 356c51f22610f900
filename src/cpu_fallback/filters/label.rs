//! The label skeleton. Threads share the planes.
//!
//! Each row is cut into *runs* of true elements. A run is joined to those that it touches in the row before, in a
//! forest whose every root is the first run of its region. Numbering the roots in order then gives the labels.

use std::{mem::MaybeUninit, slice};

use super::Planes;
use crate::{
    cpu_fallback::{
        pointer,
        routine::{Invocation, Routine},
        threads::{Cost, Threads},
    },
    error::Result,
    kernel::{Address, Connectivity, Filter},
};

const ELEMENT_COST: Cost = 128;
/// The elements whose changes are found at once.
const WORD: usize = u64::BITS as usize;

pub(super) fn build(
    shape: [usize; 3],
    connectivity: Connectivity,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let labeller = Labeller { shape, reach: (connectivity == Connectivity::Eight).into(), threads };
    let bytes = shape[0] * labeller.most_runs() * size_of::<Run>();
    (Box::new(labeller), bytes)
}

struct Labeller {
    shape: [usize; 3],
    /// How far past its ends a run touches the row before.
    reach: u32,
    threads: &'static Threads,
}

#[derive(Clone, Copy)]
struct Run {
    /// Row-major positions in the plane.
    start: u32,
    end: u32,
    /// An earlier run of the region, or this one if it is a root. In the end, its label.
    parent: u32,
}

impl Routine for Labeller {
    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let [planes, rows, columns] = self.shape;
        let (len, most_runs) = (rows * columns, self.most_runs());
        self.threads.share(planes, len * ELEMENT_COST, |planes| {
            let mask = Planes::of(invocation, Filter::INPUT);
            let results = invocation.start(0, size_of::<u32>()).cast::<MaybeUninit<u32>>();
            let room = pointer(scratch).cast::<MaybeUninit<Run>>();
            for plane in planes {
                // SAFETY: the accesses stay inside their buffers, and each plane has results and scratch of its own.
                unsafe {
                    let room = slice::from_raw_parts_mut(room.add(plane * most_runs), most_runs);
                    let labels = slice::from_raw_parts_mut(results.add(plane * len), len);
                    paint(self.forest(mask, plane, room), labels);
                }
            }
        });
        Ok(())
    }
}

impl Labeller {
    fn most_runs(&self) -> usize {
        self.shape[1] * self.shape[2].div_ceil(2)
    }

    /// Lists the runs of a plane, and joins those that touch.
    ///
    /// # Safety
    /// The plane is readable.
    unsafe fn forest<'a>(
        &self,
        mask: Planes<u8>,
        plane: usize,
        room: &'a mut [MaybeUninit<Run>],
    ) -> &'a mut [Run] {
        let [_, rows, columns] = self.shape;
        let (mut count, mut row_before) = (0, 0);
        for row in 0..rows {
            let (first_of_row, mut open) = (count, None);
            // The false element past the end closes the last run.
            for column in (0..=columns).step_by(WORD) {
                let len = WORD.min(columns - column);
                // SAFETY: the elements are within the row.
                let bits = unsafe { bits(mask.at(plane, row, column), mask.strides[2], len) };
                let mut changes = bits ^ (bits << 1 | u64::from(open.is_some()));
                while changes != 0 {
                    let position = (row * columns + column) as u32 + changes.trailing_zeros();
                    changes &= changes - 1;
                    if let Some(start) = open.take() {
                        room[count].write(Run { start, end: position, parent: count as u32 });
                        count += 1;
                    } else {
                        open = Some(position);
                    }
                }
            }
            // SAFETY: so many have been written.
            self.join_rows(unsafe { room[..count].assume_init_mut() }, row_before, first_of_row);
            row_before = first_of_row;
        }
        // SAFETY: as above.
        unsafe { room[..count].assume_init_mut() }
    }

    /// The last two rows have the runs from `upper` on and from `lower` on.
    fn join_rows(&self, runs: &mut [Run], mut upper: usize, mut lower: usize) {
        let (upper_end, width) = (lower, self.shape[2] as u32);
        while upper < upper_end && lower < runs.len() {
            let (above, below) = (runs[upper], runs[lower]);
            let (start, end) = (below.start - width, below.end - width);
            if above.start < end + self.reach && start < above.end + self.reach {
                let (a, b) = (root(runs, upper as u32), root(runs, lower as u32));
                runs[a.max(b) as usize].parent = a.min(b);
            }
            // The one that ends first can touch no other.
            upper += usize::from(above.end <= end);
            lower += usize::from(end <= above.end);
        }
    }
}

/// A bit for each of up to 64 `Bool`s, from the lowest.
///
/// # Safety
/// They are readable.
#[inline(always)]
unsafe fn bits(first: *const u8, stride: isize, len: usize) -> u64 {
    /// Moves the low bit of each byte to the top byte.
    const COLLECT: u64 = 0x0102_0408_1020_4080;
    let mut bytes = [0; WORD];
    // SAFETY: passed on.
    unsafe {
        if stride == 1 && len == WORD {
            bytes = first.cast::<[u8; WORD]>().read();
        } else {
            (0..len).for_each(|at| bytes[at] = *first.offset(at as isize * stride));
        }
    }
    let eights = bytes.as_chunks().0.iter().rev();
    eights.fold(0, |bits, &eight| bits << 8 | u64::from_le_bytes(eight).wrapping_mul(COLLECT) >> 56)
}

/// It halves the path on the way.
#[inline(always)]
fn root(runs: &mut [Run], mut run: u32) -> u32 {
    while runs[run as usize].parent != run {
        let further = runs[runs[run as usize].parent as usize].parent;
        runs[run as usize].parent = further;
        run = further;
    }
    run
}

/// Numbers the regions, and writes each element's label.
fn paint(runs: &mut [Run], labels: &mut [MaybeUninit<u32>]) {
    let (mut regions, mut done) = (0, 0);
    for number in 0..runs.len() {
        let Run { start, end, parent } = runs[number];
        let is_root = parent as usize == number;
        regions += u32::from(is_root);
        let label = if is_root { regions } else { runs[parent as usize].parent };
        runs[number].parent = label;
        fill(&mut labels[done..], start as usize - done, 0);
        fill(&mut labels[start as usize..], (end - start) as usize, label);
        done = end as usize;
    }
    labels[done..].fill(MaybeUninit::new(0));
}

/// Sets at least the first `len`. Short stretches all take the same stores, so their lengths need no prediction.
#[inline(always)]
fn fill(labels: &mut [MaybeUninit<u32>], len: usize, label: u32) {
    const SHORT: usize = 8;
    match labels.first_chunk_mut::<SHORT>() {
        Some(first) if len <= SHORT => *first = [MaybeUninit::new(label); SHORT],
        _ => labels[..len].fill(MaybeUninit::new(label)),
    }
}
