//! `af/lapack.h`: factorisations, solvers and norms.
//!
//! An array holds its matrix transposed. Where a result does not simply transpose with its
//! operand, `.t()` gives the matrix as a view, and turns the result back.

mod cholesky;
mod factors;
mod matrix;
mod measures;
mod pivots;
mod reflectors;
mod solvers;
mod svd;

pub use cholesky::*;
pub use factors::*;
pub use measures::*;
pub use solvers::*;
pub use svd::*;
