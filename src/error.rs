//! The error type.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed: one variant for each cause.
///
/// A message names the operation, the values at fault and, where there is one, the remedy.
///
/// ```
/// use arrayfuse::{Array, Error};
///
/// let x = Array::from([1.0f32, 2.0]);
/// let error = x.sum(3).unwrap_err();
/// assert!(matches!(error, Error::Axis { .. }));
/// assert_eq!(error.to_string(), "sum: axis 3 is out of range for rank 1");
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Shapes that do not fit the operation or each other.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    Shape {
        /// The operation that was refused.
        op: &'static str,
        /// The shapes at fault, and what was needed.
        reason: String,
    },

    /// An axis that the array lacks, or one that is named twice.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    Axis {
        /// The operation that was refused.
        op: &'static str,
        /// The axis at fault, and what was needed.
        reason: String,
    },

    /// A dtype that the operation does not take, or a value that its dtype cannot hold.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    DType {
        /// The operation that was refused.
        op: &'static str,
        /// The dtypes at fault, and the remedy.
        reason: String,
    },

    /// An index or a slice bound outside its axis.
    #[error("{op}: index {index} is out of range for an axis of length {len}")]
    #[non_exhaustive]
    Index {
        /// The operation that was given the index.
        op: &'static str,
        /// The index, as it was given.
        index: i128,
        /// The length of the axis.
        len: usize,
    },

    /// A device that is missing or has failed, or operands on different devices.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    Device {
        /// What was being done.
        op: &'static str,
        /// The cause, and the remedy.
        reason: String,
    },

    /// A buffer that could not be allocated, even with the device's cache emptied.
    #[error("out of memory on {device}: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device, as `ARRAYFUSE_DEVICE` names it.
        device: String,
        /// The size that was asked for.
        bytes: usize,
    },

    /// A generated kernel that the compiler or the driver refused.
    #[error("could not compile the kernel {kernel}: {log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// What the compiler said.
        log: String,
    },

    /// A file whose contents are broken, or of a kind that is not supported.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    Format {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },

    /// A file that could not be read or written.
    #[error("could not {op} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done.
        op: &'static str,
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: Arc<io::Error>,
    },

    /// A derivative of, or by, an array that has none.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    Autodiff {
        /// The operation that was refused.
        op: &'static str,
        /// The array at fault, and the remedy.
        reason: String,
    },

    /// A matrix whose values do not suit a function of [`linalg`](crate::linalg). It comes when a result is read.
    #[error("{op}: {} {reason}", matrix_at(matrix))]
    #[non_exhaustive]
    Linalg {
        /// The function that was given the matrix.
        op: &'static str,
        /// Its position in the batch: the first that failed, in row-major order. It is empty if there is no batch.
        matrix: Vec<usize>,
        /// What is wrong with it.
        reason: &'static str,
    },

    /// A program that is wrongly declared, or arguments that do not fit one.
    #[error("program: {reason}")]
    #[non_exhaustive]
    Program {
        /// The parameter at fault and, where they apply, its dim and what was allowed.
        reason: String,
    },

    /// An evaluation that was stopped through [`raw::interruptible`](crate::raw::interruptible).
    #[error("the evaluation was interrupted")]
    Interrupted,
}

fn matrix_at(position: &[usize]) -> String {
    if position.is_empty() {
        "the matrix".into()
    } else {
        format!("matrix {position:?} of the batch")
    }
}

impl Error {
    pub(crate) fn shape(op: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Shape { op, reason }
    }

    pub(crate) fn axis(op: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Axis { op, reason }
    }

    pub(crate) fn dtype(op: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::DType { op, reason }
    }

    pub(crate) fn io(op: &'static str, path: &Path, source: io::Error) -> Self {
        Self::Io { op, path: path.into(), source: Arc::new(source) }
    }

    pub(crate) fn program(reason: impl Into<String>) -> Self {
        Self::Program { reason: reason.into() }
    }

    pub(crate) fn device(op: &'static str, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self::Device { op, reason }
    }
}
