//! A [blocked](Stage) launch. Each thread has tile buffers of its own, which stay in the cache, and
//! takes one tile after another through all the stages. Each kernel is a plain map, whose addresses move with the tile.

use std::{
    iter,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use smallvec::{SmallVec, smallvec};

use super::{
    block::{Block, take_digit},
    copy::LINE,
    evaluator::{Compiler, NoHeads},
    maps::Member,
    pointer,
    routine::Invocation,
    threads::{Cost, Threads},
};
use crate::{
    error::Result,
    kernel::{
        Address, Arguments, Blocking, Executable, Kernel, MAX_GRID_RANK, ROW_ALIGNMENT, Skeleton,
        Stage, Stretch, Wavefront,
    },
    layout::Strides,
};

/// Buffers lie this much farther apart than they need, since a load is held up by a recent store whose address has
/// the same low bits.
const STAGGER_BYTES: usize = 5 * LINE;

/// The number of a tile along each axis.
type Tile = [usize; MAX_GRID_RANK];

/// One turn of the stages: the rows of a tile that the first takes, and the row that lies at the top of the buffers.
struct Turn {
    tile: Tile,
    rows: Range<isize>,
    top: isize,
}

pub(super) struct Stages {
    members: Vec<Member>,
    /// Where each buffer lies in a thread's share of the scratch, and how large that share is.
    offsets: Vec<usize>,
    thread_bytes: usize,
    strides: Strides,
    tile_cost: Cost,
    threads: &'static Threads,
}

fn stage(kernel: &Kernel) -> &Stage {
    match &kernel.skeleton {
        Skeleton::Stage(stage) => stage,
        _ => unreachable!("a blocked launch has only stages"),
    }
}

/// Aligns a stretch of a row of `len` positions, as far as that and a tile's `room` allow. Its vectors are then
/// whole and aligned, which saves a quarter of the time. Nothing needs the values that this adds.
fn widen(Stretch { positions, place }: &mut Stretch, len: usize, room: usize) {
    let alignment = ROW_ALIGNMENT as isize;
    let start = (positions.start as isize + *place) & -alignment;
    let end = (positions.end as isize + *place + alignment - 1) & -alignment;
    *positions =
        (start - *place).max(0) as usize..len.min((end.min(room as isize) - *place) as usize);
}

/// Whether a kernel computes the same wherever along an axis of the grid its tile lies. Where that axis wraps
/// around, the two ends can then be one stretch.
fn is_anywhere(kernel: &Kernel, axis: usize) -> bool {
    kernel.accesses.iter().all(|access| {
        (access.tile.is_some() || access.strides[axis] == 0)
            && access.edges.iter().all(|edge| edge.axis != axis)
    })
}

impl Stages {
    /// The launch, and the bytes of scratch that it needs.
    pub(super) fn new(
        launch: &[Kernel],
        compiler: &Compiler<'_>,
        threads: &'static Threads,
    ) -> (Self, usize) {
        let blocking = &stage(&launch[0]).blocking;
        let (mut offsets, mut thread_bytes) = (Vec::new(), 0);
        // A widened row may read past an end of its buffer, by no more than the halo.
        let row = blocking.axes[blocking.axes.len() - 1];
        for size in &blocking.buffers {
            let padding = (size * (row.room - row.core)).next_multiple_of(LINE);
            offsets.push(thread_bytes + padding);
            thread_bytes +=
                (size * blocking.tile_len()).next_multiple_of(LINE) + 2 * padding + STAGGER_BYTES;
        }
        let members = Member::of_each(launch, compiler, threads);
        let tile_cost = Member::total_cost(&members).div_ceil(blocking.tiles());
        let stages = Self {
            members,
            offsets,
            thread_bytes,
            strides: blocking.strides(),
            tile_cost,
            threads,
        };
        (stages, thread_bytes * threads.count().min(blocking.tiles()))
    }

    /// Runs one kernel's share of a turn.
    ///
    /// # Safety
    /// `arguments` are the kernel's share of those of [`Executable::run`], with this thread's share of the scratch.
    /// The earlier turns, and the earlier stages of this one, have run there.
    unsafe fn run_kernel(
        &self,
        member: &Member,
        kernel: &Kernel,
        &Turn { tile, ref rows, top }: &Turn,
        arguments: Arguments<'_>,
    ) {
        let Stage { blocking, origin, margins, lag, .. } = stage(kernel);
        let Blocking { axes, buffers, .. } = &**blocking;
        let mut stretches: [SmallVec<[Stretch; 2]>; MAX_GRID_RANK] = Default::default();
        for (number, axis) in axes.iter().enumerate() {
            let (len, stretches) = (kernel.shape[number], &mut stretches[number]);
            let span = origin[number]..origin[number] + len;
            stretches.extend(axis.stretches(tile[number], span, margins[number]));
            if number == 0 {
                let [first, end] = [rows.start, rows.end].map(|row| row - *lag as isize);
                *stretches = stretches.iter().filter_map(|it| it.within(first..end)).collect();
            }
            let (Some(first), Some(last)) = (stretches.first(), stretches.last()) else { return };
            let is_seamless = axis.is_periodic && len == axis.len && is_anywhere(kernel, number);
            if is_seamless {
                let [start, end] = [first.places().start, last.places().end];
                *stretches =
                    smallvec![Stretch { positions: start as usize..end as usize, place: 0 }];
            }
            if number + 1 == axes.len() && kernel.accesses[0].tile.is_some() {
                let len = if is_seamless { axis.room } else { len };
                stretches.iter_mut().for_each(|stretch| widen(stretch, len, axis.room));
            }
        }
        let stretches = &stretches[..axes.len()];
        for mut choice in 0..stretches.iter().map(SmallVec::len).product() {
            let (mut first, mut extent) = ([0; MAX_GRID_RANK], [1; MAX_GRID_RANK]);
            let mut place = -top * self.strides[0];
            for (axis, stretches) in stretches.iter().enumerate() {
                let stretch = &stretches[take_digit(&mut choice, stretches.len())];
                (first[axis], extent[axis]) = (stretch.positions.start, stretch.positions.len());
                place += stretch.place * self.strides[axis];
            }
            let mut addresses = SmallVec::<[Address; 16]>::from_slice(arguments.addresses);
            for (address, access) in addresses.iter_mut().zip(&kernel.accesses) {
                let Some(buffer) = access.tile.map(usize::from) else { continue };
                let start = arguments.scratch.0 + self.offsets[buffer];
                *address = Address(start.wrapping_add_signed(place * buffers[buffer] as isize));
            }
            // SAFETY: over this stretch, each access stays in its buffer or the padding, all of which has been written. The tile
            // buffers are this thread's, and only this tile stores its core to memory.
            unsafe {
                let invocation = Invocation::new(kernel, &addresses, arguments.scalars);
                let is_in_place = invocation.is_in_place(kernel.expr.results.len());
                member.map.store_boxes(
                    iter::once(Block::new(&first, &extent)),
                    invocation,
                    &NoHeads,
                    is_in_place,
                );
            }
        }
    }

    /// Takes one tile through all the stages.
    ///
    /// # Safety
    /// `arguments` are those of [`Executable::run`], with this thread's share of the scratch.
    unsafe fn run_tile(&self, launch: &[Kernel], tile: Tile, arguments: Arguments<'_>) {
        let run_turn = |turn: &Turn| {
            for (member, kernel) in self.members.iter().zip(launch) {
                // SAFETY: passed on. The kernels are in rising stages, and the turns come in order.
                unsafe {
                    self.run_kernel(
                        member,
                        kernel,
                        turn,
                        Arguments { scratch: arguments.scratch, ..member.share(arguments) },
                    )
                };
            }
        };
        let blocking = &stage(&launch[0]).blocking;
        let Some(Wavefront { slab, trail }) = blocking.wavefront else {
            return run_turn(&Turn { tile, rows: 0..isize::MAX, top: 0 });
        };
        let (axis, mut top) = (blocking.axes[0], 0);
        let end = launch.iter().map(stage).map(|it| it.margins[0][1] + it.lag).max().unwrap_or(0);
        for row in (0..axis.before + axis.core + end).step_by(slab) {
            if row + slab > top + axis.room {
                for (offset, size) in self.offsets.iter().zip(&blocking.buffers) {
                    let row_bytes = size * self.strides[0] as usize;
                    // SAFETY: the buffer holds the rows from `top` to `row`, and is this thread's.
                    unsafe {
                        let buffer = pointer(arguments.scratch).add(*offset);
                        buffer.copy_from(
                            buffer.add((row - trail - top) * row_bytes),
                            trail * row_bytes,
                        );
                    }
                }
                top = row - trail;
            }
            run_turn(&Turn { tile, rows: row as isize..(row + slab) as isize, top: top as isize });
        }
    }
}

impl Executable for Stages {
    unsafe fn run(&self, launch: &[Kernel], arguments: Arguments<'_>) -> Result<()> {
        let (blocking, shares_taken) = (&stage(&launch[0]).blocking, AtomicUsize::new(0));
        self.threads.share(blocking.tiles(), self.tile_cost, |tiles| {
            let scratch = Address(
                arguments.scratch.0 + shares_taken.fetch_add(1, Relaxed) * self.thread_bytes,
            );
            // SAFETY: the share is this thread's. A widened row reads some of it that no stage has written.
            unsafe { pointer(scratch).write_bytes(0, self.thread_bytes) };
            for mut number in tiles {
                let mut tile = Tile::default();
                for (digit, axis) in tile.iter_mut().zip(&blocking.axes).rev() {
                    *digit = take_digit(&mut number, axis.tiles());
                }
                // SAFETY: passed on, and there is a share for each thread.
                unsafe { self.run_tile(launch, tile, Arguments { scratch, ..arguments }) };
            }
        });
        Ok(())
    }
}
