//! The public operations, one file a family. Each checks its arguments and adds nodes.

mod calculus;
mod compare;
mod create;
mod display;
mod einsum;
mod elementwise;
mod evaluate;
mod fourier;
mod functions;
mod index;
mod join;
mod lines;
mod long_integers;
mod moments;
mod nonzero;
mod operators;
mod order;
mod power;
mod products;
mod random;
mod read;
mod rearrange;
mod reduce;
mod scan;
mod slice;
mod sort;
mod statistics;
mod update;
mod views;

pub use einsum::einsum;
pub use evaluate::{eval, explain};
pub use order::Order;
pub(crate) use random::Blocks;
pub use random::Rng;
pub use rearrange::Pad;
pub(crate) use slice::sliced;
