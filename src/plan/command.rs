//! What the planner hands to the executor.

use std::ops::Range;

use smallvec::SmallVec;

use super::roots::Reason;
use crate::{
    dtype::{DType, Scalar},
    graph::Argument,
    kernel::{Kernel, Skeleton},
};

/// A place for one buffer. A snapshot's entry has the slot of the same number, and the planner's own
/// temporaries follow.
pub(crate) type Slot = usize;

pub(crate) struct Plan {
    pub commands: Vec<Command>,
    pub launches: Vec<Launch>,
    pub slots: usize,
    /// For each entry, whether its nodes are needed: to be given an output, to give up a buffer, or to
    /// remember a check.
    pub needs_nodes: Vec<bool>,
}

/// Fills some slots, and then makes a check if it has one.
pub(crate) struct Command {
    pub outputs: SmallVec<[Output; 1]>,
    /// Positions in [`Plan::launches`]. There are several only if the outputs have very many pieces.
    pub launches: Range<usize>,
    /// The latest of the entries that the outputs are, or serve. A profile names the line that made it.
    pub result: Option<usize>,
    /// The outputs, if there are any, serve this alone.
    pub check: Option<Check>,
    /// The slots that no later command needs.
    pub spent: Vec<Slot>,
}

pub(crate) struct Output {
    pub slot: Slot,
    pub dtype: DType,
    pub bytes: usize,
    pub reason: Reason,
    pub start: Start,
    /// An input that has had its last use, and that the launches read only as a map in place may.
    /// The output takes over its buffer, unless that turns out to be shared.
    pub donor: Option<Slot>,
}

/// What an output must hold before its launches.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Start {
    /// They write every element.
    Anything,
    /// They update the values in this slot.
    As(Slot),
}

pub(crate) struct Launch {
    pub kernels: Vec<Kernel>,
    /// What lies behind each access of each kernel; `None` for a position or a tile buffer.
    pub places: Vec<Option<Place>>,
    pub scalars: Vec<ScalarSource>,
}

impl Launch {
    pub(crate) fn is_blocked(&self) -> bool {
        matches!(self.kernels[0].skeleton, Skeleton::Stage(_))
    }
}

/// An address.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub slot: Slot,
    /// The argument that says how many bytes into the buffer it lies, if it does not lie at the start.
    pub dynamic_offset: Option<Argument>,
}

/// Where a kernel's scalar comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScalarSource {
    Argument(Argument),
    Literal(Scalar),
}

/// The claim that some indices are in `0..len`, or in `-len..len` if the axis `wraps`.
pub(crate) struct Check {
    /// The operation that follows them.
    pub name: &'static str,
    pub len: usize,
    pub wraps: bool,
    pub dtype: DType,
    /// Holds the least of them and the greatest.
    pub range: Slot,
    /// The entry that they are all of, if that is held, and so can remember the answer.
    pub indices: Option<usize>,
}
