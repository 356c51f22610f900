//! Timing: by the wall clock on the CPU, and by events on arrayfuse's stream on a GPU.

use std::{cell::RefCell, slice, time::Instant};

use arrayfuse::{
    Device,
    raw::{self, Storage},
};
use cudarc::driver::{
    result::{event, memcpy_dtod_async},
    sys::{self, CUevent, CUevent_flags::CU_EVENT_DEFAULT, CUresult, CUstream},
};
use rayon::prelude::*;

use crate::{inputs::Scale, workload::Outcome};

/// Quick runs are timed in batches about this long, so that the clock's own cost does not count
/// and a GPU's queue stays full.
const BATCH_SECONDS: f64 = 2e-3;
const MIN_ROUNDS: usize = 3;

pub type Run<'a> = &'a dyn Fn() -> Outcome;

pub struct Clock {
    /// How long to spend on each workload.
    seconds: f64,
    events: Option<Events>,
}

struct Events {
    stream: CUstream,
    start: CUevent,
    end: CUevent,
}

impl Clock {
    pub fn new(seconds: f64) -> Outcome<Self> {
        let (device, mut events) = (Device::current(), None);
        if device.is_cuda() {
            let stream = raw::stream(&device)?.cast();
            let [start, end] = [(); 2].map(|()| event::create(CU_EVENT_DEFAULT));
            events = Some(Events { stream, start: start?, end: end? });
        }
        Ok(Self { seconds, events })
    }

    /// The best time of each run, in seconds. They take turns, so that noise meets them alike.
    /// With no time to spend, each runs once.
    pub fn best_of(&self, runs: &[Run]) -> Outcome<Vec<f64>> {
        let mut best = runs.iter().map(|&run| self.time(run, 1)).collect::<Outcome<Vec<_>>>()?;
        let (mut rounds, began) = (1, Instant::now());
        while self.seconds > 0.0
            && (rounds < MIN_ROUNDS || began.elapsed().as_secs_f64() < self.seconds)
        {
            for (best, &run) in best.iter_mut().zip(runs) {
                let repeats = (BATCH_SECONDS / best.max(1e-7)).ceil() as usize;
                // Another's run has evicted the inputs, and that matters only to a quick one.
                if *best < 5.0 * BATCH_SECONDS {
                    run()?;
                }
                *best = best.min(self.time(run, repeats)?);
            }
            rounds += 1;
        }
        Ok(best)
    }

    /// The mean time of `repeats` runs.
    fn time(&self, run: Run, repeats: usize) -> Outcome<f64> {
        let batch = || (0..repeats).try_for_each(|_| run());
        let Some(&Events { stream, start, end }) = self.events.as_ref() else {
            let start = Instant::now();
            return batch().map(|()| start.elapsed().as_secs_f64() / repeats as f64);
        };
        // SAFETY: the events and the stream are alive, and their context is current.
        let milliseconds = unsafe {
            event::record(start, stream)?;
            batch()?;
            event::record(end, stream)?;
            event::synchronize(end)?;
            elapsed(start, end)?
        };
        Ok(f64::from(milliseconds) / 1e3 / repeats as f64)
    }

    /// The bytes a second, read and written together, of a plain copy that outgrows the cache.
    /// It is the driver's on a GPU, and the C library's on every core of the CPU.
    pub fn copy_rate(&self, scale: Scale) -> Outcome<f64> {
        let (device, bytes) = (Device::current(), scale.count(128 << 20).min(1 << 30));
        let blocks = [Storage::allocate(&device, bytes)?, Storage::allocate(&device, bytes)?];
        let best = if let Some(events) = &self.events {
            // SAFETY: nothing else refers to the block.
            unsafe { blocks[0].write(0, &vec![1; bytes]) }?;
            let [from, to] = blocks.each_ref().map(|block| block.as_ptr().addr() as u64);
            // SAFETY: both blocks have `bytes` bytes.
            let copy = || Ok(unsafe { memcpy_dtod_async(to, from, bytes, events.stream) }?);
            self.best_of(&[&copy])?
        } else {
            // SAFETY: each block has `bytes` bytes, which are written here and are not shared.
            let [from, to] = blocks.each_ref().map(|block| unsafe {
                block.as_ptr().cast::<u8>().write_bytes(1, bytes);
                slice::from_raw_parts_mut(block.as_ptr().cast::<u8>(), bytes)
            });
            let to = RefCell::new(to);
            let copy = |piece: usize| {
                let mut to = to.borrow_mut();
                let pieces = to.par_chunks_mut(piece).zip(from.par_chunks(piece));
                pieces.for_each(|(to, from)| to.copy_from_slice(from));
                Ok(())
            };
            // `memcpy` bypasses the cache for long pieces only, and either way may be the faster.
            let share = bytes.div_ceil(rayon::current_num_threads());
            self.best_of(&[&|| copy(share), &|| copy(1 << 16)])?
        };
        Ok(2.0 * bytes as f64 / best.into_iter().fold(f64::MAX, f64::min))
    }
}

/// The milliseconds between two events that have happened. cudarc would ask for a version of the
/// function that drivers before CUDA 12.8 lack.
///
/// # Safety
/// Both events must be alive.
unsafe fn elapsed(start: CUevent, end: CUevent) -> Outcome<f32> {
    type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
    let mut milliseconds = 0.0;
    // SAFETY: that is the function's signature, and the caller vouches for the events.
    unsafe {
        let function = sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime")?;
        function(&raw mut milliseconds, start, end).result()?;
    }
    Ok(milliseconds)
}
