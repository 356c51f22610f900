//! Tests of whole kernels, written as the planner would hand them over.

mod assembly;
mod lines;
mod products;
mod reference;
mod rig;
mod sketch;
mod values;
mod variants;
mod wide;

use super::{Machine, driver::Limits, plan::Plan};
use crate::kernel::Kernel;

/// An H100, for planning only.
fn machine() -> Machine {
    Machine::new(Limits {
        compute_capability: (9, 0),
        multiprocessors: 132,
        max_grid: [i32::MAX as u32, 65_535, 65_535],
        max_shared_bytes: 227 << 10,
    })
}

fn plan(kernel: &Kernel) -> Plan {
    super::plan(kernel, &machine()).unwrap()
}
