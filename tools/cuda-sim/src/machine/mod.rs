//! Runs decoded kernels. It knows control flow, and leaves what instructions compute to `isa`.

mod grid;
mod kernel;
mod registers;
mod warp;

pub(crate) use grid::Launch;
pub(crate) use kernel::{Kernel, Operation, Poll, State, Step};
pub(crate) use registers::{Predicate, Preset, Register, Registers};
