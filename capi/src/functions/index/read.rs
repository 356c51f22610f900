//! Reading parts. Sequences give views, and index arrays lazy gathers.

use super::selection::Indexers;
use crate::{abi::active::localize, functions::prelude::*, rules::indices::mirrored};

export! {
    fn af_index(input: Held, seqs[ndims: c_uint]: Indexers) -> (out: Array) {
        input.part(|whole| part(localize(whole)?, &seqs))
    }

    fn af_index_gen(input: Held, indexers[ndims: dim_t]: Indexers) -> (out: Array) {
        if input.array.is_empty() {
            return empty(input.array.dtype());
        }
        input.part(|whole| part(localize(whole)?, &indexers))
    }

    fn af_lookup(input: Array, indices: Array, dim: c_uint) -> (out: Array) {
        if indices.is_empty() {
            return Ok(indices);
        }
        let (dim, given) = (Dim::new(dim)?, indices.dims());
        ensure!(given.0.contains(&given.elements()), AF_ERR_ARG, "indices of {given} are no vector");
        Ok(input.gather(&mirrored(&indices, input.dims()[dim])?, dim.axis())?)
    }
}

fn part(input: Array, indexers: &Indexers) -> Result<Array> {
    let input = if indexers.are_flat(input.dims()) { input.as_column()? } else { input };
    let selection = indexers.resolve(input.dims())?;
    let mut part = input.slice(selection.runs())?;
    // The slowest dim first: its gather copies the longest runs.
    for (dim, positions) in selection.arrays().collect::<Vec<_>>().into_iter().rev() {
        part = part.gather(positions, dim.axis())?;
    }
    Ok(part)
}
