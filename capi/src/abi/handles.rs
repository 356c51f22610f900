//! Handles: generation-tagged tickets, so that a null, released or made-up one is only an error.

use std::{ffi::c_void, ptr};

use arrayfuse::raw::ForkSafeMutex;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

use super::{
    enums::{AF_ERR_ARG, af_err},
    failure::{Failure, Result},
};

pub struct Table<T> {
    /// Empty until its first use, as a `SlotMap` cannot be made in a constant.
    entries: ForkSafeMutex<Option<SlotMap<DefaultKey, T>>>,
    noun: &'static str,
    /// Flips the top byte of each key: no address or small number has that, and tables differ in it.
    tag: u64,
    code: af_err,
}

impl<T> Table<T> {
    /// A table whose handles, when they are not live, give `code`.
    pub const fn new(noun: &'static str, tag: u8, code: af_err) -> Self {
        Self { entries: ForkSafeMutex::new(None), noun, tag: (tag as u64) << 56, code }
    }

    pub fn insert(&self, value: T) -> *mut c_void {
        let key = self.locked(|entries| entries.insert(value));
        ptr::without_provenance_mut((key.data().as_ffi() ^ self.tag) as usize)
    }

    /// Lends the value to `visit`, which must be brief: every thread waits for it.
    pub fn with<R>(&self, handle: *mut c_void, visit: impl FnOnce(&mut T) -> R) -> Result<R> {
        let visited =
            self.key(handle).and_then(|key| self.locked(|entries| entries.get_mut(key).map(visit)));
        visited.ok_or_else(|| self.refusal(handle))
    }

    pub fn contains(&self, handle: *mut c_void) -> bool {
        self.key(handle).is_some_and(|key| self.locked(|entries| entries.contains_key(key)))
    }

    /// What `probe` makes of the first value that it accepts. It must be brief too.
    pub fn find<R>(&self, probe: impl FnMut(&T) -> Option<R>) -> Option<R> {
        self.locked(|entries| entries.values().find_map(probe))
    }

    /// Lends every value to `visit`, which must be brief too.
    pub fn for_each(&self, visit: impl FnMut(&mut T)) {
        self.locked(|entries| entries.values_mut().for_each(visit));
    }

    /// Swaps the value, and returns the old one.
    pub fn replace(&self, handle: *mut c_void, value: T) -> Result<T> {
        self.with(handle, |entry| std::mem::replace(entry, value))
    }

    pub fn remove(&self, handle: *mut c_void) -> Result<T> {
        let removed = self.key(handle).and_then(|key| self.locked(|entries| entries.remove(key)));
        removed.ok_or_else(|| self.refusal(handle))
    }

    fn key(&self, handle: *mut c_void) -> Option<DefaultKey> {
        let bits = handle.addr() as u64 ^ self.tag;
        let key = KeyData::from_ffi(bits);
        (key.as_ffi() == bits).then(|| key.into())
    }

    fn refusal(&self, handle: *mut c_void) -> Failure {
        let noun = self.noun;
        if handle.is_null() {
            return Failure::new(AF_ERR_ARG, format!("the {noun} handle is null"));
        }
        Failure::new(self.code, format!("{handle:p} is no {noun} handle, or has been released"))
    }

    fn locked<R>(&self, visit: impl FnOnce(&mut SlotMap<DefaultKey, T>) -> R) -> R {
        visit(self.entries.lock().get_or_insert_default())
    }
}
