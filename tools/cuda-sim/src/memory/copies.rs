//! Asynchronous copies from global to shared memory.
//!
//! The bytes move at once, but any access to them is a fault until the thread that copies has waited.
//! That wait counts as its write, so other threads need a barrier after it.

use super::layout::{self, Space};
use super::{Direction, Memory, Request};
use crate::error::{Outcome, Status};
use crate::lanes::{self, Lanes, Row, WARP};
use std::collections::VecDeque;
use std::ops::Range;

/// The copies that one thread has not waited for.
#[derive(Clone, Default)]
pub(super) struct Pending {
    /// Each with the number of its group, oldest first.
    targets: VecDeque<(u64, Range<usize>)>,
    committed: u64,
}

impl Pending {
    pub fn add(&mut self, target: Range<usize>) {
        self.targets.push_back((self.committed, target));
    }

    pub fn commit(&mut self) {
        self.committed += 1;
    }

    /// Takes the targets of all committed groups but the `spared` newest.
    pub fn finish(&mut self, spared: u64) -> impl Iterator<Item = Range<usize>> {
        let first_spared = self.committed.saturating_sub(spared);
        let count = self.targets.partition_point(|(group, _)| *group < first_spared);
        self.targets.drain(..count).map(|(_, target)| target)
    }
}

impl Memory<'_> {
    /// Each lane fills `width` bytes at `to` with as many from `from` as `sizes` says, then zeros.
    pub fn start_copy(
        &mut self,
        [to, from]: &[Row; 2],
        width: usize,
        sizes: &Row,
        lanes: Lanes,
    ) -> Outcome {
        let readers = lanes & lanes::select(sizes, |size| size > 0);
        let source = Request { direction: Direction::Read, width, addresses: from, lanes: readers };
        let mut staged = [[0; 16]; WARP];
        for lane in lanes::each(readers) {
            self.fetch(source, lane, sizes[lane] as usize, &mut staged[lane][..width])?;
        }
        if let Some(traffic) = self.traffic.as_mut().filter(|_| readers != 0) {
            traffic.record(Space::Global, source);
        }

        let target = Request { direction: Direction::Write, width, addresses: to, lanes };
        self.access(Space::Shared, target, |lane, bytes| {
            bytes.copy_from_slice(&staged[lane][..width]);
        })?;
        for lane in lanes::each(lanes) {
            let region = layout::region(Space::Shared, to[lane]).expect("the write checked it");
            self.shared.hold_for_copy(region, self.first_thread + lane, to[lane], width);
        }
        Ok(())
    }

    /// Reads the first `size` bytes of one lane's source. Only those need exist.
    fn fetch(&mut self, source: Request, lane: usize, size: usize, bytes: &mut [u8]) -> Outcome {
        let source = Request { lanes: 1 << lane, ..source };
        if size == source.width {
            return self.global.access(self.device, source, &mut |_, at| bytes.copy_from_slice(at));
        }
        if size > source.width {
            let problem = format!("has a source size of {size}, which is more than it copies");
            return Err(source.fault(Status::LAUNCH_FAILED, lane, &problem));
        }
        let start = source.addresses[lane];
        if !start.is_multiple_of(source.width as u64) {
            return Err(source.fault(Status::MISALIGNED_ADDRESS, lane, "is misaligned"));
        }
        for (offset, byte) in (0..).zip(&mut bytes[..size]) {
            let single = Request { width: 1, addresses: &[start + offset; WARP], ..source };
            self.global.access(self.device, single, &mut |_, at| *byte = at[0])?;
        }
        Ok(())
    }
}
