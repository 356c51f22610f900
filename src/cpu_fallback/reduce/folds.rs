//! The loops that add, multiply or compare many values into few.

use std::{num::Wrapping, ops, slice};

use num_complex::{Complex32, Complex64};

use crate::{
    cpu_fallback::{
        copy::prefetch,
        loops::{Ordered, vectorized, with_ordered_type},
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

/// Writes one result for each of `count` packed lines of `len` values.
pub(super) type Lines = unsafe fn(to: *mut u8, values: *const u8, count: usize, len: usize);

impl Folds {
    /// For a search, the loops that find its value.
    pub(super) fn new(op: ReduceOp, dtype: DType) -> Self {
        use ReduceOp::*;
        match op {
            Sum => Self::arithmetic::<Add>(dtype),
            Prod => Self::arithmetic::<Mul>(dtype),
            Min | ArgMin => with_ordered_type!(dtype, T => Self::of::<Least, T, T>()),
            Max | ArgMax => with_ordered_type!(dtype, T => Self::of::<Greatest, T, T>()),
        }
    }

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

    fn arithmetic<F>(dtype: DType) -> Self
    where
        F: Fold<Wrapping<i64>> + Fold<f32> + Fold<f64> + Fold<Complex32> + Fold<Complex64>,
    {
        match dtype {
            DType::I64 | DType::U64 => Self::of::<F, Wrapping<i64>, Wrapping<i64>>(),
            DType::F32 => Self::of::<F, f32, f32>(),
            DType::F64 => Self::of::<F, f64, f64>(),
            DType::C32 => Self::of::<F, Complex32, Complex32>(),
            DType::C64 => Self::of::<F, Complex64, Complex64>(),
            _ => unreachable!("{dtype} is widened first"),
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
