//! One SIMD loop for each elementwise instruction and dtype.
