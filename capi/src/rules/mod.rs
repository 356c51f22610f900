//! ArrayFire's rules for dims and dtypes, in terms of arrayfuse's.

pub mod archive;
pub mod dims;
pub mod dtypes;
pub mod streams;
pub mod text;
pub mod windows;
