//! `af/index.h` and `af/seq.h`: reading and writing parts of arrays.

mod indexers;
mod read;
mod selection;
mod write;

pub use indexers::*;
pub use read::*;
pub use write::*;
