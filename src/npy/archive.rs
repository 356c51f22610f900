//! Several arrays in a zip archive: the `.npz` format.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write},
};

use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use super::{
    codec::{self, Encoder},
    file::{Fault, Source},
    header::Header,
};
use crate::{array::Array, ops::eval, save::Sink};

const SUFFIX: &str = ".npy";
/// No deflate stream expands by more, so a member that claims to is lying.
const MAX_DEFLATE_RATIO: u64 = 1032;

pub(super) fn decode(source: Box<dyn Source>, size: u64) -> Result<BTreeMap<String, Array>, Fault> {
    let not_an_archive = |error: ZipError| {
        Fault::from(error)
            .within("not an npz file (`load` reads npy files), or one that is cut short")
    };
    let mut archive = ZipArchive::new(BufReader::new(source)).map_err(not_an_archive)?;
    let packed = (0..archive.len()).try_fold(0u64, |packed, position| {
        archive.by_index_raw(position).map(|member| packed.saturating_add(member.compressed_size()))
    })?;
    if packed > size {
        return Err(Fault::Format(format!(
            "its members overlap or are cut short: they claim {packed} bytes of a file of {size}"
        )));
    }
    let mut arrays = BTreeMap::new();
    for position in 0..archive.len() {
        let mut member = archive.by_index(position)?;
        if member.is_dir() {
            continue;
        }
        let name = member.name()?.into_owned();
        let name = name.strip_suffix(SUFFIX).unwrap_or(&name);
        let ratio =
            if member.compression() == CompressionMethod::Stored { 1 } else { MAX_DEFLATE_RATIO };
        let present = member.size().min(member.compressed_size().saturating_mul(ratio));
        let array = decode_member(&mut member, present)
            .map_err(|fault| fault.within(&format!("member {name}")))?;
        if arrays.insert(name.to_owned(), array).is_some() {
            return Err(Fault::Format(format!("two members are named {name}")));
        }
    }
    Ok(arrays)
}

fn decode_member(member: &mut dyn Read, size: u64) -> Result<Array, Fault> {
    let mut decode = || {
        let array = codec::decode(member, size)?;
        // The checksum is tested only once the end has been read.
        match member.read(&mut [0])? {
            0 => Ok(array),
            _ => Err(Fault::Format("it inflates past the array that its header claims".into())),
        }
    };
    decode()
        .map_err(|fault| if let Fault::Io(error) = fault { blame_contents(error) } else { fault })
}

/// Checks and evaluates the members, so that a refusal comes before any file is touched.
pub(super) fn prepare(members: &[(&str, &Array)]) -> Result<(), Fault> {
    let mut seen = BTreeSet::new();
    for &(name, array) in members {
        Header::encode(array.dtype(), array.shape())?;
        if !seen.insert(name) {
            return Err(Fault::Format(format!("two arrays are named {name}")));
        }
        if name.contains('\0') || name.len() + SUFFIX.len() > u16::MAX.into() {
            return Err(Fault::Format("a name is over 64 KiB long, or has a NUL in it".into()));
        }
    }
    Ok(eval(&members.iter().map(|&(_, array)| array).collect::<Vec<_>>())?)
}

pub(super) fn encode(sink: &mut dyn Sink, members: &[(&str, &Array)]) -> Result<(), Fault> {
    let can_seek = sink.can_seek();
    let sink = FailsOnce { sink: Some(BufWriter::new(sink)), position: 0 };
    // A stream has each member's size and checksum after its data, where fewer readers look.
    match can_seek {
        true => write_members(ZipWriter::new(sink), members),
        false => write_members(ZipWriter::new_stream(sink), members),
    }
}

fn write_members(
    mut archive: ZipWriter<impl Write + Seek>,
    members: &[(&str, &Array)],
) -> Result<(), Fault> {
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for (name, array) in members {
        let encoder = Encoder::new(array)?;
        archive.start_file(format!("{name}{SUFFIX}"), options)?;
        encoder.write(&mut archive)?;
    }
    Ok(archive.finish()?.flush()?)
}

/// Reports its sink's first failure, and then takes anything and does nothing. A `ZipWriter` that is
/// dropped tries to finish the archive, and would print to standard error that it cannot.
struct FailsOnce<W> {
    sink: Option<W>,
    position: u64,
}

impl<W> FailsOnce<W> {
    fn pass<T>(
        &mut self,
        pretended: T,
        act: impl FnOnce(&mut W) -> io::Result<T>,
    ) -> io::Result<T> {
        self.sink.as_mut().map_or(Ok(pretended), act).inspect_err(|_| self.sink = None)
    }
}

impl<W: Write> Write for FailsOnce<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.position += bytes.len() as u64;
        self.pass((), |sink| sink.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass((), W::flush)
    }
}

impl<W: Seek> Seek for FailsOnce<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let pretended = if let SeekFrom::Start(position) = to { position } else { self.position };
        self.position = self.pass(pretended, |sink| sink.seek(to))?;
        Ok(self.position)
    }
}

/// Decompressors and checksums report damage as I/O errors, but not as the system's own.
fn blame_contents(error: io::Error) -> Fault {
    // The system calls a seek to a nonsensical offset invalid.
    if error.raw_os_error().is_none() || error.kind() == ErrorKind::InvalidInput {
        return Fault::Format(format!("damaged or unsupported data: {error}"));
    }
    Fault::Io(error)
}

impl From<ZipError> for Fault {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => blame_contents(error),
            other => Self::Format(other.to_string()),
        }
    }
}
