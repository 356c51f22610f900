//! The search skeleton.
//!
//! A block of values is bisected side by side, a level at a time. That takes no branch, and keeps many loads in
//! flight. It starts from the part of the table between the block's least value and its greatest, which is
//! short if the values are in order, as those of a grid are.

use std::{hint::select_unpredictable, marker::PhantomData, mem::MaybeUninit, ops::Range};

use super::keys::{Sortable, with_sortable};
use crate::{
    cpu_fallback::{
        loops::vectorized,
        routine::{Invocation, Routine},
        threads::{Cost, Threads},
    },
    error::Result,
    kernel::{Address, Kernel, LINE_AXIS, Search, Side, Skeleton},
};

const BLOCK: usize = 256;

/// The work of one level for one value.
const LEVEL_COST: Cost = 32;

pub(in crate::cpu_fallback) fn build(
    kernel: &Kernel,
    threads: &'static Threads,
) -> (Box<dyn Routine>, usize) {
    let Skeleton::Search(Search { side }) = kernel.skeleton else {
        unreachable!("the registry sends only searches here")
    };
    with_sortable!(kernel.expr.result_dtype(), T => {
        (Box::new(Searcher::<T> { threads, side, dtype: PhantomData }), 0)
    })
}

struct Searcher<T> {
    threads: &'static Threads,
    side: Side,
    dtype: PhantomData<T>,
}

impl<T: Sortable> Routine for Searcher<T> {
    unsafe fn run(&self, invocation: Invocation<'_>, _: Address) -> Result<()> {
        let Kernel { shape, accesses, .. } = invocation.kernel;
        let (len, stride) = (shape[LINE_AXIS], accesses[Search::VALUES].strides[LINE_AXIS]);
        let extent = accesses[Search::TABLE].extra.expect("a table has an axis");
        let cost = BLOCK * LEVEL_COST * (extent.len.ilog2() as usize + 2);
        self.threads.share(len.div_ceil(BLOCK), cost, |blocks| {
            let first = |access| invocation.start(access, size_of::<T>()).cast::<T>().cast_const();
            let table =
                Table { first: first(Search::TABLE), len: extent.len, stride: extent.stride };
            let (values, results) = (first(Search::VALUES), invocation.start(0, size_of::<i64>()));
            let (mut room, mut places) = ([MaybeUninit::uninit(); BLOCK], [0; BLOCK]);
            for start in blocks.map(|block| block * BLOCK) {
                let places = &mut places[..BLOCK.min(len - start)];
                // SAFETY: the accesses stay inside their buffers, and no other thread has this block.
                unsafe {
                    let from = values.offset(start as isize * stride);
                    let block = if stride == 1 {
                        std::slice::from_raw_parts(from, places.len())
                    } else {
                        let room = &mut room[..places.len()];
                        (0..)
                            .zip(&mut *room)
                            .for_each(|(at, to)| _ = to.write(*from.offset(at * stride)));
                        room.assume_init_ref()
                    };
                    match self.side {
                        Side::Left => table.search::<false>(block, places),
                        Side::Right => table.search::<true>(block, places),
                    }
                    results.cast::<i64>().add(start).copy_from(places.as_ptr(), places.len());
                }
            }
        });
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Table<T> {
    first: *const T,
    len: usize,
    stride: isize,
}

impl<T: Sortable> Table<T> {
    /// Counts the elements below each value, and with `TIES` the equal ones too.
    ///
    /// # Safety
    /// The table's elements are readable.
    unsafe fn search<const TIES: bool>(self, values: &[T], places: &mut [i64]) {
        let (least, greatest) = vectorized(
            #[inline(always)]
            || {
                let (first, keys) = (values[0].key(), values.iter().map(|value| value.key()));
                keys.fold((first, first), |(least, greatest), key| {
                    (least.min(key), greatest.max(key))
                })
            },
        );
        let mut ends = [0; 2];
        // SAFETY: passed on, and both ends lie in `0..=len`.
        unsafe {
            self.bisect(0..self.len, &[least, greatest], &mut ends, |element, key| {
                counts::<TIES, _>(element.key(), key)
            });
            // Plain comparisons are quicker than those of keys, and agree with them unless the value is NaN.
            self.bisect(ends[0] as usize..ends[1] as usize, values, places, counts::<TIES, T>);
        }
        let is_nan = |value: T| value.partial_cmp(&value).is_none();
        if is_nan(T::from_key(greatest)) {
            let of_nans = places.iter_mut().zip(values).filter(|(_, value)| is_nan(**value));
            of_nans.for_each(|(place, _)| *place = ends[1]);
        }
    }

    /// Finds the first element of `within` that does not count for each value, or else its end.
    ///
    /// # Safety
    /// The elements of `within` are readable.
    #[inline(always)]
    unsafe fn bisect<V: Copy>(
        self,
        within: Range<usize>,
        values: &[V],
        places: &mut [i64],
        counts: impl Fn(T, V) -> bool,
    ) {
        places.fill(within.start as i64);
        // Each result is among this many places, from the one that it has reached.
        let mut candidates = within.len() as i64 + 1;
        while candidates > 1 {
            let half = candidates / 2;
            for (place, &value) in places.iter_mut().zip(values) {
                let next = *place + half;
                // SAFETY: `next` is a candidate but not the first, so the element before it is within.
                let element = unsafe { *self.first.offset((next - 1) as isize * self.stride) };
                *place = select_unpredictable(counts(element, value), next, *place);
            }
            candidates -= half;
        }
    }
}

#[inline(always)]
fn counts<const TIES: bool, V: PartialOrd>(element: V, value: V) -> bool {
    if TIES { element <= value } else { element < value }
}
