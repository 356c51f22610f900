//! Locks that a forked child never finds held.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use super::fork::{self, Deferral};

/// A mutex for state that a forked child goes on using, such as a binding's table of handles.
///
/// A `fork` waits until no other thread holds one, so the child finds each of them free and its
/// data whole. It is never poisoned.
///
/// ```
/// use arrayfuse::raw::ForkSafeMutex;
///
/// static HANDLES: ForkSafeMutex<Vec<u32>> = ForkSafeMutex::new(Vec::new());
/// HANDLES.lock().push(7);
/// assert_eq!(*HANDLES.lock(), [7]);
/// ```
#[derive(Default)]
pub struct ForkSafeMutex<T>(Mutex<T>);

/// The sole use of what a [`ForkSafeMutex`] holds.
pub struct ForkSafeGuard<'a, T> {
    guard: MutexGuard<'a, T>,
    /// Declared last, so that it ends after the lock is let go.
    _deferral: Deferral,
}

impl<T> ForkSafeMutex<T> {
    /// A mutex that nobody holds.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Waits until no other thread holds the mutex, and takes it.
    #[inline]
    pub fn lock(&self) -> ForkSafeGuard<'_, T> {
        let _deferral = fork::defer();
        ForkSafeGuard { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _deferral }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<ForkSafeGuard<'_, T>> {
        let _deferral = fork::defer();
        Some(ForkSafeGuard { guard: self.0.try_lock().ok()?, _deferral })
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for ForkSafeGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for ForkSafeGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

impl<T: fmt::Debug> fmt::Debug for ForkSafeMutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let _deferral = fork::defer();
        self.0.fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for ForkSafeGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.guard.fmt(f)
    }
}

/// A [`LazyLock`](std::sync::LazyLock) that a forked child never finds half made.
pub(crate) struct ForkSafeLazy<T> {
    value: OnceLock<T>,
    make: fn() -> T,
}

impl<T> ForkSafeLazy<T> {
    pub(crate) const fn new(make: fn() -> T) -> Self {
        Self { value: OnceLock::new(), make }
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        self.value.get().unwrap_or_else(|| {
            let _deferral = fork::defer();
            self.value.get_or_init(self.make)
        })
    }
}
