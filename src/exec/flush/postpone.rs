//! Putting a flush off until the caller has let go of its own locks.

use std::cell::Cell;

use super::{release, shorten};

/// Work that the library would by now have started unasked. Run it on the thread that was given it.
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "graphs and their memory grow without bound unless flushes run"]
pub struct Flush {
    pub(super) shorten: bool,
    pub(super) release: bool,
}

thread_local! {
    /// What has fallen due so far, while flushes are postponed.
    static POSTPONED: Cell<Option<Flush>> = const { Cell::new(None) };
}

/// Runs `body`, in which lazy operations evaluate nothing, and gives the flush that has fallen due, if any.
///
/// It lets a binding build a few operations under an interpreter's lock, and release that only for real work.
#[inline]
pub fn postpone_flush<T>(body: impl FnOnce() -> T) -> (T, Option<Flush>) {
    struct Restore(Option<Flush>);

    impl Drop for Restore {
        fn drop(&mut self) {
            POSTPONED.set(self.0);
        }
    }

    let _restore = Restore(POSTPONED.replace(Some(Flush::default())));
    (body(), POSTPONED.get().filter(|flush| flush.is_due()))
}

impl Flush {
    pub(super) fn is_due(self) -> bool {
        self.shorten || self.release
    }

    /// Evaluates what is due. Within [`postpone_flush`], it joins the flush that that call will give.
    pub fn run(self) {
        if let Some(earlier) = POSTPONED.get() {
            let (shorten, release) =
                (earlier.shorten || self.shorten, earlier.release || self.release);
            return POSTPONED.set(Some(Self { shorten, release }));
        }
        if self.shorten {
            shorten::shorten();
        }
        if self.release {
            release::release();
        }
    }
}
