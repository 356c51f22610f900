//! The CUDA back end.

mod driver;
