//! Sparse matrices as parameters and results. Such a handle stores the values, beside a pattern.

use std::{ops::Deref, sync::Arc};

use arrayfuse::{Array, Device};

pub use super::pattern::{Format, Pattern};
use super::{
    active::localize,
    entry::Entry,
    enums::AF_ERR_ARG,
    failure::{Result, fail},
    held::Held,
    param::Param,
    types::af_array,
};

#[derive(Clone)]
pub struct Sparse {
    pub pattern: Arc<Pattern>,
    /// It has rank 4, and any dims.
    pub values: Array,
}

impl Sparse {
    pub fn new(pattern: Pattern, values: Array) -> Self {
        Self { pattern: Arc::new(pattern), values }
    }

    /// See [`Entry::eager`].
    pub fn into_eager(self) -> Entry {
        Entry { pattern: Some(self.pattern), ..Entry::eager(self.values) }
    }

    /// See [`Entry::lazy`].
    pub fn into_lazy(self) -> Entry {
        Entry { pattern: Some(self.pattern), ..Entry::lazy(self.values) }
    }

    /// The same matrix, with each of its three arrays passed through `copy`.
    pub fn copied(&self, copy: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        let Pattern { dims, format, ref rows, ref columns, .. } = *self.pattern;
        Ok(Self::new(Pattern::new(dims, format, copy(rows)?, copy(columns)?), copy(&self.values)?))
    }

    /// The same matrix on the current device.
    pub fn local(self) -> Result<Self> {
        match self.values.device() == Device::current() {
            true => Ok(self),
            false => self.copied(|part| localize(part.clone())),
        }
    }
}

/// A sparse matrix, on the current device.
impl Param for Sparse {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        match AnyHeld(Held::of_any_storage(handle)?).sparse() {
            Some(sparse) => sparse.local(),
            None => fail!(AF_ERR_ARG, "the array is not sparse"),
        }
    }
}

/// A live handle that may be sparse. If it is, [`Held::array`] is its values.
pub struct AnyHeld(Held);

impl AnyHeld {
    /// The matrix, on whichever device, unless it is dense.
    pub fn sparse(&self) -> Option<Sparse> {
        let pattern = self.entry().pattern.clone()?;
        Some(Sparse { pattern, values: self.read().array.clone() })
    }
}

impl Deref for AnyHeld {
    type Target = Held;

    fn deref(&self) -> &Held {
        &self.0
    }
}

impl Param for AnyHeld {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        Held::of_any_storage(handle).map(Self)
    }
}

/// An operand that may be sparse, on the current device.
pub enum Operand {
    Dense(Array),
    Sparse(Sparse),
}

impl Param for Operand {
    type C = af_array;

    unsafe fn accept(handle: af_array, (): ()) -> Result<Self> {
        let held = AnyHeld(Held::of_any_storage(handle)?);
        match held.sparse() {
            Some(sparse) => sparse.local().map(Self::Sparse),
            None => held.operand().map(Self::Dense),
        }
    }
}
