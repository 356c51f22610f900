//! The filter skeletons.

mod label;
mod rank;
mod recurrence;

use super::{
    routine::{Invocation, Routine},
    threads::Threads,
};
use crate::kernel::{Filter, FilterKind, Kernel, Skeleton};

pub(super) fn build(kernel: &Kernel, threads: &'static Threads) -> (Box<dyn Routine>, usize) {
    let Skeleton::Filter(Filter { kind, dtype }) = kernel.skeleton else {
        unreachable!("the registry sends only filters here")
    };
    let shape = [0, 1, 2].map(|axis| kernel.shape[axis]);
    match kind {
        FilterKind::Rank { rank, window } => {
            (rank::build(dtype, shape, window.map(|len| len as usize), rank as usize, threads), 0)
        }
        FilterKind::Recurrence { order } => (recurrence::build(dtype, shape, order, threads), 0),
        FilterKind::Label(connectivity) => label::build(shape, connectivity, threads),
    }
}

/// One of a filter's inputs.
#[derive(Clone, Copy)]
struct Planes<T> {
    first: *const T,
    strides: [isize; 3],
}

impl<T: Copy> Planes<T> {
    fn of(invocation: Invocation<'_>, access: usize) -> Self {
        let strides = [0, 1, 2].map(|axis| invocation.kernel.accesses[access].strides[axis]);
        Self { first: invocation.start(access, size_of::<T>()).cast(), strides }
    }

    /// Where an element lies.
    #[inline(always)]
    fn at(self, plane: usize, row: usize, column: usize) -> *const T {
        let [across, down, along] = self.strides;
        let offset = plane as isize * across + row as isize * down + column as isize * along;
        self.first.wrapping_offset(offset)
    }
}
