//! The recurrence skeleton. Threads share the rows, and each row is computed in order.

use std::marker::PhantomData;

use num_complex::{Complex32, Complex64};
use num_traits::Num;

use super::Planes;
use crate::{
    cpu_fallback::{
        routine::{Invocation, Routine},
        threads::{Cost, Threads},
    },
    dtype::DType,
    error::Result,
    kernel::{Address, Filter},
};

/// The work of one term. A result takes as long as a few more, while it waits for the one before.
const TERM_COST: Cost = 48;
const WAITING_TERMS: usize = 4;

pub(super) fn build(
    dtype: DType,
    shape: [usize; 3],
    order: usize,
    threads: &'static Threads,
) -> Box<dyn Routine> {
    macro_rules! of {
        ($ty:ty) => {
            Box::new(Recurrence::<$ty> { shape, order, threads, dtype: PhantomData })
        };
    }
    match dtype {
        DType::F32 => of!(f32),
        DType::F64 => of!(f64),
        DType::C32 => of!(Complex32),
        DType::C64 => of!(Complex64),
        other => unreachable!("the registry has no recurrence of {other}"),
    }
}

struct Recurrence<T> {
    shape: [usize; 3],
    order: usize,
    threads: &'static Threads,
    dtype: PhantomData<T>,
}

impl<T: Num + Copy + Send + Sync> Routine for Recurrence<T> {
    unsafe fn run(&self, invocation: Invocation<'_>, _: Address) -> Result<()> {
        let Self { shape: [planes, rows, len], order, .. } = *self;
        let cost = len.saturating_mul((order + WAITING_TERMS) * TERM_COST);
        self.threads.share(planes * rows, cost, |lines| {
            let [x, a] =
                [Filter::INPUT, Filter::COEFFICIENTS].map(|it| Planes::<T>::of(invocation, it));
            let results = invocation.start(0, size_of::<T>()).cast::<T>();
            for line in lines {
                let (plane, row) = (line / rows, line % rows);
                // SAFETY: the accesses stay inside their buffers, no other thread has this row, and only results
                // that it has written are read.
                unsafe {
                    let y = results.add(line * len);
                    let (first, mut latest) = (*a.at(plane, row, 0), *x.at(plane, row, 0));
                    y.write(latest);
                    for n in 1..len {
                        let mut older = T::zero();
                        for lag in (2..order.min(n) + 1).rev() {
                            older = older + *a.at(plane, row, lag - 1) * *y.add(n - lag);
                        }
                        latest = *x.at(plane, row, n) - (older + first * latest);
                        y.add(n).write(latest);
                    }
                }
            }
        });
        Ok(())
    }
}
