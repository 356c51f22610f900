//! The same elements in other places.

use crate::{
    abi::param::{Param, read_list},
    functions::prelude::*,
    rules::borders::padded,
};

/// How many elements to add on one side of each dim.
pub struct Margins([usize; RANK]);

impl Param<c_uint> for Margins {
    type C = *const dim_t;

    unsafe fn accept(widths: *const dim_t, ndims: c_uint) -> Result<Self> {
        ensure!((1..=RANK as c_uint).contains(&ndims), AF_ERR_SIZE, "{ndims} dims were given");
        // SAFETY: the caller vouches for `ndims` widths.
        let mut widths = unsafe { read_list(widths, ndims.into(), RANK) }?;
        ensure!(
            widths.iter().all(|&width| width >= 0),
            AF_ERR_SIZE,
            "{widths:?} has a negative width"
        );
        widths.resize(RANK, 0);
        Ok(Self(Dim::ALL.map(|dim| widths[dim.0] as usize)))
    }
}

/// Dims that may be absent, where that does not mean an empty array.
impl Param<c_uint> for Option<Dims> {
    type C = *const dim_t;

    unsafe fn accept(lengths: *const dim_t, ndims: c_uint) -> Result<Self> {
        // SAFETY: the caller vouches for `ndims` lengths.
        (ndims > 0).then(|| unsafe { Dims::accept(lengths, ndims) }).transpose()
    }
}

export! {
    fn af_join(dim: Dim, first: Stored, second: Stored) -> (out: Stored) {
        dtypes::require_same(first.dtype(), second.dtype(), AF_ERR_ARG)?;
        joined(dim, &[first, second])
    }

    fn af_join_many(dim: Dim, inputs[count: c_uint]: Vec<Stored>) -> (out: Stored) {
        ensure!(!inputs.is_empty(), AF_ERR_ARG, "there is nothing to join");
        joined(dim, &inputs)
    }

    /// ArrayFire puts off a tiling that only stretches dims of length 1.
    fn af_tile(input: Stored, x: c_uint, y: c_uint, z: c_uint, w: c_uint) -> (out: Entry) {
        let (dims, repeats) = (input.array.dims(), Dims([x, y, z, w].map(|count| count as usize)));
        let only_stretches = Dim::ALL.into_iter().all(|dim| dims[dim] == 1 || repeats[dim] == 1);
        let result =
            input.map(|input| if input.is_empty() { Ok(input) } else { tiled(&input, repeats) })?;
        Ok(if only_stretches { Entry::lazy(result) } else { Entry::eager(result) })
    }

    fn af_reorder(input: Stored, x: c_uint, y: c_uint, z: c_uint, w: c_uint) -> (out: Stored) {
        if input.array.is_empty() {
            return Ok(input);
        }
        let order = [Dim::new(x)?, Dim::new(y)?, Dim::new(z)?, Dim::new(w)?];
        let is_complete = Dim::ALL.iter().all(|dim| order.contains(dim));
        ensure!(is_complete, AF_ERR_SIZE, "the order {x}, {y}, {z}, {w} repeats a dim");
        input.map(|input| Ok(input.permute(Dim::ALL.map(|dim| order[dim.axis()].axis()))?))
    }

    fn af_shift(input: Stored, x: c_int, y: c_int, z: c_int, w: c_int) -> (out: Entry) {
        let mut moves = Dim::ALL.into_iter().zip([x, y, z, w]).filter(|&(_, shift)| shift != 0);
        input.map(|input| {
            Ok(moves.try_fold(input, |array, (dim, shift)| array.roll(shift, dim.axis()))?)
        })
        .map(Entry::lazy)
    }

    fn af_moddims(input: Stored, dims[ndims: c_uint]: Option<Dims>) -> (out: Entry) {
        let (old, new) = (input.array.dims(), dims.unwrap_or(input.array.dims()));
        ensure!(old.elements() == new.elements(), AF_ERR_SIZE, "{old} and {new} differ in size");
        input.map(|input| input.with_dims(new)).map(Entry::lazy)
    }

    fn af_flat(input: Stored) -> (out: Entry) {
        input.map(|input| input.as_column()).map(Entry::lazy)
    }

    /// As in ArrayFire, a dim past the fourth counts as one of length 1.
    fn af_flip(input: Stored, dim: c_uint) -> (out: Stored) {
        input.map(|input| Dim::new(dim).map_or(Ok(input.clone()), |dim| Ok(input.flip(dim.axis())?)))
    }

    fn af_pad(
        input: Stored,
        before[before_ndims: c_uint]: Margins,
        after[after_ndims: c_uint]: Margins,
        border: af_border_type,
    ) -> (out: Stored) {
        input.map(|input| padded(&input, before.0, after.0, border))
    }
}

/// Empty arrays are left out.
fn joined(dim: Dim, inputs: &[Stored]) -> Result<Stored> {
    let mut pieces = Vec::from_iter(inputs.iter().filter(|piece| !piece.array.is_empty()).cloned());
    let [first, _, ..] = &pieces[..] else {
        return Ok(pieces.first().unwrap_or(&inputs[0]).clone());
    };
    for piece in &pieces {
        dtypes::require_same(first.dtype(), piece.dtype(), AF_ERR_ARG)?;
        let (a, b) = (first.array.dims(), piece.array.dims());
        ensure!(a == b.with(dim, a[dim]), AF_ERR_SIZE, "{a} and {b} differ beside dim {}", dim.0);
    }
    Stored::align(&mut pieces);
    let arrays = Vec::from_iter(pieces.iter().map(|piece| &piece.array));
    Ok(pieces[0].with(Array::concat(&arrays, dim.axis())?))
}

pub(super) fn tiled(input: &Array, repeats: Dims) -> Result<Array> {
    ensure!(!repeats.0.contains(&0), AF_ERR_SIZE, "the repeats {repeats} include 0");
    Ok(input.tile(repeats.shape())?)
}
