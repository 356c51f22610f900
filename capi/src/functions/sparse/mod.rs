//! `af/sparse.h`, and what other headers' functions do with a sparse operand.

mod arithmetic;
mod convert;
mod create;
mod parts;

pub(super) use arithmetic::{elementwise, product};
pub use convert::*;
pub use create::*;
pub use parts::*;
