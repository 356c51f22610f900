//! The few loops for which the compiler does not find x86's instructions by itself.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};

use super::float::Float;

#[target_feature(enable = "f16c")]
pub(super) unsafe fn widen_f16(out: *mut u8, [a, ..]: [*const u8; 3], len: usize) {
    // SAFETY: `Loop`'s contract.
    unsafe { by_vectors::<u16, f32, 8>(out, [a, a], len, |x, _| cast(_mm256_cvtph_ps(cast(x)))) }
}

#[target_feature(enable = "f16c")]
pub(super) unsafe fn narrow_f16(out: *mut u8, [a, ..]: [*const u8; 3], len: usize) {
    let convert = |x, _| cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(x)));
    // SAFETY: `Loop`'s contract.
    unsafe { by_vectors::<f32, u16, 8>(out, [a, a], len, convert) }
}

/// Multiplies complex numbers where they lie, without parting the real from the imaginary.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn product<T: Float>(out: *mut u8, [a, b, _]: [*const u8; 3], len: usize) {
    let single = |a, b| {
        let (a, b) = (cast(a), cast(b));
        let crossed = _mm256_mul_ps(_mm256_permute_ps::<0b10_11_00_01>(a), _mm256_movehdup_ps(b));
        cast(_mm256_addsub_ps(_mm256_mul_ps(a, _mm256_moveldup_ps(b)), crossed))
    };
    let double = |a, b| {
        let (a, b) = (cast(a), cast(b));
        let crossed = _mm256_mul_pd(_mm256_permute_pd::<0b0101>(a), _mm256_unpackhi_pd(b, b));
        cast(_mm256_addsub_pd(_mm256_mul_pd(a, _mm256_movedup_pd(b)), crossed))
    };
    // SAFETY: `Loop`'s contract, for pairs of `T`.
    unsafe {
        match size_of::<T>() {
            4 => by_vectors::<[f32; 2], [f32; 2], 4>(out, [a, b], len, single),
            _ => by_vectors::<[f64; 2], [f64; 2], 2>(out, [a, b], len, double),
        }
    }
}

/// # Safety
/// Each operand has `len` elements of `A`, and `out` room for as many of `R`.
#[inline(always)]
unsafe fn by_vectors<A: Pod, R: Pod, const LANES: usize>(
    out: *mut u8,
    operands: [*const u8; 2],
    len: usize,
    f: impl Fn([A; LANES], [A; LANES]) -> [R; LANES],
) {
    let (out, a, b) = (out.cast::<R>(), operands[0].cast::<A>(), operands[1].cast::<A>());
    let whole = len / LANES;
    // SAFETY: each element's index is below `len`.
    unsafe {
        for i in 0..whole {
            let (a, b) = (a.cast::<[A; LANES]>().add(i), b.cast::<[A; LANES]>().add(i));
            out.cast::<[R; LANES]>().add(i).write(f(*a, *b));
        }
        for i in whole * LANES..len {
            out.add(i).write(f([*a.add(i); LANES], [*b.add(i); LANES])[0]);
        }
    }
}
