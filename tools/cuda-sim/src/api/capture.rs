//! Stream capture, as far as it restricts what the rest of a process may call.

use super::{Handle, Out, null, put};
use crate::driver::{
    GLOBAL_CAPTURE, RELAXED_CAPTURE, call, call_in_context, exchange_capture_mode,
};
use crate::error::Status;

/// Begins a capture in the global mode. The stream takes no work until the capture ends.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> Status {
    call_in_context("cuStreamBeginCapture_v2", |driver, device| {
        driver.streams.get_on(device, stream)?;
        if mode != GLOBAL_CAPTURE {
            return Err(Status::NOT_SUPPORTED.because("only the global mode is simulated"));
        }
        driver.captures.begin(stream)
    })
}

/// Ends a capture, and says whether it survived. The graph is always null.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Status {
    call("cuStreamEndCapture", |driver| put(graph, 0).and_then(|()| driver.captures.end(stream)))
}

/// Swaps `mode` with the calling thread's own.
#[unsafe(no_mangle)]
pub extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Out<u32>) -> Status {
    call("cuThreadExchangeStreamCaptureMode", |_| {
        let mode = mode.ok_or_else(null)?;
        if *mode > RELAXED_CAPTURE {
            return Err(Status::INVALID_VALUE.because(format!("{mode} is not a capture mode")));
        }
        *mode = exchange_capture_mode(*mode);
        Ok(())
    })
}
