//! The first pass: copies the snapshot to a [`Dag`], with some primitives spelled so that they fuse better.
//!
//! - An assign or a concat becomes [piecewise](DagOp::Piecewise).
//! - Short [folds] and thin [products] are unrolled.
//! - Windows, which are what `roll` and `pad` make, are combined.
//! - Indices that may be out of range get the nodes that find their range.
//!
//! A rewrite that decides the order of a sum goes by shapes, strides and dtypes alone. It is then the
//! same whether the operands are lazy or stored, and fusing changes no bit.

mod folds;
mod products;
mod sparse;

use rustc_hash::FxHashMap;

pub(crate) use folds::MAX_UNROLLED_FOLD;

use super::{
    ScalarSource,
    dag::{Dag, DagOp, DagView, Id, IndexCheck},
    region::Region,
    segments::{self, Spacing},
};
use crate::{
    dtype::{DType, Scalar},
    graph::{AxisSet, Entry, Kind, Primitive, Snapshot},
    kernel::{BinaryOp, Boundary, Edge, ReduceOp, ScatterOp},
    layout::{Layout, Shape},
};

/// Unrolling makes a kernel for each count of items, which takes this many results to repay.
const MIN_UNROLLED_RESULTS: usize = 256;

#[derive(Default)]
struct Rewriter {
    dag: Dag,
    /// How many uses each entry has.
    users: Vec<usize>,
    /// For each view of indices that is checked, and whether their axis wraps, the node with their range and the least length tried.
    ranges: FxHashMap<(Id, Layout, bool), (Id, usize)>,
    /// The unrolled folds and the nodes that follow from them elementwise, each with the count of items.
    unrolled_counts: FxHashMap<Id, usize>,
}

pub(super) fn rewrite(snapshot: &Snapshot) -> Dag {
    let count = snapshot.entries.len();
    let steps: Vec<usize> = (0..count).filter(|&entry| snapshot.is_step(entry)).collect();
    let cuts = segments::cuts(snapshot, &steps, Spacing::LONG, 0);
    let mut users = vec![0; count];
    (0..count).flat_map(|entry| snapshot.operands(entry)).for_each(|(input, _)| users[input] += 1);

    let mut rewriter = Rewriter { users, ..Rewriter::default() };
    let mut id_of: Vec<Id> = Vec::with_capacity(count);
    for (number, entry) in snapshot.entries.iter().enumerate() {
        let first_new = rewriter.dag.nodes.len();
        let view = |(operand, &layout): (usize, &Layout)| DagView { node: id_of[operand], layout };
        let inputs = snapshot.operands(number).map(view).collect();
        let id = rewriter.entry(entry, *snapshot.layout(number), inputs).node;

        let segment = cuts.partition_point(|&cut| steps[cut - 1] < number);
        rewriter.dag.nodes[first_new..].iter_mut().for_each(|node| node.segment = segment);
        let node = &mut rewriter.dag.nodes[id];
        node.entry = Some(number);
        node.dynamic_offset = entry.dynamic_offset;
        node.hold = entry.hold;
        node.computations = entry.computations;
        rewriter.follow_unrolled_axis(id);
        id_of.push(id);
    }
    rewriter.dag
}

impl Rewriter {
    /// Adds nodes, of which the last has the entry's values, its dtype and its layout.
    fn entry(&mut self, entry: &Entry, layout: Layout, inputs: Vec<DagView>) -> DagView {
        let op = match &entry.kind {
            Kind::Input => DagOp::Input,
            Kind::DynamicSlice => DagOp::DynamicSlice,
            &Kind::Scalar(argument) => DagOp::Scalar(ScalarSource::Argument(argument)),
            Kind::Computed(primitive) => {
                if entry.needs_check {
                    self.check(primitive, &inputs);
                }
                // The part of a dynamic update is not known, so it cannot be a region.
                if entry.dynamic_offset.is_none()
                    && let Some(rewritten) = self.rewritten(primitive, entry.dtype, layout, &inputs)
                {
                    return rewritten;
                }
                DagOp::Primitive(primitive.clone())
            }
        };
        self.dag.push(op, entry.dtype, layout, inputs)
    }

    /// `None` if the primitive stays as it is.
    fn rewritten(
        &mut self,
        primitive: &Primitive,
        dtype: DType,
        layout: Layout,
        inputs: &[DagView],
    ) -> Option<DagView> {
        match *primitive {
            _ if layout.is_empty() => Some(self.constant(0, dtype, layout)),
            // No index into an empty axis passes its check.
            Primitive::Gather { .. }
            | Primitive::GatherAlong { .. }
            | Primitive::Matmul
            | Primitive::SparseMatmul(_)
                if inputs[0].layout.is_empty() =>
            {
                Some(self.constant(0, dtype, layout))
            }
            Primitive::Reduce { op, axes } => Some(self.fold(op, axes, inputs[0], layout)),
            Primitive::Matmul => self.thin_product([inputs[0], inputs[1]], dtype, layout),
            Primitive::SparseMatmul(pieces) => Some(self.sparse_product(pieces, inputs, layout)),
            Primitive::Window(ref edges) => Some(self.window(edges, inputs[0], layout)),
            // They differ only in their checks.
            Primitive::Bincount => {
                Some(self.apply(Primitive::Scatter(ScatterOp::Add), dtype, layout, inputs))
            }
            Primitive::Assemble(ref parts) => self.piecewise(parts, inputs, None, dtype, layout),
            Primitive::Assign(ref part) => {
                self.piecewise(&[**part], &inputs[1..], Some(inputs[0]), dtype, layout)
            }
            _ => None,
        }
    }

    /// Finds the range of a primitive's indices, to be checked before any kernel follows them.
    fn check(&mut self, primitive: &Primitive, inputs: &[DagView]) {
        let indexing = primitive.indexing().expect("only indices are checked");
        let (indices, len) =
            (inputs[indexing.indices], inputs[indexing.source].layout.shape[indexing.axis]);
        let (name, wraps) = (indexing.name, indexing.wraps);
        let range = match self.ranges.get(&(indices.node, indices.layout, wraps)) {
            Some(&(_, tried)) if tried <= len => return,
            Some(&(range, _)) => range,
            None => {
                let all: AxisSet = (0..indices.layout.rank()).collect();
                let single = Layout::row_major(indices.layout.shape.iter().map(|_| 1).collect());
                let ends = [ReduceOp::Min, ReduceOp::Max].map(|op| {
                    let end = self.fold(op, all, indices, single);
                    end.with_layout(Layout::constant(Shape::from_iter([1])))
                });
                let pair = Layout::row_major(Shape::from_iter([2]));
                self.joined(&ends, 0, self.dtype(indices), pair).node
            }
        };
        self.ranges.insert((indices.node, indices.layout, wraps), (range, len));
        let after = self.dag.nodes.len() - 1;
        self.dag.checks.push(IndexCheck { name, len, wraps, indices, range, after });
    }

    /// Windows along different axes become one, so that a diagonal neighbour is still one load. The
    /// window of an array times a scalar is taken of the array, if that has other users, so that it is
    /// not stored both with and without the factor.
    fn window(&mut self, edges: &[Edge], source: DagView, layout: Layout) -> DagView {
        let node = &self.dag.nodes[source.node];
        let (dtype, is_whole) = (node.dtype, source.layout == node.layout);
        let is_uniform = |view: &DagView| view.layout.unbroadcast().len() == 1;
        let is_scalar = |view: &DagView| matches!(self.dag.nodes[view.node].op, DagOp::Scalar(_));
        let is_shared = |view: &DagView| {
            self.dag.nodes[view.node].entry.is_some_and(|entry| self.users[entry] > 1)
        };
        match (&node.op, &node.inputs[..]) {
            (DagOp::Primitive(Primitive::Window(inner)), &[source])
                if is_whole && inner.iter().all(|a| edges.iter().all(|b| a.axis != b.axis)) =>
            {
                self.apply(
                    Primitive::Window([edges, inner].concat().into()),
                    dtype,
                    layout,
                    &[source],
                )
            }
            (DagOp::Primitive(Primitive::Binary(BinaryOp::Mul)), &[array, factor])
                if is_whole
                    && (is_uniform(&factor) || is_scalar(&factor))
                    && is_shared(&array)
                    && array.layout == source.layout
                    && edges.iter().all(|edge| edge.boundary != Boundary::Zero) =>
            {
                let moved = self.apply(Primitive::Window(edges.into()), dtype, layout, &[array]);
                let everywhere =
                    Layout { offset: factor.layout.offset, ..Layout::constant(layout.shape) };
                self.binary(BinaryOp::Mul, moved, factor.with_layout(everywhere), layout)
            }
            _ => self.apply(Primitive::Window(edges.into()), dtype, layout, &[source]),
        }
    }

    /// `slices`, each of length 1 along `axis`, side by side.
    fn joined(&mut self, slices: &[DagView], axis: usize, dtype: DType, layout: Layout) -> DagView {
        let parts: Vec<Layout> =
            (0..slices.len()).map(|at| layout.narrowed(axis, at, 1, 1)).collect();
        self.piecewise(&parts, slices, None, dtype, layout).expect("a slice is a box")
    }

    /// `None` unless each part is a box.
    fn piecewise(
        &mut self,
        parts: &[Layout],
        values: &[DagView],
        base: Option<DagView>,
        dtype: DType,
        layout: Layout,
    ) -> Option<DagView> {
        let (mut regions, mut inputs) = (Vec::new(), Vec::new());
        for (part, values) in parts.iter().zip(values).filter(|(part, _)| !part.is_empty()) {
            let (region, spread) = Region::of_part(part, &layout, &values.layout)?;
            regions.push(region);
            inputs.push(values.with_layout(spread));
        }
        // With one array everywhere, there is nothing to choose.
        if let Some(base) = base.filter(|_| regions.is_empty()) {
            return Some(self.apply(Primitive::Copy, dtype, layout, &[base]));
        }
        if regions[0].len() == layout.len() {
            return Some(self.apply(Primitive::Copy, dtype, layout, &inputs));
        }
        inputs.extend(base);
        Some(self.dag.push(DagOp::Piecewise(regions), dtype, layout, inputs))
    }

    fn constant(&mut self, value: i128, dtype: DType, layout: Layout) -> DagView {
        let literal = ScalarSource::Literal(Scalar::integer(value, dtype));
        self.dag.push(DagOp::Scalar(literal), dtype, layout, Vec::new())
    }

    fn binary(&mut self, op: BinaryOp, a: DagView, b: DagView, layout: Layout) -> DagView {
        self.apply(Primitive::Binary(op), self.dtype(a), layout, &[a, b])
    }

    fn apply(
        &mut self,
        primitive: Primitive,
        dtype: DType,
        layout: Layout,
        inputs: &[DagView],
    ) -> DagView {
        self.dag.push(DagOp::Primitive(primitive), dtype, layout, inputs.to_vec())
    }

    fn dtype(&self, view: DagView) -> DType {
        self.dag.nodes[view.node].dtype
    }
}
