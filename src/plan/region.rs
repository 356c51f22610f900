//! The geometry of assigns and concats: boxes of an array, and how a view lies against them.
//!
//! A view that crosses the face of a box is [split](Split) there, until each part lies inside or outside.
//! What that costs depends on the box's [form](Form):
//!
//! ```text
//!   Block            Component        Border           Patch
//!   x[1:-1, 1:-1]    x[:, 1]          x[0]             x[2, 3]
//!   . . . . . . .    . # .            # # # # # # #    . . . . . . .
//!   . # # # # # .    . # .            . . . . . . .    . . . . . . .
//!   . # # # # # .    . # .            . . . . . . .    . . . # . . .
//!   . . . . . . .    . # .            . . . . . . .    . . . . . . .
//! ```

use crate::layout::{Layout, PerAxis};

/// The most pieces that splitting adds to one root.
pub(super) const MAX_PIECES: usize = 128;

/// The longest axis that is taken for the components of a vector.
const MAX_COMPONENTS: usize = 32;

/// A box of an array's positions.
#[derive(Clone, Debug)]
pub(super) struct Region {
    /// Along each axis, the first position and the one after the last.
    spans: PerAxis<(isize, isize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// One position of a short axis, such as one of the three parts of a velocity.
    Component,
    /// A small box along one whole side, such as a wall of a grid. The rest of the array is a box too.
    Border,
    /// Any other small box. The rest of the array takes several boxes.
    Patch,
    /// Any other large box.
    Block,
}

/// How a view lies against a region.
pub(super) enum Overlap {
    Inside,
    Outside,
    /// It crosses a face of the region, and this split of the view lies along that face.
    Crosses(Split),
    /// It crosses a face at a slant.
    Unknown,
}

/// Parts a view before position `at` of one of its axes.
#[derive(Clone, Copy)]
pub(super) struct Split {
    axis: usize,
    at: usize,
}

/// Along each axis of an array, the coordinate at each position of a view.
pub(super) struct Coordinates(PerAxis<Layout>);

impl Split {
    pub(super) fn halves(self, layout: &Layout) -> [Layout; 2] {
        let Self { axis, at } = self;
        [(0, at), (at, layout.shape[axis] - at)]
            .map(|(first, len)| layout.narrowed(axis, first, len, 1).squeezed())
    }
}

impl Coordinates {
    /// `None` if the view runs on from one axis into the next.
    pub(super) fn of(view: &Layout, dense: &Layout) -> Option<Self> {
        (0..dense.rank()).map(|axis| view.coordinate(dense, axis)).collect::<Option<_>>().map(Self)
    }

    /// Whether the two views surely have no element in common.
    pub(super) fn are_apart(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| {
            let step = moves(a).chain(moves(b)).fold(0, |step, (_, next)| gcd(step, next.abs()));
            ranges_are_apart(a, b) || step > 1 && (a.offset - b.offset) % step != 0
        })
    }
}

impl Region {
    /// The box that `part` fills in an array laid out as `dense`, if it fills one, and `values`, which
    /// have the part's shape, carried on over the whole array.
    pub(super) fn of_part(
        part: &Layout,
        dense: &Layout,
        values: &Layout,
    ) -> Option<(Self, Layout)> {
        let Coordinates(coordinates) = Coordinates::of(part, dense)?;
        let mut spread = Layout { offset: values.offset, ..Layout::constant(dense.shape) };
        for (axis, coordinate) in coordinates.iter().enumerate() {
            match moves(coordinate).collect::<PerAxis<_>>()[..] {
                [] => {}
                [(along, step @ (1 | -1))] => spread.strides[axis] = step * values.strides[along],
                _ => return None,
            }
            spread.offset -= coordinate.offset * spread.strides[axis];
        }
        let spans =
            coordinates.iter().map(Layout::range).map(|(low, high)| (low, high + 1)).collect();
        Some((Self { spans }, spread)).filter(|(region, _)| region.len() == part.len())
    }

    /// The region's part of an array that is laid out as `layout`.
    pub(super) fn slice_of(&self, layout: &Layout) -> Layout {
        self.spans.iter().enumerate().fold(*layout, |part, (axis, &(start, end))| {
            part.narrowed(axis, start as usize, (end - start) as usize, 1)
        })
    }

    pub(super) fn len(&self) -> usize {
        self.spans.iter().map(|(start, end)| (end - start) as usize).product()
    }

    pub(super) fn overlap(&self, Coordinates(view): &Coordinates) -> Overlap {
        let axes = || self.spans.iter().zip(view).map(|(&span, at)| (span, at, at.range()));
        if axes().any(|((start, end), _, (low, high))| high < start || end <= low) {
            return Overlap::Outside;
        }
        let crosses = |&((start, end), _, (low, high)): &_| low < start || end <= high;
        let Some(((start, end), coordinate, (low, _))) = axes().find(crosses) else {
            return Overlap::Inside;
        };
        let [(axis, step)] = moves(coordinate).collect::<PerAxis<_>>()[..] else {
            return Overlap::Unknown;
        };
        // The face lies just below this coordinate.
        let face = if low < start { start } else { end };
        let distance =
            if step > 0 { face - coordinate.offset } else { coordinate.offset + 1 - face };
        Overlap::Crosses(Split { axis, at: distance.unsigned_abs().div_ceil(step.unsigned_abs()) })
    }

    /// Its form in an array of this shape. A box is *small* if it is smaller than any component.
    pub(super) fn form(&self, shape: &[usize]) -> Form {
        let axes =
            || self.spans.iter().zip(shape).map(|(&(start, end), &len)| (start, end, len as isize));
        let inner_faces: usize =
            axes().map(|(start, end, len)| usize::from(start > 0) + usize::from(end < len)).sum();
        let is_small = self.len() * MAX_COMPONENTS < shape.iter().product();
        let partial_axes: PerAxis<_> =
            axes().filter(|(start, end, len)| end - start < *len).collect();
        match partial_axes[..] {
            _ if is_small && inner_faces > 1 => Form::Patch,
            _ if is_small => Form::Border,
            [(start, end, _)] if end - start == 1 => Form::Component,
            _ => Form::Block,
        }
    }
}

/// Whether all the offsets of one layout lie below all those of the other.
pub(super) fn ranges_are_apart(a: &Layout, b: &Layout) -> bool {
    let [(a_low, a_high), (b_low, b_high)] = [a, b].map(Layout::range);
    a_high < b_low || b_high < a_low
}

/// The axes along which the offset changes, each with its step.
pub(super) fn moves(layout: &Layout) -> impl Iterator<Item = (usize, isize)> {
    let moving = layout.axes().enumerate().filter(|&(_, (len, step))| len > 1 && step != 0);
    moving.map(|(axis, (_, step))| (axis, step))
}

fn gcd(a: isize, b: isize) -> isize {
    if b == 0 { a } else { gcd(b, a % b) }
}
