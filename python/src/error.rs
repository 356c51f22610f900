//! The library's errors, as the exceptions that NumPy raises.

use arrayfuse::Error;
use pyo3::{
    exceptions::{
        PyIndexError, PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PyTypeError,
        PyValueError,
    },
    import_exception,
    prelude::*,
};

import_exception!(numpy.exceptions, AxisError);
import_exception!(numpy.linalg, LinAlgError);

/// An exception, which `?` makes from Python's errors and the library's alike. The box keeps a result small.
pub struct Failure(pub Box<PyErr>);

pub type Result<T> = std::result::Result<T, Failure>;

/// `fail!(PyValueError, "{x} is too large")` returns that exception.
macro_rules! fail {
    ($exception:ident, $($message:tt)*) => {
        return Err(pyo3::exceptions::$exception::new_err(format!($($message)*)).into())
    };
}
pub(crate) use fail;

/// Adds functions to a module.
macro_rules! add_functions {
    ($module:expr, $($function:path),* $(,)?) => {
        $($module.add_function(pyo3::wrap_pyfunction!($function, $module)?)?;)*
    };
}
pub(crate) use add_functions;

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        *failure.0
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self::from(match error {
            Error::Shape { .. } | Error::Format { .. } | Error::Autodiff { .. } => {
                PyValueError::new_err(message)
            }
            Error::Axis { .. } => AxisError::new_err(message),
            Error::DType { .. } | Error::Program { .. } => PyTypeError::new_err(message),
            Error::Index { index, len, .. } => PyIndexError::new_err(format!(
                "index {index} is out of bounds for an axis with size {len}"
            )),
            Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            Error::Io { source, path, .. } => match source.raw_os_error() {
                // Given the number, Python picks the subclass, such as `FileNotFoundError`.
                Some(errno) => {
                    let reason = source.to_string().replace(&format!(" (os error {errno})"), "");
                    PyOSError::new_err((errno, reason, path.into_os_string()))
                }
                None => PyOSError::new_err(message),
            },
            Error::Linalg { .. } => LinAlgError::new_err(message),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            _ => PyRuntimeError::new_err(message),
        })
    }
}
