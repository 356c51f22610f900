//! Error codes with their causes, and each thread's latest.

use std::cell::Cell;

use arrayfuse::Error;

use super::enums::{
    AF_ERR_ARG, AF_ERR_INTERNAL, AF_ERR_NO_MEM, AF_ERR_RUNTIME, AF_ERR_SIZE, AF_ERR_TYPE, af_err,
};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Failure {
    pub code: af_err,
    pub cause: String,
}

thread_local! {
    static LATEST: Cell<Option<String>> = const { Cell::new(None) };
}

impl Failure {
    pub fn new(code: af_err, cause: impl Into<String>) -> Self {
        Self { code, cause: cause.into() }
    }

    /// Puts the name of the function or parameter at fault before the cause.
    pub fn about(self, name: &str) -> Self {
        Self { cause: format!("{name}: {}", self.cause), ..self }
    }

    /// Keeps the cause for [`take_latest`].
    pub(super) fn report(self) -> af_err {
        // A call from a C++ destructor may come after the thread's storage has gone.
        let _ = LATEST.try_with(|latest| latest.set(Some(self.cause)));
        self.code
    }
}

/// The cause of this thread's latest failure, which is then forgotten.
pub fn take_latest() -> Option<String> {
    LATEST.try_with(Cell::take).ok().flatten()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Shape { .. } | Error::Index { .. } => AF_ERR_SIZE,
            Error::DType { .. } => AF_ERR_TYPE,
            Error::Axis { .. } | Error::Format { .. } | Error::Io { .. } | Error::Linalg { .. } => {
                AF_ERR_ARG
            }
            Error::OutOfMemory { .. } => AF_ERR_NO_MEM,
            Error::Device { .. } => AF_ERR_RUNTIME,
            _ => AF_ERR_INTERNAL,
        };
        Self::new(code, error.to_string())
    }
}

/// Returns a [`Failure`] with a code and a formatted cause.
macro_rules! fail {
    ($code:expr, $($cause:tt)+) => {
        return Err($crate::abi::failure::Failure::new($code, format!($($cause)+)))
    };
}

/// As [`fail!`], unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($failure:tt)+) => {
        match $condition {
            true => {}
            false => $crate::abi::failure::fail!($($failure)+),
        }
    };
}

pub(crate) use {ensure, fail};
