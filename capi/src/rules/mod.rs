//! ArrayFire's rules for dims and dtypes, in terms of arrayfuse's.

pub mod dims;
pub mod dtypes;
