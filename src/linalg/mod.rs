//! Dense linear algebra: systems, factorisations, eigenvalues and what is made of them.
//!
//! The last two axes of an array are a matrix. The others are a *batch*, and broadcast. Every function is lazy,
//! works in a [`Program`](crate::Program), and can be differentiated.
//!
//! ```
//! use arrayfuse::{Array, linalg};
//!
//! let a = Array::from([[0.0f64, 2.0], [4.0, 0.0]]);
//! let x = linalg::solve(&a, Array::from([6.0, 8.0]))?;
//! assert_eq!(x.to_vec::<f64>()?, [2.0, 3.0]);
//! # Ok::<(), arrayfuse::Error>(())
//! ```
//!
//! Results are in `F32`, `F64`, `C32` or `C64`. Integers and `Bool` give `F64`, and half types `F32`.
//!
//! # Errors
//! A call returns [`Error::Shape`](crate::Error::Shape) if its arguments do not fit, and
//! [`Error::DType`](crate::Error::DType) or [`Error::Device`](crate::Error::Device) as elementwise operations do.
//!
//! A matrix whose values do not suit a function gives [`Error::Linalg`](crate::Error::Linalg) when the result, or any
//! array made from it, is *read*. Evaluating reports nothing, so that a GPU never waits to be asked. Each function says
//! which matrices it refuses. It accepts all others, and passes NaN on.

mod batch;
mod blocked;
mod call;
mod cholesky;
mod determinant;
mod eigen;
mod gaps;
mod launch;
mod least_squares;
mod lu;
mod parts;
mod products;
mod qr;
mod solve;
mod svd;
mod triangular;
mod tridiagonal;

pub use cholesky::cholesky;
pub use determinant::{det, slogdet};
pub use eigen::{eig, eigh, eigvals, eigvalsh};
pub use least_squares::{lstsq, matrix_rank, pinv};
pub use lu::{Lu, lu};
pub use products::{cross, matrix_power, outer, trace};
pub use qr::{qr, qr_full};
pub use solve::{inv, solve};
pub use svd::{svd, svd_full, svdvals};
pub use triangular::{Triangle, solve_triangular};
pub use tridiagonal::solve_tridiagonal;
