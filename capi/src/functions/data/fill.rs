//! Arrays made from a rule. None takes memory until it must.

use arrayfuse::Complex64;

use super::rearrange::tiled;
use crate::{
    functions::prelude::*,
    rules::operands::{constant, constant_from_double},
};

export! {
    fn af_constant(value: f64, dims[ndims: c_uint]: FillDims, dtype: DType) -> (out: Entry) {
        constant_from_double(value, dims.0, dtype).map(Entry::lazy)
    }

    fn af_constant_complex(
        real: f64,
        imag: f64,
        dims[ndims: c_uint]: FillDims,
        dtype: DType,
    ) -> (out: Entry) {
        match dims.0 {
            Dims::EMPTY => empty(dtype),
            dims if dtype.is_complex() => constant(Complex64::new(real, imag), dims, dtype),
            _ => fail!(AF_ERR_TYPE, "{} is not complex", dtypes::name(dtype)),
        }
        .map(Entry::lazy)
    }

    fn af_constant_long(value: i64, dims[ndims: c_uint]: FillDims) -> (out: Entry) {
        constant(value, dims.0, DType::I64).map(Entry::lazy)
    }

    fn af_constant_ulong(value: u64, dims[ndims: c_uint]: FillDims) -> (out: Entry) {
        constant(value, dims.0, DType::U64).map(Entry::lazy)
    }

    fn af_identity(dims[ndims: c_uint]: FillDims, dtype: DType) -> (out: Array) {
        let diagonals = super::triangles::diagonals(dims.0)?;
        Ok(diagonals.equal(0).cast(dtype).broadcast_to(dims.0.shape())?)
    }

    /// A negative `dim` means 0.
    fn af_range(dims[ndims: c_uint]: FillDims, dim: c_int, dtype: DType) -> (out: Array) {
        let FillDims(dims) = dims;
        if dims == Dims::EMPTY {
            return empty(dtype);
        }
        require_countable(dtype)?;
        let dim = Dim::new(dim.max(0))?;
        Ok(positions(dim, dims[dim], dtype)?.broadcast_to(dims.shape())?)
    }

    fn af_iota(
        dims[ndims: c_uint]: FillDims,
        repeats[repeats_ndims: c_uint]: FillDims,
        dtype: DType,
    ) -> (out: Array) {
        let FillDims(dims) = dims;
        if dims == Dims::EMPTY {
            return empty(dtype);
        }
        require_countable(dtype)?;
        tiled(&Array::arange(dims.elements(), dtype)?.with_dims(dims)?, repeats.0)
    }
}

fn require_countable(dtype: DType) -> Result<()> {
    if dtype.is_integer() || dtype.is_float() { Ok(()) } else { Err(dtypes::unsupported(dtype)) }
}
