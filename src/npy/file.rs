//! Opening files, and tying a failure to its file.

use std::{
    fs::File,
    io::{self, Cursor, Read, Seek},
    path::Path,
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

    pub(super) fn writing(self, path: &Path) -> Error {
        self.during("write", path)
    }

    fn during(self, op: &'static str, path: &Path) -> Error {
        match self {
            Self::Format(reason) => Error::Format { path: path.into(), reason },
            Self::Io(source) => Error::io(op, path, source),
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
