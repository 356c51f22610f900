//! Bytes, pointers and streams: for language bindings, and for running your own kernels on arrays.
//!
//! `examples/custom_kernel.rs` launches a hand-written CUDA kernel through this module.

mod bytes;
mod pointers;
mod random;
mod settings;
mod storage;
mod views;

pub use bytes::{from_bytes, read_bytes, to_bytes};
pub use pointers::{Lock, from_foreign, lock, stream};
pub use random::philox;
pub use settings::{add_nvrtc_folder, cache_folder, set_cache_folder, share_host};
pub use storage::{Placement, Storage, placement, reread, row_major};
pub use views::{
    assign_strided, check_indices, known_range, set_apart, shares_memory, slice, strided,
};

pub use crate::{
    device::Profiler,
    exec::{
        flush::{Flush, postpone_flush},
        interrupt::interruptible,
    },
    process::{ForkSafeGuard, ForkSafeMutex},
};
