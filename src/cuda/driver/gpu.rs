//! One device: its limits, its context and its stream.

use std::{ffi::CStr, time::Duration};

use cudarc::driver::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdevice_attribute::*, CUevent, CUmemoryPool,
    CUresult, CUstream, CUstream_flags,
};

use super::{
    api::{self, Failure, call, query},
    compiler::Compiler,
    memory,
    module::Modules,
    release::{Leftovers, Resource},
    staging::Staging,
};
use crate::error::{Error, Result};

/// Turing, the oldest architecture that the kernels are written for.
const OLDEST_ARCHITECTURE: u32 = 75;

/// What a launch must stay within.
#[derive(Clone, Debug)]
pub(crate) struct Limits {
    pub compute_capability: (u32, u32),
    pub multiprocessors: u32,
    pub max_grid: [u32; 3],
    /// The most static and dynamic shared memory that a block can have. Every
    /// [`Function`](super::Function) has opted in to all of it.
    pub max_shared_bytes: usize,
}

impl Limits {
    pub(super) fn of(ordinal: usize) -> Result<Self, String> {
        let device = device(ordinal)?;
        let get = |name| attribute(device, name).map_err(|failure| failure.to_string());
        Ok(Self {
            compute_capability: (
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_grid: [
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        })
    }

    /// The `XX` of `sm_XX`.
    pub(super) fn architecture(&self) -> u32 {
        10 * self.compute_capability.0 + self.compute_capability.1
    }
}

/// One device, with one stream in its primary context. Any thread may use it.
pub(crate) struct Gpu {
    pub(super) ordinal: usize,
    name: String,
    limits: Limits,
    context: CUcontext,
    pub(super) stream: CUstream,
    /// The stream-ordered pool, where the device has one.
    pub(super) pool: Option<CUmemoryPool>,
    pub(super) compiler: Compiler,
    pub(super) modules: Modules,
    pub(super) staging: Staging,
    pub(super) leftovers: Leftovers,
}

// SAFETY: the raw pointers are handles that the driver lets any thread use, and memory behind a
// lock. None is ever freed.
unsafe impl Send for Gpu {}
// SAFETY: as for `Send`; the driver does its own locking.
unsafe impl Sync for Gpu {}

impl Gpu {
    /// Starts a device. An error names the cause and the remedy.
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        Self::start(ordinal)
            .map_err(|reason| Error::device("cuda", format!("cannot use GPU {ordinal}: {reason}")))
    }

    fn start(ordinal: usize) -> Result<Self, String> {
        let limits = Limits::of(ordinal)?;
        let architecture = limits.architecture();
        if architecture < OLDEST_ARCHITECTURE {
            return Err(format!(
                "it is sm_{architecture}, and sm_{OLDEST_ARCHITECTURE} (Turing) or later is \
                 needed; set ARRAYFUSE_DEVICE to `cpu` or to another GPU"
            ));
        }
        let compiler = Compiler::new(api::driver()?.version, architecture)?;
        let device = device(ordinal)?;
        let assemble = || -> Result<Self, Failure> {
            let name = name(device)?;
            let (context, pool, stream) = connect(device)?;
            let (modules, staging, leftovers) = Default::default();
            Ok(Self {
                ordinal,
                name,
                limits,
                context,
                stream,
                pool,
                compiler,
                modules,
                staging,
                leftovers,
            })
        };
        assemble().map_err(|failure| format!("{failure}; see whether `nvidia-smi` shows it free"))
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn description(&self) -> String {
        let (architecture, count) = (self.limits.architecture(), self.limits.multiprocessors);
        format!("{} (sm_{architecture}, {count} multiprocessors)", self.name)
    }

    /// Waits for all submitted work.
    pub(crate) fn sync(&self) -> Result<()> {
        self.bound("sync", || self.wait())
    }

    /// Submits `work`, waits for it, and returns the time between its first and last command.
    pub(crate) fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let (start, end) = self.bound("profile", || Ok((Event::new(self)?, Event::new(self)?)))?;
        self.bound("profile", || start.record())?;
        work()?;
        self.bound("profile", || end.record().and_then(|()| end.since(&start)))
    }

    /// The stream, with its context current on this thread.
    pub(crate) fn raw_stream(&self) -> Result<*mut std::ffi::c_void> {
        self.bound("stream", || Ok(self.stream.cast()))
    }

    /// Makes driver calls in this device's context, whatever was current on the thread before.
    pub(super) fn bound<T>(
        &self,
        op: &'static str,
        calls: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T> {
        let result = self.bind().and_then(|()| calls());
        result.map_err(|failure| Error::device(op, format!("on cuda:{}, {failure}", self.ordinal)))
    }

    pub(super) fn bind(&self) -> Result<(), Failure> {
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxSetCurrent(self.context)) }
    }

    pub(super) fn wait(&self) -> Result<(), Failure> {
        // SAFETY: the stream is never destroyed.
        unsafe { call!(cuStreamSynchronize(self.stream)) }
    }
}

/// A point in a device's stream.
struct Event<'a>(CUevent, &'a Gpu);

impl<'a> Event<'a> {
    fn new(gpu: &'a Gpu) -> Result<Self, Failure> {
        // SAFETY: no pointer is passed but the result's.
        Ok(Self(unsafe { query!(cuEventCreate(0)) }?, gpu))
    }

    fn record(&self) -> Result<(), Failure> {
        // SAFETY: both handles are live.
        unsafe { call!(cuEventRecord(self.0, self.1.stream)) }
    }

    /// Waits for this event.
    fn since(&self, start: &Self) -> Result<Duration, Failure> {
        // cudarc binds only the `_v2` form, which drivers before CUDA 12.8 lack.
        type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        let function = "cuEventElapsedTime";
        let mut milliseconds = 0.0;
        // SAFETY: the events are live, and `ElapsedTime` is the signature in `cuda.h`.
        let status = unsafe {
            call!(cuEventSynchronize(self.0))?;
            let elapsed_time = sys::culib().get::<ElapsedTime>(function).ok();
            elapsed_time.map(|elapsed_time| elapsed_time(&mut milliseconds, start.0, self.0))
        };
        if status != Some(CUresult::CUDA_SUCCESS) {
            return Err(Failure { function, status });
        }
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: the event is live, and is not used again.
        unsafe { self.1.release(Resource::Event(self.0)) }
    }
}

/// The device's primary context, its pool and a new stream. A failure keeps nothing.
fn connect(device: CUdevice) -> Result<(CUcontext, Option<CUmemoryPool>, CUstream), Failure> {
    // In order with the default stream, where a program's own kernels and copies usually go.
    let flags = CUstream_flags::CU_STREAM_DEFAULT as u32;
    // SAFETY: `device` is valid, the context is bound before the stream is made in it, and it is
    // released only if nothing was.
    unsafe {
        let context = query!(cuDevicePrimaryCtxRetain(device))?;
        call!(cuCtxSetCurrent(context))
            .and_then(|()| Ok((context, memory::pool(device)?, query!(cuStreamCreate(flags))?)))
            .inspect_err(|_| _ = call!(cuDevicePrimaryCtxRelease_v2(device)))
    }
}

fn device(ordinal: usize) -> Result<CUdevice, String> {
    let count = api::driver()?.devices;
    if ordinal >= count {
        return Err(format!(
            "the driver shows {count} GPU(s); check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
        ));
    }
    // SAFETY: no pointer is passed but the result's.
    unsafe { query!(cuDeviceGet(ordinal as i32)) }.map_err(|failure| failure.to_string())
}

pub(super) fn attribute(device: CUdevice, name: CUdevice_attribute) -> Result<u32, Failure> {
    // SAFETY: no pointer is passed but the result's.
    unsafe { query!(cuDeviceGetAttribute(name, device)) }.map(|value| value as u32)
}

fn name(device: CUdevice) -> Result<String, Failure> {
    let mut name = [0u8; 256];
    // SAFETY: the driver writes at most the given number of bytes.
    unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device)) }?;
    Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
}
