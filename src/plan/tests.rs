//! The planner on snapshots that are written out by hand, with no device and no array.

use super::{
    Plan, Start, plan,
    roots::Reason,
    segments::{Spacing, cuts},
};
use crate::{
    dtype::DType,
    graph::{Call, Hold, Kind, Primitive, Snapshot},
    kernel::{BinaryOp, Hardware, Kernel, ReduceOp, Skeleton, Stage, UnaryOp},
    layout::Layout,
    ops::sliced,
    s,
};

const HARDWARE: Hardware = Hardware {
    cache_bytes: 16 << 20,
    tile_bytes: 384 << 10,
    has_caches: true,
    short_row: 16,
    row_bytes: 9 << 10,
    workers: 2,
    memory_cost: 11.0,
    loop_cost: 80e3,
    row_cost: 32.0,
    edge_cost: 450.0,
    always_blocks: false,
};

const WITHOUT_CACHES: Hardware = Hardware { has_caches: false, short_row: 0, ..HARDWARE };

/// An entry under a layout.
type View = (usize, Layout);

#[derive(Default)]
struct Graph(Snapshot);

fn dense(shape: &[usize]) -> Layout {
    Layout::row_major(shape.iter().copied().collect())
}

macro_rules! slice {
    ($view:expr; $($items:tt)*) => {
        ($view.0, sliced("slice", &$view.1, &s![$($items)*]).unwrap())
    };
}

impl Graph {
    fn push(&mut self, kind: Kind, shape: &[usize], operands: &[View]) -> View {
        (self.0.push(kind, DType::F32, dense(shape), operands), dense(shape))
    }

    fn hold(&mut self, view: View, hold: Hold) -> View {
        self.0.entries[view.0].hold = hold;
        view
    }

    /// An input that nothing else holds.
    fn temporary(&mut self, shape: &[usize]) -> View {
        self.push(Kind::Input, shape, &[])
    }

    fn input(&mut self, shape: &[usize]) -> View {
        let input = self.temporary(shape);
        self.hold(input, Hold::Handle)
    }

    fn unary(&mut self, op: UnaryOp, a: View) -> View {
        self.push(Kind::Computed(Primitive::Unary(op)), &a.1.shape, &[a])
    }

    /// `b` is broadcast to the shape of `a`.
    fn binary(&mut self, op: BinaryOp, a: View, b: View) -> View {
        let b = (b.0, b.1.broadcast_to(a.1.shape).unwrap());
        self.push(Kind::Computed(Primitive::Binary(op)), &a.1.shape, &[a, b])
    }

    /// Along the last axis, which is kept.
    fn fold(&mut self, op: ReduceOp, a: View) -> View {
        let last = a.1.rank() - 1;
        let fold = Primitive::Reduce { op, axes: [last].into_iter().collect() };
        self.push(Kind::Computed(fold), &a.1.narrowed(last, 0, 1, 1).shape, &[a])
    }

    fn assign(&mut self, base: View, part: View, values: View) -> View {
        let assign = Primitive::Assign(part.1.into());
        self.push(Kind::Computed(assign), &base.1.shape, &[base, values])
    }

    fn plan(self, targets: &[View]) -> Plan {
        self.plan_for(&HARDWARE, targets)
    }

    fn plan_for(mut self, hardware: &Hardware, targets: &[View]) -> Plan {
        targets.iter().for_each(|&target| _ = self.hold(target, Hold::Target));
        plan(&self.0, hardware)
    }
}

fn kernels(plan: &Plan) -> Vec<&Kernel> {
    plan.launches.iter().flat_map(|launch| &launch.kernels).collect()
}

/// The bytes of the outputs that need a new buffer.
fn allocated(plan: &Plan) -> usize {
    let outputs = plan.commands.iter().flat_map(|command| &command.outputs);
    outputs.filter(|output| output.donor.is_none()).map(|output| output.bytes).sum()
}

#[test]
fn a_cheap_value_is_computed_again_and_a_costly_one_is_stored() {
    let stored: &[_] = &[Reason::CostlyToRepeat, Reason::Requested];
    for (op, expected) in [(UnaryOp::Square, &stored[1..]), (UnaryOp::Exp, stored)] {
        let mut graph = Graph::default();
        let x = graph.input(&[100]);
        let y = graph.unary(op, x);
        let steps = graph.binary(BinaryOp::Sub, slice!(y; 1..), slice!(y; ..-1));
        let reasons =
            graph.plan(&[steps]).commands.into_iter().map(|command| command.outputs[0].reason);
        assert_eq!(Vec::from_iter(reasons), expected);
    }
}

#[test]
fn a_softmax_is_one_kernel_while_its_rows_are_short() {
    for (len, launches) in [(4096, 1), (4097, 3)] {
        let mut graph = Graph::default();
        let x = graph.input(&[8, len]);
        let top = graph.fold(ReduceOp::Max, x);
        let shifted = graph.binary(BinaryOp::Sub, x, top);
        let weights = graph.unary(UnaryOp::Exp, shifted);
        let total = graph.fold(ReduceOp::WideSum, weights);
        let softmax = graph.binary(BinaryOp::Div, weights, total);
        let plan = graph.plan(&[softmax]);
        assert_eq!(plan.launches.len(), launches);
        assert!(launches > 1 || allocated(&plan) == 4 * 8 * len);
    }
}

#[test]
fn pairs_are_never_stored_and_their_folds_share_a_pass() {
    for (hold, computations) in [(Hold::None, 0), (Hold::Handle, 3)] {
        let mut graph = Graph::default();
        let x = graph.input(&[5000]);
        let column = (x.0, x.1.unsqueezed(1).broadcast_to(dense(&[5000, 5000]).shape).unwrap());
        let distances = graph.binary(BinaryOp::Sub, column, x);
        let weights = graph.unary(UnaryOp::Exp, distances);
        graph.hold(weights, hold);
        graph.0.entries[weights.0].computations = computations;
        let folds = [ReduceOp::WideSum, ReduceOp::Min].map(|op| graph.fold(op, weights));
        let plan = graph.plan(&folds);
        assert_eq!((plan.launches.len(), allocated(&plan)), (1, 2 * 4 * 5000));
        assert_eq!(kernels(&plan)[0].expr.folds().count(), 2);
    }
}

#[test]
fn a_fold_of_a_few_items_is_a_map_and_a_product_with_a_vector_is_a_fold() {
    let mut graph = Graph::default();
    let points = graph.input(&[1000, 3]);
    let total = graph.fold(ReduceOp::WideSum, points);
    assert!(matches!(kernels(&graph.plan(&[total]))[..], [Kernel { skeleton: Skeleton::Map, .. }]));

    let mut graph = Graph::default();
    let (matrix, vector) = (graph.input(&[40, 50]), graph.input(&[50, 1]));
    let factor = graph.unary(UnaryOp::Sin, matrix);
    let product = graph.push(Kind::Computed(Primitive::Matmul), &[40, 1], &[factor, vector]);
    let plan = graph.plan(&[product]);
    assert!(matches!(kernels(&plan)[..], [Kernel { skeleton: Skeleton::Reduce(_), .. }]));
}

#[test]
fn a_product_with_a_few_vectors_is_a_fold_for_each_unless_they_are_complex() {
    for (dtype, vectors, folds) in [(DType::F64, 3, 3), (DType::C32, 1, 1), (DType::C32, 3, 0)] {
        let mut graph = Graph::default();
        let mut push = |kind, shape: &[usize], operands: &[View]| {
            (graph.0.push(kind, dtype, dense(shape), operands), dense(shape))
        };
        let factors = [[400, 50], [50, vectors]].map(|shape| push(Kind::Input, &shape, &[]));
        let product = push(Kind::Computed(Primitive::Matmul), &[400, vectors], &factors);
        let plan = graph.plan(&[product]);
        let found: usize = kernels(&plan).iter().map(|kernel| kernel.expr.folds().count()).sum();
        assert_eq!(found, folds, "{vectors} of {dtype}");
    }
}

#[test]
fn a_stencil_and_its_walls_are_one_launch_into_a_second_buffer() {
    let mut graph = Graph::default();
    let p = graph.temporary(&[200, 300]);
    let mean = graph.binary(BinaryOp::Add, slice!(p; 1..-1, 2..), slice!(p; ..-2, 1..-1));
    let p = graph.assign(p, slice!(p; 1..-1, 1..-1), mean);
    let p = graph.assign(p, slice!(p; .., -1), slice!(p; .., -2));
    let p = graph.assign(p, slice!(p; 0), slice!(p; 1));
    let plan = graph.plan(&[p]);
    assert_eq!((plan.launches.len(), allocated(&plan)), (1, 4 * 200 * 300));
    let stored =
        |kernel: &&Kernel| kernel.shape.iter().product::<usize>() * kernel.expr.results.len();
    assert_eq!(kernels(&plan).iter().map(stored).sum::<usize>(), 200 * 300);
}

#[test]
fn an_update_is_in_place_unless_the_old_values_are_held() {
    for (is_held, bytes) in [(false, 0), (true, 4 * 100)] {
        let mut graph = Graph::default();
        let x = if is_held { graph.input(&[10, 10]) } else { graph.temporary(&[10, 10]) };
        let inner = slice!(x; 1..-1, 1..-1);
        let values = graph.unary(UnaryOp::Neg, inner);
        let updated = graph.assign(x, inner, values);
        let plan = graph.plan(&[updated]);
        assert_eq!((plan.launches.len(), allocated(&plan)), (1, bytes));
        assert_eq!(plan.commands[0].outputs[0].start == Start::Anything, is_held);
    }
}

#[test]
fn a_small_update_that_overlaps_its_source_goes_through_a_temporary() {
    let mut graph = Graph::default();
    let x = graph.temporary(&[1000]);
    let shifted = graph.assign(x, slice!(x; 11..21), slice!(x; 10..20));
    let plan = graph.plan(&[shifted]);
    assert_eq!((plan.launches.len(), allocated(&plan)), (2, 4 * 10));
}

#[test]
fn a_lazy_node_that_is_held_keeps_its_input_from_being_overwritten() {
    for (hold, bytes) in [(Hold::None, 0), (Hold::Handle, 4 << 20)] {
        let mut graph = Graph::default();
        let x = graph.temporary(&[1 << 20]);
        let y = graph.unary(UnaryOp::Neg, x);
        graph.hold(y, hold);
        let z = graph.unary(UnaryOp::Abs, y);
        assert_eq!(allocated(&graph.plan(&[z])), bytes);
    }
}

#[test]
fn the_outputs_of_a_call_come_from_one_kernel() {
    let mut graph = Graph::default();
    let x = graph.input(&[1, 9, 1]);
    let outputs = [0, 1].map(|output| {
        graph.push(Kind::Computed(Primitive::Call { call: Call::Sort, output }), &[1, 9, 1], &[x])
    });
    let plan = graph.plan(&outputs);
    assert_eq!((plan.launches.len(), plan.commands[0].outputs.len()), (1, 2));
}

#[test]
fn a_call_that_is_made_twice_writes_both_results() {
    let mut graph = Graph::default();
    let x = graph.input(&[1, 9, 1]);
    let outputs = [0, 0, 1].map(|output| {
        graph.push(Kind::Computed(Primitive::Call { call: Call::Sort, output }), &[1, 9, 1], &[x])
    });
    let plan = graph.plan(&outputs);
    let counts = plan.commands.iter().map(|command| command.outputs.len());
    assert_eq!(Vec::from_iter(counts), [1, 2]);
}

#[test]
fn a_loop_is_cut_at_the_same_step_of_each_round() {
    for period in [2, 7, 50, 201] {
        let mut graph = Graph::default();
        let mut x = graph.input(&[4]);
        for step in 0..3000 {
            x = graph.unary(
                if step % period == 0 { UnaryOp::Sin } else { UnaryOp::ALL[4 + step % period % 5] },
                x,
            );
        }
        let cuts = cuts(&graph.0, &Vec::from_iter(1..=3000), Spacing::LONG, 0);
        let plan = graph.plan(&[x]);
        let mut expressions: Vec<_> = kernels(&plan).iter().map(|kernel| &kernel.expr).collect();
        assert_eq!(expressions.len(), cuts.len() + 1);
        expressions.dedup();
        assert!(expressions.len() <= 3, "{period}: {cuts:?}");
    }
}

/// The stages of the first launch of 8 steps that each add two neighbours so far apart, if that is blocked.
fn blocked_stages(len: isize, distance: isize, hardware: &Hardware) -> Option<Vec<Stage>> {
    let mut graph = Graph::default();
    let mut u = graph.input(&[len as usize]);
    for _ in 0..8 {
        let sum =
            graph.binary(BinaryOp::Add, slice!(u; ..-2 * distance), slice!(u; 2 * distance..));
        u = graph.assign(u, slice!(u; distance..-distance), sum);
    }
    let stage = |kernel: &Kernel| match &kernel.skeleton {
        Skeleton::Stage(stage) => Some((**stage).clone()),
        _ => None,
    };
    graph.plan_for(hardware, &[u]).launches[0].kernels.iter().map(stage).collect()
}

#[test]
fn each_blocked_step_needs_a_wider_margin_than_the_next() {
    let margins = |stages: &[Stage]| {
        let widest = |stage: &[Stage]| stage.iter().map(|it| it.margins[0][0]).max().unwrap();
        Vec::from_iter(stages.chunk_by(|a, b| a.number == b.number).map(widest))
    };
    let stages = blocked_stages(1 << 24, 2, &WITHOUT_CACHES).unwrap();
    assert_eq!(margins(&stages), [16, 14, 12, 10, 8, 6, 4, 2, 0]);
    // With caches, the first step reads memory itself, and no stage copies the input.
    let stages = blocked_stages(1 << 24, 2, &HARDWARE).unwrap();
    assert_eq!(margins(&stages), [14, 12, 10, 8, 6, 4, 2, 0]);
    let blocking = &stages[0].blocking;
    assert_eq!((&blocking.buffers[..], blocking.axes[0].is_periodic), (&[4, 4][..], false));
}

#[test]
fn steps_are_not_blocked_in_the_cache_nor_with_a_halo_as_large_as_a_tile() {
    assert!(blocked_stages(1 << 20, 2, &HARDWARE).is_none());
    assert!(blocked_stages(1 << 24, 10_000, &WITHOUT_CACHES).is_none());
    // With no copy of the input, two steps need one buffer, which is twice as long, and half the halo.
    assert!(blocked_stages(1 << 24, 40_000, &HARDWARE).is_none());
}
