//! Points in a device's stream, for timing it and for ordering another stream behind it.

use std::time::Duration;

use cudarc::driver::sys::{
    CUevent,
    CUevent_flags::{self, CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING},
};

use super::{
    Gpu,
    api::{Failure, call, query},
    release::Resource,
};
use crate::error::Result;

impl Gpu {
    /// Submits `work`, waits for it, and returns the time between its first and last command.
    pub(crate) fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let (start, end) = self.bound("profile", || {
            let new = || Event::new(self, CU_EVENT_DEFAULT);
            let (start, end) = (new()?, new()?);
            start.record().map(|()| (start, end))
        })?;
        work()?;
        self.bound("profile", move || end.record().and_then(|()| end.since(&start)))
    }

    /// Makes this device's later work wait for what `leader` has been given so far.
    pub(super) fn follow(&self, op: &'static str, leader: &Self) -> Result<()> {
        let event = leader.bound(op, || {
            let event = Event::new(leader, CU_EVENT_DISABLE_TIMING)?;
            event.record().map(|()| event)
        })?;
        // SAFETY: both handles are live.
        self.bound(op, || unsafe { call!(cuStreamWaitEvent(self.stream, event.0, 0)) })
    }
}

struct Event<'a>(CUevent, &'a Gpu);

impl<'a> Event<'a> {
    fn new(gpu: &'a Gpu, flags: CUevent_flags) -> Result<Self, Failure> {
        // SAFETY: no pointer is passed but the result's.
        Ok(Self(unsafe { query!(cuEventCreate(flags as u32)) }?, gpu))
    }

    fn record(&self) -> Result<(), Failure> {
        // SAFETY: both handles are live.
        unsafe { call!(cuEventRecord(self.0, self.1.stream)) }
    }

    /// Waits for this event.
    fn since(&self, start: &Self) -> Result<Duration, Failure> {
        // SAFETY: the events are live.
        let milliseconds = unsafe {
            call!(cuEventSynchronize(self.0))?;
            query!(cuEventElapsedTime(start.0, self.0))?
        };
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: the event is live, and is not used again.
        unsafe { self.1.release(Resource::Event(self.0)) }
    }
}
