//! Loads the driver, and calls it without panicking.

use std::{ffi::CStr, fmt, ptr, sync::OnceLock};

use cudarc::driver::sys::{self, CUresult};

use super::Version;

/// Calls the driver, which [`driver`] must have found, and gives a `Result<(), Failure>`.
/// cudarc panics on a function that the driver lacks, so each is first looked up here, once.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use cudarc::driver::sys::{self, CUresult};
        use $crate::cuda::driver::api::{Failure, exports};

        static EXPORTED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        let function = stringify!($function);
        match EXPORTED.get_or_init(|| exports(function)).then(|| sys::$function($($argument),*)) {
            Some(CUresult::CUDA_SUCCESS) => Ok(()),
            status => Err(Failure { function, status }),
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

/// A driver call that failed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    pub function: &'static str,
    /// `None` if the driver lacks the function.
    pub status: Option<CUresult>,
}

impl Failure {
    pub(super) fn is(self, status: CUresult) -> bool {
        self.status == Some(status)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(status) = self.status else {
            return write!(f, "the driver has no {}", self.function);
        };
        // A newer driver has statuses that cudarc cannot name, so the driver describes them.
        write!(f, "{} failed with CUDA error {}", self.function, status as u32)?;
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
}

impl NoDriver {
    /// Whether a real driver is there, and is at fault.
    pub(super) fn is_fault(self) -> bool {
        matches!(self, Self::Old(_) | Self::Broken(_))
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

/// Loads and initialises the driver, the first time.
pub(super) fn driver() -> Result<&'static Driver, NoDriver> {
    static DRIVER: OnceLock<Result<Driver, NoDriver>> = OnceLock::new();
    DRIVER.get_or_init(start).as_ref().map_err(|&missing| missing)
}

fn start() -> Result<Driver, NoDriver> {
    // SAFETY: loading the driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(NoDriver::Absent);
    }
    // SAFETY: the library is there, and these calls take no pointer but their result's.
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

/// Whether the driver, which must have been found, has this function.
pub(super) fn exports(function: &str) -> bool {
    // SAFETY: the library is already known to load, and the symbol is not used.
    unsafe { sys::culib().get::<unsafe extern "C" fn()>(function).is_ok() }
}
