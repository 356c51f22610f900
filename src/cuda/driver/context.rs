//! Borrowing the calling thread's CUDA state, and giving it back as it was.
//!
//! Neither guard reports a failure to restore: the work under it may already have taken effect.

use std::{marker::PhantomData, ptr};

use cudarc::driver::sys::{CUcontext, CUstreamCaptureMode};

use super::api::{Failure, call, query};

/// Keeps a context current on this thread. Afterwards the caller's is current again, or none is.
pub(super) struct Binding {
    has_pushed: bool,
    _thread: PhantomData<*const ()>,
}

impl Binding {
    /// If `context` is current already, this costs one driver call and no switch.
    ///
    /// # Safety
    /// `context` is live.
    pub(super) unsafe fn new(context: CUcontext) -> Result<Self, Failure> {
        // SAFETY: the caller vouches for the context.
        unsafe {
            let has_pushed = query!(cuCtxGetCurrent())? != context;
            if has_pushed {
                call!(cuCtxPushCurrent_v2(context))?;
            }
            Ok(Self { has_pushed, _thread: PhantomData })
        }
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        if self.has_pushed {
            // SAFETY: the pointer leads to a place for the context that is popped.
            let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
        }
    }
}

/// Lets this thread free and wait while another library captures a graph. By default the driver
/// refuses those calls on any stream, and abandons the capture.
pub(super) struct RelaxedCapture {
    previous: CUstreamCaptureMode,
    _thread: PhantomData<*const ()>,
}

impl RelaxedCapture {
    pub(super) fn new() -> Result<Self, Failure> {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the pointer leads to a mode.
        unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) }?;
        Ok(Self { previous: mode, _thread: PhantomData })
    }
}

impl Drop for RelaxedCapture {
    fn drop(&mut self) {
        // SAFETY: the pointer leads to a mode.
        let _ = unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut self.previous)) };
    }
}
