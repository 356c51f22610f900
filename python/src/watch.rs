//! What happens to cells inside a function that is differentiated or recorded.
//!
//! Python's arrays are changed in place, and a function may reach any of them. So what it must not leave behind,
//! or must not do, is found by watching.

use std::{
    cell::RefCell,
    collections::HashMap,
    mem,
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
};

use crate::{
    cell::Cell,
    error::{Result, fail},
};

thread_local! {
    /// Whether there is anything to note. Every operation asks.
    static IS_WATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
    static WATCH: RefCell<Watch> = RefCell::default();
}

#[derive(Default)]
struct Watch {
    /// How many derivatives are being taken, one inside another.
    depth: usize,
    /// The cells that were made or written meanwhile, and so may have a history.
    touched: Cells,
    recording: Option<Recording>,
    /// The checkpoints that are being called, outermost first.
    checkpoints: Vec<Recording>,
}

#[derive(Default)]
struct Recording {
    made: Cells,
    captured: Cells,
}

/// Some cells by address, each with the count of its writes when it was added. They are not kept alive.
#[derive(Default)]
pub struct Cells(HashMap<usize, (Weak<Cell>, u64)>);

impl Cells {
    fn add(&mut self, cell: &Arc<Cell>) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, (cell, _)| cell.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        let entry = || (Arc::downgrade(cell), cell.writes.load(Relaxed));
        self.0.entry(Arc::as_ptr(cell).addr()).or_insert_with(entry);
    }

    pub fn has(&self, cell: &Arc<Cell>) -> bool {
        self.0.contains_key(&Arc::as_ptr(cell).addr())
    }

    /// Whether any has been written since it was added.
    pub fn have_changed(&self) -> bool {
        let has_changed = |(cell, writes): &(Weak<Cell>, u64)| {
            cell.upgrade().is_some_and(|cell| cell.writes.load(Relaxed) != *writes)
        };
        self.0.values().any(has_changed)
    }
}

fn update<T>(change: impl FnOnce(&mut Watch) -> T) -> T {
    WATCH.with_borrow_mut(|watch| {
        let outcome = change(watch);
        IS_WATCHING.set(watch.depth > 0 || watch.recording.is_some());
        outcome
    })
}

#[inline]
pub fn note_new(cell: &Arc<Cell>) {
    if IS_WATCHING.get() {
        update(|watch| {
            if watch.depth > 0 {
                watch.touched.add(cell);
            }
            for recording in watch.recording.iter_mut().chain(&mut watch.checkpoints) {
                recording.made.add(cell);
            }
        });
    }
}

#[inline]
pub fn note_read(cell: &Arc<Cell>) {
    if IS_WATCHING.get() {
        update(|watch| {
            for recording in watch.recording.iter_mut().chain(&mut watch.checkpoints) {
                if !recording.made.has(cell) {
                    recording.captured.add(cell);
                }
            }
        });
    }
}

/// Comes before the write, which it may refuse.
#[inline]
pub fn note_write(cell: &Arc<Cell>) -> Result<()> {
    if IS_WATCHING.get() {
        update(|watch| -> Result<()> {
            if watch.recording.as_ref().is_some_and(|recording| !recording.made.has(cell)) {
                fail!(
                    PyTypeError,
                    "a compiled function cannot write to an array from outside it; pass that as an argument"
                );
            }
            if watch.depth > 0 {
                watch.touched.add(cell);
            }
            // What a checkpoint writes before it reads is its scratch space.
            watch.checkpoints.iter_mut().for_each(|checkpoint| checkpoint.made.add(cell));
            Ok(())
        })?;
    }
    cell.writes.fetch_add(1, Relaxed);
    Ok(())
}

/// How many derivatives this thread is taking.
pub fn depth() -> usize {
    WATCH.with_borrow(|watch| watch.depth)
}

/// Runs part of a derivative. Once the outermost has ended, no cell has a history.
pub fn differentiating<T>(body: impl FnOnce() -> T) -> T {
    struct Leave;

    impl Drop for Leave {
        fn drop(&mut self) {
            let touched = update(|watch| {
                watch.depth -= 1;
                if watch.depth == 0 { mem::take(&mut watch.touched) } else { Cells::default() }
            });
            touched.0.values().filter_map(|(cell, _)| cell.upgrade()).for_each(|it| it.detach());
        }
    }

    update(|watch| watch.depth += 1);
    let _leave = Leave;
    body()
}

/// Runs a checkpoint's function. It also gives the cells from outside which that has read.
pub fn checkpointing<T>(body: impl FnOnce() -> T) -> (T, Cells) {
    struct Leave;

    impl Drop for Leave {
        fn drop(&mut self) {
            update(|watch| watch.checkpoints.pop());
        }
    }

    update(|watch| watch.checkpoints.push(Recording::default()));
    let _leave = Leave;
    (
        body(),
        update(|watch| watch.checkpoints.last_mut().map(mem::take)).unwrap_or_default().captured,
    )
}

pub fn is_recording() -> bool {
    WATCH.with_borrow(|watch| watch.recording.is_some())
}

/// Runs a function that is being recorded. It also gives the cells from outside which that has read.
pub fn recording<T>(body: impl FnOnce() -> T) -> (T, Cells) {
    struct Restore(Option<Recording>);

    impl Drop for Restore {
        fn drop(&mut self) {
            update(|watch| watch.recording = self.0.take());
        }
    }

    let _restore = Restore(update(|watch| watch.recording.replace(Recording::default())));
    (body(), update(|watch| watch.recording.take()).unwrap_or_default().captured)
}
