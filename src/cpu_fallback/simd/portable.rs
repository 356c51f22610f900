//! Vectors for any processor. The compiler finds their instructions.

use std::{
    array,
    ops::{Add, Div, Mul, Sub},
};

use super::{Precision, Vector};

#[derive(Clone, Copy)]
pub(in crate::cpu_fallback) struct Portable<T, const N: usize>([T; N]);

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Precision, const N: usize> $operator for Portable<T, N> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Precision, const N: usize> Vector for Portable<T, N> {
    type Real = T;
    type Mask = [bool; N];

    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    fn splat(value: T) -> Self {
        Self([value; N])
    }

    fn from_fn(lane: impl Fn(usize) -> T) -> Self {
        Self(array::from_fn(lane))
    }

    fn lane(self, lane: usize) -> T {
        self.0[lane]
    }

    fn sqrt(self) -> Self {
        Self(self.0.map(T::sqrt))
    }

    fn abs(self) -> Self {
        Self(self.0.map(T::abs))
    }

    fn binade(self) -> Self {
        Self(self.0.map(T::binade))
    }

    fn less(self, other: Self) -> Self::Mask {
        array::from_fn(|lane| self.0[lane] < other.0[lane])
    }

    fn equal(self, other: Self) -> Self::Mask {
        array::from_fn(|lane| self.0[lane] == other.0[lane])
    }

    fn any(mask: Self::Mask) -> bool {
        mask.contains(&true)
    }

    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self {
        Self::from_fn(|lane| if mask[lane] { if_true.0[lane] } else { if_false.0[lane] })
    }

    fn unzip(pairs: [Self; 2]) -> [Self; 2] {
        let nth = |at: usize| pairs[at / N].0[at % N];
        [Self::from_fn(|lane| nth(2 * lane)), Self::from_fn(|lane| nth(2 * lane + 1))]
    }

    fn zip(parts: [Self; 2]) -> [Self; 2] {
        let nth = |at: usize| parts[at % 2].0[at / 2];
        [Self::from_fn(nth), Self::from_fn(|lane| nth(N + lane))]
    }

    fn transpose(get: impl Fn(usize) -> Self, put: impl Fn(usize, Self)) {
        let rows: [Self; N] = array::from_fn(get);
        (0..N).for_each(|column| put(column, Self(rows.map(|row| row.0[column]))));
    }
}
