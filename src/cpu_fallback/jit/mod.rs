//! Generating AVX2 code for a run of cheap instructions.
//!
//! A loop for each instruction spends its time storing values and loading them again. A generated
//! loop keeps them in registers, and reads and writes rows where they lie. Apart from the sign and
//! payload of a NaN, it gives the bits of the [library's loops](super::loops), which serve wherever no
//! code can be generated.
//!
//! A [`Segment`] is [`lower`]ed to the [`Op`](ops::Op)s on one vector, around which [`emit`] writes
//! the loops. The [`Code`] is writable while it is copied into place, and only then executable.

mod emit;
mod lower;
mod ops;
mod registers;
mod transfer;
mod x86;

use std::{mem, ptr::NonNull};

pub(super) use lower::supports;

use self::x86::Assembler;
use super::pages;
use crate::{
    dtype::Scalar,
    kernel::{Expr, Value},
};

/// The instructions that generated code may use. Its vectors have 32 bytes with either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), allow(dead_code))]
pub(super) enum Target {
    Avx2,
    /// It converts between floats and integers of 8 bytes in one instruction.
    Avx512,
}

impl Target {
    /// Those that this machine can run if the system lets it, best last.
    pub(super) fn available() -> Vec<Self> {
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        {
            use std::arch::is_x86_feature_detected as has;
            let avx512 = has!("avx2") && has!("avx512dq") && has!("avx512vl");
            has!("avx2")
                .then_some(Self::Avx2)
                .into_iter()
                .chain(avx512.then_some(Self::Avx512))
                .collect()
        }
        #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
        Vec::new()
    }

    pub(super) fn best() -> Option<Self> {
        Self::available().pop()
    }
}

/// How the elements of a row lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spacing {
    /// One element stands for the row.
    Uniform,
    Contiguous,
    /// They lie [`Cursor::step`] apart, which may be any distance.
    Strided,
}

/// Some instructions of an expression that one loop computes.
pub(super) struct Segment<'a> {
    pub expr: &'a Expr,
    /// In order. Each is one that the generator [`supports`].
    pub values: &'a [Value],
    /// No row is longer.
    pub max_columns: usize,
    /// What is read, but for scalars, and then what is written. Each has a [`Cursor`].
    pub inputs: &'a [(Value, Spacing)],
    pub outputs: &'a [(Value, Spacing)],
}

/// Where a generated loop finds one of its inputs or outputs. Distances are in bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Cursor {
    pub row: *const u8,
    /// From one row to the next.
    pub pitch: isize,
    /// From one element to the next.
    pub step: isize,
}

/// Where a loop starts in its [`Code`].
#[derive(Clone, Copy)]
pub(super) struct Entry(usize);

/// Collects the loops of one program.
#[derive(Default)]
pub(super) struct Generator {
    assembler: Assembler,
    spill_bytes: usize,
}

impl Generator {
    /// Adds a loop. One that `streams` writes past the cache. It must be given whole vectors, and
    /// its outputs must be aligned to them, except for those of `Bool`.
    pub(super) fn add(&mut self, segment: &Segment<'_>, target: Target, streams: bool) -> Entry {
        let body = lower::lower(segment, target);
        let (entry, spill_bytes) =
            emit::function(&mut self.assembler, &body, segment.max_columns, streams);
        self.spill_bytes = self.spill_bytes.max(spill_bytes);
        Entry(entry)
    }

    /// The loops, ready to call, unless the system refuses executable memory.
    pub(super) fn finish(self) -> Option<Code> {
        let bytes = self.assembler.into_bytes();
        let start = if bytes.is_empty() { NonNull::dangling() } else { pages::map_code(&bytes)? };
        Some(Code { start, len: bytes.len(), spill_bytes: self.spill_bytes })
    }
}

/// Generated loops in executable memory, which is freed with them.
pub(super) struct Code {
    start: NonNull<u8>,
    len: usize,
    /// The working memory that a call needs.
    pub spill_bytes: usize,
}

// SAFETY: it owns its memory, which never changes.
unsafe impl Send for Code {}
// SAFETY: likewise.
unsafe impl Sync for Code {}

impl Code {
    pub(super) fn bytes(&self) -> usize {
        self.len
    }

    /// Runs a loop over `[rows, columns]`, and leaves each cursor at the row after the last. It
    /// reads the rows at a position before it writes anything there.
    ///
    /// # Safety
    /// The entry is this code's, and there is at least one row. The cursors are those of the segment,
    /// and lead to that many elements. No uniform input lies in an output. The scalars are those of its expression, and `spills` starts
    /// [`spill_bytes`](Self::spill_bytes) that nothing else uses.
    #[inline]
    pub(super) unsafe fn call(
        &self,
        entry: Entry,
        cursors: &mut [Cursor],
        [rows, columns]: [usize; 2],
        scalars: &[Scalar],
        spills: *mut u8,
    ) {
        type Function = unsafe extern "C" fn(*mut Cursor, usize, usize, *const u8, *mut u8);
        let scalars = scalars.first().map_or(std::ptr::null(), |first| first.bytes().as_ptr());
        // SAFETY: `emit` wrote a function of this type here, and the caller vouches for the rest.
        unsafe {
            let function = mem::transmute::<*mut u8, Function>(self.start.as_ptr().add(entry.0));
            function(cursors.as_mut_ptr(), columns, rows, scalars, spills);
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: the mapping is this code's own, and each call borrows it.
            unsafe { pages::unmap(self.start, self.len) }
        }
    }
}
