//! One array as a stream of bytes in the `.npy` format.

use std::{
    io::{Read, Write},
    ops::Range,
};

use super::{file::Fault, header::Header};
use crate::{
    array::Array,
    device::{Buffer, Device},
    dtype::DType,
    error::Result,
    layout::Layout,
};

/// Reads an array from a stream of `size` bytes. Whatever follows the array is left unread.
pub(super) fn decode(source: &mut dyn Read, size: u64) -> Result<Array, Fault> {
    let (header, _) = checked_header(source, size)?;
    elements(source, &header)
}

/// The header of a stream of `size` bytes that has all its elements, and how many bytes it took.
pub(super) fn checked_header(source: &mut dyn Read, size: u64) -> Result<(Header, u64), Fault> {
    let (header, header_size) = Header::read(source, size)?;
    let needed = header.shape.iter().product::<usize>() * header.dtype.size();
    let present = size - header_size;
    if needed as u64 > present {
        return Err(Fault::Format(format!(
            "truncated data: {needed} bytes needed, {present} present"
        )));
    }
    Ok((header, header_size))
}

/// Reads the elements that `header` describes.
pub(super) fn elements(source: &mut dyn Read, header: &Header) -> Result<Array, Fault> {
    let Header { dtype, shape, is_big_endian, is_fortran_order } = *header;
    let layout = if is_fortran_order {
        Layout::dense(shape, 0..shape.len())
    } else {
        Layout::row_major(shape)
    };
    Array::from_buffer(Device::current(), dtype, layout, |device| {
        Buffer::from_pieces(device, layout.len() * dtype.size(), |_, piece| {
            source.read_exact(piece)?;
            if is_big_endian {
                piece.chunks_exact_mut(dtype.real().size()).for_each(<[u8]>::reverse);
            }
            if dtype == DType::Bool {
                piece.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
            Ok(())
        })
    })
}

/// An array that is evaluated and ready to write, so that only the file can still fail.
pub(super) struct Encoder {
    header: Vec<u8>,
    buffer: Buffer,
    data: Range<usize>,
}

impl Encoder {
    pub(super) fn new(array: &Array) -> Result<Self> {
        let header = Header::encode(array.dtype(), array.shape())?;
        let (buffer, data) = array.row_major_bytes()?;
        Ok(Self { header, buffer, data })
    }

    pub(super) fn write(&self, sink: &mut dyn Write) -> Result<(), Fault> {
        sink.write_all(&self.header)?;
        self.buffer.read_pieces(self.data.clone(), |piece| Ok(sink.write_all(piece)?))
    }
}
