//! The exported functions: one module for each C header.

mod algorithm;
mod arith;
mod array;
mod backend;
mod blas;
mod cuda;
mod data;
mod device;
mod event;
mod exception;
mod features;
mod image;
mod index;
mod internal;
mod lapack;
mod memory;
mod ml;
mod random;
mod signal;
mod sparse;
mod statistics;
mod util;
mod vision;

pub use algorithm::*;
pub use arith::*;
pub use array::*;
pub use backend::*;
pub use blas::*;
pub use cuda::*;
pub use data::*;
pub use device::*;
pub use event::*;
pub use exception::*;
pub use features::*;
pub use image::*;
pub use index::*;
pub use internal::*;
pub use lapack::*;
pub use memory::*;
pub use ml::*;
pub use random::*;
pub use signal::*;
pub use sparse::*;
pub use statistics::*;
pub use util::*;
pub use vision::*;

/// What nearly every module of functions needs.
mod prelude {
    pub use std::ffi::{c_int, c_uint};

    pub use arrayfuse::{Array, DType};

    pub(crate) use crate::abi::{
        export,
        failure::{ensure, fail},
    };
    pub use crate::{
        abi::{
            dims::{ColumnMajor, Dim, Dims, RANK, empty, positions},
            entry::Entry,
            enums::*,
            failure::Result,
            held::Held,
            param::FillDims,
            stored::Stored,
            types::*,
        },
        rules::dtypes,
    };
}
