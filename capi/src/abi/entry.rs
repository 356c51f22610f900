//! What an array's handle stands for.

use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use arrayfuse::raw::Storage;

use super::{
    due::Due, enums::AF_ERR_INVALID_ARRAY, handles::Table, parts::Region, pattern::Pattern,
    stored::Stored, types::af_array,
};

/// Every array that C holds. Each has rank 4: ArrayFire's dims, reversed.
pub static ARRAYS: Table<Entry> = Table::new("array", 0xA7, AF_ERR_INVALID_ARRAY);

#[derive(Clone)]
pub struct Entry {
    pub stored: Stored,
    /// For a sparse matrix, where its entries are. What is stored is then their values.
    pub pattern: Option<Arc<Pattern>>,
    pub due: Option<Due>,
    /// For a part that sequences selected, where it lies in each array that it came from.
    pub parents: Option<Arc<[Parent]>>,
    /// Equal for an array, its retained handles and its windows, which in ArrayFire have one
    /// memory. Here copies and other views may use that memory too, but are not of the family.
    pub family: u64,
    pub loan: Option<Loan>,
}

/// How C has been given the address of a handle's memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Loan {
    /// No other handle is on that memory.
    Sole,
    /// The handle's family is on it too.
    Shared,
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
        Self::new(stored.into(), true)
    }

    /// A result of the running call, which ArrayFire would put off too.
    pub fn lazy(stored: impl Into<Stored>) -> Self {
        Self::new(stored.into(), false)
    }

    fn new(stored: Stored, is_eager: bool) -> Self {
        static FAMILIES: AtomicU64 = AtomicU64::new(0);
        let due = Due::of_result(&stored.array, is_eager);
        Self {
            stored,
            pattern: None,
            due,
            parents: None,
            family: FAMILIES.fetch_add(1, Relaxed),
            loan: None,
        }
    }

    pub fn owes(&self) -> bool {
        self.due.as_ref().and_then(Due::owed).is_some()
    }

    /// Whether the two are of one family, and still on one memory. `self` is evaluated.
    pub fn is_kin(&self, other: &Self) -> bool {
        self.family == other.family
            && Storage::of(&self.stored.array) == Storage::of(&other.stored.array)
    }
}
