//! The C functions, called as C would call them, on the device that `ARRAYFUSE_DEVICE` names.

#![allow(non_upper_case_globals, reason = "the names of the dtypes are C's")]

mod alone;
#[path = "../../../tests/suite/support/caps.rs"]
mod caps;
#[expect(dead_code, reason = "these tests need only part of it")]
#[path = "../../../tests/suite/support/dice.rs"]
mod dice;
mod lines;
#[path = "../../../tests/suite/support/mutator.rs"]
mod mutator;
mod support;

mod arith;
mod array;
mod blas;
mod booleans;
mod colour;
mod convolve;
mod data;
mod device;
mod events;
mod fft;
mod files;
mod forks;
mod geometry;
mod image_files;
mod image_filters;
mod index;
mod internal;
mod lapack;
mod magnitudes;
mod memory;
mod morphology;
mod parts;
mod random;
mod reductions;
mod scans;
mod signal;
mod sorting;
mod sparse;
mod statistics;
mod sync;
mod util;
mod vision;
