//! Keeping work that is repeated on purpose apart from the original.
//!
//! A checkpoint computes its values a second time so that the first need not be kept. A snapshot would find
//! the two equal, and merge them. So each node notes which rerun made it, and only nodes of the same one merge.

use std::{
    cell::Cell,
    sync::atomic::{AtomicU16, Ordering::Relaxed},
};

/// Tells one rerun from the next. The default is for all other work. The numbers wrap around, which is
/// harmless, as merging changes no value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Rerun(u16);

thread_local! {
    static CURRENT: Cell<Rerun> = const { Cell::new(Rerun(0)) };
}

impl Rerun {
    #[inline]
    pub(super) fn current() -> Self {
        CURRENT.get()
    }

    /// Calls `body`, whose nodes then merge only with one another.
    pub(crate) fn scope<T>(body: impl FnOnce() -> T) -> T {
        static COUNT: AtomicU16 = AtomicU16::new(1);
        struct Restore(Rerun);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }

        let _restore = Restore(CURRENT.replace(Self(COUNT.fetch_add(1, Relaxed).max(1))));
        body()
    }
}
