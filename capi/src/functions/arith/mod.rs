//! `af/arith.h`: elementwise functions.

mod binary;
mod unary;

pub use binary::*;
pub use unary::*;
