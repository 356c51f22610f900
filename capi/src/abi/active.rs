//! The device that a thread's calls run on.

use std::cell::RefCell;

use arrayfuse::{Array, Device};

use super::{
    enums::AF_ERR_ARR_BKND_MISMATCH,
    failure::{Result, ensure},
};

thread_local! {
    /// Empty until the thread chooses, so that no call opens the default device without need.
    static CHOSEN: RefCell<Option<Device>> = const { RefCell::new(None) };
}

/// Makes `device` the one for this thread's later calls.
pub fn choose(device: Device) {
    CHOSEN.set(Some(device));
}

/// Goes back to the process's default device.
pub fn reset() {
    CHOSEN.set(None);
}

/// Runs `body` with the thread's choice as [`Device::current`].
pub(super) fn scope<T>(body: impl FnOnce() -> T) -> T {
    match CHOSEN.with_borrow(Clone::clone) {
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
