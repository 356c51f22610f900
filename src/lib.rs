//! GPU-first arrays for scientific computing.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("arrayfuse needs a 64-bit little-endian target");

mod cpu_fallback;
mod cuda;
mod dtype;
mod error;
mod kernel;
mod layout;

pub use dtype::{DType, Element};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use kernel::{BinaryOp, KernelInfo, Target, UnaryOp};
pub use num_complex::{Complex32, Complex64};
