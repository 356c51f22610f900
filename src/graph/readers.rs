//! The small nodes that read an array which is being updated in a loop.
//!
//! While one of them is lazy it holds that state of the array, and the next update must copy it all.

use std::{
    mem,
    sync::{Arc, Weak},
};

use super::Node;
use crate::process::ForkSafeMutex;

/// Whether `part` elements are so few that touching `whole` for their sake is out of proportion.
pub(crate) fn is_sliver(part: usize, whole: usize) -> bool {
    const RATIO: usize = 16;
    (1..=whole / RATIO).contains(&part)
}

/// The nodes that are made from one node, and are slivers beside it.
#[derive(Default)]
pub(crate) struct Readers(ForkSafeMutex<Vec<Weak<Node>>>);

impl Readers {
    pub(super) fn add(&self, reader: &Arc<Node>) {
        let mut readers = self.0.lock();
        if readers.len() == readers.capacity() {
            readers.retain(|reader| reader.upgrade().is_some_and(|node| node.buffer().is_none()));
            // Room for as many again, so that adding takes constant time on average.
            let waiting = readers.len();
            readers.reserve(waiting);
        }
        readers.push(Arc::downgrade(reader));
    }

    /// Removes them all, and returns those that are still held.
    pub(crate) fn take(&self) -> Vec<Weak<Node>> {
        let mut readers = mem::take(&mut *self.0.lock());
        readers.retain(|reader| reader.strong_count() > 0);
        readers
    }
}
