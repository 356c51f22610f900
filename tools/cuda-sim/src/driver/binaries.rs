//! Keeps the CUBINs that the simulator refuses, so that counts can name a kernel's machine code.

use crate::error::{Result, Status};
use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

const ELF_HEADER_SIZE: usize = 64;

thread_local! {
    /// The name of the file that this thread was last refused.
    static LAST: Cell<Option<String>> = const { Cell::new(None) };
}

/// The size of a CUBIN, which ends with its table of segments or of sections.
pub(crate) fn elf_size(header: &[u8; ELF_HEADER_SIZE]) -> usize {
    let field = |at: usize, size: usize| {
        header[at..at + size].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
    };
    let table_end = |start, entry| field(start, 8) + field(entry, 2) * field(entry + 2, 2);
    table_end(32, 54).max(table_end(40, 58))
}

pub(crate) fn keep(folder: &Path, image: &[u8]) -> Result {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(image);
    let name = format!("{hash:016x}.cubin");
    std::fs::write(folder.join(&name), image).map_err(|error| {
        Status::UNKNOWN.because(format!("cannot keep a CUBIN in {}: {error}", folder.display()))
    })?;
    LAST.set(Some(name));
    Ok(())
}

/// The CUBIN in place of which this thread is loading PTX.
pub(super) fn take_last() -> Option<String> {
    LAST.take()
}
