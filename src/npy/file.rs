//! Opening and replacing files, and tying a failure to its file.

use std::{
    fs::{self, File},
    io::{self, Cursor, Read, Seek},
    path::Path,
    sync::Arc,
};

use crate::error::{Error, Result};

/// A failure in code that does not know which file it is working on.
pub(super) enum Fault {
    Format(String),
    Io(io::Error),
    Array(Error),
}

impl Fault {
    /// Says where in the file a format fault lies.
    pub(super) fn within(self, place: &str) -> Self {
        match self {
            Self::Format(reason) => Self::Format(format!("{place}: {reason}")),
            other => other,
        }
    }

    pub(super) fn reading(self, path: &Path) -> Error {
        self.during("read", path)
    }

    fn during(self, op: &'static str, path: &Path) -> Error {
        match self {
            Self::Format(reason) => Error::Format { path: path.into(), reason },
            Self::Io(source) => Error::Io { op, path: path.into(), source: Arc::new(source) },
            Self::Array(error) => error,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Array(error)
    }
}

pub(super) trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// The file and its size. A pipe has no size, so it is read to its end first.
pub(super) fn open(path: &Path) -> Result<(Box<dyn Source>, u64)> {
    let open = || -> io::Result<(Box<dyn Source>, u64)> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return Ok((Box::new(file), metadata.len()));
        }
        let mut contents = Vec::new();
        (&mut file).take(8).read_to_end(&mut contents)?;
        // Anything else is refused by its start, and may have no end.
        if matches!(contents[..], [0x93, b'N', ..] | [b'P', b'K', ..]) {
            file.read_to_end(&mut contents)?;
        }
        let size = contents.len() as u64;
        Ok((Box::new(Cursor::new(contents)), size))
    };
    open().map_err(|error| Fault::Io(error).reading(path))
}

/// Writes a new file beside `path` and renames it into place, keeping links and permissions.
pub(super) fn replace(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), Fault>,
) -> Result<()> {
    let replace = || -> Result<(), Fault> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // A pipe or a device must be written to, not replaced.
            return write(&mut File::create(&target)?);
        }
        let create = |path: &Path| File::create_new(path);
        let mut new =
            tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), create)?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        write(new.as_file_mut())?;
        new.as_file().sync_all()?;
        new.persist(&target).map_err(|failure| failure.error)?;
        Ok(())
    };
    replace().map_err(|fault| fault.during("write", path))
}
