//! Primary contexts, and which one is current.

use super::{Handle, Out, put};
use crate::driver::{self, call, call_in_context, context_of};
use crate::error::Status;

/// Takes a reference to a device's primary context.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) -> Status {
    call("cuDevicePrimaryCtxRetain", |driver| {
        let device = driver.device(device)?;
        put(context, context_of(device))?;
        driver.devices[device].references += 1;
        Ok(())
    })
}

/// Drops a reference to a primary context. The last one resets it.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxRelease_v2", |driver| {
        let device = driver.device(device)?;
        match driver.devices[device].references {
            0 => return Err(Status::INVALID_CONTEXT.because("the context is not retained")),
            1 => driver.reset(device),
            _ => {}
        }
        driver.devices[device].references -= 1;
        Ok(())
    })
}

/// Destroys all that a primary context owns, and clears its fault.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxReset_v2(device: i32) -> Status {
    call("cuDevicePrimaryCtxReset_v2", |driver| {
        driver.device(device).map(|device| driver.reset(device))
    })
}

/// This thread's current context, or null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Status {
    call("cuCtxGetCurrent", |_| put(context, driver::current().map_or(0, context_of)))
}

/// Replaces the top of this thread's stack of contexts. Null only pops it.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    call("cuCtxSetCurrent", |driver| {
        let device = (context != 0).then(|| driver.device_of(context)).transpose()?;
        driver::pop();
        device.into_iter().for_each(driver::push);
        Ok(())
    })
}

/// Makes a context current until it is popped.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    call("cuCtxPushCurrent_v2", |driver| driver.device_of(context).map(driver::push))
}

/// Pops the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Status {
    call("cuCtxPopCurrent_v2", |_| {
        let device = driver::pop()
            .ok_or_else(|| Status::INVALID_CONTEXT.because("no context is current"))?;
        if let Some(context) = context {
            *context = context_of(device);
        }
        Ok(())
    })
}

/// The device of the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetDevice(out: Out<i32>) -> Status {
    call_in_context("cuCtxGetDevice", |_, device| put(out, device as i32))
}

/// Waits for the current context's work.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    call_in_context("cuCtxSynchronize", |driver, device| driver.synchronize(device))
}
