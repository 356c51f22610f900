//! The vectors of AVX2. Their methods assume that the machine has it, so only [`make`] names their types.

use std::{
    arch::x86_64::*,
    array,
    ops::{Add, Div, Mul, Sub},
};

use super::{ForVector, Vector};
use crate::dtype::DType;

/// # Safety
/// The machine has AVX2.
pub(super) unsafe fn make<F: ForVector>(maker: F, dtype: DType) -> F::Output {
    match dtype.real() {
        DType::F32 => maker.make::<Singles>(),
        _ => maker.make::<Doubles>(),
    }
}

#[target_feature(enable = "avx2")]
fn enter<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Evaluates instructions of AVX2 that touch no memory.
macro_rules! avx2 {
    ($body:expr) => {
        // SAFETY: `make` has been told that the machine has them.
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

vector!(Singles(__m256): Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);
vector!(Doubles(__m256d): Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd);

/// The items of [`Vector`] that differ between the two types only in the names of their instructions.
macro_rules! lane_by_lane {
    (
        [$real:ty; $lanes:literal] in $register:ty:
        $splat:ident, $sqrt:ident, $and:ident, $and_not:ident, $compare:ident, $signs:ident, $blend:ident
    ) => {
        type Real = $real;
        type Mask = $register;

        #[inline(always)]
        fn enter<R>(body: impl FnOnce() -> R) -> R {
            avx2!(enter(body))
        }

        #[inline(always)]
        fn splat(value: $real) -> Self {
            Self(avx2!($splat(value)))
        }

        #[inline(always)]
        fn from_fn(lane: impl Fn(usize) -> $real) -> Self {
            Self(bytemuck::cast(array::from_fn::<$real, $lanes, _>(lane)))
        }

        #[inline(always)]
        fn lane(self, lane: usize) -> $real {
            bytemuck::cast::<_, [$real; $lanes]>(self.0)[lane]
        }

        #[inline(always)]
        fn sqrt(self) -> Self {
            Self(avx2!($sqrt(self.0)))
        }

        #[inline(always)]
        fn abs(self) -> Self {
            Self(avx2!($and_not($splat(-0.0), self.0)))
        }

        #[inline(always)]
        fn binade(self) -> Self {
            Self(avx2!($and($splat(<$real>::INFINITY), self.0)))
        }

        #[inline(always)]
        fn less(self, other: Self) -> $register {
            avx2!($compare::<_CMP_LT_OQ>(self.0, other.0))
        }

        #[inline(always)]
        fn equal(self, other: Self) -> $register {
            avx2!($compare::<_CMP_EQ_OQ>(self.0, other.0))
        }

        #[inline(always)]
        fn any(mask: $register) -> bool {
            avx2!($signs(mask) != 0)
        }

        #[inline(always)]
        fn select(mask: $register, if_true: Self, if_false: Self) -> Self {
            Self(avx2!($blend(if_false.0, if_true.0, mask)))
        }
    };
}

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
    lane_by_lane! {
        [f32; 8] in __m256:
        _mm256_set1_ps, _mm256_sqrt_ps, _mm256_and_ps, _mm256_andnot_ps, _mm256_cmp_ps,
        _mm256_movemask_ps, _mm256_blendv_ps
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
    lane_by_lane! {
        [f64; 4] in __m256d:
        _mm256_set1_pd, _mm256_sqrt_pd, _mm256_and_pd, _mm256_andnot_pd, _mm256_cmp_pd,
        _mm256_movemask_pd, _mm256_blendv_pd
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
