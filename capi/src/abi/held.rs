//! Reading from a live handle, and writing to it.

use std::sync::Arc;

use arrayfuse::{
    Array, DType,
    raw::{self, Storage},
};

use super::{
    active::localize,
    dims::{ColumnMajor, Dims},
    entry::{ARRAYS, Entry, Loan, Parent},
    enums::AF_ERR_ARG,
    failure::{Result, ensure},
    loans,
    parts::Region,
    pending,
    stored::Stored,
    types::af_array,
};

/// A live handle with its array, on whichever device.
pub struct Held {
    pub handle: af_array,
    entry: Entry,
}

impl Held {
    /// Refuses a sparse matrix, and so does every function that does not ask for one.
    pub fn new(handle: af_array) -> Result<Self> {
        let held = Self::of_any_storage(handle)?;
        ensure!(
            held.entry.pattern.is_none(),
            AF_ERR_ARG,
            "the array is sparse; call af_sparse_to_dense"
        );
        Ok(held)
    }

    pub(super) fn of_any_storage(handle: af_array) -> Result<Self> {
        Ok(Self { handle, entry: ARRAYS.with(handle, |entry| entry.clone())? })
    }

    /// The handle's entry, as it was when this was made.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// The stored array, to be inspected. For `b8` its dtype may not be [`Self::dtype`].
    pub fn array(&self) -> &Array {
        &self.entry.stored.array
    }

    pub fn dtype(&self) -> DType {
        self.entry.stored.dtype()
    }

    pub fn dims(&self) -> Dims {
        self.entry.pattern.as_ref().map_or_else(|| self.array().dims(), |pattern| pattern.dims)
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
        self.entry.due.iter().for_each(|due| due.note_use(self.array()));
        &self.entry.stored
    }

    /// The elements, safe from C's later writes through a pointer.
    pub fn value(&self) -> Result<Stored> {
        self.part(Ok)
    }

    /// The [`value`](Self::value) of what `pick` takes from the array. No more than that is copied.
    pub fn part(&self, pick: impl FnOnce(Array) -> Result<Array>) -> Result<Stored> {
        self.detached(self.read().clone().map(pick)?)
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

    /// The entry of another handle in the array's family, which is computed when the array is.
    pub fn view(
        &self,
        pick: impl FnOnce(Array) -> Result<Array>,
        parents: Option<Arc<[Parent]>>,
    ) -> Result<Entry> {
        let picked = self.entry.stored.clone().map(pick)?;
        let loan = self.entry.loan.filter(|&loan| {
            loan == Loan::Shared && Storage::of(&picked.array) == Storage::of(self.array())
        });
        let stored = if loan.is_some() { picked } else { self.detached(picked)? };
        let (pattern, due) = (self.entry.pattern.clone(), self.entry.due.clone());
        Ok(Entry { stored, pattern, due, parents, family: self.entry.family, loan })
    }

    /// What was `picked` from the array, copied if C may write to it.
    fn detached(&self, picked: Stored) -> Result<Stored> {
        match self.entry.loan {
            Some(_) => picked.map(|lent| loans::snapshot(&lent)),
            None => Ok(picked),
        }
    }

    /// The [`operand`](Self::operand) that [`store_output`](Self::store_output) will overwrite. For
    /// a part, that is what its outermost parent has there now.
    pub fn output_operand(&self) -> Result<Array> {
        let Some((parent, region)) = self.live_parents().pop() else { return self.operand() };
        self.read();
        parent.part(|whole| region.taken(&whole))?.map(localize).map(Stored::into_operand)
    }

    /// The arrays that this is still a part of, from the nearest outwards, with its place in each.
    fn live_parents(&self) -> Vec<(Self, Region)> {
        let mut live = Vec::new();
        for parent in self.parents().unwrap_or_default() {
            let Ok(held) = Self::new(parent.handle()) else { continue };
            // A parent that has become an array of its own no longer leads to the further ones.
            let is_outermost = held.parents().is_none();
            live.push((held, parent.region));
            if is_outermost {
                break;
            }
        }
        live
    }

    /// Gives this handle, and no other, a new value. If it was a part of an array, it no longer is.
    pub fn store(self, value: Stored) -> Result<()> {
        let stays = self.entry.loan == Some(Loan::Sole);
        self.replace(value, None, stays)
    }

    /// As [`store`](Self::store), but memory that is lent to a whole family is written too.
    pub fn overwrite(self, value: Stored) -> Result<()> {
        let stays = self.entry.loan.is_some();
        self.replace(value, None, stays)
    }

    /// Stores the result of a call for which this handle was the output. If it is a part of other
    /// arrays, their handles get the result in that part.
    pub fn store_output(self, result: Stored) -> Result<()> {
        let mut updates = Vec::new();
        for (held, region) in self.live_parents() {
            let write = |whole, part| region.assigned(whole, part);
            updates.push((held.local()?.zip(result.clone(), write)?, held));
        }
        for (value, held) in updates {
            held.update(value)?;
        }
        self.update(result)
    }

    fn update(mut self, value: Stored) -> Result<()> {
        let (parents, stays) = (self.entry.parents.take(), self.entry.loan.is_some());
        self.replace(value, parents, stays)
    }

    /// If the handle `stays` on its lent memory, the value goes there, provided that it fits.
    fn replace(self, value: Stored, parents: Option<Arc<[Parent]>>, stays: bool) -> Result<()> {
        let handle = self.handle;
        if stays && loans::write_through(self.array(), &value)? {
            return ARRAYS.with(handle, |entry| entry.parents = parents);
        }
        drop(self);
        pending::replace(handle, Entry { parents, ..Entry::eager(value) })
    }
}
