//! What the functions of this header ask of a matrix, and do with its triangles.

use arrayfuse::{
    Pad,
    raw::{self, Storage},
};

use crate::functions::prelude::*;

pub fn require_one_matrix(input: &Array) -> Result<()> {
    let dims = input.dims();
    ensure!(dims.ndims() <= 2, AF_ERR_BATCH, "{dims} has more than two dims");
    Ok(())
}

pub fn require_square(input: &Array) -> Result<()> {
    let dims = input.dims();
    ensure!(dims.0[0] == dims.0[1], AF_ERR_SIZE, "{dims} is not square");
    Ok(())
}

/// `f16` passes this check, and is refused by a later one with another code.
pub fn require_floating(input: &Array) -> Result<()> {
    let name = dtypes::name(input.dtype());
    ensure!(dtypes::is_inexact(input.dtype()), AF_ERR_ARG, "{name} is not a floating dtype");
    Ok(())
}

pub fn require_solvable(input: &Array) -> Result<()> {
    require_floating(input)?;
    dtypes::refuse(input, &[DType::F16])
}

pub fn require_no_options(options: af_mat_prop) -> Result<()> {
    ensure!(
        options == AF_MAT_NONE,
        AF_ERR_NOT_SUPPORTED,
        "the options are {options}, but only AF_MAT_NONE is supported"
    );
    Ok(())
}

/// The results for an empty matrix, all of which have its dtype.
pub fn three_empties(input: &Array) -> Result<(Array, Array, Array)> {
    let none = empty(input.dtype())?;
    Ok((none.clone(), none.clone(), none))
}

/// A solver's result, computed now, as plain numbers. ArrayFire reports no unsuitable matrix, so
/// reading them never fails: they are infinite or NaN instead. Nothing is copied or waited for.
pub fn unchecked(result: &Array) -> Result<Array> {
    result.eval()?;
    let (Some(storage), placement) = (Storage::of(result), raw::placement(result)) else {
        return Ok(result.clone());
    };
    // SAFETY: an evaluated array fills its block with elements of its dtype.
    let block = unsafe { storage.to_array([placement.capacity], result.dtype()) }?;
    Ok(raw::strided(&block, result.shape(), result.strides(), placement.offset)?)
}

/// For each element of an array with these dims, its row less its column.
pub fn depth_below_diagonal(dims: Dims) -> Result<Array> {
    let along = |dim| positions(Dim(dim), dims.0[dim], DType::I64);
    Ok(along(0)? - along(1)?)
}

/// One array of `dims`, with what `lower` has below its diagonal, and the rest from `upper`.
pub fn packed(lower: &Array, upper: &Array, dims: Dims) -> Result<Array> {
    let filled = |factor: &Array| -> Result<Array> {
        let lacking = |dim: usize| (0, dims.0[dim] - factor.dims().0[dim]);
        Ok(match factor.dims() == dims {
            true => factor.clone(),
            false => factor.pad(&[(0, 0), (0, 0), lacking(1), lacking(0)], Pad::Zero)?,
        })
    };
    Ok(depth_below_diagonal(dims)?.greater(0).select(filled(lower)?, filled(upper)?))
}
