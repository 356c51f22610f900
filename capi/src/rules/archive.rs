//! ArrayFire's files of named arrays.
//!
//! A file is a version byte, a 32-bit count and that many records, unpadded. A record is a 32-bit
//! length and a key; the 64-bit size of the rest; a dtype byte, four 64-bit dims and the elements.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use arrayfuse::{DType, Error, raw};

use super::dtypes;
use crate::abi::{
    dims::{ColumnMajor, Dims, RANK},
    enums::AF_ERR_ARG,
    failure::{Failure, Result, ensure},
    host,
    stored::Stored,
};

const VERSION: u8 = 1;
/// The dtype and the dims.
const HEAD_BYTES: u64 = 1 + 8 * RANK as u64;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(AF_ERR_ARG, error.to_string())
    }
}

/// Walks a file's records. Every length is held against what is left of the file before it is used.
pub struct Reader {
    file: BufReader<File>,
    size: u64,
    /// Where the next unread byte is.
    position: u64,
    count: i32,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe could wait for ever.
        ensure!(fs::metadata(path)?.is_file(), AF_ERR_ARG, "it is not a file");
        Self::new(File::open(path)?)
    }

    fn new(file: File) -> Result<Self> {
        let size = file.metadata()?.len();
        let mut reader = Self { file: BufReader::new(file), size, position: 0, count: 0 };
        let [version] = reader.field()?;
        ensure!(version == VERSION, AF_ERR_ARG, "its version is {version}, not {VERSION}");
        reader.count = i32::from_ne_bytes(reader.field()?);
        ensure!(reader.count >= 0, AF_ERR_ARG, "its count of arrays is negative");
        Ok(reader)
    }

    /// The position of the first array with this key.
    pub fn find(mut self, key: &[u8]) -> Result<Option<i32>> {
        for index in 0..self.count {
            if self.pass_record()? == key {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    pub fn read(mut self, index: u32) -> Result<Stored> {
        let count = self.count as u32;
        ensure!(index < count, AF_ERR_ARG, "there is no array {index}; the file has {count}");
        (0..index).try_for_each(|_| self.pass_record().map(drop))?;
        let (_, size) = self.label()?;
        let [code] = self.field()?;
        let dtype = dtypes::from_code(code.into())?;
        let lengths: [u8; 8 * RANK] = self.field()?;
        let dims = Dims::checked(&bytemuck::cast::<_, [i64; RANK]>(lengths))?;
        let bytes = (dims.elements() * dtype.size()) as u64;
        ensure!(
            size == HEAD_BYTES + bytes,
            AF_ERR_ARG,
            "a record of {size} bytes cannot hold {dims} of {}",
            dtypes::name(dtype)
        );
        Stored::from_c(dtype, |dtype| {
            Ok(raw::from_bytes(&self.bytes(bytes)?, dims.shape(), dtype)?)
        })
    }

    /// Moves past a record, and returns its key.
    fn pass_record(&mut self) -> Result<Vec<u8>> {
        let (key, size) = self.label()?;
        self.claim(size)?;
        self.file.seek_relative(size as i64)?;
        Ok(key)
    }

    /// A record's key, and the size of its rest. A negative length turns into one that is too long.
    fn label(&mut self) -> Result<(Vec<u8>, u64)> {
        let len = i32::from_ne_bytes(self.field()?);
        let key = self.bytes(len as u64)?;
        let size = u64::from_ne_bytes(self.field()?);
        ensure!(size >= HEAD_BYTES, AF_ERR_ARG, "a record of {size} bytes is too short");
        Ok((key, size))
    }

    fn field<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut field = [0; N];
        self.claim(N as u64)?;
        self.file.read_exact(&mut field)?;
        Ok(field)
    }

    fn bytes(&mut self, len: u64) -> Result<Vec<u8>> {
        self.claim(len)?;
        let mut bytes = Vec::new();
        host::allocate_retrying(len as usize, || bytes.try_reserve_exact(len as usize).ok())?;
        bytes.resize(len as usize, 0);
        self.file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn claim(&mut self, len: u64) -> Result<()> {
        let left = self.size - self.position;
        ensure!(
            len <= left,
            AF_ERR_ARG,
            "it is cut short or damaged: {len} bytes are due, and {left} are left"
        );
        self.position += len;
        Ok(())
    }
}

/// An array that is ready to be written, so that a failure to compute it touches no file.
pub struct Record {
    head: Vec<u8>,
    elements: Vec<u8>,
}

impl Record {
    pub fn new(key: &[u8], stored: &Stored) -> Result<Self> {
        let (array, dtype) = (&stored.array, stored.dtype());
        if dtype == DType::F16 {
            return Err(dtypes::unsupported(DType::F16));
        }
        ensure!(key.len() <= i32::MAX as usize, AF_ERR_ARG, "the key is too long");
        let elements = raw::to_bytes(array)?;
        let head = [
            &(key.len() as i32).to_ne_bytes(),
            key,
            &(HEAD_BYTES + elements.len() as u64).to_ne_bytes(),
            &[dtypes::code(dtype) as u8],
            &bytemuck::cast::<_, [u8; 8 * RANK]>(array.dims().0),
        ];
        Ok(Self { head: head.concat(), elements })
    }

    /// Makes this the file's only array.
    pub fn save(&self, path: &Path) -> Result<i32> {
        let pieces = [&[VERSION], &1i32.to_ne_bytes()[..], &self.head, &self.elements];
        match arrayfuse::save_bytes(path, &pieces) {
            // The caller names the file.
            Err(Error::Io { source, .. }) => Err(Failure::new(AF_ERR_ARG, source.to_string())),
            saved => Ok(saved.map(|()| 0)?),
        }
    }

    /// Adds this to the file's arrays, and returns its position. The count changes last.
    pub fn append(&self, path: &Path) -> Result<i32> {
        if !fs::metadata(path).is_ok_and(|old| old.is_file() && old.len() > 0) {
            return self.save(path);
        }
        let file = File::options().read(true).write(true).open(path)?;
        // Some file systems have no locks, and appends must then take turns by themselves.
        let _ = file.lock();
        let mut reader = Reader::new(file)?;
        let index = reader.count;
        (0..index).try_for_each(|_| reader.pass_record().map(drop))?;
        ensure!(index < i32::MAX, AF_ERR_ARG, "the file can hold no more arrays");
        let mut file = reader.file.into_inner();
        file.seek(SeekFrom::Start(reader.position))?;
        if let Err(error) = self.write(&mut file).and_then(|()| file.sync_data()) {
            let _ = file.set_len(reader.size);
            return Err(error.into());
        }
        file.seek(SeekFrom::Start(1))?;
        file.write_all(&(index + 1).to_ne_bytes())?;
        Ok(index)
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        file.write_all(&self.head)?;
        file.write_all(&self.elements)
    }
}
