//! Counts how well a kernel's accesses suit the memory system.

use super::{Direction, Request, Space};
use crate::lanes::{self, Lanes, WARP};
use std::{collections::HashSet, fmt};

const SECTOR: u64 = 32;
/// The largest allocation that counts as a table.
const TABLE_BYTES: usize = 4 << 20;
const BANKS: usize = 32;
const BANK_WIDTH: usize = 4;

/// The memory accesses of one launch. Atomics count as stores.
#[derive(Default)]
pub(crate) struct Traffic {
    /// Loads, then stores.
    global: [Tally; 2],
    shared: [Tally; 2],
    local: [Tally; 2],
    /// The sectors that global loads touch in tables: summed over requests, and each once.
    table_sectors: usize,
    distinct_table_sectors: HashSet<u64>,
}

#[derive(Default)]
struct Tally {
    /// Requests by bytes for each lane: 1, 2, 4 and so on.
    widths: [u64; 6],
    /// The distinct bytes of each request.
    bytes: u64,
    /// Sectors for global memory, bank conflicts for shared.
    cost: u64,
}

impl Traffic {
    pub(super) fn record(&mut self, space: Space, request: Request) {
        let (tallies, cost) = match space {
            Space::Global => {
                (&mut self.global, distinct(request, request.lanes, SECTOR).len() as u64)
            }
            Space::Shared => (&mut self.shared, bank_conflicts(request)),
            Space::Local => (&mut self.local, 0),
            Space::Parameter | Space::Generic => return,
        };
        let accesses = match space {
            // The same local address is a different place in each thread.
            Space::Local => request.lanes.count_ones() as usize,
            _ => distinct(request, request.lanes, 1).len(),
        };
        let tally = &mut tallies[usize::from(request.direction != Direction::Read)];
        tally.widths[request.width.trailing_zeros() as usize] += 1;
        tally.bytes += (accesses * request.width) as u64;
        tally.cost += cost;
    }

    /// A request to global memory, in an allocation of `size` bytes.
    pub(super) fn record_table(&mut self, request: Request, size: usize) {
        if request.direction == Direction::Read && size <= TABLE_BYTES {
            let sectors = distinct(request, request.lanes, SECTOR);
            self.table_sectors += sectors.len();
            self.distinct_table_sectors.extend(sectors);
        }
    }
}

/// The different `unit`-byte pieces of memory in which the accesses of `lanes` start.
fn distinct(request: Request, lanes: Lanes, unit: u64) -> Vec<u64> {
    let mut pieces: Vec<_> =
        lanes::each(lanes).map(|lane| request.addresses[lane] / unit).collect();
    pieces.sort_unstable();
    pieces.dedup();
    pieces
}

/// The passes over the banks that a request takes beyond the least possible. A pass moves 128 bytes,
/// so 8-byte accesses are served a half warp at a time and 16-byte ones a quarter.
fn bank_conflicts(request: Request) -> u64 {
    let unit = request.width.max(BANK_WIDTH);
    let group = BANKS * BANK_WIDTH / unit;
    let conflicts = |first: usize| {
        let lanes = request.lanes & (lanes::ALL >> (WARP - group) << first);
        let mut depths = [0u64; BANKS];
        for piece in distinct(request, lanes, unit as u64) {
            depths[piece as usize % group] += 1;
        }
        depths.into_iter().fold(1, u64::max) - 1
    };
    (0..WARP).step_by(group).map(conflicts).sum()
}

/// As members of a JSON object, each after a comma.
impl fmt::Display for Traffic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (space, tallies, cost) in [
            ("global", &self.global, Some("sectors")),
            ("shared", &self.shared, Some("conflicts")),
            ("local", &self.local, None),
        ] {
            for (direction, tally) in ["loads", "stores"].into_iter().zip(tallies) {
                let (requests, bytes) = (tally.widths.iter().sum::<u64>(), tally.bytes);
                write!(out, r#","{space}_{direction}":{{"requests":{requests},"bytes":{bytes}"#)?;
                if let Some(cost) = cost {
                    write!(out, r#","{cost}":{}"#, tally.cost)?;
                }
                let used = tally.widths.iter().enumerate().filter(|&(_, &count)| count > 0);
                let widths: Vec<_> =
                    used.map(|(log, count)| format!(r#""{}":{count}"#, 1 << log)).collect();
                write!(out, r#","widths":{{{}}}}}"#, widths.join(","))?;
            }
        }
        let (sectors, distinct) = (self.table_sectors, self.distinct_table_sectors.len());
        write!(out, r#","table_loads":{{"sectors":{sectors},"distinct_sectors":{distinct}}}"#)
    }
}
