//! What a binding can set for the whole process.

use std::path::PathBuf;

use crate::{
    cuda,
    device::{self, Device},
    process,
};

/// The folder in which compiled GPU kernels are kept: the last one given to [`set_cache_folder`],
/// else `ARRAYFUSE_CACHE_DIR`, else one in the user's cache folder, if there is any.
pub fn cache_folder() -> Option<PathBuf> {
    cuda::cache_folder()
}

/// Keeps the GPU kernels that this process compiles from now on in `folder`, and looks for them there.
pub fn set_cache_folder(folder: impl Into<PathBuf>) {
    cuda::set_cache_folder(folder.into());
}

/// Has the search for NVRTC look in `folder` before the usual places. It may hold the library, or be a toolkit
/// or a `site-packages` folder. Call this before a GPU is first used. `ARRAYFUSE_NVRTC` still replaces the search.
pub fn add_nvrtc_folder(folder: impl Into<PathBuf>) {
    cuda::add_nvrtc_folder(folder.into());
}

/// Gives this process its share of a host on which others of the same job run, and returns its default device.
///
/// `turn` is its number among them, from 0. Its default GPU becomes that number modulo the count of GPUs, and at most
/// `threads` threads compute on the CPU. `ARRAYFUSE_THREADS` overrules that, as does an `ARRAYFUSE_DEVICE` of `cpu` or
/// `cuda:N`. Arrays that were made earlier stay where they are.
pub fn share_host(turn: usize, threads: usize) -> Device {
    process::host::set_max_threads(threads);
    device::take_turn(turn)
}
