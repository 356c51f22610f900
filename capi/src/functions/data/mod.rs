//! `af/data.h`: filling arrays, rearranging them, and choosing between them.

mod fill;
mod rearrange;
mod select;
mod triangles;

pub use fill::*;
pub use rearrange::*;
pub use select::*;
pub use triangles::*;
