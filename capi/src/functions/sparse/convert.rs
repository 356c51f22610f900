//! Conversions among dense, CSR and COO storage. They run on the device.

use arrayfuse::Side;

use super::create::{checked_dims, checked_length, require_floating};
use crate::{
    abi::sparse::{Format, Operand, Pattern, Sparse},
    functions::prelude::*,
};

export! {
    fn af_create_sparse_array_from_dense(dense: Array, format: Format) -> (out: Entry) {
        from_dense(&dense, format)
    }

    fn af_sparse_convert_to(input: Operand, storage: af_storage) -> (out: Entry) {
        let sparse = match input {
            Operand::Dense(dense) => return from_dense(&dense, Format::new(storage)?),
            Operand::Sparse(sparse) if storage == AF_STORAGE_DENSE => {
                return to_dense(&sparse).map(Entry::eager);
            }
            Operand::Sparse(sparse) => sparse,
        };
        let (pattern, format) = (&sparse.pattern, Format::new(storage)?);
        refuse_csc(pattern.format)?;
        refuse_csc(format)?;
        if format == pattern.format {
            return Ok(sparse.into_lazy());
        }
        let [rows, columns] = pattern.coordinates()?;
        let order = if format == Format::Csr { &rows } else { &columns }.argsort(0)?;
        let sorted = |part: &Array| part.flatten().gather(&order, 0);
        assembled(pattern.dims, format, [sorted(&rows)?, sorted(&columns)?], &sorted(&sparse.values)?)
    }

    fn af_sparse_to_dense(input: Sparse) -> (out: Array) {
        to_dense(&input)
    }
}

fn refuse_csc(format: Format) -> Result<()> {
    ensure!(format != Format::Csc, AF_ERR_ARG, "there is no conversion to or from CSC");
    Ok(())
}

fn from_dense(dense: &Array, format: Format) -> Result<Entry> {
    let dims = dense.dims();
    ensure!(dims.ndims() == 2, AF_ERR_SIZE, "{dims} is not a matrix of several columns");
    require_floating(dense.dtype())?;
    dtypes::refuse(dense, &[DType::F16])?;
    refuse_csc(format)?;
    let Dims([height, width, ..]) = checked_dims(dims.0[0] as dim_t, dims.0[1] as dim_t)?;
    let [rows, columns] = match format {
        Format::Csr => dense.t().nonzero().map(|found| [&found / width, &found % width]),
        _ => dense.nonzero().map(|found| [&found % height, &found / height]),
    }?;
    checked_length(rows.len() as dim_t)?;
    let values = dense.flatten().gather(&(&columns * height + &rows), 0)?;
    assembled(dims, format, [rows, columns], &values)
}

/// A matrix of these entries, which for CSR come row by row.
fn assembled(
    dims: Dims,
    format: Format,
    [rows, columns]: [Array; 2],
    values: &Array,
) -> Result<Entry> {
    let rows = match format {
        Format::Csr => {
            rows.searchsorted(Array::arange(dims.0[0] + 1, rows.dtype())?, Side::Left)?
        }
        _ => rows,
    };
    stored(dims, format, [rows, columns], values)
}

/// A matrix of these valid parts. They are computed at once, so that they keep nothing else alive.
pub(super) fn stored(
    dims: Dims,
    format: Format,
    indices: [Array; 2],
    values: &Array,
) -> Result<Entry> {
    let [rows, columns] = indices.map(|indices| indices.cast(DType::I32).as_column());
    let (rows, columns, values) = (rows?, columns?, values.as_column()?);
    arrayfuse::eval(&[&rows, &columns, &values])?;
    Ok(Sparse::new(Pattern::valid(dims, format, rows, columns), values).into_lazy())
}

/// Of several entries at one place, the last stays.
fn to_dense(sparse: &Sparse) -> Result<Array> {
    let Sparse { pattern, values } = sparse;
    refuse_csc(pattern.format)?;
    let dims = Dims::limited(pattern.dims.0)?;
    let zeros = Array::zeros([dims.elements()], values.dtype())?;
    zeros.scatter(&pattern.places()?, values.flatten(), 0)?.with_dims(dims)
}
