//! The header of a `.npy` file: a signature, a length, and a Python dictionary.

use std::io::Read;

use super::{file::Fault, literal::Literal};
use crate::{
    array::checked_shape,
    dtype::DType,
    error::{Error, Result},
    layout::Shape,
};

const SIGNATURE: &[u8] = b"\x93NUMPY";
/// Far more than any supported dtype and shape need; NumPy itself stops at 10,000.
const MAX_DICTIONARY_BYTES: u64 = 1 << 16;
/// NumPy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;

const TYPE_CODES: [(DType, &str); 14] = [
    (DType::Bool, "b1"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::U8, "u1"),
    (DType::U16, "u2"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
    (DType::F16, "f2"),
    (DType::F32, "f4"),
    (DType::F64, "f8"),
    (DType::C32, "c8"),
    (DType::C64, "c16"),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub dtype: DType,
    pub shape: Shape,
    pub is_big_endian: bool,
    pub is_fortran_order: bool,
}

impl Header {
    /// Reads the header from a stream of `size` bytes, and says how many of them it took.
    pub(super) fn read(source: &mut dyn Read, size: u64) -> Result<(Self, u64), Fault> {
        let mut taken = 0;
        let mut take = |len: u64| -> Result<Vec<u8>, Fault> {
            taken += len;
            if taken > size {
                return Err(Fault::Format(format!(
                    "truncated header: {taken} bytes needed, {size} present"
                )));
            }
            let mut bytes = vec![0; len as usize];
            source.read_exact(&mut bytes)?;
            Ok(bytes)
        };
        match take(size.min(SIGNATURE.len() as u64))?.as_slice() {
            SIGNATURE => {}
            [b'P', b'K', ..] => {
                return Err(Fault::Format(
                    "not an npy file, but a zip archive; read it with `load_npz`".into(),
                ));
            }
            start => {
                let cause = match start {
                    [] => "it is empty".into(),
                    [0x1f, 0x8b, ..] => "it is compressed with gzip; unpack it first".into(),
                    _ => format!(
                        "it starts with `{}`, not with NumPy's signature",
                        start.escape_ascii()
                    ),
                };
                return Err(Fault::Format(format!("not an npy file: {cause}")));
            }
        }
        let length_field = match take(2)?[..] {
            [1, 0] => take(2)?,
            [2 | 3, 0] => take(4)?,
            ref version => {
                return Err(Fault::Format(format!(
                    "unknown format version {}.{}",
                    version[0], version[1]
                )));
            }
        };
        let len = length_field.iter().rev().fold(0, |len, &byte| len << 8 | u64::from(byte));
        if len > MAX_DICTIONARY_BYTES {
            return Err(Fault::Format(format!(
                "a header of {len} bytes is above the limit of {MAX_DICTIONARY_BYTES}"
            )));
        }
        let text = take(len)?;
        // The header's line feed has become two bytes, and so all the elements would be read out of place.
        if text.ends_with(b"\r") {
            return Err(Fault::Format(
                "its line ends were changed as if it were text; copy it again as binary".into(),
            ));
        }
        let header = Self::parse(&String::from_utf8_lossy(&text)).map_err(Fault::Format)?;
        Ok((header, taken))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let broken = |what: &str| format!("broken header: {what}");
        let dictionary = Literal::parse(text).map_err(|what| broken(&what))?;
        let (dtype, is_big_endian) = match dictionary.get("descr") {
            Some(Literal::Text(descr)) => (parse_dtype(descr)?, descr.starts_with('>')),
            Some(Literal::Sequence(_)) => {
                return Err("structured dtype is not supported; save each field as an array".into());
            }
            _ => return Err(broken("'descr' must name a dtype")),
        };
        let Some(&Literal::Bool(is_fortran_order)) = dictionary.get("fortran_order") else {
            return Err(broken("'fortran_order' must be True or False"));
        };
        let lengths = dictionary
            .get("shape")
            .and_then(Literal::lengths)
            .ok_or_else(|| broken("'shape' must be a tuple of lengths"))?;
        let shape = checked_shape("shape", &lengths).map_err(|error| error.to_string())?;
        Ok(Self { dtype, shape, is_big_endian, is_fortran_order })
    }

    /// The format 1.0 header of a row-major, little-endian array.
    pub(super) fn encode(dtype: DType, shape: &[usize]) -> Result<Vec<u8>> {
        let unknown =
            || Error::dtype("save", format!("NumPy has no {dtype}; cast the array to F32 first"));
        let (_, code) =
            TYPE_CODES.into_iter().find(|&(known, _)| known == dtype).ok_or_else(unknown)?;
        let order = if dtype.size() == 1 { '|' } else { '<' };
        let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let comma = if shape.len() == 1 { "," } else { "" };
        let dictionary = format!(
            "{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}"
        );
        let preamble = SIGNATURE.len() + 4;
        let len = (preamble + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - preamble;
        let padded = format!("{dictionary:width$}\n", width = len - 1);
        Ok([SIGNATURE, &[1, 0], &(len as u16).to_le_bytes(), padded.as_bytes()].concat())
    }
}

fn parse_dtype(descr: &str) -> Result<DType, String> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some((dtype, _)) = TYPE_CODES.into_iter().find(|&(_, known)| known == code) {
        return Ok(dtype);
    }
    let (kind, remedy) = match (code, code.chars().next()) {
        ("?", _) => return Ok(DType::Bool),
        (_, Some('O')) => {
            return Err("object dtype (pickle) is not supported; save a numeric array".into());
        }
        (_, Some('U' | 'S' | 'a')) => ("string", "save a numeric array"),
        (_, Some('M' | 'm')) => ("datetime", "convert it to int64 first"),
        ("f12" | "f16" | "c24" | "c32", _) => {
            ("long double", "convert it to float64 or complex128 first")
        }
        (_, Some('V')) => ("void", "if this is bfloat16, convert it to float32 first"),
        _ => ("unknown", "save a numeric array"),
    };
    Err(format!("{kind} dtype {descr} is not supported; {remedy}"))
}
