//! Reductions: the teams and segments of `reduce.cuh`, and the passes that fold the segments.

use std::mem::offset_of;

use bytemuck::Zeroable;
use smallvec::{SmallVec, smallvec};

use super::{
    Machine,
    arguments::{Buffer, Index, Pointer},
    bindings::ReduceParams,
    generate::{
        Call, Constant, Pass, Template, WIDEST, Walk, embed, index_type, pack_width,
        packs_in_flight,
    },
    plan::Plan,
};
use crate::{
    dtype::{DType, Kind},
    error::Result,
    kernel::{Access, Expr, Instr, Kernel, Reduce, ReduceOp, Skeleton},
    layout::{Layout, Shape},
};

static REDUCE: Template = Template {
    name: "reduce",
    params: "ReduceParams",
    has_heads: false,
    code: embed!("fold.cuh", "reduce.cuh"),
};

pub(super) const THREADS: usize = 256;
/// The most threads that take neighbouring columns: enough for two cache lines.
const ACROSS: usize = 16;
/// The values that a lane folds one after another: enough to keep loads in flight, and few enough
/// for a sum to be as accurate as a pairwise one. Both are multiples of the packs read at once.
pub(super) const SHORT_CHAIN: usize = 4;
const LONG_CHAIN: usize = 16;
/// The blocks for each multiprocessor that keep it busy.
const BUSY: usize = 4;

pub(super) fn plan(kernel: &Kernel, machine: &Machine) -> Result<Plan> {
    let mut plan = Plan::default();
    add_passes(&mut plan, kernel, None, machine);
    Ok(plan)
}

/// The states of folds that one pass leaves for another, in the scratch.
#[derive(Clone, Copy)]
pub(super) struct Partials {
    pub values: Pointer,
    /// What the fold keeps beside each value, if anything.
    pub extras: Option<Pointer>,
}

impl Partials {
    pub(super) fn reserve(plan: &mut Plan, count: usize, op: ReduceOp, dtype: DType) -> Self {
        let values = plan.reserve(count * dtype.size());
        Self { values, extras: extra_bytes(op, dtype).map(|bytes| plan.reserve(count * bytes)) }
    }
}

/// Adds the pass for `kernel`, and the passes after it. Its input may be `earlier` partials, which
/// stand for so many values of each result.
fn add_passes(
    plan: &mut Plan,
    kernel: &Kernel,
    earlier: Option<(Partials, usize)>,
    machine: &Machine,
) {
    let Skeleton::Reduce(Reduce { op, axes }) = &kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let dtype = kernel.expr.result_dtype();
    let width = match dtype.kind() {
        // The order of the fold shows in the result, so the expression has no say in it.
        Kind::Float | Kind::Complex => WIDEST / dtype.size(),
        _ if op.is_search() => pack_width(kernel).min(8),
        _ => pack_width(kernel),
    };
    let parts = [0..axes.start, axes.clone(), axes.end..kernel.shape.len()];
    let mut order =
        Order::new(parts.map(|part| kernel.shape[part].iter().product()), width, machine);
    order.count = earlier.map_or(order.len, |(_, count)| count);

    let results = order.outer * order.segments * order.inner;
    let partials = (order.segments > 1).then(|| Partials::reserve(plan, results, *op, dtype));
    let mut pass =
        pass(kernel, *op, &order, earlier.and_then(|(it, _)| it.extras), partials, machine);
    if earlier.is_some() {
        pass.launch.arguments.redirect(Buffer::Access(1), Buffer::Scratch);
    }
    plan.passes.push(pass);
    if let Some(partials) = partials {
        let shape = [order.outer, order.segments, order.inner];
        add_passes(
            plan,
            &fold_of(partials, shape, *op, dtype),
            Some((partials, order.count)),
            machine,
        );
    }
}

/// All that decides the order of one pass's fold. The fields are those of `ReduceParams`.
#[derive(Debug, PartialEq)]
pub(super) struct Order {
    count: usize,
    outer: usize,
    len: usize,
    inner: usize,
    width: usize,
    across: usize,
    team: usize,
    steps: usize,
    pub segments: usize,
}

impl Order {
    pub(super) fn new([outer, len, inner]: [usize; 3], width: usize, machine: &Machine) -> Self {
        let turns = if inner == 1 { len.div_ceil(width) } else { len };
        let across = inner.div_ceil(width).next_power_of_two().min(ACROSS);
        // It takes two packs to fill a sector.
        let least = if across == 1 { turns.min(2) } else { 1 };
        let team = turns.div_ceil(SHORT_CHAIN).next_power_of_two().clamp(least, THREADS / across);
        let chain = turns.div_ceil(team);
        let mut order =
            Self { count: len, outer, len, inner, width, across, team, steps: chain, segments: 1 };
        if chain > LONG_CHAIN {
            for steps in [LONG_CHAIN, 2 * SHORT_CHAIN, SHORT_CHAIN] {
                (order.steps, order.segments) = (steps, chain.div_ceil(steps));
                if order.is_busy(machine) {
                    break;
                }
            }
        }
        order
    }

    fn packs_across(&self) -> usize {
        self.inner.div_ceil(self.width)
    }

    fn items(&self) -> usize {
        self.outer * self.segments * self.packs_across()
    }

    pub(super) fn blocks(&self) -> usize {
        self.items().div_ceil(THREADS / self.team)
    }

    fn is_busy(&self, machine: &Machine) -> bool {
        self.blocks() >= BUSY * machine.limits.multiprocessors as usize
    }

    /// With no addresses.
    pub(super) fn params(&self, index: Index) -> ReduceParams {
        ReduceParams {
            count: self.count as i64,
            len: self.len as i64,
            inner: self.inner as i64,
            items: self.items() as i64,
            segments: index.divisor(self.segments),
            packs_across: index.divisor(self.packs_across()),
            across_bits: self.across.ilog2() as u16,
            team_bits: self.team.ilog2() as u16,
            steps: self.steps as i32,
            ..ReduceParams::zeroed()
        }
    }

    /// A search looks up only its winner's extra, so it needs no variant that reads them all.
    pub(super) fn constants(
        &self,
        kernel: &Kernel,
        op: ReduceOp,
        reads_extras: bool,
    ) -> [Constant; 4] {
        let dtype = kernel.expr.result_dtype();
        let across = if self.inner == 1 { 0 } else { ACROSS };
        [
            Constant::Name(fold_name(op, dtype)),
            Constant::Type(dtype),
            Constant::Number(across),
            Constant::Number((reads_extras && !op.is_search()).into()),
        ]
    }

    pub(super) fn walk(
        &self,
        kernel: &Kernel,
        index: Index,
        packs: usize,
        machine: &Machine,
    ) -> Walk {
        // Idle packs cost instructions, but only on a busy device is that worth another variant.
        let packs =
            if self.is_busy(machine) { packs.min(self.steps.next_power_of_two()) } else { packs };
        let run = if self.inner == 1 { self.len } else { self.inner };
        Walk::new(kernel, index, run, self.width, packs)
    }
}

/// With no `partials` to write, the pass writes the kernel's result.
pub(super) fn pass(
    kernel: &Kernel,
    op: ReduceOp,
    order: &Order,
    earlier_extras: Option<Pointer>,
    partials: Option<Partials>,
    machine: &Machine,
) -> Pass {
    let index = index_type(kernel, machine);
    let packs = packs_in_flight(kernel, order.width, 64);
    let call = Call {
        template: &REDUCE,
        constants: &order.constants(kernel, op, earlier_extras.is_some()),
        params: order.params(index),
        walk: order.walk(kernel, index, packs, machine),
        blocks: order.blocks(),
        threads: THREADS as u32,
        resident_blocks: None,
    };
    let mut pass = call.around(kernel);

    let result = Some(Pointer { buffer: Buffer::Access(0), offset: 0 });
    let (values, extras) = match partials {
        Some(Partials { values, extras }) => (Some(values), extras),
        None if op.is_search() => (None, result),
        None => (result, None),
    };
    let arguments = &mut pass.launch.arguments;
    arguments.set(offset_of!(ReduceParams, values), values);
    arguments.set(offset_of!(ReduceParams, extras), extras);
    arguments.set(offset_of!(ReduceParams, earlier_extras), earlier_extras);
    pass
}

/// The size of what the fold keeps beside its value.
pub(super) fn extra_bytes(op: ReduceOp, dtype: DType) -> Option<usize> {
    match op {
        ReduceOp::WideSum | ReduceOp::Mean => Some(dtype.size()),
        _ => (op.is_search() || is_scaled(op, dtype)).then_some(size_of::<i64>()),
    }
}

fn is_scaled(op: ReduceOp, dtype: DType) -> bool {
    op == ReduceOp::Prod && dtype.kind() >= Kind::Float
}

/// The fold's name in `fold.cuh` or `reduce.cuh`.
pub(super) fn fold_name(op: ReduceOp, dtype: DType) -> &'static str {
    match op {
        ReduceOp::Sum => "Sum",
        ReduceOp::WideSum => "WideSum",
        ReduceOp::Mean => "Mean",
        ReduceOp::Prod if is_scaled(op, dtype) => "ScaledProd",
        ReduceOp::Prod => "Prod",
        ReduceOp::Min => "Min",
        ReduceOp::Max => "Max",
        ReduceOp::ArgMin => "ArgMin",
        ReduceOp::ArgMax => "ArgMax",
    }
}

/// The reduction of partials over their middle axis. Its access 1 is to the scratch.
fn fold_of(partials: Partials, shape: [usize; 3], op: ReduceOp, dtype: DType) -> Kernel {
    let axis = usize::from(shape[0] > 1);
    let shape: Shape = shape.into_iter().filter(|&len| len > 1).collect();
    let offset = partials.values.offset / dtype.size() as isize;
    let input = Access { offset, ..Access::from(&Layout::row_major(shape)) };
    let mut expr = Expr::default();
    expr.results = smallvec![expr.push(Instr::Load(1), dtype)];
    Kernel {
        skeleton: Skeleton::Reduce(Reduce { op, axes: axis..axis + 1 }),
        expr,
        shape,
        // The skeleton works out where its results go, and looks at no strides for that.
        accesses: vec![Access::from(&Layout::constant(shape)), input],
        scalars: SmallVec::new(),
    }
}
