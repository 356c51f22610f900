//! The derivatives of gathers and scatters that touch only a sliver of an array.
//!
//! They cost no more than that sliver, so that a loop of them stays linear.

use super::{site::Site, unview};
use crate::{
    array::Array,
    dtype::Scalar,
    error::Result,
    graph::{Primitive, is_sliver},
    layout::{Layout, Shape},
    trace::Cause,
};

/// The cotangent of a sliver that was gathered from a view.
#[derive(Clone)]
pub(super) struct Gathered<A = Array> {
    view: Layout,
    axis: usize,
    is_along: bool,
    indices: A,
    cotangent: A,
}

impl<A> Gathered<A> {
    pub(super) fn map<B>(&self, mut convert: impl FnMut(&A) -> B) -> Gathered<B> {
        let &Self { view, axis, is_along, .. } = self;
        let (indices, cotangent) = (convert(&self.indices), convert(&self.cotangent));
        Gathered { view, axis, is_along, indices, cotangent }
    }
}

impl Gathered {
    /// The site's share for its source, if it is such a gather.
    pub(super) fn at(site: &Site) -> Option<Self> {
        let (axis, is_along) = match site.trace.cause {
            Cause::Primitive(Primitive::Gather { axis }) => (axis, false),
            Cause::Primitive(Primitive::GatherAlong { axis }) => (axis, true),
            _ => return None,
        };
        let view = site.trace.operands[0].layout;
        is_sliver(site.cotangent.len(), view.len()).then(|| Self {
            view,
            axis,
            is_along,
            indices: site.input(1),
            cotangent: site.cotangent.clone(),
        })
    }

    /// Adds this to the `total` of the view's node, which is laid out as `dense`.
    pub(super) fn accumulate(self, total: Option<Array>, dense: &Layout) -> Result<Array> {
        let Self { view, axis, is_along, mut indices, mut cotangent } = self;
        let total = total.unwrap_or_else(|| unview::zeros(&cotangent, dense));
        if !is_along {
            if view == *dense && dense.is_row_major() {
                return unview::ready_to_add(total, dense).scatter_add(&indices, cotangent, axis);
            }
            let count = indices.len();
            let with_count = |mut shape: Shape| {
                shape[axis] = count;
                shape
            };
            indices = indices.reshaped(with_count(view.shape.iter().map(|_| 1).collect()));
            cotangent = cotangent.reshaped(with_count(view.shape));
        }
        let starts = Array::positions(&total.device(), dense.len())?
            .with_layout(view.narrowed(axis, 0, 1, 1));
        let offsets = starts + from_the_start(&indices, view.shape[axis])? * view.strides[axis];
        // This changes no offset, but shows that none needs a check.
        unview::add_at(total, &offsets.minimum(dense.len() - 1), &cotangent, dense)
    }
}

/// Whether each of `indices`, a vector, is the last to name its place along an axis of length `len`.
pub(super) fn are_last(site: &Site, indices: &Array, len: usize) -> Result<Array> {
    let turns = site.positions(indices.len())?;
    if !is_sliver(indices.len(), len) {
        let last_turns = site.positions(len)?.scatter(indices, &turns, 0)?;
        return Ok(last_turns.gather(indices, 0)?.equal(turns));
    }
    let places = from_the_start(indices, len)?;
    let order = places.argsort(0)?;
    let sorted = places.gather(&order, 0)?;
    let ends_a_run = sorted.not_equal(sorted.roll(-1, 0)?) | turns.equal(indices.len() - 1);
    ends_a_run.zeros_like().scatter(&order, ends_a_run, 0)
}

/// `indices` as `I64` in `0..len`. If one is out of range, reading this fails as a gather would.
fn from_the_start(indices: &Array, len: usize) -> Result<Array> {
    let zero = Array::constant(Scalar::new(0i64), indices.device(), Layout::default());
    let checked = zero.broadcast_to([len])?.gather(indices, 0)?;
    Ok((indices.cast(checked.dtype()) + checked).rem_euclid(len))
}
