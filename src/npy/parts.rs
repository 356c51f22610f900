//! Reading and writing a box of a `.npy` file, for arrays that no one process holds whole.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use super::{codec, file::Fault, header::Header};
use crate::{
    array::{Array, IntoShape, checked_shape},
    dtype::DType,
    error::{Error, Result},
    layout::Shape,
    origin,
    save::Replacement,
};

/// An open `.npy` file, whose parts can be read without the rest.
///
/// ```
/// use arrayfuse::{Array, npy};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("x.npy");
/// npy::save(&path, &Array::from([[1, 2, 3], [4, 5, 6]]))?;
/// let mut file = npy::Reader::open(&path)?;
/// assert_eq!(file.shape(), [2, 3]);
/// assert_eq!(file.read(&[0..2, 1..3])?, Array::from([[2, 3], [5, 6]]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: File,
    header: Header,
    data_start: u64,
}

impl Reader {
    /// Reads the header.
    ///
    /// # Errors
    /// As [`load`](super::load), and [`Error::Io`] for a pipe or a device.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || -> Result<Self, Fault> {
            let size = crate::save::ordinary_size(path)?;
            let mut file = File::open(path)?;
            let (header, data_start) = codec::checked_header(&mut file, size)?;
            Ok(Self { path: path.into(), file, header, data_start })
        };
        open().map_err(|fault| fault.reading(path))
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// Reads these ranges of the first axes, and all of any others, onto the current device.
    ///
    /// # Errors
    /// [`Error::Shape`] if they are not inside the array, [`Error::Io`], or [`Error::OutOfMemory`].
    #[track_caller]
    pub fn read(&mut self, ranges: &[Range<usize>]) -> Result<Array> {
        let _origin = origin::enter();
        let ranges = inside("read", self.shape(), ranges)?;
        let part = Header { shape: ranges.iter().map(Range::len).collect(), ..self.header };
        let mut runs = Runs::new(&self.file, self.data_start, &self.header, ranges);
        codec::elements(&mut runs, &part).map_err(|fault| fault.reading(&self.path))
    }
}

/// A `.npy` file that is written in parts, by any number of processes, and then takes another's place.
///
/// Until [`finish`](Self::finish), it is a hidden file in the same folder. Dropping it removes that.
///
/// ```
/// use arrayfuse::{Array, DType, npy};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("x.npy");
/// let draft = npy::Draft::create(&path, [2, 2], DType::I32)?;
/// npy::Draft::write(draft.path(), [2, 2], &[0, 0], &Array::from([[1], [3]]))?;
/// npy::Draft::write(draft.path(), [2, 2], &[0, 1], &Array::from([[2], [4]]))?;
/// draft.finish()?;
/// assert_eq!(npy::load(&path)?, Array::from([[1, 2], [3, 4]]));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
#[derive(Debug)]
pub struct Draft {
    target: PathBuf,
    replacement: Replacement,
}

impl Draft {
    /// Starts an array of zeros that is to be saved at `path`.
    ///
    /// # Errors
    /// As [`save`](super::save). It is also an [`Error::Io`] if `path` names a pipe or a device, or if
    /// no file can be made in its folder.
    pub fn create(path: impl AsRef<Path>, shape: impl IntoShape, dtype: DType) -> Result<Self> {
        let path = path.as_ref();
        let (header, size) = header_and_size(checked_shape("save", shape.lengths())?, dtype)?;
        let create = || -> io::Result<Replacement> {
            let replacement = Replacement::of(path)?;
            // The length comes first. Otherwise an NFS client would take the rest of the header's page
            // for known zeros, and later write them over another machine's part.
            replacement.file().set_len(size)?;
            replacement.file().write_all(&header)?;
            replacement.file().sync_all()?;
            Ok(replacement)
        };
        let replacement = create().map_err(|source| Error::io("write", path, source))?;
        Ok(Self { target: path.into(), replacement })
    }

    /// Where the draft is, for [`write`](Self::write).
    pub fn path(&self) -> &Path {
        self.replacement.path()
    }

    /// Writes `part` into the draft at `path`, which was created with this shape and the part's dtype.
    /// `corner` has the position of its first element on the first axes, and that is 0 on any others.
    /// The part is on the disk when this returns.
    ///
    /// # Errors
    /// [`Error::Shape`] if the part is not inside the array, [`Error::Format`] if the draft has another
    /// size, [`Error::Io`], and any failure found while evaluating the part.
    #[track_caller]
    pub fn write(
        path: impl AsRef<Path>,
        shape: impl IntoShape,
        corner: &[usize],
        part: &Array,
    ) -> Result<()> {
        let _origin = origin::enter();
        let (path, dtype) = (path.as_ref(), part.dtype());
        let shape = checked_shape("save", shape.lengths())?;
        if part.ndim() != shape.len() || corner.len() > shape.len() {
            let part = part.shape();
            let reason = format!("{part:?} at {corner:?} does not have the rank of {shape:?}");
            return Err(Error::shape("save", reason));
        }
        let starts = corner.iter().copied().chain(std::iter::repeat(0));
        let range = |(start, &len): (usize, &usize)| start..start.saturating_add(len);
        let ranges = inside("save", &shape, &Vec::from_iter(starts.zip(part.shape()).map(range)))?;
        let (header, size) = header_and_size(shape, dtype)?;
        let (buffer, bytes) = part.row_major_bytes()?;
        let write = || -> Result<(), Fault> {
            // Nothing is read, since an NFS client writes back all of any page that it has read.
            let file = File::options().write(true).open(path)?;
            if file.metadata()?.len() != size {
                return Err(Fault::Format(format!("it is no draft of {dtype} {shape:?}")));
            }
            let whole = Header { dtype, shape, is_big_endian: false, is_fortran_order: false };
            let mut runs = Runs::new(&file, header.len() as u64, &whole, ranges);
            buffer.read_pieces(bytes, |piece| runs.write_all(piece).map_err(Fault::Io))?;
            Ok(file.sync_all()?)
        };
        write().map_err(|fault| fault.writing(path))
    }

    /// Puts the draft in place, as safely as [`save_bytes`](crate::save_bytes) does.
    ///
    /// # Errors
    /// [`Error::Io`]. What was there before is then still there.
    pub fn finish(self) -> Result<()> {
        self.replacement.finish().map_err(|source| Error::io("write", &self.target, source))
    }
}

fn header_and_size(shape: Shape, dtype: DType) -> Result<(Vec<u8>, u64)> {
    let header = Header::encode(dtype, &shape)?;
    let size = header.len() + shape.iter().product::<usize>() * dtype.size();
    Ok((header, size as u64))
}

/// A range for each axis: those given, and then whole axes.
fn inside(op: &'static str, shape: &[usize], given: &[Range<usize>]) -> Result<Vec<Range<usize>>> {
    let fits =
        |(range, &len): (&Range<usize>, &usize)| range.start <= range.end && range.end <= len;
    if given.len() > shape.len() || !given.iter().zip(shape).all(fits) {
        return Err(Error::shape(op, format!("the part {given:?} is not inside shape {shape:?}")));
    }
    Ok(given.iter().cloned().chain(shape[given.len()..].iter().map(|&len| 0..len)).collect())
}

/// The bytes of a box as one stream. In the file they lie in *runs*, with gaps between.
struct Runs<'a> {
    file: &'a File,
    /// Where the first run starts in the file.
    start: u64,
    run_bytes: usize,
    /// The count and the pitch in bytes of each axis that leads from run to run, the fastest first.
    steps: Vec<(usize, usize)>,
    /// The position in the stream.
    done: usize,
}

impl<'a> Runs<'a> {
    fn new(file: &'a File, data_start: u64, whole: &Header, ranges: Vec<Range<usize>>) -> Self {
        let mut axes = Vec::from_iter(ranges.into_iter().zip(whole.shape.iter().copied()));
        if !whole.is_fortran_order {
            axes.reverse();
        }
        let mut pitch = whole.dtype.size();
        let mut runs = Self { file, start: data_start, run_bytes: pitch, steps: vec![], done: 0 };
        for (range, len) in axes {
            runs.start += (range.start * pitch) as u64;
            match runs.run_bytes == pitch {
                true => runs.run_bytes *= range.len(),
                false => runs.steps.push((range.len(), pitch)),
            }
            pitch *= len;
        }
        runs
    }

    /// Lets `transfer` move up to the end of the current run, or `wanted` bytes if that is less.
    fn advance(
        &mut self,
        wanted: usize,
        transfer: impl FnOnce(&File, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (mut run, within) = (self.done / self.run_bytes, self.done % self.run_bytes);
        let mut offset = within;
        for &(count, pitch) in &self.steps {
            offset += run % count * pitch;
            run /= count;
        }
        self.file.seek(SeekFrom::Start(self.start + offset as u64))?;
        let moved = transfer(self.file, wanted.min(self.run_bytes - within))?;
        self.done += moved;
        Ok(moved)
    }
}

impl Read for Runs<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.advance(bytes.len(), |mut file, len| file.read(&mut bytes[..len]))
    }
}

impl Write for Runs<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.advance(bytes.len(), |mut file, len| file.write(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
