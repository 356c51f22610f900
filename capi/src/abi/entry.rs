//! What an array's handle stands for.

use std::{ptr, sync::Arc};

use super::{
    due::Due, enums::AF_ERR_INVALID_ARRAY, handles::Table, stored::Stored, types::af_array,
};
use crate::rules::parts::Region;

/// Every array that C holds. Each has rank 4: ArrayFire's dims, reversed.
pub static ARRAYS: Table<Entry> = Table::new("array", 0xA7, AF_ERR_INVALID_ARRAY);

#[derive(Clone)]
pub struct Entry {
    pub stored: Stored,
    pub due: Option<Due>,
    /// For a part that sequences selected, where it lies in each array that it came from.
    pub parents: Option<Arc<[Parent]>>,
    /// Whether C has been given the address of memory that this handle shares with others.
    pub is_exposed: bool,
}

#[derive(Clone, Copy)]
pub struct Parent {
    handle: usize,
    pub region: Region,
}

impl Parent {
    pub fn new(handle: af_array, region: Region) -> Self {
        Self { handle: handle.addr(), region }
    }

    /// It may have been released since.
    pub fn handle(&self) -> af_array {
        ptr::without_provenance_mut(self.handle)
    }
}

impl Entry {
    /// A result of the running call, which ArrayFire would compute at once.
    pub fn eager(stored: impl Into<Stored>) -> Self {
        Self::new(stored.into(), Due::of_result(true))
    }

    /// A result of the running call, which ArrayFire would put off too.
    pub fn lazy(stored: impl Into<Stored>) -> Self {
        Self::new(stored.into(), Due::of_result(false))
    }

    pub fn new(stored: Stored, due: Option<Due>) -> Self {
        Self { stored, due, parents: None, is_exposed: false }
    }

    /// Ends an entry that has left the table.
    pub fn discard(self) {
        if let Some(due) = self.due {
            due.discard(&self.stored.array);
        }
    }
}
