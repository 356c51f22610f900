//! Fetching the next block while this one is computed.
//!
//! A block's inputs are read by its first loops, and the memory would stand idle during the rest.
//! So long loops run in pieces, and between them ask for a few cache lines each time: no more than
//! the processor can wait for at once without stalling.

use super::Program;
use crate::cpu_fallback::copy::{LINE, prefetch};

/// The bytes that a loop works through between two pauses.
pub(super) const PIECE_BYTES: usize = 1024;

const BYTES_PER_PAUSE: usize = 12 * LINE;

/// The most inputs that are followed.
const INPUTS: usize = 4;

/// The bytes that will probably be read next.
pub(in crate::cpu_fallback) struct Lookahead {
    /// Inputs that fit the cache need none.
    is_on: bool,
    /// A start and a length for each input.
    wanted: [(*const u8, usize); INPUTS],
}

impl Lookahead {
    pub(super) fn new(program: &Program, positions: usize) -> Self {
        Self { is_on: Self::pays(program, positions), wanted: [(std::ptr::null(), 0); INPUTS] }
    }

    /// Whether an input for so many positions would be past the cache.
    pub(crate) fn pays(program: &Program, positions: usize) -> bool {
        program.widest.saturating_mul(positions) >= 8 << 20
    }

    pub(super) fn is_on(&self) -> bool {
        self.is_on
    }

    /// Notes that a block reads these bytes through `access`, so the next will read what follows.
    #[inline]
    pub(crate) fn follow(&mut self, access: usize, start: *const u8, len: usize) {
        if self.is_on && len >= PIECE_BYTES {
            self.wanted[access % INPUTS] = (start.wrapping_add(len), len);
        }
    }

    /// Asks for some of what is wanted, and says whether there was any.
    #[inline]
    pub(crate) fn pause(&mut self) -> bool {
        let Some((start, len)) = self.wanted.iter_mut().find(|(_, len)| *len > 0) else {
            return false;
        };
        prefetch(*start, BYTES_PER_PAUSE);
        (*start, *len) = (start.wrapping_add(BYTES_PER_PAUSE), len.saturating_sub(BYTES_PER_PAUSE));
        true
    }
}
