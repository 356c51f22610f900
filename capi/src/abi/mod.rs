//! The boundary with C. Past it, arguments are checked Rust values and failures are `Result`s.

pub mod active;
pub mod blocks;
pub mod defaults;
pub mod dims;
pub mod due;
pub mod entry;
pub mod enums;
mod export;
pub mod failure;
pub mod handles;
pub mod held;
pub mod host;
pub mod loans;
pub mod output;
pub mod param;
pub mod parts;
mod pattern;
pub mod pending;
pub mod sparse;
pub mod stored;
pub mod types;
mod work;

pub(crate) use export::export;
pub use export::{Argument, guard};
