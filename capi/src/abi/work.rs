//! Doing an array's work when nothing has asked for its values.
//!
//! Failures are not reported here. The array stays lazy, and whatever reads it meets them again.

use arrayfuse::{
    Array,
    raw::{self, Storage},
};

/// A discarded result is stored only up to this size, which spares small ones a second kernel.
pub const MAX_DISCARDED_BYTES: usize = 32 << 20;
/// `af_sync` stores a result up to this size, so that its later users are not timed for it.
pub const MAX_HELD_BYTES: usize = 512 << 20;

/// What ArrayFire would have done for an array, and has not been done here.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// The array is lazy.
    Compute,
    /// The array is a view of another's memory, where ArrayFire makes a copy.
    Copy,
}

impl Work {
    /// The work behind a new result, unless that has memory of its own already.
    pub fn of(result: &Array) -> Option<Self> {
        match Storage::of(result) {
            None => Some(Self::Compute),
            Some(_) => (raw::placement(result).users > 1).then_some(Self::Copy),
        }
    }

    pub fn is_done(self, array: &Array) -> bool {
        self == Self::Compute && Storage::of(array).is_some()
    }

    /// Does the work. A result of over `max_bytes` is folded into one number as it is computed, and
    /// so takes memory only if its operation needs that. A copy may also be as large as its source.
    pub fn perform(self, array: &Array, max_bytes: usize) {
        let source_bytes = storage_bytes(array);
        let _ = match self {
            _ if self.is_done(array) => Ok(()),
            Self::Compute if source_bytes <= max_bytes => array.eval(),
            Self::Copy if dense_bytes(array) <= max_bytes.max(source_bytes) => {
                // The original makes the clone a sharer, and so locking it has to copy.
                raw::lock(&mut array.clone()).map(drop)
            }
            _ => array.sum(..).and_then(|sum| sum.eval()),
        };
    }
}

/// Whether the array is too large to be worked on unasked. Programs make such arrays to skip random
/// numbers, or to read only a part, and neither may take seconds.
pub fn is_vast(array: &Array) -> bool {
    let bytes = dense_bytes(array).max(storage_bytes(array));
    bytes > 1 << 30 && (bytes > 8 << 30 || !array.device().is_cuda())
}

/// The memory that the array is a view of, or will be once it is evaluated.
pub fn storage_bytes(array: &Array) -> usize {
    raw::placement(array).capacity.saturating_mul(array.dtype().size())
}

fn dense_bytes(array: &Array) -> usize {
    array.len().saturating_mul(array.dtype().size())
}
