//! Scans: a reduction of each segment, a scan of the results, and then `scan.cuh` in each segment.

use std::mem::offset_of;

use super::{
    Machine,
    arguments::Pointer,
    bindings::ScanParams,
    generate::{Call, Template, WIDEST, embed, index_type},
    plan::Plan,
    reduce::{Order, SHORT_CHAIN, THREADS, totals_pass},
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
    let Skeleton::Scan(op) = source.kernel.skeleton else {
        unreachable!("the registry goes by the skeleton")
    };
    let (shape @ [outer, _, inner], dtype) = (source.shape(), source.dtype());
    let order = Order::new(shape, (WIDEST / dtype.size()).min(MOST_LANES), machine);
    let kernel = &squeezed(&source.kernel);

    let carries = (order.segments > 1).then(|| {
        let bytes = outer * order.segments * inner * dtype.size();
        let [totals, carries] = [(); 2].map(|()| plan.reserve(bytes));
        plan.passes.push(source.feeding(totals_pass(kernel, op, &order, totals, machine)));
        let shape = [outer, order.segments, inner];
        let totals = Source::row_major(Skeleton::Scan(op), totals, dtype, shape);
        add_passes(plan, &totals, carries, machine);
        carries
    });

    let index = index_type(kernel, machine);
    let call = Call {
        template: &SCAN,
        constants: &order.constants(kernel, op),
        params: ScanParams { order: order.params(index), carries: 0 },
        walk: order.walk(kernel, index, SHORT_CHAIN, machine),
        blocks: order.blocks(),
        threads: THREADS as u32,
        resident_blocks: None,
    };
    let mut pass = source.feeding(call.around(kernel));
    pass.launch.arguments.set(offset_of!(ScanParams, order.values), output);
    pass.launch.arguments.set(offset_of!(ScanParams, carries), carries);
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
