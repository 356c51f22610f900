//! The CPU's figures for the planner. The costs were fitted to `benches/stencils.rs` on Zen 3.

use super::evaluator::MIN_ROW;
use crate::kernel::Hardware;

pub(super) fn figures(threads: usize) -> Hardware {
    // A core has about 1 MiB of cache to itself. Its share of the last level is larger, but only on AMD's is that as fast.
    let tile_bytes = if is_amd() { 4 << 20 } else { 1 << 20 };
    Hardware {
        cache_bytes: (threads << 20).max(16 << 20),
        tile_bytes,
        has_caches: true,
        short_row: MIN_ROW,
        row_bytes: 9 << 10,
        workers: threads,
        memory_cost: 10.0,
        loop_cost: 80e3,
        row_cost: 64.0,
        edge_cost: 450.0,
        always_blocks: false,
    }
}

#[cfg(target_arch = "x86_64")]
fn is_amd() -> bool {
    raw_cpuid::CpuId::new()
        .get_vendor_info()
        .is_some_and(|vendor| vendor.as_str() == "AuthenticAMD")
}

#[cfg(not(target_arch = "x86_64"))]
fn is_amd() -> bool {
    false
}
