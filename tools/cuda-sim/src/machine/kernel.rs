//! A kernel in the form that runs: every operand a row, every instruction a closure or a jump.

use super::registers::{Predicate, Preset, Register, Registers};
use crate::error::Outcome;
use crate::lanes::Lanes;
use crate::memory::{Layout, Memory};
use std::sync::Arc;

pub(crate) struct Kernel {
    pub name: String,
    /// The module's text, for reports.
    pub source: Arc<str>,
    pub steps: Vec<Step>,
    pub registers: usize,
    pub presets: Vec<(Preset, Register)>,
    pub layout: Layout,
    /// The narrowest access that could reach shared memory, in bytes.
    pub shared_grain: usize,
    pub max_threads: Option<u32>,
    pub required_block: Option<[u32; 3]>,
}

pub(crate) struct Step {
    pub guard: Option<Predicate>,
    pub operation: Operation,
    pub line: u32,
}

pub(crate) enum Operation {
    /// Each lane acts alone.
    Compute(Action),
    /// Waits for the lanes that `members` names, then acts once for all of them.
    Collective {
        members: Register,
        action: Action,
    },
    Branch(usize),
    Switch {
        index: Register,
        targets: Vec<usize>,
    },
    /// Waits for the whole block.
    Barrier(Option<Poll>),
    Exit,
}

/// A barrier's reduction of one predicate over the block.
pub(crate) struct Poll {
    pub result: Register,
    pub vote: Predicate,
    /// From the number of votes for, and the number of threads.
    pub decide: fn(u64, u64) -> u64,
}

/// What an instruction can touch.
pub(crate) struct State<'a> {
    pub registers: &'a mut Registers,
    pub memory: Memory<'a>,
}

/// Runs one instruction for a set of lanes, which is never empty.
pub(crate) type Action = Box<dyn Fn(&mut State, Lanes) -> Outcome + Send + Sync>;
