//! Reading from a live handle, and writing to it.

use std::sync::Arc;

use arrayfuse::{Array, DType, raw};

use super::{
    active::localize,
    due::Due,
    entry::{ARRAYS, Entry, Parent},
    failure::Result,
    loans,
    stored::Stored,
    types::af_array,
};
use crate::rules::dims::{ColumnMajor, Dims};

/// A live handle with its array, on whichever device.
pub struct Held {
    pub handle: af_array,
    entry: Entry,
}

impl Held {
    pub fn new(handle: af_array) -> Result<Self> {
        Ok(Self { handle, entry: ARRAYS.with(handle, |entry| entry.clone())? })
    }

    /// The stored array, to be inspected. For `b8` its dtype may not be [`Self::dtype`].
    pub fn array(&self) -> &Array {
        &self.entry.stored.array
    }

    pub fn dtype(&self) -> DType {
        self.entry.stored.dtype()
    }

    pub fn dims(&self) -> Dims {
        self.array().dims()
    }

    /// Where the array lies in those that it is a part of, unless it is no part.
    pub fn parents(&self) -> Option<&[Parent]> {
        self.entry.parents.as_deref()
    }

    /// How many other handles and waiting operations use the array's memory.
    pub fn other_users(&self) -> usize {
        raw::placement(self.array()).users.saturating_sub(2)
    }

    /// The elements, to be read at once. What is kept or computed with comes from [`Self::value`].
    pub fn read(&self) -> &Stored {
        self.entry.due.iter().for_each(Due::note_use);
        &self.entry.stored
    }

    /// The elements, safe from C's later writes through a pointer.
    pub fn value(&self) -> Result<Stored> {
        self.part(Ok)
    }

    /// The [`value`](Self::value) of what `pick` takes from the array. No more than that is copied.
    pub fn part(&self, pick: impl FnOnce(Array) -> Result<Array>) -> Result<Stored> {
        self.read();
        self.pick(pick)
    }

    /// The [`value`](Self::value), on the current device.
    pub fn local(&self) -> Result<Stored> {
        self.value()?.map(localize)
    }

    /// The [`local`](Self::local) value, to be computed with.
    pub fn operand(&self) -> Result<Array> {
        self.local().map(Stored::into_operand)
    }

    /// The entry of another handle on the same array.
    pub fn retained(&self) -> Result<Entry> {
        self.view(Ok, self.entry.parents.clone())
    }

    /// The entry of a handle on a view of the array, which is computed when the array is.
    pub fn view(
        &self,
        pick: impl FnOnce(Array) -> Result<Array>,
        parents: Option<Arc<[Parent]>>,
    ) -> Result<Entry> {
        Ok(Entry { parents, ..Entry::new(self.pick(pick)?, self.entry.due.clone()) })
    }

    fn pick(&self, pick: impl FnOnce(Array) -> Result<Array>) -> Result<Stored> {
        let picked = self.entry.stored.clone().map(pick)?;
        if loans::is_lent(self.handle) {
            picked.map(|lent| loans::snapshot(&lent))
        } else {
            Ok(picked)
        }
    }

    /// Gives this handle, and no other, a new value. If it was a part of an array, it no longer is.
    pub fn store(self, value: Stored) -> Result<()> {
        self.replace(value, None)
    }

    /// Stores the result of a call for which this handle was the output. If it is a part of other
    /// arrays, their handles get the result in that part.
    pub fn store_output(self, result: Stored) -> Result<()> {
        let mut updates = Vec::new();
        for parent in self.parents().unwrap_or_default() {
            let Ok(held) = Self::new(parent.handle()) else { continue };
            let write = |whole, part| parent.region.assigned(whole, part);
            updates.push((held.local()?.zip(result.clone(), write)?, held));
        }
        for (value, held) in updates {
            held.update(value)?;
        }
        self.update(result)
    }

    fn update(mut self, value: Stored) -> Result<()> {
        let parents = self.entry.parents.take();
        self.replace(value, parents)
    }

    fn replace(self, value: Stored, parents: Option<Arc<[Parent]>>) -> Result<()> {
        let handle = self.handle;
        if loans::is_lent(handle) && loans::write_through(self.array(), &value)? {
            return ARRAYS.with(handle, |entry| entry.parents = parents);
        }
        drop(self);
        loans::end(handle);
        ARRAYS.replace(handle, Entry { parents, ..Entry::eager(value) }).map(Entry::discard)
    }
}
