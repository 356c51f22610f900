//! Whether, and how, one node is computed inside one group.
//!
//! The group sees the node through a view. Fusing pushes that view down to the node's inputs.

use smallvec::SmallVec;

use super::{
    check::IndexCheck,
    group::{Group, Head, Need, Product, UseId, Work},
};
use crate::{
    graph::{Op, Primitive, View},
    kernel::{Access, Edge, Extent, UnaryOp},
    layout::Layout,
};

/// A node as one group sees it.
struct Sight<'a> {
    view: &'a View,
    op: &'a Op,
    is_new: bool,
}

impl Group {
    /// Computes use `id` here, and stores it too if asked. Changes nothing if it does not fit.
    pub(super) fn fuse(&mut self, id: UseId, op: &Op, store: bool) -> bool {
        if self.uses[id].need != Need::Value || store && !self.can_store(&self.uses[id].view) {
            return false;
        }
        let view = self.uses[id].view.clone();
        // A gradient is not run under a fold or a broadcast, so something must be stored. The end
        // of its tail is one array where the gradients are two.
        let is_repeated = || view.layout().axes().any(|(len, stride)| len > 1 && stride == 0);
        if view.node.follows_gradient
            && !self.is_empty()
            && (matches!(self.head, Head::Reduce { .. }) || is_repeated())
        {
            return false;
        }
        let Some(work) = self.work_for(&view, op) else { return false };
        self.members.push((id, work));
        if store {
            self.outputs.push((view.node, id));
        } else {
            self.words -= Access::WORDS;
        }
        true
    }

    /// Computes and stores a node that the group does not use yet. Changes nothing if it does not fit.
    pub(super) fn fuse_output(&mut self, whole: &View, op: &Op) -> bool {
        let id = if op.primitive.is_source() {
            if !self.has_room(2 * Access::WORDS) {
                return false;
            }
            self.words += Access::WORDS;
            self.use_of(whole.clone(), Need::Source, false)
        } else {
            let Some(work) = self.work_for(whole, op) else { return false };
            let id = self.use_of(whole.clone(), Need::Value, false);
            self.members.push((id, work));
            id
        };
        self.outputs.push((whole.node.clone(), id));
        true
    }

    /// Adds the uses that computing `view` needs, or returns `None` before adding any.
    fn work_for(&mut self, view: &View, op: &Op) -> Option<Work> {
        if !self.has_room((op.inputs.len() + 1) * Access::WORDS) {
            return None;
        }
        let sight = Sight { view, op, is_new: !view.node.was_fused() };
        if self.is_empty() {
            return Some(self.walk(&sight));
        }
        match op.primitive {
            Primitive::Copy => self.values(&sight).map(|[a]| Work::Cast(a)),
            Primitive::Unary(op) => self.values(&sight).map(|[a]| Work::Unary(op, a)),
            Primitive::Binary(op) => self.values(&sight).map(|[a, b]| Work::Binary(op, a, b)),
            Primitive::Select => self.values(&sight).map(|[a, b, c]| Work::Select(a, b, c)),
            Primitive::Window(ref edges) => self.window(&sight, edges),
            Primitive::Philox(half) => self.values(&sight).map(|inputs| Work::Philox(half, inputs)),
            Primitive::Gather { axis } => self.gather(&sight, axis, sight.spread_for_gather(axis)),
            Primitive::GatherAlong { axis } => {
                self.gather(&sight, axis, sight.spread_for_gather_along(axis)?)
            }
            Primitive::Gradient { axis } => self.gradient(&sight, axis),
            Primitive::Matmul => self.matmul(&sight),
            // Sources are never members, and the rest have dedicated groups.
            Primitive::Constant(_) | Primitive::Iota => None,
            Primitive::Failed(_) | Primitive::Parameter(_) => None,
            Primitive::Reduce { .. } | Primitive::Scan(_) | Primitive::Sort(_) => None,
            Primitive::Assemble(_) | Primitive::Assign(_) | Primitive::Scatter(_) => None,
        }
    }

    fn values<const N: usize>(&mut self, sight: &Sight) -> Option<[UseId; N]> {
        let mut views = [const { None }; N];
        for (view, input) in views.iter_mut().zip(&sight.op.inputs) {
            *view = Some(sight.view.push_down(input)?);
        }
        Some(
            views
                .map(|view| self.use_of(view.expect("none is missing"), Need::Value, sight.is_new)),
        )
    }

    /// Computes nothing, but goes on to the inputs: a bad index is an error even in an empty result.
    fn walk(&mut self, sight: &Sight) -> Work {
        let nowhere = Layout::constant(self.shape);
        let check = IndexCheck::of(sight.op);
        for input in &sight.op.inputs {
            self.use_of(input.with_layout(nowhere), Need::Value, false);
        }
        if let Some(check) = &check {
            self.use_of(check.indices.clone(), Need::Memory, false);
        }
        self.checks.extend(check);
        Work::Zero
    }

    fn window(&mut self, sight: &Sight, edges: &[Edge]) -> Option<Work> {
        let (source, edges) = through_windows(&sight.op.inputs[0], edges);
        if !self.has_room(2 * Access::WORDS + edges.len() * Edge::WORDS) {
            return None;
        }
        let mut layout =
            sight.push_down_except(source.layout(), edges.iter().map(|edge| edge.axis))?;
        let mut seen_edges: Vec<Edge> = Vec::new();
        for edge in edges {
            let stride = source.layout().strides[edge.axis];
            match sight.follow(edge.axis)? {
                (None, at) => {
                    layout.offset +=
                        edge.boundary.fold(edge.start + at, edge.len)? as isize * stride
                }
                (Some(axis), at)
                    if layout.strides[axis] == 0
                        && seen_edges.iter().all(|seen| seen.axis != axis) =>
                {
                    layout.strides[axis] = stride;
                    seen_edges.push(Edge { axis, start: edge.start + at, ..edge });
                }
                _ => return None,
            }
        }
        self.words += seen_edges.len() * Edge::WORDS;
        Some(Work::Window(
            self.use_of(source.with_layout(layout), Need::Memory, sight.is_new),
            seen_edges,
        ))
    }

    /// `spread` has the layouts of the source, at index 0, and of the indices over the node's shape.
    fn gather(&mut self, sight: &Sight, axis: usize, spread: [Layout; 2]) -> Option<Work> {
        let (source, indices) = (&sight.op.inputs[0], &sight.op.inputs[1]);
        let (source_layout, index_layout) =
            (sight.push_down(&spread[0])?, sight.push_down(&spread[1])?);
        // Indices that must be checked are stored first; ones known to be in range may fuse.
        let check = IndexCheck::of(sight.op);
        let index_need = if check.is_some() { Need::Memory } else { Need::Value };
        self.checks.extend(check);
        let gather = Work::Gather {
            source: self.use_of(source.with_layout(source_layout), Need::Memory, sight.is_new),
            axis: Extent::of(source.layout(), axis),
            index: self.use_of(indices.with_layout(index_layout), index_need, sight.is_new),
        };
        // No index into an empty axis passes its check, and back ends never see one.
        Some(if source.layout().shape[axis] == 0 { Work::Zero } else { gather })
    }

    fn gradient(&mut self, sight: &Sight, axis: usize) -> Option<Work> {
        let source = &sight.op.inputs[0];
        let mut layout = sight.push_down_except(source.layout(), [axis])?;
        let (Some(along), 0) = sight.follow(axis)? else { return None };
        if self.shape[along] != source.layout().shape[axis] || layout.strides[along] != 0 {
            return None;
        }
        layout.strides[along] = source.layout().strides[axis];
        let source = source.with_layout(layout);
        if let Head::None = self.head {
            self.head = Head::Gradient {
                source: self.use_of(source.clone(), Need::Memory, sight.is_new),
                axes: SmallVec::new(),
            };
        }
        let wanted = self.find(&source, Need::Memory)?;
        match &mut self.head {
            Head::Gradient { source, axes } if *source == wanted => {
                if !axes.contains(&along) && axes.len() < 2 {
                    axes.push(along);
                }
                axes.iter().position(|&known| known == along).map(Work::Head)
            }
            _ => None,
        }
    }

    /// A product fuses only if the group walks all of it, once and in order.
    fn matmul(&mut self, sight: &Sight) -> Option<Work> {
        let (dense, inputs) = (&sight.view.node.layout, &sight.op.inputs);
        let (rows, columns) = (dense.rank() - 2, dense.rank() - 1);
        if inputs[0].layout().shape[columns] == 0 {
            return Some(self.walk_empty_factors(inputs));
        }
        if !matches!(self.head, Head::None)
            || !self.is_short_tail()
            || *sight.view.layout() != dense.squeezed()
        {
            return None;
        }
        let kept = || (0..dense.rank()).filter(|&axis| axis >= rows || dense.shape[axis] != 1);
        let factors = [(&inputs[0], columns), (&inputs[1], rows)].map(|(input, contracted)| {
            let (factor, conjugate) = through_conjugate(input);
            let mut layout = *factor.layout();
            let depth = Extent::of(&layout, contracted);
            (layout.shape[contracted], layout.strides[contracted]) = (dense.shape[contracted], 0);
            let factor = View::new(factor.node, layout.select(kept()));
            (self.use_of(factor, Need::Memory, sight.is_new), depth, conjugate)
        });
        self.head = Head::Matmul(Box::new(Product {
            shape: dense.select(kept()).shape,
            dtype: sight.view.dtype(),
            factors,
        }));
        Some(Work::Head(0))
    }

    /// A sum of no terms is zero, but its factors may still hide a bad index.
    fn walk_empty_factors(&mut self, factors: &[View]) -> Work {
        for factor in factors {
            self.use_of(factor.clone(), Need::Memory, false);
        }
        Work::Zero
    }
}

impl Sight<'_> {
    /// The group's view of an input that has the node's shape.
    fn push_down(&self, input: &Layout) -> Option<Layout> {
        self.view.layout().compose(&self.view.node.layout, input)
    }

    /// As `push_down`, with the input held at position 0 along `axes`, where its length may differ.
    fn push_down_except(
        &self,
        input: &Layout,
        axes: impl IntoIterator<Item = usize>,
    ) -> Option<Layout> {
        let mut held = Layout { shape: self.view.node.layout.shape, ..*input };
        axes.into_iter().for_each(|axis| held.strides[axis] = 0);
        self.push_down(&held)
    }

    /// The group's axis that walks the node's `axis` one element at a time, or `None` if the group
    /// stays at one position; and the position at which it starts. Any other walk gives nothing.
    fn follow(&self, axis: usize) -> Option<(Option<usize>, isize)> {
        let coordinate = self.view.layout().coordinate(&self.view.node.layout, axis)?;
        let mut moving =
            coordinate.axes().enumerate().filter(|&(_, (len, step))| len > 1 && step != 0);
        match (moving.next(), moving.next()) {
            (None, _) => Some((None, coordinate.offset)),
            (Some((along, (_, 1))), None) => Some((Some(along), coordinate.offset)),
            _ => None,
        }
    }

    fn spread_for_gather(&self, axis: usize) -> [Layout; 2] {
        let (source, indices) = (self.op.inputs[0].layout(), self.op.inputs[1].layout());
        let (before, after) = (source.axes().take(axis), source.axes().skip(axis + 1));
        let still = |(len, _): (usize, isize)| (len, 0);
        [
            source.with_axes(before.clone().chain(indices.axes().map(still)).chain(after.clone())),
            indices.with_axes(before.map(still).chain(indices.axes()).chain(after.map(still))),
        ]
    }

    fn spread_for_gather_along(&self, axis: usize) -> Option<[Layout; 2]> {
        let (source, indices) = (self.op.inputs[0].layout(), self.op.inputs[1].layout());
        let shape = self.view.node.layout.shape;
        let mut first = source.narrowed(axis, 0, 1, 1);
        first.strides[axis] = 0;
        Some([first.broadcast_to(shape)?, indices.broadcast_to(shape)?])
    }
}

/// Looks through a lazy conjugate, which the product applies as it loads.
fn through_conjugate(factor: &View) -> (View, bool) {
    if let Some(Op { primitive: Primitive::Unary(UnaryOp::Conj), inputs }) = &*factor.node.lock_op()
        && let Some(plain) = factor.push_down(&inputs[0])
    {
        return (plain, true);
    }
    (factor.clone(), false)
}

/// Joins lazy windows along different axes, so that a diagonal neighbour is still one load.
fn through_windows(source: &View, edges: &[Edge]) -> (View, Vec<Edge>) {
    let (mut source, mut edges) = (source.clone(), edges.to_vec());
    loop {
        let inner_source = match &*source.node.lock_op() {
            Some(Op { primitive: Primitive::Window(inner), inputs })
                if source.is_whole()
                    && inner.iter().all(|a| edges.iter().all(|b| a.axis != b.axis)) =>
            {
                edges.extend(inner);
                Some(inputs[0].clone())
            }
            _ => None,
        };
        match inner_source {
            Some(inner_source) => source = inner_source,
            None => return (source, edges),
        }
    }
}
