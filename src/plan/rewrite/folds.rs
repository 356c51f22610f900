//! A fold of a few items becomes a tree of elementwise steps, which fuses with the map around it.
//!
//! Take `v / v.square().sum(Keep(1)).sqrt()` for `v` of shape `[n, 3]`. The sum becomes
//! `s[:, 0] + s[:, 1] + s[:, 2]`, a loop over `n` positions. The division would run over `3 * n`, and so
//! could not share that loop. So axis 1 is noted as its *unrolled axis*, and it is computed in three
//! loops over `n`, one for each component. Those do merge with the sum.

use super::{MIN_UNROLLED_RESULTS, Rewriter};
use crate::{
    dtype::{DType, Number, Scalar},
    graph::{AxisSet, Primitive},
    kernel::{BinaryOp, ReduceOp, UnaryOp},
    layout::Layout,
    plan::{
        ScalarSource,
        dag::{DagOp, DagView, Id},
    },
};

/// The most items of a fold that is unrolled. It is a power of two, so items can be scaled down by it exactly.
pub(crate) const MAX_UNROLLED_FOLD: usize = 16;

impl Rewriter {
    /// A view with the values of the fold, unrolled if it is short.
    pub(super) fn fold(
        &mut self,
        op: ReduceOp,
        axes: AxisSet,
        input: DagView,
        layout: Layout,
    ) -> DagView {
        let (dtype, count) = (self.dtype(input), input.layout.len() / layout.len());
        let is_short = (2..=MAX_UNROLLED_FOLD).contains(&count)
            && layout.len() >= MIN_UNROLLED_RESULTS
            && !dtype.is_complex();
        let join = match op {
            // The folds that have no identity never get here with no items.
            _ if count == 0 => return self.constant((op == ReduceOp::Prod).into(), dtype, layout),
            _ if count == 1 && op.is_search() => return self.constant(0, DType::I64, layout),
            _ if count == 1 => return self.apply(Primitive::Copy, dtype, layout, &[input]),
            ReduceOp::Sum | ReduceOp::WideSum | ReduceOp::Mean if is_short => BinaryOp::Add,
            ReduceOp::Prod if is_short && dtype.is_integer() => BinaryOp::Mul,
            ReduceOp::Min if is_short => BinaryOp::Minimum,
            ReduceOp::Max if is_short => BinaryOp::Maximum,
            _ => {
                let fold = Primitive::Reduce { op, axes };
                return self.apply(fold, op.result_dtype(dtype), layout, &[input]);
            }
        };
        let mut items = vec![input];
        for axis in (0..layout.rank()).filter(|&axis| axes.contains(axis)) {
            let along = |item: DagView| {
                let positions = 0..item.layout.shape[axis];
                positions.map(move |at| item.with_layout(item.layout.narrowed(axis, at, 1, 1)))
            };
            items = items.into_iter().flat_map(along).collect();
        }
        let folded = match op {
            ReduceOp::Mean => self.sum_in_range(&items, count, layout),
            ReduceOp::WideSum if count > 2 => self.sum_in_range(&items, 1, layout),
            _ => self.tree(join, &items, layout),
        };
        let folds = |&axis: &usize| axes.contains(axis) && input.layout.shape[axis] == count;
        if let Some(axis) = (0..layout.rank()).find(folds) {
            self.unrolled_counts.insert(folded.node, count);
            let node = &mut self.dag.nodes[input.node];
            if node.is_elementwise() && node.layout == input.layout {
                node.unrolled_axis = Some(axis);
            }
        }
        folded
    }

    /// Gives a new node an unrolled axis, if it broadcasts an unrolled fold back, or its input has one.
    pub(super) fn follow_unrolled_axis(&mut self, id: Id) {
        let nodes = &self.dag.nodes;
        if self.unrolled_counts.is_empty() || !nodes[id].is_elementwise() {
            return;
        }
        let mut unrolled_axis = None;
        for view in &nodes[id].inputs {
            let input = &nodes[view.node];
            if let Some(&count) = self.unrolled_counts.get(&view.node) {
                if view.layout.covers(&input.layout) {
                    self.unrolled_counts.insert(id, count);
                } else if view.layout.len() == count * input.len() {
                    unrolled_axis = view.layout.axes().position(|axis| axis == (count, 0));
                }
            }
            unrolled_axis =
                unrolled_axis.or(input.unrolled_axis.filter(|_| view.layout == input.layout));
        }
        self.dag.nodes[id].unrolled_axis = unrolled_axis;
    }

    /// The sum of `items` over `divisor`. Where the plain sum overflows, that of the items scaled down serves.
    fn sum_in_range(&mut self, items: &[DagView], divisor: usize, layout: Layout) -> DagView {
        let (dtype, is_mean) = (self.dtype(items[0]), divisor > 1);
        let [scale, divisor] =
            [MAX_UNROLLED_FOLD, divisor].map(|value| self.constant(value as i128, dtype, layout));
        let inverse = Scalar::rounded(Number::Float((MAX_UNROLLED_FOLD as f64).recip()), dtype);
        let inverse =
            self.dag.push(DagOp::Scalar(ScalarSource::Literal(inverse)), dtype, layout, Vec::new());
        let scale_down = |&item: &DagView| self.binary(BinaryOp::Mul, item, inverse, layout);
        let scaled: Vec<DagView> = items.iter().map(scale_down).collect();
        let [plain, scaled] = [items, &scaled].map(|items| self.tree(BinaryOp::Add, items, layout));
        let fits = self.apply(Primitive::Unary(UnaryOp::IsFinite), DType::Bool, layout, &[plain]);
        let [plain, scaled] = [plain, scaled].map(|sum| {
            if is_mean { self.binary(BinaryOp::Div, sum, divisor, layout) } else { sum }
        });
        let restored = self.binary(BinaryOp::Mul, scaled, scale, layout);
        self.apply(Primitive::Select, dtype, layout, &[fits, plain, restored])
    }

    /// Joins `items` in pairs.
    pub(super) fn tree(&mut self, op: BinaryOp, items: &[DagView], layout: Layout) -> DagView {
        if let [item] = items {
            return *item;
        }
        let (first, second) = items.split_at(items.len().div_ceil(2));
        let [a, b] = [first, second].map(|half| self.tree(op, half, layout));
        self.binary(op, a, b, layout)
    }
}
