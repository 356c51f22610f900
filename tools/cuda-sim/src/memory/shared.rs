//! The shared memory of the running block.

use super::copies::Pending;
use super::layout::{Layout, Region, SharedVariable};
use super::races::{Hazard, Races};
use super::{Request, place};
use crate::error::{Fault, Outcome, Status};
use crate::lanes;

pub(crate) struct Shared {
    /// Each with its offset in `bytes`.
    variables: Vec<(SharedVariable, usize)>,
    bytes: Vec<u8>,
    pub races: Races,
    /// By thread, as far as the last that has used `cp.async`.
    copies: Vec<Pending>,
}

impl Shared {
    /// `grain` is the narrowest access that the kernel can make to shared memory.
    pub fn new(layout: &Layout, dynamic_size: usize, grain: usize, threads: usize) -> Self {
        let mut total = 0;
        let mut variables = Vec::new();
        for mut variable in layout.shared.iter().cloned() {
            if variable.size == 0 {
                variable.size = dynamic_size;
            }
            // Offsets agree with addresses in their low bits, so an aligned access covers whole cells.
            let start = total + variable.align % 32;
            total = (start + variable.size).next_multiple_of(32);
            variables.push((variable, start));
        }
        let races = Races::new(total, grain, threads);
        Self { variables, bytes: vec![0; total], races, copies: Vec::new() }
    }

    pub fn start_block(&mut self) {
        for thread in 0..self.copies.len() {
            self.commit_copies(thread);
            self.await_copies(thread, 0);
        }
        self.races.start_block();
    }

    /// Puts `width` bytes that `thread` has just written out of reach until it waits for them.
    pub(super) fn hold_for_copy(
        &mut self,
        region: Region,
        thread: usize,
        address: u64,
        width: usize,
    ) {
        let (variable, start) = &self.variables[region.slot];
        let at = start + (address - region.base) as usize - variable.align;
        self.races.start_copy(thread, at..at + width);
        pending(&mut self.copies, thread).add(at..at + width);
    }

    pub fn commit_copies(&mut self, thread: usize) {
        pending(&mut self.copies, thread).commit();
    }

    /// Completes all the groups that `thread` has committed but the `spared` newest.
    pub fn await_copies(&mut self, thread: usize, spared: u64) {
        for target in pending(&mut self.copies, thread).finish(spared) {
            self.races.finish_copy(thread, target);
        }
    }

    /// A request whose lanes all address one variable.
    #[inline]
    pub(super) fn access(
        &mut self,
        region: Region,
        first_thread: usize,
        request: Request,
        visit: &mut impl FnMut(usize, &mut [u8]),
    ) -> Outcome {
        let Some((variable, start)) = self.variables.get(region.slot) else {
            let lane = lanes::first(request.lanes);
            return Err(request.fault(Status::ILLEGAL_ADDRESS, lane, "is in no shared variable"));
        };
        let base = region.base + variable.align as u64;
        for lane in lanes::each(request.lanes) {
            let offset = request.offset(lane, base, variable.size, || name(variable))?;
            let at = start + offset;
            if let Err(hazard) =
                self.races.record(first_thread + lane, request.direction, at, request.width)
            {
                return Err(explain(hazard, request, lane, variable, offset));
            }
            visit(lane, &mut self.bytes[at..][..request.width]);
        }
        Ok(())
    }
}

fn pending(copies: &mut Vec<Pending>, thread: usize) -> &mut Pending {
    if copies.len() <= thread {
        copies.resize(thread + 1, Pending::default());
    }
    &mut copies[thread]
}

fn name(variable: &SharedVariable) -> String {
    format!("shared variable {}", variable.name)
}

#[cold]
fn explain(
    hazard: Hazard,
    request: Request,
    lane: usize,
    variable: &SharedVariable,
    offset: usize,
) -> Box<Fault> {
    let place = place(offset, variable.size, &name(variable));
    let problem = match hazard {
        Hazard::Unwritten => format!("finds memory that was never written: {place}"),
        Hazard::Unawaited { thread } => format!(
            "is in the target of a cp.async that thread {thread} of the block has not waited for: {place}"
        ),
        Hazard::Race { thread, direction } => format!(
            "races with the {} by thread {thread} of the block, with no barrier between: {place}",
            direction.name()
        ),
    };
    request.fault(Status::LAUNCH_FAILED, lane, &problem)
}
