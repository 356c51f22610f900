//! The boundary with C. Past it, arguments are checked Rust values and failures are `Result`s.

pub mod active;
pub mod blocks;
pub mod enums;
mod export;
pub mod failure;
pub mod handles;
pub mod host;
pub mod loans;
pub mod output;
pub mod param;
pub mod types;

pub(crate) use export::export;
pub use export::guard;
