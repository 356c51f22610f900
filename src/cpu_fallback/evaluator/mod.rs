//! Evaluating an expression over one block.
//!
//! An [`Expr`](crate::kernel::Expr) compiles to a [`Program`]: a list of loop calls over a few
//! registers. A [`Machine`] runs it. Strides play no part in compiling, so one program serves
//! every layout: for each block the machine sees which loads can be read where they lie, and
//! computes each value only over the axes along which it varies.

mod gather;
mod machine;
mod program;
mod source;

pub(super) use machine::{Heads, Launch, Machine, NoHeads, Values};
pub(super) use program::{Program, Programs};
pub(super) use source::Source;
