//! Page-locked host memory. A GPU reads it in stream order, so it must not change before a wait.

use crate::error::{Result, Status};
use std::alloc::{self, Layout};
use std::ops::Range;

const ALIGNMENT: usize = 256;

#[derive(Default)]
pub(crate) struct Locked {
    /// Their addresses.
    blocks: Vec<Range<usize>>,
    unawaited: Vec<Source>,
}

/// What an asynchronous copy read.
struct Source {
    device: usize,
    address: usize,
    bytes: Vec<u8>,
}

impl Locked {
    pub fn allocate(&mut self, size: usize) -> Result<usize> {
        if size == 0 {
            return Err(Status::INVALID_VALUE.because("cannot allocate 0 bytes"));
        }
        let layout = Layout::from_size_align(size, ALIGNMENT).ok();
        // SAFETY: the layout is not empty.
        let start = layout.map(|layout| unsafe { alloc::alloc_zeroed(layout) });
        let start =
            start.filter(|start| !start.is_null()).ok_or(Status::OUT_OF_MEMORY.quietly())?;
        let start = start.expose_provenance();
        self.blocks.push(start..start + size);
        Ok(start)
    }

    pub fn free(&mut self, start: usize) -> Result {
        let Some(block) = self.block_of(start).filter(|block| block.start == start) else {
            let message = format!("{start:#x} does not start page-locked memory");
            return Err(Status::INVALID_VALUE.because(message));
        };
        if self.unawaited.iter().any(|source| block.contains(&source.address)) {
            return Err(Status::INVALID_VALUE.because("an asynchronous copy may still read it"));
        }
        self.blocks.retain(|other| *other != block);
        // SAFETY: `allocate` made the block with this layout.
        unsafe {
            let layout = Layout::from_size_align_unchecked(block.len(), ALIGNMENT);
            alloc::dealloc(std::ptr::with_exposed_provenance_mut(start), layout);
        }
        Ok(())
    }

    pub fn block_of(&self, address: usize) -> Option<Range<usize>> {
        self.blocks.iter().find(|block| block.contains(&address)).cloned()
    }

    /// Notes the source of an asynchronous copy, if it is locked.
    pub fn lend(&mut self, device: usize, bytes: &[u8]) -> Result {
        let address = bytes.as_ptr().addr();
        let Some(block) = self.block_of(address) else { return Ok(()) };
        if bytes.len() > block.end - address {
            return Err(Status::INVALID_VALUE.because("the copy overruns its page-locked source"));
        }
        self.unawaited.push(Source { device, address, bytes: bytes.into() });
        Ok(())
    }

    /// Ends the copies to `device`, whose sources must be as they were.
    pub(super) fn settle(&mut self, device: usize) -> Result {
        let sources: Vec<_> = self.unawaited.extract_if(.., |it| it.device == device).collect();
        let has_changed = |Source { address, bytes, .. }: &Source| {
            let start = std::ptr::with_exposed_provenance(*address);
            // SAFETY: `lend` saw that the bytes are inside a block, and `free` has left that alone.
            bytes != unsafe { std::slice::from_raw_parts(start, bytes.len()) }
        };
        if sources.iter().any(has_changed) {
            let message = "the page-locked source of an asynchronous copy changed before this wait";
            return Err(Status::INVALID_VALUE.because(message));
        }
        Ok(())
    }
}
