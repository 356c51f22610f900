//! Vectors of real numbers, with the few operations that a transform needs. None fuses a multiplication with an
//! addition, so every kind of vector gives the same bits.

use std::{
    array,
    ops::{Add, Mul, Sub},
};

use num_complex::Complex;

use crate::cpu_fallback::fourier::Precision;

pub(in crate::cpu_fallback::fourier) trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + 'static
{
    type Real: Precision;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Real>();

    /// Runs `body` compiled for the vector's instruction set. Only code that is inlined into it gains.
    fn enter<R>(body: impl FnOnce() -> R) -> R;

    fn splat(value: Self::Real) -> Self;

    /// The even numbers of two vectors, and the odd ones.
    fn unzip(pairs: [Self; 2]) -> [Self; 2];

    fn zip(parts: [Self; 2]) -> [Self; 2];

    /// Transposes a square of [`LANES`](Self::LANES) vectors, which it gets and puts by their numbers.
    fn transpose(get: impl Fn(usize) -> Self, put: impl Fn(usize, Self));
}

/// A complex number in each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Points<V> {
    pub re: V,
    pub im: V,
}

impl<V: Vector> Points<V> {
    #[inline(always)]
    pub(super) fn real(re: V) -> Self {
        Self { re, im: V::splat(V::Real::of(0.0)) }
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        Self { re: self.re, im: V::splat(V::Real::of(0.0)) - self.im }
    }

    #[inline(always)]
    pub(super) fn scale(self, by: V::Real) -> Self {
        Self { re: self.re * V::splat(by), im: self.im * V::splat(by) }
    }

    #[inline(always)]
    pub(super) fn times(self, by: Complex<V::Real>) -> Self {
        let (re, im) = (V::splat(by.re), V::splat(by.im));
        Self { re: self.re * re - self.im * im, im: self.re * im + self.im * re }
    }

    /// `self - i other` and `self + i other`.
    #[inline(always)]
    pub(super) fn with_turned(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re + other.im, im: self.im - other.re },
            Self { re: self.re - other.im, im: self.im + other.re },
        ]
    }
}

impl<V: Vector> Add for Points<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<V: Vector> Sub for Points<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// For any processor. The compiler finds its vectors.
#[derive(Clone, Copy)]
pub(in crate::cpu_fallback::fourier) struct Portable<T>([T; 4]);

macro_rules! portable_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Precision> $operator for Portable<T> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(array::from_fn(|lane| self.0[lane].$method(other.0[lane])))
            }
        }
    )*};
}

portable_operators!(Add add, Sub sub, Mul mul);

impl<T: Precision> Vector for Portable<T> {
    type Real = T;

    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    fn splat(value: T) -> Self {
        Self([value; 4])
    }

    fn unzip([Self(a), Self(b)]: [Self; 2]) -> [Self; 2] {
        [Self([a[0], a[2], b[0], b[2]]), Self([a[1], a[3], b[1], b[3]])]
    }

    fn zip([Self(a), Self(b)]: [Self; 2]) -> [Self; 2] {
        [Self([a[0], b[0], a[1], b[1]]), Self([a[2], b[2], a[3], b[3]])]
    }

    fn transpose(get: impl Fn(usize) -> Self, put: impl Fn(usize, Self)) {
        let rows: [Self; 4] = array::from_fn(get);
        (0..4).for_each(|column| put(column, Self(rows.map(|row| row.0[column]))));
    }
}
