//! Vectors of real numbers, for code that works on one line or one matrix in each lane. No operation fuses a
//! multiplication with an addition, so every kind of vector gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;
mod precision;

use std::ops::{Add, Div, Mul, Sub};

use num_complex::Complex;

pub(super) use self::{portable::Portable, precision::Precision};
use crate::dtype::DType;

/// The most lanes that any vector has.
pub(super) const MAX_LANES: usize = 8;

/// Something to be made for a kind of vector.
pub(super) trait ForVector: Sized {
    type Output;

    fn make<V: Vector>(self) -> Self::Output;

    /// For the machine's best vectors in the precision of `dtype`.
    fn best(self, dtype: DType) -> Self::Output {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the machine has AVX2.
            return unsafe { avx2::make(self, dtype) };
        }
        self.portable::<4>(dtype)
    }

    fn portable<const LANES: usize>(self, dtype: DType) -> Self::Output {
        match dtype.real() {
            DType::F32 => self.make::<Portable<f32, LANES>>(),
            _ => self.make::<Portable<f64, LANES>>(),
        }
    }
}

pub(super) trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + 'static
{
    type Real: Precision;
    /// A truth value for each lane.
    type Mask: Copy;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Real>();

    /// Runs `body` compiled for the vector's instruction set. Only code that is inlined into it gains.
    fn enter<R>(body: impl FnOnce() -> R) -> R;

    fn splat(value: Self::Real) -> Self;

    fn from_fn(lane: impl Fn(usize) -> Self::Real) -> Self;

    fn lane(self, lane: usize) -> Self::Real;

    fn sqrt(self) -> Self;

    fn abs(self) -> Self;

    /// The greatest power of two that the magnitude reaches. It is 0 for a subnormal, and infinite for NaN.
    fn binade(self) -> Self;

    fn less(self, other: Self) -> Self::Mask;

    fn equal(self, other: Self) -> Self::Mask;

    fn any(mask: Self::Mask) -> bool;

    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;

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
