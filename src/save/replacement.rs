//! Saving a file whose contents others write, between its start and its finish.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::{draft, follow_links, in_place, ordinary_size};

/// A draft beside the file that it is to replace.
#[derive(Debug)]
pub(crate) struct Replacement {
    draft: NamedTempFile,
    /// The file, with links followed.
    name: PathBuf,
    /// Whether a rename would change nothing but the contents.
    can_rename: bool,
}

impl Replacement {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let old = match ordinary_size(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            size => Some(size.and_then(|_| File::options().write(true).open(path))?),
        };
        let name = follow_links(path)?
            .ok_or_else(|| io::Error::other("it names a descriptor; give the file's own name"))?;
        Ok(match old.as_ref().and_then(|old| draft::successor(old, &name)) {
            Some(draft) => Self { draft, name, can_rename: true },
            None if old.is_none() => Self { draft: draft::beside(&name)?, name, can_rename: true },
            // This one is copied in the end, and only its owner can read it meanwhile.
            None => {
                let draft = NamedTempFile::new_in(name.parent().unwrap_or(&name))?;
                Self { draft, name, can_rename: false }
            }
        })
    }

    pub(crate) fn file(&self) -> &File {
        self.draft.as_file()
    }

    pub(crate) fn path(&self) -> &Path {
        self.draft.path()
    }

    /// The writers must have put their parts on the disk.
    pub(crate) fn finish(self) -> io::Result<()> {
        let Self { mut draft, name, can_rename } = self;
        if can_rename {
            match draft.persist(&name) {
                Ok(_) => return Ok(()),
                Err(refusal) if !name.exists() => return Err(refusal.error),
                Err(refusal) => draft = refusal.file,
            }
        }
        // The draft is opened anew, so that a network file system shows what the others wrote.
        in_place::overwrite(&mut File::options().write(true).open(name)?, &|sink| {
            io::copy(&mut File::open(draft.path())?, sink).map(drop)
        })
    }
}
