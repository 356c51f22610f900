//! The same elements in other places.

use arrayfuse::Pad;

use crate::{
    abi::param::{Param, read_list},
    functions::prelude::*,
    rules::indices::mirrored,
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
    fn af_join(dim: Dim, first: Array, second: Array) -> (out: Array) {
        dtypes::require_same(first.dtype(), second.dtype(), AF_ERR_ARG)?;
        joined(dim, vec![first, second])
    }

    fn af_join_many(dim: Dim, inputs[count: c_uint]: Vec<Array>) -> (out: Array) {
        ensure!(!inputs.is_empty(), AF_ERR_ARG, "there is nothing to join");
        joined(dim, inputs)
    }

    fn af_tile(input: Array, x: c_uint, y: c_uint, z: c_uint, w: c_uint) -> (out: Array) {
        if input.is_empty() {
            return Ok(input);
        }
        tiled(&input, Dims([x, y, z, w].map(|count| count as usize)))
    }

    fn af_reorder(input: Array, x: c_uint, y: c_uint, z: c_uint, w: c_uint) -> (out: Array) {
        if input.is_empty() {
            return Ok(input);
        }
        let order = [Dim::new(x)?, Dim::new(y)?, Dim::new(z)?, Dim::new(w)?];
        let is_complete = Dim::ALL.iter().all(|dim| order.contains(dim));
        ensure!(is_complete, AF_ERR_SIZE, "the order {x}, {y}, {z}, {w} repeats a dim");
        Ok(input.permute(Dim::ALL.map(|dim| order[dim.axis()].axis()))?)
    }

    fn af_shift(input: Array, x: c_int, y: c_int, z: c_int, w: c_int) -> (out: Array) {
        let mut moves = Dim::ALL.into_iter().zip([x, y, z, w]).filter(|&(_, shift)| shift != 0);
        Ok(moves.try_fold(input, |array, (dim, shift)| array.roll(shift, dim.axis()))?)
    }

    fn af_moddims(input: Array, dims[ndims: c_uint]: Option<Dims>) -> (out: Array) {
        let (old, new) = (input.dims(), dims.unwrap_or(input.dims()));
        ensure!(old.elements() == new.elements(), AF_ERR_SIZE, "{old} and {new} differ in size");
        input.with_dims(new)
    }

    fn af_flat(input: Array) -> (out: Array) {
        input.as_column()
    }

    /// As in ArrayFire, a dim past the fourth counts as one of length 1.
    fn af_flip(input: Array, dim: c_uint) -> (out: Array) {
        Dim::new(dim).map_or(Ok(input.clone()), |dim| Ok(input.flip(dim.axis())?))
    }

    fn af_pad(
        input: Array,
        before[before_ndims: c_uint]: Margins,
        after[after_ndims: c_uint]: Margins,
        border: af_border_type,
    ) -> (out: Array) {
        let mode = match border {
            AF_PAD_ZERO => Some(Pad::Zero),
            AF_PAD_CLAMP_TO_EDGE => Some(Pad::Edge),
            AF_PAD_PERIODIC => Some(Pad::Wrap),
            AF_PAD_SYM => None,
            _ => fail!(AF_ERR_ARG, "{border} is no af_border_type"),
        };
        if input.is_empty() {
            return Ok(input);
        }
        let widths = Dim::ALL.map(|dim| (before.0[dim.axis()], after.0[dim.axis()]));
        match mode {
            Some(mode) => Ok(input.pad(&widths, mode)?),
            None => widths.into_iter().enumerate().try_fold(input, padded_symmetrically),
        }
    }
}

/// Empty arrays are left out.
fn joined(dim: Dim, inputs: Vec<Array>) -> Result<Array> {
    let pieces: Vec<&Array> = inputs.iter().filter(|piece| !piece.is_empty()).collect();
    let [first, _, ..] = pieces[..] else {
        return Ok(pieces.first().copied().unwrap_or(&inputs[0]).clone());
    };
    for piece in &pieces {
        dtypes::require_same(first.dtype(), piece.dtype(), AF_ERR_ARG)?;
        let (a, b) = (first.dims(), piece.dims());
        ensure!(a == b.with(dim, a[dim]), AF_ERR_SIZE, "{a} and {b} differ beside dim {}", dim.0);
    }
    Ok(Array::concat(&pieces, dim.axis())?)
}

pub(super) fn tiled(input: &Array, repeats: Dims) -> Result<Array> {
    ensure!(!repeats.0.contains(&0), AF_ERR_SIZE, "the repeats {repeats} include 0");
    Ok(input.tile(repeats.shape())?)
}

/// Unlike [`Pad::Reflect`], this repeats the element at the edge.
fn padded_symmetrically(
    array: Array,
    (axis, (before, after)): (usize, (usize, usize)),
) -> Result<Array> {
    if (before, after) == (0, 0) {
        return Ok(array);
    }
    let len = array.shape()[axis];
    let places =
        Array::arange(len.saturating_add(before).saturating_add(after), DType::I64)? - before;
    Ok(array.gather(&mirrored(&places, len)?, axis)?)
}
