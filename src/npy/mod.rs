//! NumPy's `.npy` and `.npz` files.
//!
//! ```
//! use arrayfuse::{Array, npy};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("x.npy");
//! let x = Array::from([[1.0f32, 2.0], [3.0, 4.0]]);
//! npy::save(&path, &x)?;
//! assert_eq!(npy::load(&path)?, x);
//! # Ok::<(), arrayfuse::Error>(())
//! ```

mod archive;
mod codec;
mod file;
mod header;
mod literal;
mod parts;

use std::{collections::BTreeMap, path::Path};

pub use parts::{Draft, Reader};

use crate::{array::Array, error::Result, origin};

/// Reads an array onto the current device.
///
/// Formats 1.0 to 3.0, either byte order and Fortran order are understood. The header is checked
/// against the file's size before anything is allocated.
///
/// # Errors
/// [`Error::Io`](crate::Error::Io) if the file cannot be read. [`Error::Format`](crate::Error::Format),
/// naming the cause, if it is broken or holds what no [`DType`](crate::DType) can: objects,
/// records, strings, dates or long doubles.
#[track_caller]
pub fn load(path: impl AsRef<Path>) -> Result<Array> {
    let _origin = origin::enter();
    let path = path.as_ref();
    let (mut source, size) = file::open(path)?;
    codec::decode(&mut source, size).map_err(|fault| fault.reading(path))
}

/// Writes an array, in row-major order.
///
/// If the array cannot be computed or the disk is full, what was there before is still there.
/// [`save_bytes`](crate::save_bytes) says how links, pipes and shared files are written.
///
/// # Errors
/// [`Error::Io`](crate::Error::Io) if the file cannot be written,
/// [`Error::DType`](crate::Error::DType) for `BF16`, which NumPy lacks, and any failure found
/// while evaluating the array.
#[track_caller]
pub fn save(path: impl AsRef<Path>, array: &Array) -> Result<()> {
    let _origin = origin::enter();
    let (path, encoder) = (path.as_ref(), codec::Encoder::new(array)?);
    crate::save::save(path, &|sink| encoder.write(sink)).map_err(|fault| fault.writing(path))
}

/// Reads every array of a `.npz` archive, compressed or not, onto the current device.
///
/// The keys are the members' names without `.npy`, as in NumPy. Each header is checked against its
/// member's size before anything is allocated, and each member against its checksum.
///
/// # Errors
/// As [`load`]. A message names the member at fault.
#[track_caller]
pub fn load_npz(path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>> {
    let _origin = origin::enter();
    let path = path.as_ref();
    let (source, size) = file::open(path)?;
    archive::decode(source, size).map_err(|fault| fault.reading(path))
}

/// Writes named arrays to an uncompressed `.npz` archive, as `numpy.savez` does, and as safely
/// as [`save`].
///
/// ```
/// use arrayfuse::{Array, npy};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("state.npz");
/// let (position, step) = (Array::from([0.5f32, 1.5]), Array::scalar(7));
/// npy::save_npz(&path, &[("position", &position), ("step", &step)])?;
/// assert_eq!(npy::load_npz(&path)?["step"].item::<i32>()?, 7);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// As [`save`], and [`Error::Format`](crate::Error::Format) if a name is repeated or cannot be stored.
#[track_caller]
pub fn save_npz(path: impl AsRef<Path>, arrays: &[(&str, &Array)]) -> Result<()> {
    let _origin = origin::enter();
    let path = path.as_ref();
    archive::prepare(arrays)
        .and_then(|()| crate::save::save(path, &|sink| archive::encode(sink, arrays)))
        .map_err(|fault| fault.writing(path))
}
