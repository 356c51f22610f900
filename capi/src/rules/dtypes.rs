//! ArrayFire's dtypes: their codes, promotion and conversion.

use arrayfuse::{Array, DType};

use crate::abi::{
    enums::{self, AF_ERR_TYPE, af_dtype, af_err},
    failure::{Failure, Result, ensure},
    output::Output,
    param::Param,
};

/// Each dtype with its code and name. Of two operands, the later one's dtype wins.
const TABLE: [(DType, af_dtype, &str); 14] = [
    (DType::Bool, enums::b8, "b8"),
    (DType::I8, enums::s8, "s8"),
    (DType::U8, enums::u8, "u8"),
    (DType::I16, enums::s16, "s16"),
    (DType::U16, enums::u16, "u16"),
    (DType::I32, enums::s32, "s32"),
    (DType::U32, enums::u32, "u32"),
    (DType::I64, enums::s64, "s64"),
    (DType::U64, enums::u64, "u64"),
    (DType::F16, enums::f16, "f16"),
    (DType::F32, enums::f32, "f32"),
    (DType::F64, enums::f64, "f64"),
    (DType::C32, enums::c32, "c32"),
    (DType::C64, enums::c64, "c64"),
];

fn row(dtype: DType) -> usize {
    TABLE.iter().position(|row| row.0 == dtype).expect("no function makes another dtype")
}

pub fn from_code(code: af_dtype) -> Result<DType> {
    let row = TABLE.iter().find(|row| row.1 == code);
    row.map(|row| row.0).ok_or_else(|| Failure::new(AF_ERR_TYPE, format!("{code} is no af_dtype")))
}

pub fn code(dtype: DType) -> af_dtype {
    TABLE[row(dtype)].1
}

/// ArrayFire's name for the dtype, for messages.
pub fn name(dtype: DType) -> &'static str {
    TABLE[row(dtype)].2
}

/// The usual refusal of a dtype.
pub fn unsupported(dtype: DType) -> Failure {
    Failure::new(AF_ERR_TYPE, format!("{} is not supported; cast the array first", name(dtype)))
}

/// Fails unless the array has one of these dtypes.
pub fn allow(array: &Array, dtypes: &[DType]) -> Result<()> {
    if dtypes.contains(&array.dtype()) { Ok(()) } else { Err(unsupported(array.dtype())) }
}

/// Fails if the array has one of these dtypes.
pub fn refuse(array: &Array, dtypes: &[DType]) -> Result<()> {
    if dtypes.contains(&array.dtype()) { Err(unsupported(array.dtype())) } else { Ok(()) }
}

/// Fails with `code` unless the dtypes are equal. Which code ArrayFire gives depends on the function.
pub fn require_same(a: DType, b: DType, code: af_err) -> Result<()> {
    ensure!(a == b, code, "the dtypes {} and {} differ; cast one array first", name(a), name(b));
    Ok(())
}

/// The dtype in which two operands meet.
pub fn promote(a: DType, b: DType) -> DType {
    match TABLE[row(a).max(row(b))].0 {
        DType::C32 if a == DType::F64 || b == DType::F64 => DType::C64,
        later => later,
    }
}

/// Whether the dtype is a float or complex.
pub fn is_inexact(dtype: DType) -> bool {
    dtype.is_float() || dtype.is_complex()
}

/// A cast in which a complex number turns real by its magnitude.
pub fn convert(array: &Array, dtype: DType) -> Array {
    match array.dtype().is_complex() && !dtype.is_complex() && dtype != DType::Bool {
        true => array.abs().cast(dtype),
        false => array.cast(dtype),
    }
}

impl Param for DType {
    type C = af_dtype;

    unsafe fn accept(code: af_dtype, (): ()) -> Result<Self> {
        from_code(code)
    }
}

impl Output for DType {
    type C = af_dtype;

    fn into_c(self) -> af_dtype {
        code(self)
    }
}
