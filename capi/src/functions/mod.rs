//! The exported functions: one module for each C header.

mod algorithm;
mod arith;
mod array;
mod backend;
mod blas;
mod cuda;
mod data;
mod device;
mod exception;
mod image;
mod index;
mod internal;
mod lapack;
mod memory;
mod random;
mod statistics;
mod util;

pub use algorithm::*;
pub use arith::*;
pub use array::*;
pub use backend::*;
pub use blas::*;
pub use cuda::*;
pub use data::*;
pub use device::*;
pub use exception::*;
pub use image::*;
pub use index::*;
pub use internal::*;
pub use lapack::*;
pub use memory::*;
pub use random::*;
pub use statistics::*;
pub use util::*;

/// What nearly every module of functions needs.
mod prelude {
    pub use std::ffi::{c_int, c_uint};

    pub use arrayfuse::{Array, DType};

    pub(crate) use crate::abi::{
        export,
        failure::{ensure, fail},
    };
    pub use crate::{
        abi::{entry::Entry, enums::*, failure::Result, held::Held, stored::Stored, types::*},
        rules::{
            dims::{ColumnMajor, Dim, Dims, FillDims, RANK, empty, positions},
            dtypes,
        },
    };
}
