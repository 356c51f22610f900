//! [`Magnitude::times`](super::Magnitude::times) on whole vectors. The compiler widens every lane to
//! multiply it, which takes twice as long.

use std::arch::{asm, x86_64::*};

use super::super::integer::Integer;
use super::Reciprocal;

/// Divides as many of `len` elements as fill whole vectors, and returns their number.
///
/// # Safety
/// Both pointers have `len` elements, and the machine has AVX2.
#[target_feature(enable = "avx2")]
#[inline]
pub(super) unsafe fn quotients<T: Integer, const FLOORS: bool>(
    out: *mut T,
    dividends: *const T,
    len: usize,
    reciprocal: Reciprocal,
    is_divisor_negative: bool,
) -> usize {
    let lanes = size_of::<__m256i>() / size_of::<T>();
    for first in (0..len / lanes).map(|vector| vector * lanes) {
        // SAFETY: the vector lies within `len`.
        let a = unsafe { _mm256_loadu_si256(dividends.add(first).cast()) };
        let quotient = if FLOORS {
            let zero = _mm256_setzero_si256();
            let sign =
                if is_divisor_negative { greater::<T>(a, zero) } else { greater::<T>(zero, a) };
            // Complementing a negative number gives its magnitude less 1.
            let dividend =
                if is_divisor_negative { signed::<T>(a, _mm256_set1_epi8(-1)) } else { a };
            _mm256_xor_si256(times::<T>(_mm256_xor_si256(dividend, sign), reciprocal), sign)
        } else if T::IS_SIGNED {
            let magnitude = times::<T>(signed::<T>(a, a), reciprocal);
            let quotient = signed::<T>(magnitude, a);
            if is_divisor_negative { signed::<T>(quotient, _mm256_set1_epi8(-1)) } else { quotient }
        } else {
            times::<T>(a, reciprocal)
        };
        // SAFETY: likewise.
        unsafe { _mm256_storeu_si256(out.add(first).cast(), quotient) };
    }
    len - len % lanes
}

/// All ones in the lanes where `a` is the greater.
#[target_feature(enable = "avx2")]
#[inline]
fn greater<T>(a: __m256i, b: __m256i) -> __m256i {
    match size_of::<T>() {
        1 => _mm256_cmpgt_epi8(a, b),
        2 => _mm256_cmpgt_epi16(a, b),
        4 => _mm256_cmpgt_epi32(a, b),
        _ => _mm256_cmpgt_epi64(a, b),
    }
}

/// Negates the lanes in which `sign` is negative. Where it is 0, so is `a`.
#[target_feature(enable = "avx2")]
#[inline]
fn signed<T>(a: __m256i, sign: __m256i) -> __m256i {
    match size_of::<T>() {
        1 => _mm256_sign_epi8(a, sign),
        2 => _mm256_sign_epi16(a, sign),
        4 => _mm256_sign_epi32(a, sign),
        _ => {
            let ones = _mm256_cmpgt_epi64(_mm256_setzero_si256(), sign);
            _mm256_sub_epi64(_mm256_xor_si256(a, ones), ones)
        }
    }
}

#[target_feature(enable = "avx2")]
#[inline]
fn times<T>(n: __m256i, Reciprocal { factor, shifts }: Reciprocal) -> __m256i {
    let [first, second] = [shifts[0] as i32, shifts[1] as i32];
    let (first, second) = (_mm_cvtsi32_si128(first), _mm_cvtsi32_si128(second));
    let (short, long) = (_mm256_set1_epi16(factor as i16), _mm256_set1_epi64x(factor as i64));
    match size_of::<T>() {
        1 => {
            let half = |n| high_short_product(_mm256_add_epi16(n, _mm256_set1_epi16(1)), short);
            let even = half(_mm256_and_si256(n, _mm256_set1_epi16(0xff)));
            _mm256_or_si256(even, _mm256_slli_epi16::<8>(half(_mm256_srli_epi16::<8>(n))))
        }
        2 => {
            let high = high_short_product(n, short);
            let rest = _mm256_srl_epi16(_mm256_sub_epi16(n, high), first);
            _mm256_srl_epi16(_mm256_add_epi16(high, rest), second)
        }
        4 => {
            let (even, odd) = (_mm256_mul_epu32(n, long), _mm256_mul_epu32(upper(n), long));
            let high = _mm256_blend_epi32::<0b1010_1010>(upper(even), odd);
            let rest = _mm256_srl_epi32(_mm256_sub_epi32(n, high), first);
            _mm256_srl_epi32(_mm256_add_epi32(high, rest), second)
        }
        _ => {
            let high = high_product(n, long);
            let rest = _mm256_srl_epi64(_mm256_sub_epi64(n, high), first);
            _mm256_srl_epi64(_mm256_add_epi64(high, rest), second)
        }
    }
}

/// The upper 16 bits of each product. The compiler widens even the intrinsic for this instruction,
/// if one factor is the same throughout a loop.
#[target_feature(enable = "avx2")]
#[inline]
fn high_short_product(a: __m256i, b: __m256i) -> __m256i {
    let product;
    // SAFETY: the instruction is one of AVX2's, and touches nothing but these registers.
    unsafe {
        asm!(
            "vpmulhuw {}, {}, {}",
            lateout(ymm_reg) product,
            in(ymm_reg) a,
            in(ymm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    product
}

/// The upper half of each 64-bit lane.
#[target_feature(enable = "avx2")]
#[inline]
fn upper(a: __m256i) -> __m256i {
    _mm256_srli_epi64::<32>(a)
}

/// The upper 64 bits of each product, by long multiplication of the halves.
#[target_feature(enable = "avx2")]
#[inline]
fn high_product(a: __m256i, b: __m256i) -> __m256i {
    let first = _mm256_add_epi64(_mm256_mul_epu32(upper(a), b), upper(_mm256_mul_epu32(a, b)));
    let lower = _mm256_blend_epi32::<0b1010_1010>(first, _mm256_setzero_si256());
    let second = _mm256_add_epi64(_mm256_mul_epu32(a, upper(b)), lower);
    let carried = _mm256_add_epi64(upper(first), upper(second));
    _mm256_add_epi64(_mm256_mul_epu32(upper(a), upper(b)), carried)
}
