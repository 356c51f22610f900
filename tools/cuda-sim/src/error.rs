//! The driver's status codes, and the reports that explain them.

use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};

/// A `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

macro_rules! statuses {
    ($($constant:ident = $code:literal, $name:literal, $text:literal;)*) => {
        impl Status {
            $(
                #[doc = concat!("`CUresult` ", $code, ".")]
                pub const $constant: Self = Self($code);
            )*

            /// The code's name and description.
            pub(crate) fn words(self) -> Option<(&'static CStr, &'static CStr)> {
                match self.0 {
                    $($code => Some(($name, $text)),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    SUCCESS = 0, c"CUDA_SUCCESS", c"no error";
    INVALID_VALUE = 1, c"CUDA_ERROR_INVALID_VALUE", c"invalid argument";
    OUT_OF_MEMORY = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory";
    NOT_INITIALIZED = 3, c"CUDA_ERROR_NOT_INITIALIZED", c"initialization error";
    DEINITIALIZED = 4, c"CUDA_ERROR_DEINITIALIZED", c"driver shutting down";
    NO_DEVICE = 100, c"CUDA_ERROR_NO_DEVICE", c"no CUDA-capable device is detected";
    INVALID_DEVICE = 101, c"CUDA_ERROR_INVALID_DEVICE", c"invalid device ordinal";
    INVALID_IMAGE = 200, c"CUDA_ERROR_INVALID_IMAGE", c"device kernel image is invalid";
    INVALID_CONTEXT = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"invalid device context";
    NO_BINARY_FOR_GPU = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"no kernel image suits the device";
    INVALID_PTX = 218, c"CUDA_ERROR_INVALID_PTX", c"a PTX JIT compilation failed";
    UNSUPPORTED_PTX_VERSION = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", c"the PTX is newer than the driver";
    INVALID_HANDLE = 400, c"CUDA_ERROR_INVALID_HANDLE", c"invalid resource handle";
    NOT_FOUND = 500, c"CUDA_ERROR_NOT_FOUND", c"named symbol not found";
    ILLEGAL_ADDRESS = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS", c"an illegal memory access was encountered";
    CONTEXT_IS_DESTROYED = 709, c"CUDA_ERROR_CONTEXT_IS_DESTROYED", c"context is destroyed";
    MISALIGNED_ADDRESS = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS", c"misaligned address";
    LAUNCH_FAILED = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"unspecified launch failure";
    NOT_SUPPORTED = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"operation not supported";
    CAPTURE_UNSUPPORTED = 900, c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", c"operation not permitted when stream is capturing";
    CAPTURE_INVALIDATED = 901, c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", c"operation failed due to a previous error during capture";
    UNKNOWN = 999, c"CUDA_ERROR_UNKNOWN", c"unknown error";
}

/// Why a driver call or a kernel failed.
#[derive(Debug)]
pub(crate) struct Error {
    pub status: Status,
    /// Absent for answers that a correct program can get, such as running out of memory.
    pub message: Option<String>,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

static LAST_REPORT: Mutex<String> = Mutex::new(String::new());

/// The last message that the simulator printed on stderr.
pub fn last_report() -> String {
    let last = LAST_REPORT.lock().unwrap_or_else(PoisonError::into_inner);
    last.clone()
}

impl Status {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error { status: self, message: Some(message.into()) }
    }

    pub(crate) fn quietly(self) -> Error {
        Error { status: self, message: None }
    }
}

impl Error {
    /// Prints the message, if there is one, and returns the code.
    pub fn report(self, call: &str) -> Status {
        if let Some(message) = self.message {
            let report = format!("cuda-sim: {call}: {message}");
            eprintln!("{report}");
            *LAST_REPORT.lock().unwrap_or_else(PoisonError::into_inner) = report;
        }
        self.status
    }
}

/// What one lane of a warp did wrong. The block that ran it adds where.
#[derive(Debug)]
pub(crate) struct Fault {
    pub status: Status,
    pub lane: usize,
    pub message: String,
}

/// Boxed, so that the interpreter's happy path returns in a register.
pub(crate) type Outcome<T = ()> = std::result::Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    pub fn new(status: Status, lane: usize, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { status, lane, message: message.into() })
    }
}
