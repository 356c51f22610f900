//! Reductions: sibling folds by `reduce.cuh`, and rows by `rows.cuh`. Each is one launch.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{
    Machine,
    bindings::ReduceParams,
    generate::{
        Call, Constant, Form, Pass, Role, Template, WIDEST, Walk, embed, index_type, pack_width,
        packs_in_flight, phases, repeats_in_stacks, roles, row_stride, streamed_bytes,
    },
    order::{LONG_CHAIN, Order, SHORT_CHAIN, THREADS, extra_bytes},
    pipeline::Pipeline,
    source::Source,
};
use crate::{
    dtype::{DType, Kind, Scalar},
    error::Result,
    kernel::{Expr, Kernel, Skeleton},
};

static REDUCE: Template = Template {
    name: "reduce",
    params: "ReduceParams",
    form: Form::Siblings,
    code: embed!("fold.cuh", "team.cuh", "arrivals.cuh", "reduce.cuh"),
};
static STACKS: Template = Template { name: "stacks", ..REDUCE };
static ROWS: Template = Template {
    name: "rows",
    params: "OrderParams",
    form: Form::Rows,
    code: embed!("fold.cuh", "team.cuh", "rows.cuh"),
};
static LOOPED_ROWS: Template = Template { form: Form::LoopedRows, ..ROWS };

/// As in `reduce.cuh`.
const OWN_COUNTERS: usize = 4096;
/// The bytes of loads that a thread has in flight.
const IN_FLIGHT: usize = 64;
/// The most bytes that the states of a thread's folds take, where there is a choice.
const MOST_STATE_BYTES: usize = 256;
/// The lines of a stack, and the most instructions over all of its lanes.
const STACK: usize = 4;
const STACK_INSTRUCTIONS: usize = 512;
/// Each lane of a row takes a register however small its element.
const WIDEST_IN_ROWS: usize = 4;
/// The most bytes of loads, and the most instructions over all lanes, with which a thread keeps its
/// share of a row in registers.
const RESIDENT_BYTES: usize = 384;
const RESIDENT_INSTRUCTIONS: usize = 1024;

pub(super) fn lower(kernel: &Kernel, machine: &Machine) -> Result<Pipeline> {
    let Skeleton::Reduce(reduce) = &kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let axes = &reduce.axes;
    let parts = [0..axes.start, axes.clone(), axes.end..kernel.shape.len()];
    let counts = parts.map(|part| kernel.shape[part].iter().product());
    Ok(if works_on_rows(kernel) {
        rows(kernel, &Order::new(counts, width(kernel).min(WIDEST_IN_ROWS), machine), machine)
            .into()
    } else {
        siblings(kernel, Order::new(counts, width(kernel), machine), machine)
    })
}

/// Whether a fold is needed at each position.
fn works_on_rows(kernel: &Kernel) -> bool {
    let (expr, phases) = (&kernel.expr, phases(&kernel.expr));
    let stores = roles(kernel).filter(|&(.., role)| role == Role::Store);
    let operands = expr.folds().map(|(.., operand)| operand);
    stores.map(|(i, ..)| expr.results[i]).chain(operands).any(|value| phases[value.index()] > 0)
}

/// The width of a pack. Where the order of a fold shows, nothing but its dtype has a say.
fn width(kernel: &Kernel) -> usize {
    let expr = &kernel.expr;
    let folds = || expr.folds().map(|(_, op, operand)| (op, expr.dtype(operand)));
    if let Some((_, dtype)) = folds().find(|&(op, dtype)| op.order_shows(dtype)) {
        return WIDEST / dtype.size();
    }
    let widths = folds().map(|(op, dtype)| match dtype.kind() {
        Kind::Float => WIDEST / dtype.size(),
        _ if op.is_search() => pack_width(kernel).min(8),
        _ => pack_width(kernel),
    });
    widths.fold(1 << (MOST_STATE_BYTES / state_bytes(expr)).ilog2(), usize::min)
}

/// At least the size of the fields of all the folds' states.
fn state_bytes(expr: &Expr) -> usize {
    let bytes = |op, dtype: DType| dtype.size() + extra_bytes(op, dtype).unwrap_or(0);
    expr.folds().map(|(_, op, operand)| bytes(op, expr.dtype(operand))).sum()
}

/// The same order with a team for each stack of lines, if those share a load, fit a thread's
/// registers, and still keep the device busy.
fn stacked(kernel: &Kernel, order: Order, machine: &Machine) -> Option<Order> {
    let is_shared = roles(kernel).any(|(access, _, role)| {
        let access = &kernel.accesses[access];
        role == Role::Load
            && row_stride(kernel, access) != 0
            && repeats_in_stacks(kernel, access, STACK)
    });
    let (lanes, expr) = (STACK * order.width, &kernel.expr);
    let fits = lanes * state_bytes(expr) <= MOST_STATE_BYTES
        && lanes * streamed_bytes(kernel) <= RESIDENT_BYTES
        && lanes * expr.instrs.len() <= STACK_INSTRUCTIONS;
    let stacks = Order { outer: order.outer.div_ceil(STACK), ..order };
    let is_enough = order.outer >= STACK && stacks.is_busy(machine);
    (order.inner == 1 && is_shared && fits && is_enough).then_some(stacks)
}

fn siblings(kernel: &Kernel, order: Order, machine: &Machine) -> Pipeline {
    let (mut pipeline, index) = (Pipeline::default(), index_type(kernel, machine));
    let stacks = stacked(kernel, order, machine);
    let mut order = stacks.unwrap_or(order);
    let (walk, lines_each) = match stacks {
        Some(_) => (Walk::new(kernel, index, order.len, order.width, STACK).in_stacks(), STACK),
        None => {
            let packs = packs_in_flight(kernel, order.width, IN_FLIGHT);
            (
                order.walk(kernel, index, packs, machine),
                if order.inner == 1 { 1 } else { order.width },
            )
        }
    };
    let mut params = ReduceParams::zeroed();
    let (mut partials, mut counters) = (None, None);
    if order.segments > 1 {
        // A block arrives as one, so all of its threads must be in the same segment.
        order.packs_across = order.packs_across.next_multiple_of(order.across);
        let (packs, groups) = (order.outer * order.packs_across, groups(&order));
        // The last group leaves no partial. Each field's array is aligned for any type.
        let slots = ((order.segments + groups - 1) * packs * lines_each).next_multiple_of(WIDEST);
        (params.packs, params.slots) = (packs as i64, slots as i64);
        partials = Some(pipeline.reserve(slots * state_bytes(&kernel.expr)));

        // Between the grids of one pass, another thread's launch or a failure could come, and find
        // or leave the module's own counters half way.
        let count = groups * packs / order.across;
        if count > OWN_COUNTERS || order.blocks() > machine.limits.max_grid[0] as usize {
            let first = pipeline.reserve(count * size_of::<u32>());
            pipeline.passes.push(Source::filled(Scalar::new(0u32), count).store(first, machine));
            counters = Some(first);
        }
    }
    let constants = [order.most_across(), Constant::Number(partials.is_some().into())];
    let call = Call {
        template: if stacks.is_some() { &STACKS } else { &REDUCE },
        constants: if stacks.is_some() { &constants[1..] } else { &constants },
        params: ReduceParams { order: order.params(index), ..params },
        walk,
        blocks: order.blocks(),
        threads: THREADS as u32,
        resident_blocks: None,
    };
    let mut pass = call.around(kernel);
    pass.grid.parameters.set(offset_of!(ReduceParams, partials), partials);
    pass.grid.parameters.set(offset_of!(ReduceParams, counters), counters);
    pipeline.passes.push(pass);
    pipeline
}

/// The groups of a line's segments, the groups of those, and so on up to the one that has all.
fn groups(order: &Order) -> usize {
    let (mut count, mut groups) = (order.segments, 0);
    while count > 1 {
        count = count.div_ceil(order.team * LONG_CHAIN);
        groups += count;
    }
    groups
}

fn rows(kernel: &Kernel, order: &Order, machine: &Machine) -> Pass {
    assert!(order.inner == 1 && order.segments == 1, "a row is the work of one team");
    let index = index_type(kernel, machine);
    let whole =
        order.walk(kernel, index, order.steps.next_power_of_two().max(SHORT_CHAIN), machine);
    let lanes = whole.width * whole.packs;
    let is_resident = lanes * streamed_bytes(kernel) <= RESIDENT_BYTES
        && lanes * kernel.expr.instrs.len() <= RESIDENT_INSTRUCTIONS;
    let looped =
        order.walk(kernel, index, packs_in_flight(kernel, order.width, IN_FLIGHT), machine);
    let call = Call {
        template: if is_resident { &ROWS } else { &LOOPED_ROWS },
        constants: &[],
        params: order.params(index),
        walk: if is_resident { whole } else { looped },
        blocks: order.blocks(),
        threads: THREADS as u32,
        resident_blocks: None,
    };
    call.around(kernel)
}
