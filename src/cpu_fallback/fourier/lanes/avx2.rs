//! The vectors of AVX2. Their methods assume that the machine has it, so only [`plan`] names their types.

use std::{
    arch::x86_64::*,
    ops::{Add, Mul, Sub},
    sync::Arc,
};

use super::{Batched, vector::Vector};
use crate::{cpu_fallback::fourier::lines::Lines, dtype::DType, kernel::Fourier};

/// As [`super::plan`], if the machine has AVX2.
pub(super) fn plan(
    fourier: Fourier,
    dtype: DType,
    len: usize,
    scale: f64,
) -> Option<Arc<dyn Lines>> {
    is_x86_feature_detected!("avx2").then(|| -> Arc<dyn Lines> {
        match dtype {
            DType::C32 => Arc::new(Batched::<Singles>::new(fourier, len, scale)),
            _ => Arc::new(Batched::<Doubles>::new(fourier, len, scale)),
        }
    })
}

#[target_feature(enable = "avx2")]
fn enter<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Evaluates instructions of AVX2 that touch no memory.
macro_rules! avx2 {
    ($body:expr) => {
        // SAFETY: `plan` has found that the machine has them.
        unsafe { $body }
    };
}

macro_rules! vector {
    ($name:ident($register:ty): $($operator:ident $method:ident $instruction:ident),*) => {
        #[derive(Clone, Copy)]
        struct $name($register);

        $(impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(avx2!($instruction(self.0, other.0)))
            }
        })*
    };
}

vector!(Singles(__m256): Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps);
vector!(Doubles(__m256d): Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd);

/// Most shuffles stay within each half of a register. These trade halves: the two low ones, and the two high ones.
#[inline(always)]
fn trade_singles(a: __m256, b: __m256) -> [__m256; 2] {
    avx2!([_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b)])
}

#[inline(always)]
fn trade_doubles(a: __m256d, b: __m256d) -> [__m256d; 2] {
    avx2!([_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b)])
}

#[inline(always)]
fn interleave_singles(a: __m256, b: __m256) -> [__m256; 2] {
    avx2!([_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)])
}

#[inline(always)]
fn interleave_doubles(a: __m256d, b: __m256d) -> [__m256d; 2] {
    avx2!([_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)])
}

impl Vector for Singles {
    type Real = f32;

    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        avx2!(enter(body))
    }

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx2!(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn unzip([a, b]: [Self; 2]) -> [Self; 2] {
        let [a, b] = trade_singles(a.0, b.0);
        avx2!([Self(_mm256_shuffle_ps::<0x88>(a, b)), Self(_mm256_shuffle_ps::<0xdd>(a, b))])
    }

    #[inline(always)]
    fn zip([a, b]: [Self; 2]) -> [Self; 2] {
        let [a, b] = interleave_singles(a.0, b.0);
        let [a, b] = trade_singles(a, b);
        [Self(a), Self(b)]
    }

    #[inline(always)]
    fn transpose(get: impl Fn(usize) -> Self, put: impl Fn(usize, Self)) {
        /// Transposes the square in each half.
        #[inline(always)]
        fn halves([a, b, c, d]: [Singles; 4]) -> [__m256; 4] {
            let ([ac, high_ac], [bd, high_bd]) =
                (interleave_singles(a.0, c.0), interleave_singles(b.0, d.0));
            let ([first, second], [third, fourth]) =
                (interleave_singles(ac, bd), interleave_singles(high_ac, high_bd));
            [first, second, third, fourth]
        }
        let (top, bottom) =
            (halves([get(0), get(1), get(2), get(3)]), halves([get(4), get(5), get(6), get(7)]));
        for column in 0..4 {
            let [left, right] = trade_singles(top[column], bottom[column]);
            put(column, Self(left));
            put(column + 4, Self(right));
        }
    }
}

impl Vector for Doubles {
    type Real = f64;

    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        avx2!(enter(body))
    }

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(avx2!(_mm256_set1_pd(value)))
    }

    #[inline(always)]
    fn unzip([a, b]: [Self; 2]) -> [Self; 2] {
        let [a, b] = trade_doubles(a.0, b.0);
        let [a, b] = interleave_doubles(a, b);
        [Self(a), Self(b)]
    }

    #[inline(always)]
    fn zip([a, b]: [Self; 2]) -> [Self; 2] {
        let [a, b] = interleave_doubles(a.0, b.0);
        let [a, b] = trade_doubles(a, b);
        [Self(a), Self(b)]
    }

    #[inline(always)]
    fn transpose(get: impl Fn(usize) -> Self, put: impl Fn(usize, Self)) {
        let (top, bottom) =
            (interleave_doubles(get(0).0, get(1).0), interleave_doubles(get(2).0, get(3).0));
        for column in 0..2 {
            let [left, right] = trade_doubles(top[column], bottom[column]);
            put(column, Self(left));
            put(column + 2, Self(right));
        }
    }
}
