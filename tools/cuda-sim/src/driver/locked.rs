//! Page-locked host memory. A GPU reads it in stream order, so it must not change before a wait.

use crate::error::{Result, Status};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Locked {
    /// Their addresses. They are never freed.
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
    pub fn allocate(&mut self, size: usize) -> usize {
        let start = vec![0u128; size.div_ceil(16)].leak().as_mut_ptr().expose_provenance();
        self.blocks.push(start..start + size);
        start
    }

    /// Notes the source of an asynchronous copy, if it is locked.
    pub fn lend(&mut self, device: usize, bytes: &[u8]) -> Result {
        let address = bytes.as_ptr().addr();
        let Some(block) = self.blocks.iter().find(|block| block.contains(&address)) else {
            return Ok(());
        };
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
            // SAFETY: `lend` saw that the bytes are inside a block, and blocks are never freed.
            bytes != unsafe { std::slice::from_raw_parts(start, bytes.len()) }
        };
        if sources.iter().any(has_changed) {
            let message = "the page-locked source of an asynchronous copy changed before this wait";
            return Err(Status::INVALID_VALUE.because(message));
        }
        Ok(())
    }
}
