//! Sums, differences and products with a sparse operand.

use arrayfuse::{BinaryOp, sparse::Csr};

use super::{convert::stored, create::checked_length};
use crate::{
    abi::sparse::{Format, Operand, Sparse},
    functions::prelude::*,
};

/// The result of `+`, `-`, `*` or `/`, which is that of `on_dense` if neither operand is sparse.
pub fn elementwise(
    op: BinaryOp,
    operands: [Operand; 2],
    on_dense: impl FnOnce(&Array, &Array) -> Result<Array>,
) -> Result<Entry> {
    match (op, operands) {
        (_, [Operand::Dense(lhs), Operand::Dense(rhs)]) => on_dense(&lhs, &rhs).map(Entry::lazy),
        (_, [Operand::Sparse(sparse), Operand::Dense(dense)]) => mixed(op, sparse, &dense, true),
        (BinaryOp::Div, _) => fail!(AF_ERR_NOT_SUPPORTED, "the divisor must be dense"),
        (_, [Operand::Dense(dense), Operand::Sparse(sparse)]) => mixed(op, sparse, &dense, false),
        (BinaryOp::Mul, _) => fail!(AF_ERR_NOT_SUPPORTED, "one of the factors must be dense"),
        (_, [Operand::Sparse(lhs), Operand::Sparse(rhs)]) => merged(op, &lhs, &rhs),
    }
}

/// A product or a quotient has the entries of `sparse`. A sum or a difference is dense.
fn mixed(op: BinaryOp, sparse: Sparse, dense: &Array, is_sparse_first: bool) -> Result<Entry> {
    let (pattern, dims) = (&sparse.pattern, dense.dims());
    ensure!(pattern.format != Format::Csc, AF_ERR_NOT_SUPPORTED, "arithmetic needs CSR or COO");
    ensure!(
        dims == pattern.dims,
        AF_ERR_SIZE,
        "the dense operand is {dims}, but the sparse one {}",
        pattern.dims
    );
    let dtype = dtypes::promote(sparse.values.dtype(), dense.dtype());
    let (places, dense) = (pattern.places()?, dense.flatten());
    let (own, met) = (sparse.values.flatten().cast(dtype), dense.gather(&places, 0)?.cast(dtype));
    let values = if is_sparse_first { own.try_binary(op, met) } else { met.try_binary(op, own) }?;
    let elsewhere = match op {
        BinaryOp::Mul | BinaryOp::Div => {
            let values = values.with_dims(sparse.values.dims())?;
            return Ok(Sparse { values, ..sparse }.into_eager());
        }
        BinaryOp::Sub if is_sparse_first => 0 - dense.cast(dtype),
        _ => dense.cast(dtype),
    };
    elsewhere.scatter(&places, values, 0)?.with_dims(dims).map(Entry::eager)
}

/// A sum or a difference with an entry wherever either operand has one, even if its value is 0.
fn merged(op: BinaryOp, lhs: &Sparse, rhs: &Sparse) -> Result<Entry> {
    let (dims, other) = (lhs.pattern.dims, rhs.pattern.dims);
    require_csr(lhs)?;
    require_csr(rhs)?;
    ensure!(dims == other, AF_ERR_ARG, "the dims {dims} and {other} differ");
    let dtype = dtypes::promote(lhs.values.dtype(), rhs.values.dtype());
    let [first, second] = [lhs, rhs].map(|sparse| sparse.values.flatten().cast(dtype));
    let second = if op == BinaryOp::Sub { 0 - second } else { second };
    let (ours, theirs) = (lhs.pattern.coordinates()?, rhs.pattern.coordinates()?);
    let joined = |side: usize| Array::concat(&[&ours[side], &theirs[side]], 0);
    let values = Array::concat(&[first, second], 0)?;
    let sum = Csr::from_triplets(joined(0)?, joined(1)?, values, [dims.0[0], dims.0[1]])?;
    checked_length(sum.nnz() as dim_t)?;
    stored(dims, Format::Csr, [sum.offsets(), sum.columns()], &sum.values())
}

/// The matrix product with a dense factor on the right.
pub fn product(
    lhs: &Sparse,
    rhs: &Array,
    lhs_option: af_mat_prop,
    rhs_option: af_mat_prop,
) -> Result<Array> {
    require_csr(lhs)?;
    ensure!(
        matches!(
            (lhs_option, rhs_option),
            (AF_MAT_NONE | AF_MAT_TRANS | AF_MAT_CTRANS, AF_MAT_NONE)
        ),
        AF_ERR_NOT_SUPPORTED,
        "the options are {lhs_option} and {rhs_option}, but only the sparse factor may have one, which must be a transpose"
    );
    let (a, b) = (lhs.pattern.dims, rhs.dims());
    ensure!(b.0[2..] == [1, 1], AF_ERR_BATCH, "{b} has more than two dims");
    dtypes::require_same(lhs.values.dtype(), rhs.dtype(), AF_ERR_DIFF_TYPE)?;
    let inner = a.0[usize::from(lhs_option == AF_MAT_NONE)];
    ensure!(inner == b.0[0], AF_ERR_SIZE, "the inner lengths of {a} and {b} differ");
    let matrix = match lhs_option {
        AF_MAT_NONE => lhs.pattern.csr(&lhs.values)?,
        AF_MAT_TRANS => lhs.pattern.csr(&lhs.values)?.t()?,
        _ => lhs.pattern.csr(&lhs.values.conj())?.t()?,
    };
    let columns = rhs.squeeze(0)?.squeeze(0)?.t();
    Ok(matrix.matmul(columns)?.t().unsqueeze(0)?.unsqueeze(0)?)
}

fn require_csr(sparse: &Sparse) -> Result<()> {
    ensure!(
        sparse.pattern.format == Format::Csr,
        AF_ERR_ARG,
        "the storage must be CSR; call af_sparse_convert_to"
    );
    Ok(())
}
