//! How many lines a block takes, and on how many threads: the `LineTile` of `stockham.cuh`.

use super::factors::{self, Factors};
use crate::{cuda::Machine, dtype::DType};

const WARP: usize = 32;
const SECTOR_BYTES: usize = 32;
/// The bytes that shared memory serves at once, and those of a line of the cache.
const ROW_BYTES: usize = 128;
/// The threads of a block whose lines are short.
const USUAL_THREADS: usize = 128;
/// With no more than this, each thread may have 128 registers.
const MOST_THREADS: usize = 512;
const REGISTERS: usize = 1 << 16;
/// The most points in a line.
const MOST_LEN: usize = 8192;
/// The bytes of points that fill half of a multiprocessor's registers.
const MOST_BYTES: usize = 128 << 10;

/// Which way a warp runs through memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Along,
    /// From line to line, through elements of this size.
    Across(usize),
}

#[derive(Clone)]
pub(super) struct Tile {
    pub dtype: DType,
    pub direction: Direction,
    pub len: usize,
    pub radices: Factors,
    pub lines: usize,
}

impl Tile {
    /// It is `None` if not even one line fits a block.
    pub(super) fn new(
        len: usize,
        dtype: DType,
        direction: Direction,
        machine: &Machine,
    ) -> Option<Self> {
        let radices = (len <= MOST_LEN).then(|| factors::radices(len))?;
        let team = factors::team(&radices);
        let with = |lines: usize| Self { dtype, direction, len, radices: radices.clone(), lines };
        let fits = |tile: &Self| {
            tile.lines * len * dtype.size() <= MOST_BYTES
                && tile.shared_bytes() <= machine.limits.max_shared_bytes
        };
        match direction {
            Direction::Along => {
                let least = (USUAL_THREADS / team).max(1);
                let idle = |it: &Self| 64 * it.threads().next_multiple_of(WARP) / it.threads();
                let tiles = (least..=least.max(2 * USUAL_THREADS / team)).map(with);
                let fewer = || (1..least).rev().map(with).find(fits);
                tiles.filter(fits).min_by_key(idle).or_else(fewer)
            }
            // Whole sectors come first, then room for a second block, then whole lines of the cache.
            Direction::Across(element) => {
                let roomy = (MOST_BYTES / 2 / (len * dtype.size())).min(ROW_BYTES / element);
                let wanted = roomy.max(SECTOR_BYTES / element).max(USUAL_THREADS / team);
                (0..=wanted.ilog2()).rev().map(|bits| with(1 << bits)).find(fits)
            }
        }
    }

    pub(super) fn fills_sectors(&self) -> bool {
        match self.direction {
            Direction::Along => true,
            Direction::Across(element) => self.lines * element >= SECTOR_BYTES,
        }
    }

    fn team(&self) -> usize {
        // A butterfly that fills more than half of 128 registers needs twice as many.
        let is_crowded = self.radices[0] * self.dtype.size() > 256;
        factors::team(&self.radices).min((MOST_THREADS >> usize::from(is_crowded)) / self.lines)
    }

    pub(super) fn threads(&self) -> usize {
        self.lines * self.team()
    }

    /// The points of shared memory for each line. There is room for the gaps and for the last frequency of a real
    /// line, and the lines of a warp start in different banks.
    pub(super) fn pitch(&self) -> usize {
        let (least, banks) = (self.len + self.len / 8 + 1, ROW_BYTES / self.dtype.size());
        let run = match self.direction {
            Direction::Along => self.team(),
            Direction::Across(_) => banks.div_ceil(self.lines),
        };
        if run == 1 { least | 1 } else { least + (run % banks + banks - least % banks) % banks }
    }

    pub(super) fn shared_bytes(&self) -> usize {
        self.lines * self.pitch() * self.dtype.size()
    }

    /// The blocks that should share a multiprocessor. A thread needs twice the registers that its points fill, and
    /// `extra` for its phases.
    pub(super) fn resident_blocks(&self, extra: usize, machine: &Machine) -> u32 {
        let slots = self.radices.iter().map(|&it| factors::slots(self.len, it, self.team()));
        let filled = slots.fold(0, usize::max) * self.dtype.size() / 4;
        let registers = (2 * filled).max(filled + 32).max(64) + extra;
        let by_registers = REGISTERS / (registers * self.threads().next_multiple_of(4 * WARP));
        by_registers.min(machine.limits.max_shared_bytes / self.shared_bytes()).max(1) as u32
    }
}
