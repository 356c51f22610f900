//! Finds races on shared memory, and reads of it that no write came before.
//!
//! Two accesses race if different threads make them with no barrier between, unless both are reads
//! or both are atomic. That holds whichever ran first here, so the order of warps hides no race.

use super::Direction;
use crate::lanes::{self, Lanes, WARP};
use std::ops::Range;

/// When an access happened, whether it was atomic, and which thread made it, from the high bits
/// down. Time advances at each barrier and never restarts, so a new block needs no clearing.
type Stamp = u64;

const THREAD: Stamp = 1023;
const ATOMIC: Stamp = 1 << 10;
const TICK: Stamp = 1 << 11;
/// The time of a write by a `cp.async` that is still under way.
const UNAWAITED: Stamp = 1 << 63;

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// Reads or atomics by two threads that nothing orders. Two are enough: any later writer is
    /// a different thread from at least one.
    reads: [Stamp; 2],
}

pub(super) enum Hazard {
    Unwritten,
    Unawaited { thread: usize },
    Race { thread: usize, direction: Direction },
}

pub(crate) struct Races {
    cells: Vec<Cell>,
    /// For each cell, a time at which it had two readers and no recent writer. Until the clock moves,
    /// more reads are safe and add nothing, and in a matrix product nearly all reads are such.
    settled: Vec<Stamp>,
    /// A cell covers `1 << grain_bits` bytes.
    grain_bits: u32,
    clock: Clock,
}

struct Clock {
    now: Stamp,
    block_start: Stamp,
    last_barrier: Stamp,
    /// For each thread, when it last passed a warp barrier with each lane of its warp.
    last_meeting: Vec<[Stamp; WARP]>,
}

impl Clock {
    /// Whether the access `earlier` is certain to come before what `thread` does now.
    #[inline(always)]
    fn orders(&self, earlier: Stamp, thread: usize) -> bool {
        let other = (earlier & THREAD) as usize;
        earlier < self.last_barrier
            || other == thread
            || other / WARP == thread / WARP && earlier < self.last_meeting[thread][other % WARP]
    }

    #[inline(always)]
    fn require(&self, earlier: Stamp, direction: Direction, thread: usize) -> Result<(), Hazard> {
        if self.orders(earlier, thread) {
            return Ok(());
        }
        let direction = if earlier & ATOMIC == 0 { direction } else { Direction::Atomic };
        Err(Hazard::Race { thread: (earlier & THREAD) as usize, direction })
    }
}

impl Races {
    pub(super) fn new(size: usize, grain: usize, threads: usize) -> Self {
        let last_meeting = vec![[0; WARP]; if size == 0 { 0 } else { threads }];
        Self {
            cells: vec![Cell::default(); size / grain],
            settled: vec![0; size / grain],
            grain_bits: grain.trailing_zeros(),
            clock: Clock { now: 0, block_start: 0, last_barrier: 0, last_meeting },
        }
    }

    pub(super) fn start_block(&mut self) {
        self.block_barrier();
        self.clock.block_start = self.clock.now;
    }

    pub fn block_barrier(&mut self) {
        self.clock.now += TICK;
        self.clock.last_barrier = self.clock.now;
    }

    /// `thread` has met the lanes `members` of its warp at a barrier.
    pub fn warp_barrier(&mut self, thread: usize, members: Lanes) {
        self.clock.now += TICK;
        if let Some(meetings) = self.clock.last_meeting.get_mut(thread) {
            lanes::each(members).for_each(|lane| meetings[lane] = self.clock.now);
        }
    }

    pub(super) fn start_copy(&mut self, thread: usize, target: Range<usize>) {
        self.date_write(UNAWAITED | thread as Stamp, target);
    }

    pub(super) fn finish_copy(&mut self, thread: usize, target: Range<usize>) {
        self.date_write(self.clock.now | thread as Stamp, target);
    }

    fn date_write(&mut self, stamp: Stamp, bytes: Range<usize>) {
        let cells = &mut self.cells[bytes.start >> self.grain_bits..bytes.end >> self.grain_bits];
        cells.iter_mut().for_each(|cell| cell.write = stamp);
    }

    #[inline(always)]
    pub(super) fn record(
        &mut self,
        thread: usize,
        direction: Direction,
        offset: usize,
        width: usize,
    ) -> Result<(), Hazard> {
        let span = offset >> self.grain_bits..(offset + width) >> self.grain_bits;
        let is_settled = self.settled[span.clone()].iter().all(|&time| time == self.clock.now);
        if is_settled && direction == Direction::Read {
            return Ok(());
        }
        self.update(thread, direction, span)
    }

    fn update(
        &mut self,
        thread: usize,
        direction: Direction,
        span: Range<usize>,
    ) -> Result<(), Hazard> {
        let clock = &self.clock;
        let atomic = if direction == Direction::Atomic { ATOMIC } else { 0 };
        let stamp = clock.now | atomic | thread as Stamp;
        for (cell, settled) in self.cells[span.clone()].iter_mut().zip(&mut self.settled[span]) {
            if cell.write >= UNAWAITED {
                return Err(Hazard::Unawaited { thread: (cell.write & THREAD) as usize });
            }
            clock.require(cell.write, Direction::Write, thread)?;
            if direction == Direction::Write {
                clock.require(cell.reads[0], Direction::Read, thread)?;
                clock.require(cell.reads[1], Direction::Read, thread)?;
                cell.write = stamp;
                continue;
            }
            if cell.write < clock.block_start {
                return Err(Hazard::Unwritten);
            }
            for read in cell.reads {
                if read & ATOMIC != atomic {
                    clock.require(read, Direction::Read, thread)?;
                }
            }
            let is_second = !clock.orders(cell.reads[0], thread);
            cell.reads[usize::from(is_second)] = stamp;
            if is_second && direction == Direction::Read && cell.write < clock.last_barrier {
                *settled = clock.now;
            }
        }
        Ok(())
    }
}
