//! What only a simulator can offer a test. These do not count as driver calls.

use crate::driver::with;
use crate::error::Status;
use crate::settings::Failure;

/// Makes the `ordinal`th driver call from now fail with `status`, once; with 0, none.
/// Returns whether the failure that was asked for before this one has happened.
#[unsafe(no_mangle)]
pub extern "C" fn cuSimFailCall(ordinal: u64, status: Status) -> bool {
    let failure = (ordinal > 0).then(|| Failure { prefix: String::new(), ordinal, status });
    with(|driver| driver.replace_failure(failure)).unwrap_or(false)
}

/// How many references to contexts, streams, events and modules are alive, on all devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuSimCountHandles() -> usize {
    let count = with(|driver| {
        let contexts: usize = driver.devices.iter().map(|device| device.references).sum();
        contexts + driver.streams.len() + driver.events.len() + driver.modules.len()
    });
    count.unwrap_or(0)
}
