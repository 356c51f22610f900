//! `af/blas.h`: products and transposes.

use std::{ffi::c_void, slice};

use arrayfuse::Complex64;
use bytemuck::pod_read_unaligned as read;

use super::{prelude::*, sparse};
use crate::{
    abi::{
        output::Optional,
        param::{InOut, non_null},
        sparse::Operand,
    },
    rules::{folds::read_parts, operands::constant},
};

export! {
    fn af_matmul(lhs: Operand, rhs: Array, lhs_option: af_mat_prop, rhs_option: af_mat_prop) -> (out: Array) {
        let product = match lhs {
            Operand::Dense(lhs) => product(&lhs, &rhs, lhs_option, rhs_option)?,
            Operand::Sparse(lhs) => return sparse::product(&lhs, &rhs, lhs_option, rhs_option),
        };
        if product.is_empty() { empty(product.dtype()) } else { Ok(product) }
    }

    /// `*c` is updated if it holds a handle, and so is any array that it is a part of. With a
    /// `beta` of 0 its values are not read.
    fn af_gemm(
        c: InOut,
        lhs_option: af_mat_prop,
        rhs_option: af_mat_prop,
        alpha: *const c_void,
        lhs: Array,
        rhs: Array,
        beta: *const c_void,
    ) {
        let product = product(&lhs, &rhs, lhs_option, rhs_option)?;
        let (dims, dtype) = (product.dims(), product.dtype());
        // SAFETY: the caller vouches for two scalars of the result's dtype.
        let (alpha, beta) = unsafe { (factor(alpha, dtype, "alpha")?, factor(beta, dtype, "beta")?) };
        let scale = |array: Array, by: Complex64| -> Result<Array> {
            Ok(if by == Complex64::ONE { array } else { array * constant(by, Dims::SCALAR, dtype)? })
        };
        let scaled = scale(product, alpha)?;
        let Some(c) = c.held("c")? else {
            c.set(scaled.into());
            return Ok(());
        };
        dtypes::require_same(dtype, c.dtype(), AF_ERR_DIFF_TYPE)?;
        ensure!(dims == c.dims(), AF_ERR_SIZE, "the product is {dims}, but c is {}", c.dims());
        let sum = match beta == Complex64::ZERO {
            true => scaled,
            false => scaled + scale(c.output_operand()?, beta)?,
        };
        c.store_output(sum.into())
    }

    fn af_dot(lhs: Array, rhs: Array, lhs_option: af_mat_prop, rhs_option: af_mat_prop) -> (out: Array) {
        let dot = dot(&lhs, &rhs, lhs_option, rhs_option)?;
        if lhs.is_empty() { Ok(lhs) } else { dot.as_column() }
    }

    fn af_dot_all(
        lhs: Array,
        rhs: Array,
        lhs_option: af_mat_prop,
        rhs_option: af_mat_prop,
    ) -> (real: f64, imag: Optional<f64>) {
        read_parts(&dot(&lhs, &rhs, lhs_option, rhs_option)?)
    }

    fn af_transpose(input: Stored, conjugate: bool) -> (out: Stored) {
        transposed(input, conjugate)
    }

    fn af_transpose_inplace(target: Held, conjugate: bool) {
        let dims = target.dims();
        ensure!(dims.0[0] == dims.0[1], AF_ERR_SIZE, "{dims} is not square");
        let transposed = transposed(target.local()?, conjugate)?;
        target.store(transposed)
    }
}

/// The usual empty array stands for no dims at all, so it has none to swap.
fn transposed(input: Stored, conjugate: bool) -> Result<Stored> {
    input.map(|input| {
        Ok(match conjugate {
            _ if input.dims() == Dims::EMPTY => input,
            true => input.adjoint(),
            false => input.t(),
        })
    })
}

fn product(
    lhs: &Array,
    rhs: &Array,
    lhs_option: af_mat_prop,
    rhs_option: af_mat_prop,
) -> Result<Array> {
    let dtype = require_inexact(lhs)?;
    let oriented = |factor: &Array, option| match option {
        AF_MAT_NONE => Ok(factor.clone()),
        AF_MAT_TRANS => Ok(factor.t()),
        AF_MAT_CTRANS => Ok(factor.adjoint()),
        _ => fail!(
            AF_ERR_NOT_SUPPORTED,
            "the option {option} is not AF_MAT_NONE, AF_MAT_TRANS or AF_MAT_CTRANS"
        ),
    };
    let (lhs, rhs) = (oriented(lhs, lhs_option)?, oriented(rhs, rhs_option)?);
    let (a, b) = (lhs.dims(), rhs.dims());
    let is_one_kind_of_batch = a.ndims().min(b.ndims()) <= 2 || a.ndims() == b.ndims();
    ensure!(
        is_one_kind_of_batch,
        AF_ERR_SIZE,
        "the batches of {a} and {b} differ in their number of dims"
    );
    let stretches = |dim: usize| a.0[dim] == b.0[dim] || a.0[dim] == 1 || b.0[dim] == 1;
    ensure!(
        stretches(2) && stretches(3),
        AF_ERR_BATCH,
        "the batches of {a} and {b} do not broadcast"
    );
    dtypes::require_same(dtype, rhs.dtype(), AF_ERR_DIFF_TYPE)?;
    ensure!(a.0[1] == b.0[0], AF_ERR_SIZE, "the inner lengths of {a} and {b} differ");
    // Each array holds its matrix transposed, so the factors swap.
    Ok(rhs.matmul(&lhs)?)
}

/// The sum of products, with rank 0.
fn dot(
    lhs: &Array,
    rhs: &Array,
    lhs_option: af_mat_prop,
    rhs_option: af_mat_prop,
) -> Result<Array> {
    let vector = |factor: &Array, option| match option {
        AF_MAT_NONE => Ok(factor.flatten()),
        AF_MAT_CONJ => Ok(factor.conj().flatten()),
        _ => fail!(AF_ERR_NOT_SUPPORTED, "the option {option} is not AF_MAT_NONE or AF_MAT_CONJ"),
    };
    let (x, y) = (vector(lhs, lhs_option)?, vector(rhs, rhs_option)?);
    let (a, b) = (lhs.dims(), rhs.dims());
    ensure!(a.0[0] == b.0[0], AF_ERR_SIZE, "the lengths of {a} and {b} differ");
    if lhs.is_empty() {
        return Ok(Array::scalar(0.0));
    }
    ensure!(a.ndims() == 1 && b.ndims() == 1, AF_ERR_BATCH, "{a} and {b} are not both columns");
    dtypes::require_same(lhs.dtype(), rhs.dtype(), AF_ERR_DIFF_TYPE)?;
    require_inexact(lhs)?;
    Ok(x.dot(&y)?)
}

fn require_inexact(factor: &Array) -> Result<DType> {
    let dtype = factor.dtype();
    if dtypes::is_inexact(dtype) { Ok(dtype) } else { Err(dtypes::unsupported(dtype)) }
}

/// Reads a scalar from host memory.
///
/// # Safety
/// `pointer` must be null, or lead to a value of `dtype`.
unsafe fn factor(pointer: *const c_void, dtype: DType, name: &str) -> Result<Complex64> {
    let pointer = non_null(pointer).map_err(|failure| failure.about(name))?;
    // SAFETY: the caller vouches for the value.
    let bytes = unsafe { slice::from_raw_parts(pointer.as_ptr().cast(), dtype.size()) };
    Ok(match dtype {
        DType::F16 => read::<arrayfuse::f16>(bytes).to_f64().into(),
        DType::F32 => f64::from(read::<f32>(bytes)).into(),
        DType::F64 => read::<f64>(bytes).into(),
        DType::C32 => {
            Complex64::new(read::<f32>(&bytes[..4]).into(), read::<f32>(&bytes[4..]).into())
        }
        _ => read(bytes),
    })
}
