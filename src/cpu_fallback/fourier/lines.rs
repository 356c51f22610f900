//! Transforms of contiguous lines, of any kind and dtype, and the cache of their tables.

use std::sync::Arc;

use super::{
    complex::{self, Plan, Precision},
    real::{EvenReal, OddReal},
};
use crate::{
    cache::Cache,
    cpu_fallback::threads::Threads,
    dtype::DType,
    kernel::{Address, Fourier},
    process::ForkSafeMutex,
};

/// The cache holds at most twice this.
const GENERATION_BYTES: usize = 256 << 20;

static PLANS: ForkSafeMutex<Cache<Kind, Arc<dyn Lines>>> =
    ForkSafeMutex::new(Cache::new(GENERATION_BYTES));

pub(in crate::cpu_fallback) fn release_tables() {
    PLANS.lock().clear();
}

/// Contiguous lines, `pitch` elements apart.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub start: Address,
    pub pitch: usize,
}

impl Rows {
    pub(super) fn line<E>(self, number: usize) -> Address {
        Address(self.start.0 + number * self.pitch * size_of::<E>())
    }
}

pub(super) trait Lines: Send + Sync {
    /// Transforms `count` lines. The bits do not depend on the threads.
    ///
    /// # Safety
    /// The lines have the lengths and dtypes of the [`Kind`], and `scratch` has its
    /// [`scratch_bytes`](Kind::scratch_bytes). Nothing else uses that or `to`, and the three lie apart.
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, scratch: Address, threads: &Threads);
}

/// All that decides a transform's algorithm, and so its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub fourier: Fourier,
    /// Complex.
    pub dtype: DType,
    pub len: usize,
}

impl Kind {
    /// The length of the complex transform inside it, and the complex elements of scratch that it adds to that.
    fn inner(self) -> (usize, usize) {
        match (self.fourier, self.len % 2) {
            (Fourier::Forward | Fourier::Inverse, _) => (self.len, 0),
            (Fourier::RealForward, 0) => (self.len / 2, 0),
            (Fourier::RealInverse, 0) => (self.len / 2, self.len / 2),
            _ => (self.len, 2 * self.len),
        }
    }

    /// Whether threads can share one line.
    pub(super) fn is_long(self) -> bool {
        complex::is_long(self.inner().0)
    }

    pub(super) fn scratch_bytes(self) -> usize {
        let (len, own) = self.inner();
        (own + complex::scratch_len(len)).saturating_mul(self.dtype.size())
    }

    /// An estimate from above.
    fn table_bytes(self) -> usize {
        let (len, _) = self.inner();
        let untangling = if len < self.len { len / 2 } else { 0 };
        (untangling + complex::table_len(len)).saturating_mul(self.dtype.size())
    }

    /// The memory that [`plan`](Self::plan) would take, if that is much.
    pub(super) fn missing_bytes(self) -> usize {
        match self.is_long() && PLANS.lock().get(&self).is_none() {
            true => self.table_bytes().saturating_add(self.scratch_bytes()),
            false => 0,
        }
    }

    pub(super) fn plan(self) -> Arc<dyn Lines> {
        if let Some(known) = PLANS.lock().get(&self) {
            return known;
        }
        let plan =
            if self.dtype == DType::C32 { self.new_plan::<f32>() } else { self.new_plan::<f64>() };
        PLANS.lock().insert(&self, plan.clone(), self.table_bytes());
        plan
    }

    fn new_plan<T: Precision>(self) -> Arc<dyn Lines> {
        let is_inverse = self.fourier.is_inverse();
        match (self.fourier, self.len % 2) {
            (Fourier::Forward | Fourier::Inverse, _) => {
                let scale = is_inverse.then(|| T::of((self.len as f64).recip()));
                Arc::new(Scaled {
                    plan: Plan::<T>::new(self.len, is_inverse),
                    len: self.len,
                    scale,
                })
            }
            (_, 0) => Arc::new(EvenReal::<T>::new(self.len, is_inverse)),
            _ => Arc::new(OddReal::<T>::new(self.len, is_inverse)),
        }
    }
}

/// A complex transform, with the division of an inverse.
struct Scaled<T> {
    plan: Plan<T>,
    len: usize,
    scale: Option<T>,
}

impl<T: Precision> Lines for Scaled<T> {
    unsafe fn run(&self, from: Rows, to: Rows, count: usize, scratch: Address, threads: &Threads) {
        // SAFETY: passed on.
        unsafe { self.plan.run(from, to, count, scratch, threads) };
        let Some(scale) = self.scale else { return };
        let (count, len) =
            if to.pitch == self.len { (1, count * self.len) } else { (count, self.len) };
        for line in (0..count).map(|line| to.line::<[T; 2]>(line)) {
            complex::in_pieces(
                threads,
                2 * len,
                #[inline(always)]
                |piece| {
                    // SAFETY: the piece lies in the line, and is this thread's.
                    unsafe { complex::items_mut::<T>(line, piece) }
                        .iter_mut()
                        .for_each(|part| *part = *part * scale);
                },
            );
        }
    }
}
