//! The driver, NVRTC, the kernel cache and the memory pool.
//!
//! Both libraries are loaded at run time, and neither they nor a device's context is ever torn
//! down, so that arrays may be dropped, and work may be in flight, while the process exits.

mod api;
mod cache;
mod chain;
mod compiler;
mod context;
mod event;
mod exit;
mod functions;
mod gpu;
mod lanes;
mod memory;
mod module;
mod nvrtc;
mod pool;
mod recent;
mod release;
mod search;
mod spares;
mod staging;
#[cfg(test)]
mod tests;
mod threads;

use std::fmt;

pub(crate) use cache::{cache_folder, set_cache_folder};
pub(crate) use chain::Chain;
#[cfg(test)]
pub(crate) use compiler::assemble;
pub(crate) use gpu::{Gpu, Limits};
pub(crate) use module::{Function, Geometry};
pub(crate) use nvrtc::Image;
pub(crate) use recent::Recent;
pub(crate) use search::add_nvrtc_folder;
pub(crate) use threads::side_by_side;

use crate::error::{Error, Result};

/// A CUDA release, as its major and minor numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version(u32, u32);

impl Version {
    /// The oldest driver and NVRTC that will do.
    const OLDEST: Self = Self(12, 0);
    /// The first driver that launches on a stream whose device is not the current one.
    const UNBOUND_LAUNCHES: Self = Self(13, 0);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The number of GPUs that the driver shows, usable or not. Without a driver it is an error.
pub(crate) fn device_count() -> Result<usize> {
    let driver = api::driver().map_err(|reason| Error::device("cuda", reason))?;
    Ok(driver.devices)
}

/// Starts the driver on behalf of a GPU, whose error it is if that fails.
pub(crate) fn start_driver(ordinal: usize) -> Result<()> {
    api::driver().map(drop).map_err(|missing| gpu::unusable(ordinal, missing.into()))
}

/// A GPU's major and minor numbers, if the driver shows it.
pub(crate) fn compute_capability(ordinal: usize) -> Option<(u32, u32)> {
    Limits::of(ordinal).ok().map(|limits| limits.compute_capability)
}

/// Whether the machine seems meant to use a GPU: it has a driver, which either shows one or is
/// broken. A driver with no card does not count, nor does a toolkit's stub unless it has taken the
/// driver's own name.
pub(crate) fn driver_present() -> bool {
    api::driver().map_or_else(|missing| missing.is_fault(), |driver| driver.devices > 0)
}

/// What was found of the driver, NVRTC and the cache, or why not: one line for each.
pub(crate) fn report() -> String {
    let driver = api::driver();
    let version = driver.ok().map(|driver| driver.version);
    let first_gpu = Limits::of(0).ok().map(|limits| limits.architecture());
    let driver = match driver {
        Ok(driver) => format!("CUDA {}, {} GPU(s)", driver.version, driver.devices),
        Err(missing) => missing.to_string(),
    };
    let nvrtc = if api::is_inherited() {
        "not looked for after a fork".to_owned()
    } else {
        compiler::find(version, first_gpu).map_or_else(|reason| reason, |nvrtc| nvrtc.to_string())
    };
    let cache = match cache_folder() {
        Some(folder) => folder.display().to_string(),
        None => "none, as the user has no cache folder; set ARRAYFUSE_CACHE_DIR".to_owned(),
    };
    format!("driver: {driver}\nNVRTC: {nvrtc}\nkernel cache: {cache}")
}
