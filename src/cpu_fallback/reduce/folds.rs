//! The loops that add, multiply or compare many values into few.

use std::{num::Wrapping, ops, slice};

use num_complex::{Complex32, Complex64};

use super::rescue::{self, Shrunk, Summand};
use crate::{
    cpu_fallback::{
        copy::prefetch,
        loops::{Ordered, vectorized, with_ordered_type},
        scaled::{Factor, Scaled},
    },
    dtype::DType,
    kernel::ReduceOp,
};

/// The totals that are kept in registers along a line. Shorter lines are folded one by one.
pub(super) const LANES: usize = 32;

/// Reading this far ahead keeps the memory busy while a line is finished off, and across pages.
const BYTES_AHEAD: usize = 4096;

/// The loops for one operation, on values that may be narrower than their totals.
#[derive(Clone, Copy)]
pub(super) struct Folds {
    /// Folds each run of `len` values in turn into as many totals, which the first may also set.
    pub absorb: unsafe fn(totals: *mut u8, runs: &[*const u8], len: usize, sets: bool),
    pub lines: Lines,
}

/// Writes one total for each of `count` packed lines of `len` values.
pub(super) type Lines = unsafe fn(to: *mut u8, values: *const u8, count: usize, len: usize);

/// All the loops of one reduction: from values to totals, and from totals to results. A result has
/// the values' dtype. So has a total, except in a float product.
#[derive(Clone, Copy)]
pub(super) struct Loops {
    pub values: Folds,
    pub totals: Folds,
    pub total_size: usize,
    /// Without it, totals are the results.
    pub finish: Option<Finish>,
}

/// Makes results of `len` totals, which a mean divides by its count. Returns whether they are final,
/// which a sum that has overflowed is not.
pub(super) type Finish =
    unsafe fn(to: *mut u8, totals: *const u8, len: usize, divisor: f64) -> bool;

impl Loops {
    /// For a search, the loops that find its value.
    pub(super) fn new(op: ReduceOp, dtype: DType) -> Self {
        use {DType::*, ReduceOp::*};
        match (op, dtype) {
            (Sum, I64 | U64) => Self::plain::<Add, Wrapping<i64>>(),
            (Sum, F32) => Self::plain::<Add, f32>(),
            (Sum, F64) => Self::plain::<Add, f64>(),
            (Sum, C32) => Self::plain::<Add, Complex32>(),
            (Sum, C64) => Self::plain::<Add, Complex64>(),
            (WideSum, F32) => Self::wide::<f32>(),
            (WideSum | Mean, F64) => Self::wide::<f64>(),
            (WideSum, C32) => Self::wide::<Complex32>(),
            (WideSum | Mean, C64) => Self::wide::<Complex64>(),
            (Prod, I64 | U64) => Self::plain::<Mul, Wrapping<i64>>(),
            (Prod, F32) => Self::scaled::<f32>(),
            (Prod, F64) => Self::scaled::<f64>(),
            (Prod, C32) => Self::scaled::<Complex32>(),
            (Prod, C64) => Self::scaled::<Complex64>(),
            (Sum | WideSum | Mean | Prod, _) => unreachable!("{dtype} is widened first"),
            (Min | ArgMin, _) => with_ordered_type!(dtype, T => Self::plain::<Least, T>()),
            (Max | ArgMax, _) => with_ordered_type!(dtype, T => Self::plain::<Greatest, T>()),
        }
    }

    /// For the second attempt at a sum whose first was not final.
    pub(super) fn rescue(dtype: DType) -> Self {
        match dtype {
            DType::F32 => Self::shrunk::<f32>(),
            DType::F64 => Self::shrunk::<f64>(),
            DType::C32 => Self::shrunk::<Complex32>(),
            DType::C64 => Self::shrunk::<Complex64>(),
            _ => unreachable!("a sum of {dtype} is always final"),
        }
    }

    fn plain<F: Fold<T>, T: Copy>() -> Self {
        let folds = Folds::of::<F, T, T>();
        Self { values: folds, totals: folds, total_size: size_of::<T>(), finish: None }
    }

    fn wide<T: Summand>() -> Self {
        Self { finish: Some(rescue::finish::<T>), ..Self::plain::<Add, T>() }
    }

    fn shrunk<T: Summand>() -> Self {
        let values = Folds::of::<Add, T, Shrunk<T>>();
        Self { values, finish: Some(rescue::mend::<T>), ..Self::plain::<Add, T>() }
    }

    fn scaled<T: Factor + Widen<Scaled<T::Wide>>>() -> Self {
        Self {
            values: Folds::of::<Mul, T, Scaled<T::Wide>>(),
            totals: Folds::of::<Mul, Scaled<T::Wide>, Scaled<T::Wide>>(),
            total_size: size_of::<Scaled<T::Wide>>(),
            finish: Some(round::<T>),
        }
    }
}

impl Folds {
    /// The loops that also cast their values, for the commonest casts.
    pub(super) fn widening(op: ReduceOp, from: DType, to: DType) -> Option<Self> {
        match (op, from, to) {
            (ReduceOp::Sum, DType::F32, DType::F64) => Some(Self::of::<Add, f32, f64>()),
            (ReduceOp::Sum, DType::I32, DType::I64) => Some(Self::of::<Add, i32, Wrapping<i64>>()),
            (ReduceOp::Sum, DType::Bool | DType::U8, DType::I64) => {
                Some(Self::of::<Add, u8, Wrapping<i64>>())
            }
            _ => None,
        }
    }

    fn of<F: Fold<T>, A: Widen<T>, T: Copy>() -> Self {
        Self { absorb: absorb::<F, A, T>, lines: lines::<F, A, T> }
    }
}

trait Widen<T>: Copy {
    fn widen(self) -> T;
}

macro_rules! widen {
    ($([$($generics:tt)*] $from:ty => $to:ty, |$x:ident| $wide:expr;)*) => {$(
        impl<$($generics)*> Widen<$to> for $from {
            #[inline(always)]
            fn widen(self) -> $to {
                let $x = self;
                $wide
            }
        }
    )*};
}

widen! {
    [T: Copy] T => T, |x| x;
    [] f32 => f64, |x| x.into();
    [] i32 => Wrapping<i64>, |x| Wrapping(x.into());
    [] u8 => Wrapping<i64>, |x| Wrapping(x.into());
    [T: Summand] T => Shrunk<T>, |x| Shrunk::new(x);
    [] f32 => Scaled<f64>, |x| x.scaled();
    [] f64 => Scaled<f64>, |x| x.scaled();
    [] Complex32 => Scaled<Complex64>, |z| z.scaled();
    [] Complex64 => Scaled<Complex64>, |z| z.scaled();
}

trait Fold<T> {
    fn of(a: T, b: T) -> T;
}

macro_rules! folds {
    ($($name:ident: $bound:path, $method:ident;)*) => {$(
        struct $name;

        impl<T: $bound> Fold<T> for $name {
            #[inline(always)]
            fn of(a: T, b: T) -> T {
                a.$method(b)
            }
        }
    )*};
}

folds! {
    Add: ops::Add<Output = T>, add;
    Mul: ops::Mul<Output = T>, mul;
    Least: Ordered, minimum;
    Greatest: Ordered, maximum;
}

unsafe fn absorb<F: Fold<T>, A: Widen<T>, T: Copy>(
    totals: *mut u8,
    runs: &[*const u8],
    len: usize,
    sets: bool,
) {
    let (totals, (first, runs)) = (totals.cast::<T>(), runs.split_at(sets.into()));
    // Four runs at once spare the totals three trips, and keep more of the memory busy.
    let (fours, rest) = runs.as_chunks::<4>();
    // SAFETY: the caller has `len` totals, and as many values in each run.
    vectorized(
        #[inline(always)]
        move || unsafe {
            let value = |run: *const u8, at| run.cast::<A>().add(at).read().widen();
            for &run in first {
                for at in 0..len {
                    totals.add(at).write(value(run, at));
                }
            }
            for &[a, b, c, d] in fours {
                for at in 0..len {
                    let half = F::of(F::of(*totals.add(at), value(a, at)), value(b, at));
                    *totals.add(at) = F::of(F::of(half, value(c, at)), value(d, at));
                }
            }
            for &run in rest {
                for at in 0..len {
                    *totals.add(at) = F::of(*totals.add(at), value(run, at));
                }
            }
        },
    );
}

unsafe fn round<T: Factor>(to: *mut u8, totals: *const u8, len: usize, _: f64) -> bool {
    for at in 0..len {
        // SAFETY: the caller has these totals, and room for the results.
        unsafe { to.cast::<T>().add(at).write(T::rounded(*totals.cast::<Scaled<_>>().add(at))) }
    }
    true
}

unsafe fn lines<F: Fold<T>, A: Widen<T>, T: Copy>(
    to: *mut u8,
    values: *const u8,
    count: usize,
    len: usize,
) {
    // SAFETY: the caller has these values, and room for the results.
    vectorized(
        #[inline(always)]
        move || unsafe {
            for index in 0..count {
                let values = slice::from_raw_parts(values.cast::<A>().add(index * len), len);
                to.cast::<T>().add(index).write(line::<F, A, T>(values));
            }
        },
    );
}

#[inline(always)]
fn line<F: Fold<T>, A: Widen<T>, T: Copy>(values: &[A]) -> T {
    let Some((first, rest)) = values.split_first_chunk::<LANES>() else {
        return values[1..].iter().fold(values[0].widen(), |total, &x| F::of(total, x.widen()));
    };
    let mut lanes = [first[0].widen(); LANES];
    for lane in 0..LANES {
        lanes[lane] = first[lane].widen();
    }
    let (pairs, mut rest) = rest.as_chunks::<{ 2 * LANES }>();
    for pair in pairs {
        prefetch(pair.as_ptr().cast::<u8>().wrapping_add(BYTES_AHEAD), size_of_val(pair));
        for lane in 0..LANES {
            lanes[lane] = F::of(lanes[lane], F::of(pair[lane].widen(), pair[LANES + lane].widen()));
        }
    }
    narrow::<F, A, T, 32>(&mut lanes, &mut rest);
    narrow::<F, A, T, 16>(&mut lanes, &mut rest);
    narrow::<F, A, T, 8>(&mut lanes, &mut rest);
    // Through memory, or the compiler would take the vectors above apart to suit the steps below.
    let few: [T; 8] = std::hint::black_box(std::array::from_fn(|lane| lanes[lane]));
    let quarter = |at: usize| F::of(few[at], few[at + 4]);
    let total = F::of(F::of(quarter(0), quarter(2)), F::of(quarter(1), quarter(3)));
    rest.iter().fold(total, |total, &x| F::of(total, x.widen()))
}

/// Folds the lanes down to `WIDTH` from twice that, and takes in as many of the values that are left.
#[inline(always)]
fn narrow<F: Fold<T>, A: Widen<T>, T: Copy, const WIDTH: usize>(
    lanes: &mut [T; LANES],
    rest: &mut &[A],
) {
    if WIDTH < LANES {
        for lane in 0..WIDTH {
            lanes[lane] = F::of(lanes[lane], lanes[WIDTH + lane]);
        }
    }
    if let Some((values, others)) = rest.split_first_chunk::<WIDTH>() {
        for lane in 0..WIDTH {
            lanes[lane] = F::of(lanes[lane], values[lane].widen());
        }
        *rest = others;
    }
}
