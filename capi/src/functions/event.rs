//! `af/event.h`: marks in a device's queue of work.
//!
//! A device has one queue, so an event needs only to know which device it was marked on.

use arrayfuse::Device;

use super::prelude::*;
use crate::abi::{handles::Table, pending};

static EVENTS: Table<Option<Device>> = Table::new("event", 0xB5, AF_ERR_ARG);

export! {
    fn af_create_event() -> (event: af_event) {
        Ok(EVENTS.insert(None))
    }

    fn af_delete_event(event: af_event) {
        if event.is_null() { Ok(()) } else { EVENTS.remove(event).map(drop) }
    }

    /// All that ArrayFire would have queued by now is queued.
    fn af_mark_event(event: af_event) {
        let device = Device::current();
        EVENTS.replace(event, Some(device.clone()))?;
        pending::finish(&device);
        Ok(())
    }

    /// Work on the marked device is in order already. For any other, the host does the waiting.
    fn af_enqueue_wait_event(event: af_event) {
        let other = marked_device(event)?.filter(|device| *device != Device::current());
        Ok(other.map_or(Ok(()), |device| device.sync())?)
    }

    /// It also waits for what was queued after the mark.
    fn af_block_event(event: af_event) {
        Ok(marked_device(event)?.map_or(Ok(()), |device| device.sync())?)
    }
}

fn marked_device(event: af_event) -> Result<Option<Device>> {
    EVENTS.with(event, |device| device.clone())
}
