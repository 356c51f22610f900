//! Choosing how to transform some lines, and the cache of those plans.

use std::sync::Arc;

use super::{MAX_BATCHED_LEN, lanes, lines::Lines, long};
use crate::{cache::Cache, dtype::DType, kernel::Fourier, process::ForkSafeMutex};

/// The cache holds at most twice this.
const GENERATION_BYTES: usize = 256 << 20;

static PLANS: ForkSafeMutex<Cache<Kind, Arc<dyn Lines>>> =
    ForkSafeMutex::new(Cache::new(GENERATION_BYTES));

pub(in crate::cpu_fallback) fn release_tables() {
    PLANS.lock().clear();
}

/// All that decides a transform's algorithm, and so its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    fourier: Fourier,
    /// Complex.
    dtype: DType,
    len: usize,
    /// Whether it is for [`lanes`]. If not, it is for [`long`], and the lines must be contiguous.
    pub is_batched: bool,
}

impl Kind {
    pub(super) fn new(fourier: Fourier, dtype: DType, len: usize, lines: usize) -> Self {
        let inner = fourier.complex_len(len);
        // Empty lanes cost less than cutting a short line up, and are more accurate than a convolution.
        let suits_any_count =
            || inner < 256 || !long::has_factors(inner) && lanes::has_radices(inner);
        let is_batched = inner <= MAX_BATCHED_LEN && (lines >= 4 || suits_any_count());
        Self { fourier, dtype, len, is_batched }
    }

    pub(super) fn scratch_bytes(self) -> usize {
        let len = if self.is_batched { 0 } else { long::scratch_len(self.fourier, self.len) };
        len.saturating_mul(self.dtype.size())
    }

    /// An estimate from above. A convolution has the most tables, and a large prime's butterfly a few thousand roots.
    fn table_bytes(self) -> usize {
        let inner = self.fourier.complex_len(self.len);
        let len = match !self.is_batched && long::has_factors(inner) {
            true => inner + 8 * inner.min(MAX_BATCHED_LEN),
            false => 4 * inner + 4 * inner.min(MAX_BATCHED_LEN),
        };
        (len + (inner * inner.min(128)).min(8192)).saturating_mul(self.dtype.size())
    }

    /// The memory that [`plan`](Self::plan) would take, if that is much. A convolution's filter is made in `C64`.
    pub(super) fn missing_bytes(self) -> usize {
        match self.len > MAX_BATCHED_LEN && PLANS.lock().get(&self).is_none() {
            true => self.table_bytes().saturating_add(self.scratch_bytes().saturating_mul(2)),
            false => 0,
        }
    }

    pub(super) fn plan(self) -> Arc<dyn Lines> {
        if let Some(known) = PLANS.lock().get(&self) {
            return known;
        }
        let Self { fourier, dtype, len, is_batched } = self;
        let scale = if fourier.is_inverse() { (len as f64).recip() } else { 1.0 };
        let plan = match dtype {
            _ if is_batched => lanes::plan(fourier, dtype, len, scale),
            DType::C32 => long::plan::<f32>(fourier, len, scale),
            _ => long::plan::<f64>(fourier, len, scale),
        };
        PLANS.lock().insert(&self, plan.clone(), self.table_bytes());
        plan
    }
}
