//! `af/algorithm.h`: reductions, scans, differences, sorting and sets.

mod differences;
mod extremes;
mod reduce;
mod scan;
mod sets;
mod sort;

pub use differences::*;
pub use extremes::*;
pub use reduce::*;
pub use scan::*;
pub use sets::*;
pub use sort::*;
