//! The memory in which `faer` packs the factors of its products.
//!
//! On x86-64, a thread's first product reserves twice the largest cache, and aborts the process if it cannot. So
//! each thread makes a product when it starts, having seen that there is room.

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use crate::{
    cpu_fallback::{pages, threads::WORKING_BYTES},
    error::Result,
};

/// Smaller products take a way that packs nothing.
const ORDER: usize = 64;

pub(super) fn reserve() -> Result<()> {
    pages::check_room(2 * largest_cache() + WORKING_BYTES)?;
    let factor = Mat::<f32>::zeros(ORDER, ORDER);
    matmul(factor.clone().as_mut(), Accum::Replace, &factor, &factor, 1.0, Par::Seq);
    Ok(())
}

#[cfg(target_arch = "x86_64")]
fn largest_cache() -> usize {
    let caches = raw_cpuid::CpuId::new().get_cache_parameters().into_iter().flatten();
    let bytes = caches.map(|cache| {
        let lines = cache.associativity() * cache.physical_line_partitions() * cache.sets();
        lines * cache.coherency_line_size()
    });
    bytes.max().unwrap_or(0)
}

#[cfg(not(target_arch = "x86_64"))]
fn largest_cache() -> usize {
    0
}
