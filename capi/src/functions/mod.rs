//! The exported functions: one module for each C header.

mod array;
mod backend;
mod cuda;
mod device;
mod exception;
mod internal;
mod memory;
mod random;
mod util;

pub use array::*;
pub use backend::*;
pub use cuda::*;
pub use device::*;
pub use exception::*;
pub use internal::*;
pub use memory::*;
pub use random::*;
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
        abi::{enums::*, failure::Result, param::Held, types::*},
        rules::{
            dims::{ColumnMajor, Dim, Dims, FillDims, RANK, empty, positions},
            dtypes,
        },
    };
}
