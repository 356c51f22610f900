//! The public operations, one file a family. Each checks its arguments and adds nodes.

mod calculus;
mod compare;
mod create;
mod display;
mod elementwise;
mod evaluate;
mod functions;
mod index;
mod operators;
mod products;
mod read;
mod rearrange;
mod reduce;
mod slice;
mod views;

pub use evaluate::{eval, explain};
pub use rearrange::Pad;
