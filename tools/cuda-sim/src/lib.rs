//! A stand-in CUDA driver that interprets PTX a warp at a time, and is stricter than hardware.
//!
//! `docs/simulator.md` is the manual. Each module imports only those below it:
//!
//! | module | job |
//! |---|---|
//! | [`api`] | the exported driver functions |
//! | `driver` | devices, contexts, handles, pools and launch limits |
//! | `isa` | what each instruction means: turns PTX into a runnable kernel |
//! | `machine` | runs a kernel: grids, barriers, divergence and registers |
//! | `ptx` | parses text, resolves names and inlines calls |
//! | `memory` | the state spaces, with their checks and counts |

pub mod api;
mod driver;
mod error;
mod isa;
mod lanes;
mod machine;
mod memory;
mod ptx;
mod settings;

pub use error::{Status, last_report};
