//! ArrayFire's rules and formats, in terms of arrayfuse's operations. The exports share them.

pub mod archive;
pub mod borders;
pub mod convolution;
pub mod dtypes;
pub mod filters;
pub mod folds;
pub mod indices;
pub mod interpolation;
pub mod operands;
pub mod order;
pub mod runs;
pub mod scaling;
pub mod streams;
pub mod text;
pub mod windows;
