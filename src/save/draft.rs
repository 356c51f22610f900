//! New files that take another's place once they are whole. One that is dropped is removed.

use std::{fs::File, io, path::Path};

use tempfile::NamedTempFile;

use super::Contents;

/// An empty draft in the folder of `name`, with the permissions that any new file would get.
pub(super) fn beside(name: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(name.parent().unwrap_or(name), |path| File::create_new(path))
}

/// An empty draft that can replace `old` with no other change than its contents, if there can be one.
pub(super) fn successor(old: &File, name: &Path) -> Option<NamedTempFile> {
    let metadata = old.metadata().ok()?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        return None;
    }
    let draft = beside(name).ok()?;
    #[cfg(unix)]
    copy_owner(&metadata, draft.as_file()).ok()?;
    #[cfg(target_os = "linux")]
    attributes::copy(old, draft.as_file()).ok()?;
    draft.as_file().set_permissions(metadata.permissions()).ok()?;
    Some(draft)
}

/// The draft with its contents on the disk.
pub(super) fn filled<E: From<io::Error>>(
    mut draft: NamedTempFile,
    contents: Contents<E>,
) -> Result<NamedTempFile, E> {
    contents(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

#[cfg(unix)]
fn copy_owner(old: &std::fs::Metadata, draft: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let new = draft.metadata()?;
    // Some file systems refuse even a change to the same owner.
    if (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(draft, Some(old.uid()), Some(old.gid()))
}

/// The extended attributes that users set: their own, and the access control list.
#[cfg(target_os = "linux")]
mod attributes {
    use std::{
        ffi::{CStr, CString},
        fs::File,
        io,
        os::fd::AsRawFd,
    };

    /// Linux's limit on a value, and on the list of names.
    const MAX_BYTES: usize = 64 << 10;

    /// Gives `to` the attributes of `from`, in place of any that it has inherited from its folder.
    pub(super) fn copy(from: &File, to: &File) -> io::Result<()> {
        let (mut buffer, target) = (vec![0u8; MAX_BYTES], to.as_raw_fd());
        for name in names(to, &mut buffer) {
            // SAFETY: the name is terminated.
            checked(unsafe { libc::fremovexattr(target, name.as_ptr()) } as isize)?;
        }
        for name in names(from, &mut buffer) {
            let (name, value) = (name.as_ptr(), buffer.as_mut_ptr().cast());
            // SAFETY: the name is terminated, and the buffer holds `MAX_BYTES`.
            unsafe {
                let len = checked(libc::fgetxattr(from.as_raw_fd(), name, value, MAX_BYTES))?;
                checked(libc::fsetxattr(target, name, value, len, 0) as isize)?;
            }
        }
        Ok(())
    }

    /// A file system that cannot list attributes has none.
    fn names(file: &File, buffer: &mut [u8]) -> Vec<CString> {
        // SAFETY: the buffer has that length.
        let len =
            unsafe { libc::flistxattr(file.as_raw_fd(), buffer.as_mut_ptr().cast(), buffer.len()) };
        buffer[..checked(len).unwrap_or(0)]
            .split_inclusive(|&byte| byte == 0)
            .filter(|name| name.starts_with(b"user.") || name == b"system.posix_acl_access\0")
            .filter_map(|name| CStr::from_bytes_with_nul(name).ok().map(CString::from))
            .collect()
    }

    fn checked(status: isize) -> io::Result<usize> {
        status.try_into().map_err(|_| io::Error::last_os_error())
    }
}
