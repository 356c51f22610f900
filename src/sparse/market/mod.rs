//! Matrix Market files.
//!
//! ```text
//! %%MatrixMarket matrix coordinate real symmetric     the banner: a format, a field and a symmetry
//! % any number of comments
//! 3 3 2                                               rows, columns and entries
//! 1 1 4.5                                             an entry: its row and column, from 1, and its value
//! 3 1 -2e-3
//! ```

mod banner;
mod read;
mod text;
mod value;

use std::{
    fs::File,
    io::{self, BufWriter, Read, Write},
    path::Path,
};

use num_complex::Complex64;

use self::{banner::Banner, text::Lines, value::Value};
use super::Csr;
use crate::{
    device::host,
    dtype::{DType, Kind},
    error::{Error, Result},
    origin,
};

/// The start of a file, in which its banner must lie.
const START_BYTES: u64 = 4096;

/// Reads a Matrix Market file onto the current device.
///
/// Both formats and every field and symmetry are understood. The matrix is `F64` for `real` and `pattern`, `C64` for
/// `complex`, `I64` for `integer`, and `U64` for SciPy's `unsigned-integer`. The other half of a symmetric one is filled
/// in. In the `coordinate` format, entries at one place are added and zeros are kept; in `array`, zeros are left out.
///
/// ```
/// use arrayfuse::{Array, sparse};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("a.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 1.5D+01\n").unwrap();
/// assert_eq!(sparse::load(&path)?.to_dense()?, Array::from([[0.0, 15.0], [15.0, 0.0]]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Io`] if the file cannot be read, and [`Error::Format`], naming the line and the cause, if it is broken.
/// The number of entries is checked against the file's size before any memory is taken for them. Each row takes
/// memory though it be empty, so a vast number of them is [`Error::OutOfMemory`].
#[track_caller]
pub fn load(path: impl AsRef<Path>) -> Result<Csr> {
    let _origin = origin::enter();
    let path = path.as_ref();
    let unreadable = |error| Error::io("read", path, error);
    let (mut file, mut text) = (File::open(path).map_err(unreadable)?, Vec::new());
    (&mut file).take(START_BYTES).read_to_end(&mut text).map_err(unreadable)?;
    // Anything else is refused by its start, and may have no end.
    Banner::read(&mut Lines::new(path, &text))?;
    let size = file.metadata().map_err(unreadable)?.len() as usize;
    let rest = size.saturating_sub(text.len());
    host::reserve(&mut text, rest)?;
    file.read_to_end(&mut text).map_err(unreadable)?;

    let read::Triplets { shape, rows, columns, values } = read::triplets(Lines::new(path, &text))?;
    drop(text);
    Csr::assemble(shape, &rows, columns, &values)
}

/// Writes a Matrix Market file, in the `coordinate` format and always as `general`.
///
/// [`load`] gives each value back exactly, in the widest dtype of its kind. If the values cannot be computed or the
/// disk is full, what was there before is still there: see [`save_bytes`](crate::save_bytes).
///
/// # Errors
/// [`Error::Io`] if the file cannot be written, and any failure found while evaluating the values.
#[track_caller]
pub fn save(path: impl AsRef<Path>, matrix: &Csr) -> Result<()> {
    let _origin = origin::enter();
    let path = path.as_ref();
    match matrix.dtype().kind() {
        Kind::Complex => save_as::<Complex64>(path, matrix),
        Kind::Float => save_as::<f64>(path, matrix),
        _ if matrix.dtype() == DType::U64 => save_as::<u64>(path, matrix),
        _ => save_as::<i64>(path, matrix),
    }
}

fn save_as<T: Value>(path: &Path, matrix: &Csr) -> Result<()> {
    let values: Vec<T> = matrix.values.cast(T::DTYPE).to_vec()?;
    let (pattern, [m, n]) = (matrix.pattern.to_host()?, matrix.shape());
    let written = crate::save::save(path, &|sink| -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, sink);
        writeln!(out, "%%MatrixMarket matrix coordinate {} general", T::FIELD)?;
        writeln!(out, "{m} {n} {}", values.len())?;
        for ((row, column), value) in pattern.rows().zip(&pattern.columns).zip(&values) {
            write!(out, "{} {}", row + 1, column + 1)?;
            value.write(&mut out)?;
            out.write_all(b"\n")?;
        }
        out.flush()
    });
    written.map_err(|source| Error::io("write", path, source))
}
