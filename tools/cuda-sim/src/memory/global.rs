//! Global memory: allocations that know their bounds, their device and which bytes were written.

use super::layout::GLOBAL_SLOT_BITS;
use super::{Direction, Request, place};
use crate::error::{Outcome, Result, Status};
use crate::lanes;
use std::ops::Range;

/// Where an allocation starts in its slot: aligned to the 256 bytes that CUDA promises, no better.
const START: u64 = (1 << (GLOBAL_SLOT_BITS - 2)) + 256;

/// Whose account an allocation is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Context,
    Pool(usize),
    Module,
}

pub(crate) struct Allocation {
    pub device: usize,
    pub owner: Owner,
    pub bytes: Vec<u8>,
    written: Written,
}

/// The allocations of every device, by slot. A freed slot stays empty.
pub(crate) struct Global {
    checks_written: bool,
    slots: Vec<Option<Box<Allocation>>>,
}

impl Global {
    /// Without `checks_written`, fresh memory counts as written, with zeros.
    pub fn new(checks_written: bool) -> Self {
        Self { checks_written, slots: Vec::new() }
    }

    pub fn allocate(&mut self, device: usize, owner: Owner, size: usize) -> u64 {
        let (word, missing) = if self.checks_written { (0, size) } else { (u64::MAX, 0) };
        let written = Written { bits: vec![word; size.div_ceil(64)], missing };
        let allocation = Allocation { device, owner, bytes: vec![0; size], written };
        self.slots.push(Some(Box::new(allocation)));
        ((self.slots.len() as u64) << GLOBAL_SLOT_BITS) + START
    }

    pub fn free(&mut self, device: usize, address: u64) -> Result<Allocation> {
        let refuse =
            |problem: &str| Status::INVALID_VALUE.because(format!("{address:#x} {problem}"));
        self.find(device, address).map_err(|problem| refuse(&problem))?;
        let freed = self.slots[slot(address)].take_if(|_| address == base(address));
        freed.map(|freed| *freed).ok_or_else(|| refuse("is not the start of an allocation"))
    }

    pub fn free_all(&mut self, doomed: impl Fn(&Allocation) -> bool) {
        for slot in &mut self.slots {
            slot.take_if(|allocation| doomed(allocation));
        }
    }

    /// The source of a copy.
    pub fn read(&mut self, device: usize, address: u64, size: usize) -> Result<&[u8]> {
        let (allocation, range) = self.span(device, address, size)?;
        if let Some(offset) = allocation.written.first_gap(range.clone()) {
            let place = place(offset, allocation.bytes.len(), &name(address));
            let message = format!("the copy reads memory that was never written: {place}");
            return Err(Status::INVALID_VALUE.because(message));
        }
        Ok(&allocation.bytes[range])
    }

    /// The target of a copy, which the caller must fill.
    pub fn write(&mut self, device: usize, address: u64, size: usize) -> Result<&mut [u8]> {
        let (allocation, range) = self.span(device, address, size)?;
        words(range.clone()).for_each(|(word, mask)| allocation.written.mark(word, mask));
        Ok(&mut allocation.bytes[range])
    }

    fn span(
        &mut self,
        device: usize,
        address: u64,
        size: usize,
    ) -> Result<(&mut Allocation, Range<usize>)> {
        let refuse = |problem: String| {
            Status::INVALID_VALUE
                .because(format!("the {size}-byte range at {address:#x} {problem}"))
        };
        let allocation = self.find(device, address).map_err(refuse)?;
        let (offset, length) =
            (address.wrapping_sub(base(address)) as usize, allocation.bytes.len());
        if offset > length || size > length - offset {
            let place = place(offset, length, &name(address));
            return Err(refuse(format!("is out of bounds: {place}")));
        }
        Ok((allocation, offset..offset + size))
    }

    /// A request whose lanes all address one slot.
    #[inline]
    pub(super) fn access(
        &mut self,
        device: usize,
        request: Request,
        visit: &mut impl FnMut(usize, &mut [u8]),
    ) -> Outcome {
        let first = lanes::first(request.lanes);
        let address = request.addresses[first];
        let Allocation { bytes, written, .. } = self
            .find(device, address)
            .map_err(|problem| request.fault(Status::ILLEGAL_ADDRESS, first, &problem))?;
        let ones = (1 << request.width) - 1;
        for lane in lanes::each(request.lanes) {
            let offset = request.offset(lane, base(address), bytes.len(), || name(address))?;
            if written.missing > 0 {
                // An aligned access never straddles two words of the bitmap.
                let (word, mask) = (offset / 64, ones << (offset % 64));
                if request.direction == Direction::Write {
                    written.mark(word, mask);
                } else if written.bits[word] & mask != mask {
                    let place = place(offset, bytes.len(), &name(address));
                    let problem = format!("finds memory that was never written: {place}");
                    return Err(request.fault(Status::LAUNCH_FAILED, lane, &problem));
                }
            }
            visit(lane, &mut bytes[offset..][..request.width]);
        }
        Ok(())
    }

    /// The bytes of the allocation in which an access has just succeeded.
    pub(super) fn size_at(&self, address: u64) -> usize {
        self.slots[slot(address)].as_ref().map_or(0, |allocation| allocation.bytes.len())
    }

    fn find(
        &mut self,
        device: usize,
        address: u64,
    ) -> std::result::Result<&mut Allocation, String> {
        match self.slots.get_mut(slot(address)) {
            Some(Some(allocation)) => match allocation.device {
                owner if owner == device => Ok(allocation),
                owner => Err(format!(
                    "is in {} of device {owner}, but device {device} is using it",
                    name(address)
                )),
            },
            Some(None) => Err(format!("is in {}, which was freed", name(address))),
            None => Err("is in no allocation".into()),
        }
    }
}

fn slot(address: u64) -> usize {
    ((address >> GLOBAL_SLOT_BITS) as usize).wrapping_sub(1)
}

fn base(address: u64) -> u64 {
    (address >> GLOBAL_SLOT_BITS << GLOBAL_SLOT_BITS) + START
}

fn name(address: u64) -> String {
    format!("allocation {:#x}", base(address))
}

/// One bit for each byte of an allocation.
struct Written {
    bits: Vec<u64>,
    /// How many bits are clear. At 0, accesses skip the bitmap.
    missing: usize,
}

impl Written {
    #[inline]
    fn mark(&mut self, word: usize, mask: u64) {
        self.missing -= (mask & !self.bits[word]).count_ones() as usize;
        self.bits[word] |= mask;
    }

    fn first_gap(&self, range: Range<usize>) -> Option<usize> {
        words(range).find_map(|(word, mask)| {
            let gaps = mask & !self.bits[word];
            (gaps != 0).then(|| word * 64 + gaps.trailing_zeros() as usize)
        })
    }
}

/// The words of a bitmap that cover a range, each with the mask of its share.
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / 64..range.end.div_ceil(64)).map(move |word| {
        let below = |end: usize| ((1u128 << end.saturating_sub(word * 64).min(64)) - 1) as u64;
        (word, below(range.end) & !below(range.start))
    })
}
