//! Starts the driver, and calls it without panicking.

use std::{
    ffi::CStr,
    fmt, ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use cudarc::driver::sys::CUresult;

use super::{Version, exit, functions::Functions};
use crate::process::{ForkSafeLazy, fork};

/// Calls the driver, and gives a `Result<(), Failure>`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::cuda::driver::api::{Failure, functions};

        let name = stringify!($function);
        match functions().map(|functions| functions.$function) {
            Ok(Some(function)) => Failure::check(name, function($($argument),*)),
            Ok(None) => Err(Failure::Missing(name)),
            Err(failure) => Err(failure),
        }
    }};
}

/// As [`call!`], for a function whose first parameter receives its result.
macro_rules! query {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        $crate::cuda::driver::api::call!($function(&raw mut result, $($argument),*)).map(|()| result)
    }};
}

pub(super) use {call, query};

/// Why a driver call failed, or could not be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// The function with this name answered so.
    Status(&'static str, u32),
    /// The driver lacks the function with this name.
    Missing(&'static str),
    Forked,
    Exiting,
}

impl Failure {
    #[inline]
    pub(super) fn check(function: &'static str, status: u32) -> Result<(), Self> {
        const SUCCESS: u32 = CUresult::CUDA_SUCCESS as u32;
        const DEINITIALIZED: u32 = CUresult::CUDA_ERROR_DEINITIALIZED as u32;
        match status {
            SUCCESS => Ok(()),
            DEINITIALIZED => Err(Self::Exiting),
            status => Err(Self::Status(function, status)),
        }
    }

    pub(super) fn is(self, status: CUresult) -> bool {
        matches!(self, Self::Status(_, answer) if answer == status as u32)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (function, status) = match *self {
            Self::Status(function, status) => (function, status),
            Self::Missing(function) => return write!(f, "the driver has no {function}"),
            Self::Exiting => return f.write_str(exit::REASON),
            Self::Forked => {
                return f.write_str(
                    "CUDA was started before this process was forked, and does not survive that; \
                     spawn the process instead, fork before the first array, or use the CPU",
                );
            }
        };
        // A newer driver has statuses that cudarc cannot name, so the driver describes them.
        write!(f, "{function} failed with CUDA error {status}")?;
        let mut text = ptr::null();
        // SAFETY: `text` receives a pointer to a static C string, or null.
        if unsafe { call!(cuGetErrorString(status, &mut text)) }.is_ok() && !text.is_null() {
            // SAFETY: as above.
            write!(f, " ({})", unsafe { CStr::from_ptr(text) }.to_string_lossy())?;
        }
        Ok(())
    }
}

/// An initialised driver.
pub(super) struct Driver {
    pub version: Version,
    pub devices: usize,
}

/// Why there is no [`Driver`].
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum NoDriver {
    #[error("no NVIDIA driver library was found; install the driver to use a GPU")]
    Absent,
    #[error("the driver library is a toolkit's stub; take its `stubs` folder off the library path")]
    Stub,
    #[error("the NVIDIA driver is for CUDA {0}; update it to 525 or later, for CUDA 12")]
    Old(Version),
    #[error("the NVIDIA driver did not start: {0}; check that `nvidia-smi` runs")]
    Broken(Failure),
    #[error("{}", Failure::Forked)]
    Inherited,
}

impl NoDriver {
    /// Whether a real driver is there, or may be hidden, and so the user should hear of this.
    pub(super) fn is_fault(self) -> bool {
        match self {
            Self::Absent => false,
            Self::Stub => LIBRARY.get().as_ref().is_some_and(|library| library.name == NAMES[0]),
            Self::Old(_) | Self::Broken(_) | Self::Inherited => true,
        }
    }
}

impl From<Failure> for NoDriver {
    fn from(failure: Failure) -> Self {
        if failure.is(CUresult::CUDA_ERROR_STUB_LIBRARY) {
            Self::Stub
        } else {
            Self::Broken(failure)
        }
    }
}

impl From<NoDriver> for String {
    fn from(missing: NoDriver) -> Self {
        missing.to_string()
    }
}

/// The driver's own name comes first. The other is for linking, and often leads to a stub.
const NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

struct Library {
    name: &'static str,
    functions: Functions,
}

static LIBRARY: ForkSafeLazy<Option<Library>> = ForkSafeLazy::new(|| {
    NAMES.iter().find_map(|name| Some(Library { name, functions: Functions::load(name)? }))
});

/// The [`fork::generation`] of the process that began to start the driver.
static STARTED_IN: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Whether the driver was started before a fork. Neither it nor any lock around it may then be used.
#[inline]
pub(super) fn is_inherited() -> bool {
    STARTED_IN.load(Relaxed) < fork::generation()
}

#[inline]
pub(super) fn functions() -> Result<&'static Functions, Failure> {
    match LIBRARY.get() {
        _ if is_inherited() => Err(Failure::Forked),
        Some(library) => Ok(&library.functions),
        None => Err(Failure::Missing("library")),
    }
}

/// Loads and initialises the driver, the first time.
pub(super) fn driver() -> Result<&'static Driver, NoDriver> {
    static DRIVER: OnceLock<Result<Driver, NoDriver>> = OnceLock::new();
    LIBRARY.get().as_ref().ok_or(NoDriver::Absent)?;
    STARTED_IN.fetch_min(fork::generation(), Relaxed);
    let outcome = if is_inherited() {
        // That the parent found no GPU is still true.
        let found_none =
            |outcome: &&Result<Driver, _>| !outcome.as_ref().is_ok_and(|it| it.devices > 0);
        DRIVER.get().filter(found_none).ok_or(NoDriver::Inherited)?
    } else {
        DRIVER.get_or_init(|| exit::delayed_by(true, start).unwrap_or(Err(Failure::Exiting.into())))
    };
    outcome.as_ref().map_err(|&missing| missing)
}

fn start() -> Result<Driver, NoDriver> {
    // SAFETY: these calls take no pointer but their result's.
    let (devices, version) = unsafe {
        let devices = match call!(cuInit(0)) {
            Err(failure) if failure.is(CUresult::CUDA_ERROR_NO_DEVICE) => 0,
            started => started.and_then(|()| query!(cuDeviceGetCount()))?,
        };
        (devices as usize, query!(cuDriverGetVersion())? as u32)
    };
    let version = Version(version / 1000, version % 1000 / 10);
    if version < Version::OLDEST && devices > 0 {
        return Err(NoDriver::Old(version));
    }
    Ok(Driver { version, devices })
}
