//! The lengths that one axis may have.

use std::{fmt, ops::RangeInclusive, sync::Arc};

/// The lengths that an axis of a program's parameter or output may have.
///
/// It prints as `4`, `2..=5`, or with a name and optimals as `batch: 1..=512 {32, 64}`.
#[derive(Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct Dim {
    pub(super) min: usize,
    pub(super) max: usize,
    pub(super) optimals: Vec<usize>,
    pub(super) name: Option<Arc<str>>,
}

impl Dim {
    /// Exactly `len`.
    pub fn fixed(len: usize) -> Self {
        Self::range(len, len)
    }

    /// Any length from `min` to `max`, both included.
    pub fn range(min: usize, max: usize) -> Self {
        Self { min, max, optimals: Vec::new(), name: None }
    }

    /// Names the lengths that will be used most, so that their kernels are compiled ahead.
    pub fn optimals(mut self, lengths: impl IntoIterator<Item = usize>) -> Self {
        self.optimals = lengths.into_iter().collect();
        self.optimals.sort_unstable();
        self.optimals.dedup();
        self
    }

    /// Ties this axis to every other of the same name: in each evaluation they have one length.
    pub fn named(self, name: impl AsRef<str>) -> Self {
        Self { name: Some(name.as_ref().into()), ..self }
    }

    /// The lengths that are allowed.
    pub fn lengths(&self) -> RangeInclusive<usize> {
        self.min..=self.max
    }

    /// The lengths given to [`optimals`](Self::optimals), rising.
    pub fn optimal_lengths(&self) -> &[usize] {
        &self.optimals
    }

    /// The name given to [`named`](Self::named).
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            write!(f, "{name}: ")?;
        }
        if self.min == self.max {
            write!(f, "{}", self.min)
        } else {
            write!(f, "{:?}", self.lengths())
        }?;
        if !self.optimals.is_empty() {
            let optimals: Vec<_> = self.optimals.iter().map(usize::to_string).collect();
            write!(f, " {{{}}}", optimals.join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
