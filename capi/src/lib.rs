//! `libaf`: ArrayFire 3.10's C ABI, on the public API of [`arrayfuse`].
//!
//! The headers in `include/` document the functions, and `docs/c-api.md` how they differ from ArrayFire's.
//!
//! Each module imports only those above it.
//!
//! | module | its job |
//! |---|---|
//! | `abi` | crossing the boundary: C types, dims, handles, checked parameters and error codes |
//! | `rules` | ArrayFire's dtypes, folds, random streams and formats, in terms of arrayfuse's operations |
//! | `functions` | the exports, by header |

#![allow(
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    reason = "the names are C's"
)]

mod abi;
mod functions;
mod rules;

pub use abi::{enums::*, types::*};
pub use functions::*;
