//! GPU-first arrays for scientific computing.
//!
//! Write plain expressions on an [`Array`]. They are fused lazily into a few kernels, which run on
//! CUDA where there is a GPU and on SIMD threads where there is not.
//!
//! ```
//! use arrayfuse::{Array, DType, Result};
//!
//! fn main() -> Result<()> {
//!     let x = Array::linspace(-3.0, 3.0, 601, DType::F32)?;
//!     let hill = (-(x.square() + x.unsqueeze(1)?.square())).exp();
//!     let (dy, dx) = (hill.gradient(0)? / 0.01, hill.gradient(1)? / 0.01);
//!     let slope = dx.hypot(&dy).atan() * 57.29578; // nothing has run yet
//!     println!("steepest: {:.1} degrees", slope.max(..)?); // steepest: 40.6 degrees
//!     Ok(())
//! }
//! ```
//!
//! | to | see |
//! |---|---|
//! | make, combine and read arrays | [`Array`], [`s!`], [`einsum`], [`Rng`], [`npy`] |
//! | solve systems and factorise matrices | [`linalg`] |
//! | multiply by sparse matrices | [`sparse`] |
//! | differentiate | [`autodiff`] |
//! | compile once and run many times | [`Program`] |
//! | choose where they live | [`Device`], [`info`] |
//! | see what runs | [`explain`], [`profile`] |
//! | write bindings, or run your own kernels | [`raw`], [`save_bytes`] |
//! | handle failures | [`Error`] |
//!
//! # Features
//! | feature | adds |
//! |---|---|
//! | `ndarray` | `Array::try_from(view)` and `Array::to_ndarray`, for ndarray 0.17 |
//! | `approx` | `AbsDiffEq` and `RelativeEq`, for approx 0.5 |
//!
//! # Environment
//! | variable | meaning |
//! |---|---|
//! | `ARRAYFUSE_DEVICE` | `cpu`, `cuda` or `cuda:N`. Unset: the first usable GPU, else the CPU |
//! | `ARRAYFUSE_NVRTC` | the NVRTC library or its folder, in place of the search |
//! | `ARRAYFUSE_CACHE_DIR` | the kernel cache; default: the user's cache folder |
//! | `ARRAYFUSE_THREADS` | CPU threads; default: all that are available |

// Whatever is public stays so for good, and must be complete and able to grow.
#![warn(unreachable_pub, missing_debug_implementations)]
#![warn(clippy::missing_errors_doc, clippy::exhaustive_enums, clippy::exhaustive_structs)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("arrayfuse needs a 64-bit little-endian target");

mod array;
pub mod autodiff;
mod cache;
mod cpu_fallback;
mod cuda;
mod device;
mod dtype;
mod error;
mod exec;
mod graph;
mod interop;
mod kernel;
mod layout;
pub mod linalg;
pub mod npy;
mod ops;
mod origin;
mod plan;
mod process;
mod program;
pub mod raw;
mod save;
pub mod sparse;
mod trace;

pub use array::{
    Array, Axes, Axis, INFER, IntoShape, Keep, MAX_LEN, Operand, SliceItem,
    SliceItem::{Ellipsis, NewAxis},
    SliceRange,
};
pub use device::{Device, Info, Memory, Profile, info, profile};
pub use dtype::{DType, Element};
pub use error::{Error, Result};
pub use exec::Explanation;
pub use half::{bf16, f16};
pub use kernel::{BinaryOp, Connectivity, KernelInfo, Side, Target, UnaryOp};
pub use layout::MAX_RANK;
pub use num_complex::{Complex32, Complex64};
pub use ops::{Mode, Order, Pad, Replacement, Rng, einsum, eval, explain};
pub use program::{CompiledProgram, Dim, Parameters, Program, ProgramBuilder};
pub use save::save_bytes;

/// Runs the programs in the README and the docs as doctests.
#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../docs/laziness.md")]
    struct Laziness;
    #[doc = include_str!("../docs/autodiff.md")]
    struct Autodiff;
    #[doc = include_str!("../docs/programs.md")]
    struct Programs;
    #[doc = include_str!("../docs/linalg.md")]
    struct Linalg;
    #[doc = include_str!("../docs/sparse.md")]
    struct Sparse;
}
