//! The device that a thread's calls run on.

use std::cell::RefCell;

use arrayfuse::{Array, Device, raw};

use super::{
    defaults,
    enums::AF_ERR_ARR_BKND_MISMATCH,
    failure::{Result, ensure},
};

thread_local! {
    /// Empty until the thread chooses, so that no call opens the default device without need.
    static CHOSEN: RefCell<Option<Device>> = const { RefCell::new(None) };
}

/// Makes `device` the one for this thread's later calls, and for the thread's own CUDA code.
pub fn choose(device: Device) -> Result<()> {
    make_context_current(&device)?;
    CHOSEN.set(Some(device));
    Ok(())
}

/// Makes a GPU's primary context the thread's current one. For the CPU it does nothing.
pub fn make_context_current(device: &Device) -> Result<()> {
    Ok(raw::stream(device).map(drop)?)
}

/// Goes back to the process's default device.
pub fn reset() {
    CHOSEN.set(None);
}

/// Runs `body` with the thread's choice as [`Device::current`].
pub(super) fn scope<T>(body: impl FnOnce() -> T) -> T {
    match CHOSEN.with_borrow(Clone::clone).or_else(defaults::device) {
        Some(device) => device.scope(body),
        None => body(),
    }
}

/// `array` on the current device. As in ArrayFire, it moves between GPUs but not between back ends.
pub fn localize(array: Array) -> Result<Array> {
    let (home, current) = (array.device(), Device::current());
    if home == current {
        return Ok(array);
    }
    ensure!(
        home.is_cuda() == current.is_cuda(),
        AF_ERR_ARR_BKND_MISMATCH,
        "the array is on {home}, but {current} is active; call af_set_backend"
    );
    Ok(array.to(&current)?)
}
