//! Evaluating an expression over one block.
//!
//! An [`Expr`](crate::kernel::Expr) [compiles](schedule) to a [`Program`], which is a list of steps,
//! and a [`Machine`] runs it. A step is a generated loop for a [`fused`] run of cheap instructions,
//! or else one instruction. Each value is computed only over the axes along which it varies, and
//! only again when the next block differs along them.
//!
//! Lengths and strides play no part in compiling, beyond the few classes in a [`Signature`].

mod cache;
mod fused;
mod gather;
mod halo;
mod heads;
mod lookahead;
mod machine;
mod program;
mod schedule;
mod signature;
mod source;
mod values;

pub(super) use cache::{Compiler, Programs};
pub(super) use gather::is_cached;
pub(super) use halo::Halo;
pub(super) use heads::{Heads, NoHeads, StoredHeads};
pub(super) use lookahead::Lookahead;
pub(super) use machine::Machine;
pub(super) use program::Program;
pub(super) use signature::{MIN_ROW, Signature};
pub(super) use source::Source;
pub(super) use values::{Route, Target, Values};
