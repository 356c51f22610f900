//! Conversions between `f32` and the half types, which are held as their bits.

use super::Loop;
use super::isa::Isa;
use super::walk::map;

/// A 16-bit float format.
pub(super) trait Half {
    /// The loop to `f32`, which is exact.
    fn widen<I: Isa>() -> Loop;
    /// The loop from `f32`, which rounds to nearest even.
    fn narrow<I: Isa>() -> Loop;
}

impl Half for half::bf16 {
    fn widen<I: Isa>() -> Loop {
        map::<I, u16, _>(|bits| u32::from(bits) << 16)
    }

    fn narrow<I: Isa>() -> Loop {
        map::<I, f32, _>(|x| {
            let bits = x.to_bits();
            (if x.is_nan() { (bits >> 16) | 0x40 } else { shift_to_even(bits, 16) }) as u16
        })
    }
}

impl Half for half::f16 {
    fn widen<I: Isa>() -> Loop {
        #[cfg(target_arch = "x86_64")]
        if I::AVX2 {
            return super::x86::widen_f16;
        }
        map::<I, u16, _>(widen_f16)
    }

    fn narrow<I: Isa>() -> Loop {
        #[cfg(target_arch = "x86_64")]
        if I::AVX2 {
            return super::x86::narrow_f16;
        }
        map::<I, f32, _>(narrow_f16)
    }
}

/// The fraction bits that `f32` has and `f16` lacks.
const DROPPED: u32 = 13;
/// The difference of the two formats' exponent biases, in `f32`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// The last bit of 0.5 is worth the least `f16`, so 0.5 plus a subnormal `f16` ends in its bits.
const SUBNORMAL_CARRIER: f32 = 0.5;

#[inline(always)]
fn widen_f16(bits: u16) -> u32 {
    let (sign, magnitude) = (u32::from(bits & 0x8000), u32::from(bits & 0x7fff));
    let subnormal = f32::from_bits(SUBNORMAL_CARRIER.to_bits() | magnitude) - SUBNORMAL_CARRIER;
    let wide = match magnitude {
        ..0x0400 => subnormal.to_bits(),
        0x0400..0x7c00 => (magnitude << DROPPED) + REBIAS,
        0x7c00.. => (magnitude << DROPPED) | f32::INFINITY.to_bits(),
    };
    (sign << 16) | wide
}

#[inline(always)]
fn narrow_f16(x: f32) -> u16 {
    let magnitude = x.abs();
    let narrow = if magnitude < half::f16::MIN_POSITIVE.to_f32_const() {
        (magnitude + SUBNORMAL_CARRIER).to_bits() - SUBNORMAL_CARRIER.to_bits()
    } else if x.is_nan() {
        0x7e00
    } else {
        shift_to_even(magnitude.to_bits() - REBIAS, DROPPED).min(0x7c00)
    };
    (((x.to_bits() >> 16) & 0x8000) | narrow) as u16
}

/// Shifts right, rounding to nearest with ties to even.
#[inline(always)]
fn shift_to_even(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + ((bits >> count) & 1)) >> count
}
