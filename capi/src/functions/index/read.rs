//! Reading parts. Sequences give views, and index arrays lazy gathers.

use std::sync::Arc;

use arrayfuse::raw;

use super::selection::Indexers;
use crate::{
    abi::{
        active::localize,
        entry::{ARRAYS, Parent},
        parts::Region,
    },
    functions::prelude::*,
    rules::indices::mirrored,
};

export! {
    fn af_index(input: Held, seqs[ndims: c_uint]: Indexers) -> (out: Entry) {
        part(&input, &seqs)
    }

    fn af_index_gen(input: Held, indexers[ndims: dim_t]: Indexers) -> (out: Entry) {
        if input.array().is_empty() {
            return empty(input.dtype()).map(Entry::lazy);
        }
        part(&input, &indexers)
    }

    fn af_lookup(input: Stored, indices: Array, dim: c_uint) -> (out: Stored) {
        if indices.is_empty() {
            return Ok(indices.into());
        }
        let (dim, given) = (Dim::new(dim)?, indices.dims());
        ensure!(given.0.contains(&given.elements()), AF_ERR_ARG, "indices of {given} are no vector");
        input.map(|input| Ok(input.gather(&mirrored(&indices, input.dims()[dim])?, dim.axis())?))
    }
}

fn part(input: &Held, indexers: &Indexers) -> Result<Entry> {
    let is_flat = indexers.are_flat(input.dims());
    let dims = if is_flat { Dims::column(input.array().len()) } else { input.dims() };
    let selection = indexers.resolve(dims)?;
    let pick = |whole| {
        let whole = localize(whole)?;
        let mut part =
            raw::slice(&if is_flat { whole.as_column()? } else { whole }, selection.runs())?;
        // The slowest dim first: its gather copies the longest runs.
        for (dim, positions) in selection.arrays().collect::<Vec<_>>().into_iter().rev() {
            part = part.gather(positions, dim.axis())?;
        }
        Ok(part)
    };
    let region = selection.region(dims);
    let parents = region.map(|region| parents(input, region));
    // ArrayFire copies any part that is not a window.
    match region.is_some_and(|region| region.is_window()) {
        true => input.view(pick, parents),
        false => Ok(Entry { parents, ..Entry::eager(input.part(pick)?) }),
    }
}

/// Where a region of `input` lies in that array, and then in each live one that `input` is a part of.
fn parents(input: &Held, region: Region) -> Arc<[Parent]> {
    let is_live = |parent: &&Parent| ARRAYS.contains(parent.handle());
    let place = |parent: &Parent| Some(Parent::new(parent.handle(), parent.region.then(&region)?));
    let further = input.parents().unwrap_or_default().iter().filter(is_live).filter_map(place);
    [Parent::new(input.handle, region)].into_iter().chain(further).collect()
}
