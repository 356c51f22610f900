//! Writing parts. Only the handle that comes back sees the change.

use arrayfuse::{SliceItem, raw};

use super::selection::{Along, Indexers, Selection};
use crate::{
    abi::{entry::Loan, loans, param::InOut, parts::Run},
    functions::prelude::*,
};

export! {
    fn af_assign_seq(out: InOut, lhs: Held, seqs[ndims: c_uint]: Indexers, rhs: Stored) {
        assign(out, lhs, &seqs, rhs)
    }

    fn af_assign_gen(out: InOut, lhs: Held, indexers[ndims: dim_t]: Indexers, rhs: Stored) {
        assign(out, lhs, &indexers, rhs)
    }
}

/// If `*out` is `lhs`, that handle is reused, except where a single indexer flattens it.
fn assign(out: InOut, lhs: Held, indexers: &Indexers, rhs: Stored) -> Result<()> {
    let dims = lhs.dims();
    if indexers.are_flat(dims) {
        let column = lhs.local()?.map(|lhs| lhs.as_column())?;
        out.set(assigned(column, indexers, rhs)?.map(|column| column.with_dims(dims))?);
    } else if out.handle() != lhs.handle {
        out.set(assigned(lhs.local()?, indexers, rhs)?);
    } else if !write_to_loan(&lhs, indexers, &rhs)? {
        let value = assigned(lhs.local()?, indexers, rhs)?;
        lhs.store(value)?;
    }
    Ok(())
}

/// Spares a lent array a copy, if the part is one piece of its memory. Returns whether it wrote.
fn write_to_loan(lhs: &Held, indexers: &Indexers, values: &Stored) -> Result<bool> {
    let is_at_hand = || indexers.are_sequences() && lhs.array().device() == values.array.device();
    if lhs.entry().loan == Some(Loan::Sole)
        && is_at_hand()
        && let Some((runs, values)) = patch(lhs.read(), indexers, values.clone())?
    {
        return loans::write_through(&raw::slice(lhs.array(), runs)?, &values);
    }
    Ok(false)
}

fn assigned(target: Stored, indexers: &Indexers, values: Stored) -> Result<Stored> {
    if !indexers.are_sequences() {
        if target.array.is_empty() || values.array.is_empty() {
            return Ok(target);
        }
        dtypes::require_same(target.dtype(), values.dtype(), AF_ERR_ARG)?;
        let selection = indexers.resolve(target.array.dims())?;
        return target.zip(values, |target, values| {
            scattered(&target, &selection, &fitted(values, selection.dims()?)?)
        });
    }
    let Some((runs, values)) = patch(&target, indexers, values)? else { return Ok(target) };
    target.zip(values, |mut target, values| {
        target.assign(runs, values)?;
        Ok(target)
    })
}

/// The slice that sequences select, with `values` in its dims and dtype, unless there are none.
fn patch(
    target: &Stored,
    seqs: &Indexers,
    values: Stored,
) -> Result<Option<([SliceItem; RANK], Stored)>> {
    let (dtype, given) = (target.dtype(), values.dtype());
    if dtype.is_complex() != given.is_complex() {
        dtypes::require_same(dtype, given, AF_ERR_TYPE)?;
    }
    if values.array.is_empty() {
        return Ok(None);
    }
    let selection = seqs.resolve(target.array.dims())?;
    let values = values.cast(dtype).map(|values| fitted(values, selection.dims()?))?;
    Ok(Some((selection.runs(), values)))
}

/// The dims must match, except that a line takes a single element, or a vector that lies another way.
fn fitted(values: Array, places: Dims) -> Result<Array> {
    let given = values.dims();
    let is_line = places.elements() <= 1 || places.is_vector();
    match given.elements() {
        _ if given == places => Ok(values),
        1 if is_line => Ok(values.broadcast_to(places.shape())?),
        len if is_line && given.is_vector() && len == places.elements() => values.with_dims(places),
        _ => fail!(AF_ERR_SIZE, "values of {given} do not fit a selection of {places}"),
    }
}

/// Of the values for one place, the last stays.
fn scattered(target: &Array, selection: &Selection, values: &Array) -> Result<Array> {
    let dims = target.dims();
    let is_whole =
        |dim: Dim| matches!(selection.0[dim.0], Along::Run(run) if run == Run::whole(dims[dim]));
    if let Some((dim, positions)) = selection.arrays().next()
        && Dim::ALL.into_iter().all(|other| other == dim || is_whole(other))
    {
        return Ok(target.scatter(positions, values, dim.axis())?);
    }
    let mut offsets = Array::scalar(0i64);
    for dim in Dim::ALL.into_iter().rev() {
        let along = &selection.0[dim.0];
        offsets = offsets * dims[dim]
            + along.to_array()?.with_dims(Dims::SCALAR.with(dim, along.len()))?;
    }
    target.flatten().scatter(&offsets, values, 0)?.with_dims(dims)
}
