//! [`arrayfuse`] on many processes, over your cluster's own MPI.
//!
//! `mpiexec` starts a copy of the program for each GPU, and each copy is a *rank*. A [`World`] is all the ranks,
//! and combines their arrays. A [`Grid`] gives each a block of one large array, and fetches the *halo*: the border
//! of its neighbours' values that a stencil needs.
//!
//! ```
//! use arrayfuse::{DType, Rng, s};
//! use arrayfuse_mpi::{Grid, Result, World};
//!
//! fn main() -> Result<()> {
//!     let world = World::init()?;
//!     let grid = Grid::new(&world, [1000], [true])?;
//!     let mut u = grid.block_of(&Rng::new(1).uniform([1000], DType::F32)?)?;
//!     for _ in 0..100 {
//!         let wide = grid.with_halo(&u, 1)?;
//!         u = 0.25 * (wide.slice(s![..-2])? + wide.slice(s![2..])?) + 0.5 * u;
//!     }
//!     println!("the hottest point has {}", world.all_max(&u.max(..)?)?);
//!     Ok(())
//! }
//! ```
//!
//! A call that communicates is *collective*: every rank must make it, in the same order. It evaluates its argument
//! at once, and succeeds on all ranks or gives all the same [`Error`].

#![warn(unreachable_pub, missing_debug_implementations)]
#![warn(clippy::missing_errors_doc, clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod error;
mod exchange;
mod grid;
mod link;
mod partition;
mod reduce;
mod region;
mod world;

pub use error::{Error, Result};
pub use grid::Grid;
/// The `rsmpi` crate, in the version whose communicators [`World::from`] takes.
pub use mpi;
pub use world::World;

/// Runs the programs in the manual as doctests, each as a job of one rank.
#[cfg(doctest)]
#[doc = include_str!("../../docs/distributed.md")]
struct Manual;
