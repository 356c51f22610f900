//! The library through its public API, on whichever device `ARRAYFUSE_DEVICE` picks.
//!
//! It is one binary so that it links once. Tests that need more than Rust are ignored by default,
//! with the reason; `scripts/test` runs them.

mod autodiff;
mod convolve;
mod create;
mod derivative_rules;
mod derivative_tails;
mod devices;
mod differential;
mod display;
mod driverless;
mod einsum;
mod elementwise;
mod errors;
mod examples;
mod file_fuzz;
mod files;
mod forks;
mod fourier;
mod fusion;
mod gather;
mod gradient;
mod guard_pages;
mod hard_cases;
mod histograms;
mod laziness;
mod limits;
mod matmul;
mod order;
mod out_of_memory;
mod peak_memory;
mod planning;
mod powers;
mod programs;
mod random;
mod ranks;
mod raw;
mod rearrange;
mod reduce;
mod reference_data;
mod released_files;
mod saving;
mod scaling;
mod searching;
mod simulated;
mod sorting;
mod statistics;
mod stencils;
mod support;
mod surface;
mod teardown;
mod threads;
mod updates;
mod views;
