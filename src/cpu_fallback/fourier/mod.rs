//! The transform skeleton.
//!
//! A *tile* is a box of whole lines. The first phase stores it in a buffer, and the transform takes that to a second
//! buffer, from which the next phase reads its head. Where a phase only loads or only stores, the transform mostly
//! reads or writes memory itself.
//!
//! Many short lines are transformed in [`lanes`], and threads share the tiles. Others are [`long`]. If there are few
//! of those, the threads share the work within each.

mod kind;
mod lanes;
mod lines;
mod long;
mod tables;

use std::{
    iter,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use smallvec::SmallVec;

pub(super) use self::kind::release_tables;
use self::{
    kind::Kind,
    lines::{Lines, Rows},
};
use super::{
    address,
    block::{Axes, Block, Tiling},
    copy::{self, LINE},
    evaluator::{Compiler, StoredHeads},
    map::Map,
    routine::{Invocation, Routine},
    simd::Precision,
    threads::{Cost, Threads},
};
use crate::{
    error::Result,
    kernel::{Access, Address, Instr, Kernel, Phase, Skeleton, Transform},
    layout::{Layout, Shape, Strides},
};

/// The longest complex line that is transformed in lanes. A group of those takes half a MiB.
const MAX_BATCHED_LEN: usize = 8 << 10;
/// A tile of short lines, and the fewest that it takes to fill the lanes.
const TILE_BYTES: usize = 32 << 10;
const TILE_LINES: usize = 8;
/// Where lines are columns, a tile takes this much of each row, unless it would grow past [`MAX_TILE_BYTES`].
const STRIP_BYTES: usize = 2 * LINE;
const MAX_TILE_BYTES: usize = 4 << 20;
/// The threads share a long line's phases in pieces of this many positions.
const PIECE_LEN: usize = 16 << 10;

static ALONE: Threads = Threads::new(1);

struct Transforms {
    axis: usize,
    /// One for each transform.
    steps: Vec<Step>,
    last: Part,
    tiles: Tiling,
    tile_cost: Cost,
    /// A share of the scratch has two buffers of this size, and then the transforms' own.
    buffer_bytes: usize,
    share_bytes: usize,
    /// Those that share the tiles, and those that share the work within one.
    across: &'static Threads,
    within: &'static Threads,
}

/// A phase, and the transform of its result.
struct Step {
    part: Part,
    kind: Kind,
    /// How the operand and the result lie in their buffers.
    buffers: [Buffer; 2],
}

/// A phase that is ready to run.
struct Part {
    kernel: Kernel,
    map: Map,
}

/// How the lines of a tile lie in a buffer: one after another, or side by side.
#[derive(Clone, Copy)]
struct Buffer {
    size: usize,
    bytes: usize,
    pitch: usize,
    step: usize,
    strides: Strides,
}

pub(super) fn build(
    kernel: &Kernel,
    compiler: &Compiler<'_>,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let Skeleton::Transform(Transform { axis }) = kernel.skeleton else {
        unreachable!("the registry gives it only transforms")
    };
    let (len, dtype) = (kernel.shape[axis], kernel.key().1);
    let (lines, inner) = (
        kernel.shape.iter().product::<usize>() / len,
        kernel.shape[axis + 1..].iter().product::<usize>(),
    );
    let is_batched =
        kernel.transforms().all(|(fourier, _)| Kind::new(fourier, dtype, len, lines).is_batched);
    let tiles = tiles(kernel.shape, axis, dtype.size(), is_batched);
    let extent = tiles.block(0).extent[..kernel.shape.len()].iter().copied().collect();

    let part = |kernel: Kernel| Part { map: Map::new(&kernel, compiler, threads), kernel };
    let (mut steps, mut phases) = (Vec::new(), kernel.phases(axis).into_iter());
    let last = loop {
        let Phase { mut map, next } = phases.next().expect("the last phase has no transform");
        let Some(fourier) = next else { break part(map) };
        let (lengths, dtypes) = (fourier.lengths(len), fourier.dtypes(dtype));
        let is_across = is_batched && inner >= TILE_LINES;
        let buffers = [0, 1]
            .map(|side| Buffer::new(extent, axis, lengths[side], dtypes[side].size(), is_across));
        let layout = Layout { shape: map.shape, strides: buffers[0].strides, offset: 0 };
        map.accesses[0] = Access { tile: Some(0), ..Access::from(&layout) };
        steps.push(Step { part: part(map), kind: Kind::new(fourier, dtype, len, lines), buffers });
    };

    let buffer_bytes =
        steps.iter().flat_map(|step| step.buffers).map(|it| it.bytes).max().unwrap_or(0);
    let own_bytes = steps.iter().map(|step| step.kind.scratch_bytes()).max().unwrap_or(0);
    let share_bytes = 2 * buffer_bytes + own_bytes.next_multiple_of(LINE);
    let shares_lines = !is_batched && tiles.len() < 4 * threads.count();
    let (across, within) = if shares_lines { (&ALONE, threads) } else { (threads, &ALONE) };
    let tile_cost = tiles.block_len() * steps.len() * cost(len, dtype.size());
    let scratch_bytes = share_bytes.saturating_mul(across.count().min(tiles.len()));
    let transforms = Transforms {
        axis,
        steps,
        last,
        tiles,
        tile_cost,
        buffer_bytes,
        share_bytes,
        across,
        within,
    };
    (Box::new(transforms), scratch_bytes)
}

/// That of one line whose elements have `size` bytes.
fn cost(len: usize, size: usize) -> Cost {
    len.saturating_mul(size * (len.ilog2() as usize + 4))
}

/// The tiles, as boxes of the lines' first positions.
fn tiles(mut shape: Shape, axis: usize, size: usize, is_batched: bool) -> Tiling {
    let line_bytes = shape[axis] * size;
    let inner: usize = shape[axis + 1..].iter().product();
    let strip = inner.min(STRIP_BYTES / size).min(MAX_TILE_BYTES / line_bytes);
    shape[axis] = 1;
    Tiling::new(
        shape,
        (TILE_BYTES / line_bytes).max(strip).max(if is_batched { TILE_LINES } else { 1 }),
        None,
    )
}

impl Buffer {
    /// For tiles of at most `extent` lines of `len` elements, which lie side by side if it `is_across`.
    fn new(extent: Shape, axis: usize, len: usize, size: usize, is_across: bool) -> Self {
        let lines: usize = extent.iter().product();
        let (pitch, step) = if is_across { (1, lines) } else { (len, 1) };
        let mut strides = Layout::row_major(extent).strides;
        strides.iter_mut().for_each(|stride| *stride *= pitch as isize);
        strides[axis] = step as isize;
        Self {
            size,
            bytes: (lines * len * size).next_multiple_of(LINE) + LINE,
            pitch,
            step,
            strides,
        }
    }

    /// Where position zero of the kernel would lie, if `tile` starts at `start`.
    fn origin(&self, tile: &Block, start: Address) -> Address {
        Address(start.0.wrapping_add_signed(-tile.offset(&self.strides) * self.size as isize))
    }

    fn rows(&self, start: Address) -> Rows {
        Rows { start, pitch: self.pitch, step: self.step }
    }
}

impl Part {
    /// The lines that start at `firsts`.
    fn tile(&self, firsts: &Block, axis: usize) -> Block {
        let mut extent = firsts.extent;
        extent[axis] = self.kernel.shape[axis];
        Block::new(&firsts.origin, &extent)
    }

    /// The instruction that gives its result, if it has just one.
    fn only_result(&self) -> Option<Instr> {
        let [result] = self.kernel.expr.results[..] else { return None };
        Some(self.kernel.expr.instrs[result.index()].0)
    }
}

impl Transforms {
    /// The tile's lines behind an access, if they lie end to end, or side by side and a batch takes them.
    fn in_memory(
        &self,
        call: Invocation<'_>,
        access: usize,
        tile: &Block,
        (kind, size): (Kind, usize),
    ) -> Option<Rows> {
        let source = call.source(access, size);
        let (start, len) = (address(source.first(tile)), tile.extent[self.axis]);
        let step =
            usize::try_from(source.strides[self.axis]).ok().filter(|_| source.edges.is_empty())?;
        let others = tile.axes.without(Axes::just(self.axis));
        if step == 1
            && others.last().is_none_or(|last| last < self.axis)
            && tile.is_packed(tile.axes, source.strides)
        {
            return Some(Rows { start, pitch: len, step });
        }
        (kind.is_batched && tile.is_packed(others, source.strides)).then_some(Rows {
            start,
            pitch: 1,
            step,
        })
    }

    /// Has the threads that work within a tile each take some pieces of it.
    fn share(&self, tile: &Block, work: impl Fn(&mut dyn Iterator<Item = Block>) + Sync) {
        if self.within.count() == 1 {
            return work(&mut iter::once(*tile));
        }
        let piece =
            |piece: usize| tile.within(self.axis, piece * PIECE_LEN..(piece + 1) * PIECE_LEN);
        let pieces = tile.extent[self.axis].div_ceil(PIECE_LEN);
        self.within
            .share(pieces, 32 * tile.len / pieces, |pieces| work(&mut pieces.filter_map(piece)));
    }

    /// # Safety
    /// As for [`Routine::run`]. No other thread has these lines, or this share of the scratch.
    unsafe fn run_tile(
        &self,
        call: Invocation<'_>,
        plans: &[impl AsRef<dyn Lines>],
        firsts: &Block,
        share: Address,
    ) {
        let [operand, result, scratch] =
            [0, 1, 2].map(|it| Address(share.0 + it * self.buffer_bytes));
        let last_tile = self.last.tile(firsts, self.axis);
        let only_stores = self.last.only_result() == Some(Instr::Head(0));
        // Runs a phase that stores to `target`, and finds its head in the buffer of results.
        let run = |part: &Part, target: Address, head: &Buffer| {
            let (tile, mut addresses) =
                (part.tile(firsts, self.axis), SmallVec::<[_; 16]>::from_slice(call.addresses));
            addresses[0] = target;
            let heads = StoredHeads {
                heads: &[(head.origin(&tile, result), head.size)],
                strides: &head.strides,
            };
            // SAFETY: over its own shape, a phase's accesses stay in their buffers. Its pieces lie apart.
            self.share(&tile, |pieces| unsafe {
                let call = Invocation::new(&part.kernel, &addresses, call.scalars);
                part.map.store_boxes(pieces, call, &heads, false);
            });
        };
        let mut head = &self.steps[0].buffers[1];
        for (number, (Step { part, kind, buffers: [before, after] }, plan)) in
            self.steps.iter().zip(plans).enumerate()
        {
            let tile = part.tile(firsts, self.axis);
            let loaded = match part.only_result() {
                Some(Instr::Load(access)) => {
                    self.in_memory(call, access.into(), &tile, (*kind, before.size))
                }
                _ => None,
            };
            let from = loaded.unwrap_or_else(|| {
                run(part, before.origin(&tile, operand), head);
                before.rows(operand)
            });
            let ends = only_stores && number + 1 == self.steps.len();
            let stored =
                ends.then(|| self.in_memory(call, 0, &last_tile, (*kind, after.size))).flatten();
            // SAFETY: each side has the tile's lines, and they lie apart from each other and from the scratch.
            unsafe {
                plan.as_ref().run(
                    from,
                    stored.unwrap_or(after.rows(result)),
                    firsts.len,
                    scratch,
                    self.within,
                )
            };
            if stored.is_some() {
                return;
            }
            head = after;
        }
        if !only_stores {
            return run(&self.last, call.addresses[0], head);
        }
        let (target, origin) = (call.source(0, head.size), head.origin(&last_tile, result));
        let (start, strides) = (address(target.start), target.strides);
        self.share(&last_tile, |pieces| {
            for piece in pieces {
                let first = |start: Address, strides| {
                    super::pointer(start)
                        .wrapping_offset(piece.offset(strides) * head.size as isize)
                };
                let (to, from) = (first(start, strides), first(origin, &head.strides));
                // SAFETY: the piece lies in the output and in the buffer.
                unsafe {
                    copy::strided(head.size, &piece.extent, (to, strides), (from, &head.strides))
                };
            }
        });
    }
}

impl Routine for Transforms {
    fn heap_bytes(&self) -> usize {
        self.steps.iter().map(|step| step.kind.missing_bytes()).sum()
    }

    unsafe fn run(&self, invocation: Invocation<'_>, scratch: Address) -> Result<()> {
        let plans: SmallVec<[_; 2]> = self.steps.iter().map(|step| step.kind.plan()).collect();
        let shares_taken = AtomicUsize::new(0);
        self.across.share(self.tiles.len(), self.tile_cost, |tiles| {
            let share = Address(scratch.0 + shares_taken.fetch_add(1, Relaxed) * self.share_bytes);
            // SAFETY: passed on. Each tile is given to one thread, and each thread has a share.
            tiles.for_each(|tile| unsafe {
                self.run_tile(invocation, &plans, &self.tiles.block(tile), share)
            });
        });
        Ok(())
    }
}
