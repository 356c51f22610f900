//! Stopping an evaluation between two kernels, as an interpreter does on Ctrl-C.

use std::cell::Cell;

use crate::error::{Error, Result};

thread_local! {
    static IS_INTERRUPTED: Cell<Option<fn() -> bool>> = const { Cell::new(None) };
}

/// Runs `body`, and asks `is_interrupted` before each kernel that it would launch on this thread.
///
/// If the answer is true, that evaluation gives [`Error::Interrupted`]. What it had not reached is still
/// lazy, so a later read goes on from there. The library holds no lock while it asks.
///
/// ```
/// use arrayfuse::{Array, Error, raw};
///
/// let x = Array::from([1, 2]) + 1;
/// assert!(matches!(raw::interruptible(|| true, || x.eval()), Err(Error::Interrupted)));
/// assert_eq!(x.to_vec::<i32>()?, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub fn interruptible<T>(is_interrupted: fn() -> bool, body: impl FnOnce() -> T) -> T {
    struct Restore(Option<fn() -> bool>);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_INTERRUPTED.set(self.0);
        }
    }

    let _restore = Restore(IS_INTERRUPTED.replace(Some(is_interrupted)));
    body()
}

#[inline]
pub(super) fn check() -> Result<()> {
    match IS_INTERRUPTED.get() {
        Some(is_interrupted) if is_interrupted() => Err(Error::Interrupted),
        _ => Ok(()),
    }
}
