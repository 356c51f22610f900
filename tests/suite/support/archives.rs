//! NumPy's files, put together by hand so that they can lie.

use std::io::{Cursor, Write};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

pub fn dictionary(descr: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}")
}

/// A `.npy` file in format `major`.0.
pub fn npy_file(major: u8, dictionary: &[u8], data: &[u8]) -> Vec<u8> {
    let len = (dictionary.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[major, 0][..], &len[..if major == 1 { 2 } else { 4 }], dictionary, data]
        .concat()
}

/// A `.npz` file whose members are named `0.npy`, `1.npy` and so on.
pub fn npz_file(members: &[&[u8]], is_compressed: bool, is_zip64: bool) -> Vec<u8> {
    let method =
        if is_compressed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    let options = SimpleFileOptions::default().compression_method(method).large_file(is_zip64);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    if is_zip64 {
        archive.set_raw_zip64_extensible_data_sector(Box::default());
    }
    for (number, member) in members.iter().enumerate() {
        archive.start_file(format!("{number}.npy"), options).unwrap();
        archive.write_all(member).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
