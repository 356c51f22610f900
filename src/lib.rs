//! GPU-first arrays for scientific computing.
