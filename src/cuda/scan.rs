//! Scans: a reduction of each segment, a scan of the results, and then `scan.cuh` in each segment.

use std::mem::offset_of;

use super::{
    Machine,
    arguments::Pointer,
    bindings::ScanParams,
    generate::{Call, Template, WIDEST, embed, index_type},
    plan::Plan,
    reduce::{self, Order, Partials, SHORT_CHAIN, THREADS},
    source::Source,
};
use crate::{
    error::Result,
    kernel::{Kernel, Skeleton},
};

static SCAN: Template = Template {
    name: "scan",
    params: "ScanParams",
    has_heads: false,
    code: embed!("fold.cuh", "scan.cuh"),
};

/// Each lane takes a register however small its element, so wider packs would only crowd them.
const MOST_LANES: usize = 4;

pub(super) fn plan(kernel: &Kernel, machine: &Machine) -> Result<Plan> {
    let (mut plan, source) = (Plan::default(), Source::of(kernel));
    add_passes(&mut plan, &source, Pointer::to(kernel, 0, source.dtype()), machine);
    Ok(plan)
}

/// Adds the passes that leave the scan of `source`, row-major, at `output`.
pub(super) fn add_passes(plan: &mut Plan, source: &Source, output: Pointer, machine: &Machine) {
    add_level(plan, source, None, Partials { values: output, extras: None }, machine);
}

/// Below the top level, both the source and the output are the states of a longer scan's segments.
fn add_level(
    plan: &mut Plan,
    source: &Source,
    source_extras: Option<Pointer>,
    output: Partials,
    machine: &Machine,
) {
    let Skeleton::Scan(op) = source.kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let (shape @ [outer, _, inner], dtype) = (source.shape(), source.dtype());
    let order = Order::new(shape, (WIDEST / dtype.size()).min(MOST_LANES), machine);
    let kernel = &squeezed(&source.kernel);

    let carries = (order.segments > 1).then(|| {
        let shape = [outer, order.segments, inner];
        let [totals, carries] =
            [(); 2].map(|()| Partials::reserve(plan, shape.iter().product(), op, dtype));
        let pass = reduce::pass(kernel, op, &order, source_extras, Some(totals), machine);
        plan.passes.push(source.feeding(pass));
        let values = Source::row_major(Skeleton::Scan(op), totals.values, dtype, shape);
        add_level(plan, &values, totals.extras, carries, machine);
        carries
    });

    let index = index_type(kernel, machine);
    // Where each lane has a line of its own, the extras of that many packs would crowd the registers.
    let is_crowded = inner > 1 && reduce::extra_bytes(op, dtype).is_some();
    let packs = if is_crowded { SHORT_CHAIN / 2 } else { SHORT_CHAIN };
    let call = Call {
        template: &SCAN,
        constants: &order.constants(kernel, op, source_extras.is_some()),
        params: ScanParams { order: order.params(index), carries: 0, carried_extras: 0 },
        walk: order.walk(kernel, index, packs, machine),
        blocks: order.blocks(),
        threads: THREADS as u32,
        resident_blocks: None,
    };
    let mut pass = source.feeding(call.around(kernel));
    let arguments = &mut pass.launch.arguments;
    arguments.set(offset_of!(ScanParams, order.values), output.values);
    arguments.set(offset_of!(ScanParams, order.extras), output.extras);
    arguments.set(offset_of!(ScanParams, order.earlier_extras), source_extras);
    arguments.set(offset_of!(ScanParams, carries), carries.map(|it| it.values));
    arguments.set(offset_of!(ScanParams, carried_extras), carries.and_then(|it| it.extras));
    plan.passes.push(pass);
}

/// Without an `outer` or `inner` of 1, so that rows are as long as they can be.
fn squeezed(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    for axis in [2, 0] {
        if kernel.shape[axis] == 1 {
            kernel.shape.remove(axis);
            for access in &mut kernel.accesses {
                access.strides.remove(axis);
            }
        }
    }
    kernel
}
