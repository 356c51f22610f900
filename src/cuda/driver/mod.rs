//! The driver, NVRTC, the kernel cache and the memory pool.
