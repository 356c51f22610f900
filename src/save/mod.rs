//! The one way in which the library writes a user's file.
//!
//! A file is replaced by renaming a finished draft over it, which no failure can leave half done.
//! Where that would change more than its contents, or cannot be done, it is overwritten in place.

mod draft;
mod in_place;
mod replacement;

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
};

pub(crate) use replacement::Replacement;

use crate::error::{Error, Result};

/// Makes `pieces`, one after another, the contents of the file at `path`. It is for writing formats
/// of your own as safely as [`npy::save`](crate::npy::save) writes NumPy's.
///
/// | `path` names | What happens |
/// |---|---|
/// | Nothing, or an ordinary file | A new file takes its place atomically, with the old one's owner and permissions |
/// | A symbolic link | The link stays, and what it leads to is saved, whether or not that exists yet |
/// | A file that cannot be replaced: it has another hard link, is named by a descriptor, or its folder or owner does not allow it | It is overwritten in place once the space is reserved, so a full disk leaves the old contents |
/// | A pipe or a device | It is written to |
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("image.pgm");
/// arrayfuse::save_bytes(&path, &[b"P5 2 1 255\n", &[0, 255]])?;
/// assert_eq!(std::fs::metadata(&path).unwrap().len(), 13);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// [`Error::Io`] if the file cannot be written. A file that you may not write to is never replaced.
pub fn save_bytes(path: impl AsRef<Path>, pieces: &[&[u8]]) -> Result<()> {
    let path = path.as_ref();
    save(path, &|sink| pieces.iter().try_for_each(|piece| sink.write_all(piece)))
        .map_err(|source| Error::io("write", path, source))
}

/// Where a file's contents go.
pub(crate) trait Sink: Write + Seek {
    /// False for a pipe or a device, which takes bytes only in order.
    fn can_seek(&self) -> bool;
}

impl Sink for File {
    fn can_seek(&self) -> bool {
        self.metadata().is_ok_and(|metadata| metadata.is_file())
    }
}

/// Writes a file's contents. It may be called several times, and must write the same each time.
pub(crate) type Contents<'a, E> = &'a dyn Fn(&mut dyn Sink) -> Result<(), E>;

/// As [`save_bytes`], for contents that are made while they are written.
pub(crate) fn save<E: From<io::Error>>(path: &Path, contents: Contents<E>) -> Result<(), E> {
    // Opening the old file shows whether we may write to it, which a rename would never ask.
    let open = || File::options().write(true).open(path);
    let mut old = match open() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let name = follow_links(path)?.ok_or(error)?;
            let draft = draft::filled(draft::beside(&name)?, contents)?;
            return Ok(draft.persist(name).map(drop).map_err(io::Error::from)?);
        }
        opened => opened?,
    };
    if !old.can_seek() {
        return contents(&mut old);
    }
    if let Some(name) = follow_links(path)?
        && let Some(draft) = draft::successor(&old, &name)
    {
        // Windows renames nothing over an open file.
        drop(old);
        // Even the rename can be refused, as it is for a file that is mounted into a container.
        if draft::filled(draft, contents)?.persist(name).is_ok() {
            return Ok(());
        }
        old = open()?;
    }
    in_place::overwrite(&mut old, contents)
}

/// The size of a file whose parts can be reached in any order. It opens nothing, as a pipe would wait.
pub(crate) fn ordinary_size(path: &Path) -> io::Result<u64> {
    let metadata = fs::metadata(path)?;
    match metadata.is_file() {
        true => Ok(metadata.len()),
        false => Err(io::Error::other("only an ordinary file can be read or written in parts")),
    }
}

/// The name at the end of a chain of symbolic links, which need not exist.
///
/// It is `None` if the chain goes through a descriptor's entry, such as `/proc/self/fd/1`. That stands
/// for an open file, whatever name the file has now.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    /// Linux gives up after as many.
    const MAX_LINKS: usize = 40;
    let mut name = std::path::absolute(path)?;
    for _ in 0..=MAX_LINKS {
        let (Some(folder), true) = (name.parent(), name.is_symlink()) else {
            return Ok(Some(name));
        };
        if fs::canonicalize(folder)?.starts_with("/proc") {
            return Ok(None);
        }
        name = folder.join(fs::read_link(&name)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
