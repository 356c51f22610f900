//! Steers the lanes of one warp through a kernel.
//!
//! Lanes that branch apart become separate paths. The path that is furthest behind runs first, and
//! paths join when they meet, which brings a warp together again after an `if` or a loop.

use super::kernel::{Operation, State, Step};
use super::registers::Register;
use crate::error::{Fault, Outcome, Status};
use crate::lanes::{self, Lanes};

#[derive(Clone, Copy)]
pub(super) struct Path {
    /// The index of its next step.
    pub at: usize,
    pub lanes: Lanes,
}

#[derive(Default)]
pub(super) struct Warp {
    /// The lanes that have not exited.
    live: Lanes,
    /// Sorted so that the last is furthest behind.
    ready: Vec<Path>,
    /// Waiting at a collective instruction for other lanes.
    parked: Vec<Path>,
    /// Waiting at a block-wide barrier.
    pub arrived: Vec<Path>,
    /// The step last begun, for reports.
    pub at: usize,
    pub warp_instructions: u64,
    pub thread_instructions: u64,
    /// The `warp_instructions` of earlier blocks.
    before_block: u64,
}

impl Warp {
    pub fn start(&mut self, path: Path) {
        self.live = path.lanes;
        self.arrived.clear();
        self.ready.push(path);
        self.before_block = self.warp_instructions;
    }

    pub fn instructions_in_block(&self) -> u64 {
        self.warp_instructions - self.before_block
    }

    /// Runs until every lane has exited or is at a barrier.
    pub fn run(&mut self, steps: &[Step], state: &mut State) -> Outcome {
        while let Some(path) = self.ready.pop() {
            self.follow(path, steps, state)?;
        }
        let Some(stuck) = self.parked.first() else { return Ok(()) };
        self.at = stuck.at;
        let message = format!(
            "lanes {:#010x} wait at a warp-wide instruction that others in its mask never reach",
            stuck.lanes
        );
        Err(Fault::new(Status::LAUNCH_FAILED, lanes::first(stuck.lanes), message))
    }

    /// Runs one path until it splits, waits, ends or catches up with another.
    fn follow(&mut self, path: Path, steps: &[Step], state: &mut State) -> Outcome {
        let Path { mut at, lanes } = path;
        let next_path = self.ready.last().map_or(usize::MAX, |path| path.at);
        while at < next_path {
            let step = &steps[at];
            let active = step.guard.map_or(lanes, |guard| lanes & state.registers.test(guard));
            self.at = at;
            self.warp_instructions += 1;
            self.thread_instructions += u64::from(lanes.count_ones());
            at += 1;
            match &step.operation {
                _ if active == 0 => {}
                Operation::Compute(action) => action(state, active)?,
                Operation::Branch(target) if active == lanes => at = *target,
                operation => {
                    self.schedule(at, lanes & !active);
                    return self.steer(operation, Path { at: self.at, lanes: active }, state);
                }
            }
        }
        self.schedule(at, lanes);
        Ok(())
    }

    fn steer(&mut self, operation: &Operation, path: Path, state: &mut State) -> Outcome {
        match operation {
            Operation::Compute(_) => unreachable!("`follow` runs these itself"),
            Operation::Collective { members, action } => {
                if let Some(lanes) = self.gather(path, *members, state)? {
                    action(state, lanes)?;
                    self.schedule(path.at + 1, lanes);
                }
            }
            Operation::Branch(target) => self.schedule(*target, path.lanes),
            Operation::Switch { index, targets } => {
                for lane in lanes::each(path.lanes) {
                    let index = state.registers[*index][lane] as u32;
                    let Some(&target) = targets.get(index as usize) else {
                        let message = format!("branch index {index} is past the table's end");
                        return Err(Fault::new(Status::LAUNCH_FAILED, lane, message));
                    };
                    self.schedule(target, 1 << lane);
                }
            }
            Operation::Barrier(_) => self.arrived.push(path),
            Operation::Exit => {
                self.live &= !path.lanes;
                // They may have been waiting for the lanes that just left.
                while let Some(parked) = self.parked.pop() {
                    self.schedule(parked.at, parked.lanes);
                }
            }
        }
        Ok(())
    }

    /// The lanes at a collective instruction if all its live members are there; else parks them.
    fn gather(&mut self, path: Path, members: Register, state: &State) -> Outcome<Option<Lanes>> {
        let earlier = self.parked.extract_if(.., |parked| parked.at == path.at);
        let present = earlier.fold(path.lanes, |lanes, parked| lanes | parked.lanes);
        let mut expected = 0;
        for lane in lanes::each(present) {
            let mask = state.registers[members][lane] as Lanes;
            if !lanes::contains(mask, lane) {
                let message = format!("lane {lane} is not in its own member mask {mask:#010x}");
                return Err(Fault::new(Status::LAUNCH_FAILED, lane, message));
            }
            expected |= mask;
        }
        if expected & self.live & !present == 0 {
            return Ok(Some(present));
        }
        self.parked.push(Path { at: path.at, lanes: present });
        Ok(None)
    }

    fn schedule(&mut self, at: usize, lanes: Lanes) {
        if lanes == 0 {
            return;
        }
        match self.ready.binary_search_by(|path| at.cmp(&path.at)) {
            Ok(index) => self.ready[index].lanes |= lanes,
            Err(index) => self.ready.insert(index, Path { at, lanes }),
        }
    }
}
