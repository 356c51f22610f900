//! Captures in progress. A call that allocates, frees or waits ruins them all, on whichever stream
//! it is made, unless its thread is in the relaxed mode.

use crate::error::{Result, Status};
use std::cell::Cell;
use std::collections::BTreeMap;

// The values of `CUstreamCaptureMode`.
pub(crate) const GLOBAL_CAPTURE: u32 = 0;
pub(crate) const RELAXED_CAPTURE: u32 = 2;

thread_local!(static MODE: Cell<u32> = const { Cell::new(GLOBAL_CAPTURE) });

pub(crate) fn exchange_capture_mode(mode: u32) -> u32 {
    MODE.replace(mode)
}

/// Whether each capturing stream's capture is still valid.
#[derive(Default)]
pub(crate) struct Captures(BTreeMap<usize, bool>);

impl Captures {
    pub fn begin(&mut self, stream: usize) -> Result {
        self.check_idle(stream)?;
        self.0.insert(stream, true);
        Ok(())
    }

    pub fn end(&mut self, stream: usize) -> Result {
        match self.0.remove(&stream) {
            Some(true) => Ok(()),
            Some(false) => Err(Status::CAPTURE_INVALIDATED.because("an earlier call ruined it")),
            None => Err(Status::INVALID_VALUE.because("the stream is not capturing")),
        }
    }

    pub(super) fn check_idle(&self, stream: usize) -> Result {
        if self.0.contains_key(&stream) {
            return Err(Status::NOT_SUPPORTED.because("work in a capture is not simulated"));
        }
        Ok(())
    }

    pub(super) fn admit(&mut self, call: &str) -> Result {
        let words = ["MemAlloc", "MemFree", "MemPool", "Synchronize"];
        if self.0.is_empty()
            || MODE.get() == RELAXED_CAPTURE
            || !words.iter().any(|word| call.contains(word))
        {
            return Ok(());
        }
        self.0.values_mut().for_each(|is_valid| *is_valid = false);
        Err(Status::CAPTURE_UNSUPPORTED.because("a stream is capturing"))
    }
}
