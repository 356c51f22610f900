//! How a view of a node follows from views of its inputs.
//!
//! A kernel sees each node through a view that has the kernel's shape. Computing the node inside the
//! kernel pushes that view down to the inputs: `(a + b)[1:]` becomes `a[1:] + b[1:]`.

use std::convert::identity;

use smallvec::SmallVec;

use super::{
    ScalarSource,
    dag::{Dag, DagNode, DagOp, DagView},
    region::{Coordinates, Overlap, Split, moves},
};
use crate::{
    dtype::Scalar,
    graph::Primitive,
    kernel::{Edge, Extent, UnaryOp},
    layout::{Layout, PerAxis},
};

/// The most regions that a view is tried against, which keeps planning linear.
const MAX_REGIONS: usize = 32;

/// How a kernel gets the values of one view of a node.
pub(super) enum Lowering {
    Scalar(ScalarSource),
    /// The view's own offsets.
    Position,
    /// The node's primitive, on these operands.
    Apply(SmallVec<[DagView; 3]>),
    /// The same values as this view.
    Forward(DagView),
    /// A load that may cross the ends of some axes, as for `roll` and `pad`.
    Window(DagView, Vec<Edge>),
    /// A load that an index moves along an axis.
    Gather {
        source: DagView,
        axis: Extent,
        index: DagView,
    },
    /// The view crosses from one piece of the node to another, and each half must be tried.
    Split(Split),
}

/// How a user needs a node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    /// Its value at each position, computed or loaded.
    Value,
    /// In memory, with any strides.
    Memory,
    /// In memory with these very strides, which decide the order of a product's sums, or how much the host copies.
    Strides,
}

/// `None` if the node has to be stored for this view to be read.
pub(super) fn lower(dag: &Dag, view: &DagView) -> Option<Lowering> {
    lower_located(dag, view, identity)
}

/// As [`lower`], where `locate` says where in memory the source of a window or a gather is found.
pub(super) fn lower_located(
    dag: &Dag,
    view: &DagView,
    locate: impl FnOnce(DagView) -> DagView,
) -> Option<Lowering> {
    let node = &dag.nodes[view.node];
    let seen = Seen { node, layout: &view.layout };
    Some(match node.op {
        DagOp::Scalar(source) => Lowering::Scalar(source),
        DagOp::Piecewise(_) => seen.piece()?,
        DagOp::Input | DagOp::DynamicSlice => return None,
        DagOp::Primitive(ref primitive) => match *primitive {
            Primitive::Iota => Lowering::Position,
            Primitive::Copy if dag.nodes[node.inputs[0].node].dtype == node.dtype => {
                Lowering::Forward(seen.push_down(node.inputs[0])?)
            }
            Primitive::Copy
            | Primitive::Unary(_)
            | Primitive::Binary(_)
            | Primitive::Select
            | Primitive::Philox(_) => {
                let operand = |&input: &DagView| match dag.nodes[input.node].op {
                    DagOp::Scalar(_) => {
                        Some(input.with_layout(Layout::constant(view.layout.shape)))
                    }
                    _ => seen.push_down(input),
                };
                Lowering::Apply(node.inputs.iter().map(operand).collect::<Option<_>>()?)
            }
            Primitive::Window(ref edges) => seen.window(locate(node.inputs[0]), edges)?,
            Primitive::Gather { axis } => {
                let (source, indices) = (locate(node.inputs[0]), node.inputs[1]);
                seen.gather(source, axis, spread_for_gather(&source.layout, &indices.layout, axis))?
            }
            Primitive::GatherAlong { axis } => {
                let (source, shape) = (locate(node.inputs[0]), node.layout.shape);
                let mut first = source.layout.narrowed(axis, 0, 1, 1);
                first.strides[axis] = 0;
                let indices = node.inputs[1].layout.broadcast_to(shape)?;
                seen.gather(source, axis, [first.broadcast_to(shape)?, indices])?
            }
            _ => return None,
        },
    })
}

/// The view of another node that shows the same values, if reading that from memory serves as well.
pub(super) fn alias(dag: &Dag, view: &DagView, need: Need) -> Option<DagView> {
    let node = &dag.nodes[view.node];
    if !matches!(node.op, DagOp::Piecewise(_) | DagOp::Primitive(Primitive::Copy))
        || view.layout.is_empty()
    {
        return None;
    }
    let Lowering::Forward(other) = lower(dag, view)? else { return None };
    // A copy of a whole array is asked for to change its order, which then suits its reader.
    let reorders =
        matches!(node.op, DagOp::Primitive(_)) && node.len() >= dag.nodes[other.node].len();
    let keeps_strides = moves(&other.layout).eq(moves(&view.layout));
    (keeps_strides || need == Need::Memory && !reorders).then_some(other)
}

/// Looks through a lazy conjugate, which a product applies as it loads, and says whether there is one.
pub(super) fn without_conjugate(dag: &Dag, factor: DagView) -> (DagView, bool) {
    let node = &dag.nodes[factor.node];
    let plain = matches!(node.op, DagOp::Primitive(Primitive::Unary(UnaryOp::Conj)))
        .then(|| Seen { node, layout: &factor.layout }.push_down(node.inputs[0]));
    plain.flatten().map_or((factor, false), |plain| (plain, true))
}

/// A node as one kernel sees it.
struct Seen<'a> {
    node: &'a DagNode,
    layout: &'a Layout,
}

impl Seen<'_> {
    /// The kernel's view of an input that has the node's shape.
    fn push_down(&self, input: DagView) -> Option<DagView> {
        Some(input.with_layout(self.layout.compose(&self.node.layout, &input.layout)?))
    }

    fn piece(&self) -> Option<Lowering> {
        let DagOp::Piecewise(regions) = &self.node.op else { unreachable!("it was matched") };
        let coordinates = Coordinates::of(self.layout, &self.node.layout)
            .filter(|_| regions.len() <= MAX_REGIONS)?;
        for (region, &values) in regions.iter().zip(&self.node.inputs) {
            match region.overlap(&coordinates) {
                Overlap::Inside => return self.push_down(values).map(Lowering::Forward),
                Overlap::Crosses(split) => return Some(Lowering::Split(split)),
                Overlap::Unknown => return None,
                Overlap::Outside => {}
            }
        }
        self.push_down(*self.node.base()?).map(Lowering::Forward)
    }

    fn window(&self, source: DagView, edges: &[Edge]) -> Option<Lowering> {
        // Along an edge's axis the source may have another length, so it is held at position 0 there.
        let mut held = Layout { shape: self.node.layout.shape, ..source.layout };
        edges.iter().for_each(|edge| held.strides[edge.axis] = 0);
        let mut view = self.push_down(source.with_layout(held))?;
        let (mut seen_edges, zero) = (Vec::<Edge>::new(), Scalar::integer(0, self.node.dtype));
        for &edge in edges {
            let coordinate = self.layout.coordinate(&self.node.layout, edge.axis)?;
            let (start, stride) =
                (edge.start + coordinate.offset, source.layout.strides[edge.axis]);
            match moves(&coordinate).collect::<PerAxis<_>>()[..] {
                [] => match edge.boundary.fold(start, edge.len) {
                    Some(position) => view.layout.offset += position as isize * stride,
                    None => return Some(Lowering::Scalar(ScalarSource::Literal(zero))),
                },
                [(axis, 1)]
                    if view.layout.strides[axis] == 0
                        && seen_edges.iter().all(|seen| seen.axis != axis) =>
                {
                    view.layout.strides[axis] = stride;
                    seen_edges.push(Edge { axis, start, ..edge });
                }
                _ => return None,
            }
        }
        Some(Lowering::Window(view, seen_edges))
    }

    /// `spread` has the layouts of the source, at index 0, and of the indices over the node's shape.
    fn gather(&self, source: DagView, axis: usize, spread: [Layout; 2]) -> Option<Lowering> {
        Some(Lowering::Gather {
            source: self.push_down(source.with_layout(spread[0]))?,
            axis: Extent::of(&source.layout, axis),
            index: self.push_down(self.node.inputs[1].with_layout(spread[1]))?,
        })
    }
}

fn spread_for_gather(source: &Layout, indices: &Layout, axis: usize) -> [Layout; 2] {
    let (before, after) = (source.axes().take(axis), source.axes().skip(axis + 1));
    let still = |(len, _): (usize, isize)| (len, 0);
    [
        source.with_axes(before.clone().chain(indices.axes().map(still)).chain(after.clone())),
        indices.with_axes(before.map(still).chain(indices.axes()).chain(after.map(still))),
    ]
}
