//! Overwriting a file, with everything that is likely to fail done before its old contents change.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
};

use super::{Contents, Sink};

pub(super) fn overwrite<E: From<io::Error>>(
    file: &mut File,
    contents: Contents<E>,
) -> Result<(), E> {
    // A dry run finds the size, and any failure to compute the contents.
    let mut dry_run = DryRun::default();
    contents(&mut dry_run)?;
    let old_size = file.metadata()?.len();
    if let Err(error) = reserve(file, old_size, dry_run.size) {
        // The first failure is the one to report.
        let _ = file.set_len(old_size);
        return Err(error.into());
    }
    // The length comes first, since a zip writer puts its directory at whatever end it finds.
    file.set_len(dry_run.size)?;
    file.rewind()?;
    contents(file)?;
    Ok(file.sync_all()?)
}

/// Makes sure that the first `size` bytes can be written. If they cannot, no old byte has changed.
fn reserve(file: &mut File, old_size: u64, size: u64) -> io::Result<()> {
    let Some(last) = size.checked_sub(1) else { return Ok(()) };
    match allocate(file, size) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            file.seek(SeekFrom::End(0))?;
            io::copy(&mut io::repeat(0).take(size.saturating_sub(old_size)), file)?;
            // A network file system may find only now that it is full.
            file.sync_data()?;
        }
        allocated => allocated?,
    }
    // The process's limit on file sizes also stops writes inside a file that is already larger.
    file.seek(SeekFrom::Start(last))?;
    file.write_all(&[0])
}

#[cfg(target_os = "linux")]
fn allocate(file: &File, size: u64) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    // SAFETY: the call takes only numbers.
    while unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, size as libc::off_t) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn allocate(_file: &File, _size: u64) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Keeps nothing but the size that a file would have.
#[derive(Default)]
struct DryRun {
    position: u64,
    size: u64,
}

impl Sink for DryRun {
    fn can_seek(&self) -> bool {
        true
    }
}

impl Write for DryRun {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.position += bytes.len() as u64;
        self.size = self.size.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for DryRun {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
