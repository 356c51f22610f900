//! The state spaces as a warp sees them. Every access is checked, and counted on request.

mod copies;
mod counts;
mod global;
mod layout;
mod races;
mod shared;

pub(crate) use counts::Traffic;
pub(crate) use global::{Global, Owner};
pub(crate) use layout::{GENERIC, Layout, Space};
pub(crate) use shared::Shared;

use crate::error::{Fault, Outcome, Status};
use crate::lanes::{self, Lanes, Row, WARP};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
    Atomic,
}

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        }
    }
}

/// One memory instruction of one warp.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub direction: Direction,
    /// Bytes for each lane: a power of two, at most 32.
    pub width: usize,
    pub addresses: &'a Row,
    pub lanes: Lanes,
}

impl Request<'_> {
    #[cold]
    fn fault(&self, status: Status, lane: usize, problem: &str) -> Box<Fault> {
        let (width, address) = (self.width, self.addresses[lane]);
        let message = format!("{width}-byte {} at {address:#x} {problem}", self.direction.name());
        Fault::new(status, lane, message)
    }

    /// The offset of a lane's access in the `size` bytes at `base`, which `name` describes.
    #[inline(always)]
    fn offset(
        &self,
        lane: usize,
        base: u64,
        size: usize,
        name: impl Fn() -> String,
    ) -> Outcome<usize> {
        let address = self.addresses[lane];
        let offset = address.wrapping_sub(base) as usize;
        let is_inside = offset < size && self.width <= size - offset;
        if is_inside && address & (self.width as u64 - 1) == 0 {
            return Ok(offset);
        }
        Err(self.misplaced(lane, is_inside, &place(offset, size, &name())))
    }

    #[cold]
    fn misplaced(&self, lane: usize, is_inside: bool, place: &str) -> Box<Fault> {
        let (status, problem) = match is_inside {
            true => (Status::MISALIGNED_ADDRESS, "is misaligned"),
            false => (Status::ILLEGAL_ADDRESS, "is out of bounds"),
        };
        self.fault(status, lane, &format!("{problem}: {place}"))
    }
}

#[cold]
fn place(offset: usize, size: usize, name: &str) -> String {
    format!("offset {} in {name} of {size} bytes", offset as isize)
}

/// Everything that one warp can address.
pub(crate) struct Memory<'a> {
    pub global: &'a mut Global,
    pub device: usize,
    pub shared: &'a mut Shared,
    pub parameters: &'a mut [u8],
    /// One equal part for each lane.
    pub local: &'a mut [u8],
    /// The index in its block of the warp's lane 0.
    pub first_thread: usize,
    pub traffic: Option<&'a mut Traffic>,
}

impl Memory<'_> {
    /// Checks a request, and hands `visit` each lane with its bytes, lowest lane first.
    #[inline]
    pub fn access(
        &mut self,
        space: Space,
        request: Request,
        mut visit: impl FnMut(usize, &mut [u8]),
    ) -> Outcome {
        let mut pending = request.lanes;
        // Lanes nearly always agree on the region, which makes this one turn.
        while pending != 0 {
            let lane = lanes::first(pending);
            let address = request.addresses[lane];
            let same =
                lanes::select(request.addresses, |other| layout::same_region(other, address));
            let part = Request { lanes: pending & same, ..request };
            pending &= !same;

            let Some(region) = layout::region(space, address) else {
                let problem = format!("is not a {} address", space.name());
                return Err(part.fault(Status::ILLEGAL_ADDRESS, lane, &problem));
            };
            match region.space {
                Space::Global | Space::Generic => {
                    self.global.access(self.device, part, &mut visit)?
                }
                Space::Shared => self.shared.access(region, self.first_thread, part, &mut visit)?,
                Space::Local => {
                    let size = self.local.len() / WARP;
                    for lane in lanes::each(part.lanes) {
                        let at = part.offset(lane, region.base, size, || "local memory".into())?;
                        visit(lane, &mut self.local[lane * size + at..][..part.width]);
                    }
                }
                Space::Parameter if part.direction != Direction::Read => {
                    return Err(part.fault(Status::ILLEGAL_ADDRESS, lane, "changes a parameter"));
                }
                Space::Parameter => {
                    let size = self.parameters.len();
                    for lane in lanes::each(part.lanes) {
                        let at = part.offset(lane, region.base, size, || "parameters".into())?;
                        visit(lane, &mut self.parameters[at..][..part.width]);
                    }
                }
            }
            if let Some(traffic) = &mut self.traffic {
                traffic.record(region.space, part);
                if region.space == Space::Global {
                    traffic.record_table(part, self.global.size_at(address));
                }
            }
        }
        Ok(())
    }
}
