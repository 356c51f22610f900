//! Dividing integers by one divisor, as a multiplication by its reciprocal.
//!
//! Magnitudes are divided by the method of Granlund and Montgomery's "Division by Invariant Integers
//! using Multiplication", and the signs are then put back.

#[cfg(target_arch = "x86_64")]
mod avx2;

use std::slice;

use super::Loop;
use super::integer::Integer;
use super::isa::{Isa, compile};
use super::walk::{as_body, attempt};
use crate::kernel::BinaryOp;

/// What divides magnitudes by one number.
#[derive(Clone, Copy)]
pub(super) struct Reciprocal {
    factor: u64,
    shifts: [u32; 2],
}

/// An unsigned integer.
pub(super) trait Magnitude: Integer {
    /// The reciprocal of a number other than 0.
    fn reciprocal(self) -> Reciprocal;
    fn times(self, reciprocal: Reciprocal) -> Self;
}

/// With twice the bits, a factor that is rounded down needs only a dividend that is raised by 1.
impl Magnitude for u8 {
    #[inline(always)]
    fn reciprocal(self) -> Reciprocal {
        Reciprocal { factor: (u16::MAX / u16::from(self)).into(), shifts: [0; 2] }
    }

    #[inline(always)]
    fn times(self, Reciprocal { factor, .. }: Reciprocal) -> Self {
        (((u32::from(self) + 1) * u32::from(factor as u16)) >> 16) as u8
    }
}

macro_rules! magnitudes {
    ($($ty:ty, $wide:ty;)*) => {$(
        /// The reciprocal has one bit more than the type. The factor leaves out that leading bit,
        /// whose share is added in two halves so that nothing overflows.
        impl Magnitude for $ty {
            #[inline(always)]
            fn reciprocal(self) -> Reciprocal {
                let bits = Self::BITS - (self - 1).leading_zeros();
                let excess = (1 << bits) - <$wide>::from(self);
                let factor = ((excess << Self::BITS) / <$wide>::from(self)) as u64 + 1;
                Reciprocal { factor, shifts: [bits.min(1), bits.saturating_sub(1)] }
            }

            #[inline(always)]
            fn times(self, Reciprocal { factor, shifts }: Reciprocal) -> Self {
                let product = <$wide>::from(self) * <$wide>::from(factor as Self);
                let high = (product >> Self::BITS) as Self;
                (high + ((self - high) >> shifts[0])) >> shifts[1]
            }
        }
    )*};
}

magnitudes! {
    u16, u32;
    u32, u64;
    u64, u128;
}

/// The loop for `Div`, `FloorDiv`, `Rem` or `RemEuclid` with a uniform right operand. `U` has the size of `T`.
pub(super) fn by_uniform<I: Isa, T: Integer, U: Magnitude>(op: BinaryOp) -> Loop {
    match op {
        BinaryOp::Div => dividing::<I, T, U, false>(|quotient, _| quotient),
        BinaryOp::FloorDiv if const { T::IS_SIGNED } => quotients::<I, T, U, true>(),
        BinaryOp::RemEuclid if const { T::IS_SIGNED } => dividing::<I, T, U, true>(T::not_negative),
        _ => dividing::<I, T, U, true>(|remainder, _| remainder),
    }
}

/// A loop for quotients, or else for what `REMAINS`, which `adjust` is given with the divisor.
fn dividing<I: Isa, T: Integer, U: Magnitude, const REMAINS: bool>(
    adjust: impl Fn(T, T) -> T + Copy,
) -> Loop {
    compile::<I, _>(as_body(
        #[inline(always)]
        move |out, operands @ [a, b, _], len| {
            // SAFETY: by `Loop`'s contract there is one divisor, and `len` of the others.
            unsafe {
                let b = *b.cast::<T>();
                if b == T::ZERO {
                    return out.cast::<T>().write_bytes(0, len);
                }
                if size_of::<T>() == 8 && divide_small::<REMAINS>(out, a, recast(b), len) {
                    return;
                }
                quotients::<I, T, U, false>()(out, operands, len);
                if REMAINS {
                    let results = slice::from_raw_parts_mut(out.cast::<T>(), len);
                    for (result, a) in results.iter_mut().zip(slice::from_raw_parts(a.cast(), len))
                    {
                        *result = adjust(T::sub(*a, result.mul(b)), b);
                    }
                }
            }
        },
    ))
}

/// The loop for quotients by a uniform divisor, which it truncates or else `FLOORS`.
///
/// A negative quotient rounds down to the complement of the quotient of a magnitude that is less by 1.
fn quotients<I: Isa, T: Integer, U: Magnitude, const FLOORS: bool>() -> Loop {
    compile::<I, _>(as_body(
        #[inline(always)]
        |out, [a, b, _], len| {
            let (out, a) = (out.cast::<T>(), a.cast::<T>());
            // SAFETY: by `Loop`'s contract there is one divisor, and `len` of the others.
            unsafe {
                let b = *b.cast::<T>();
                if b == T::ZERO {
                    return out.write_bytes(0, len);
                }
                let reciprocal = recast::<T, U>(b.abs()).reciprocal();
                let done = match () {
                    #[cfg(target_arch = "x86_64")]
                    () if I::AVX2 => {
                        avx2::quotients::<T, FLOORS>(out, a, len, reciprocal, b < T::ZERO)
                    }
                    () => 0,
                };
                for i in done..len {
                    let a = *a.add(i);
                    let divided =
                        |magnitude: T| recast(recast::<T, U>(magnitude).times(reciprocal));
                    // All ones if the quotient is negative.
                    let sign = T::ZERO.sub(T::from(((a ^ b) < T::ZERO) & (a != T::ZERO)));
                    out.add(i).write(match FLOORS {
                        true => sign ^ divided(a.abs().add(sign)),
                        false => (sign ^ divided(a.abs())).sub(sign),
                    });
                }
            }
        },
    ))
}

/// The same bits as another type of the same size.
#[inline(always)]
fn recast<A: Integer, B: Integer>(value: A) -> B {
    bytemuck::cast(value)
}

/// Divides 64-bit integers if all are from 0 to 2^31, as most are, and says whether they were. No
/// vector unit has the high half of a 64-bit product, but all have the whole of a 32-bit one.
///
/// # Safety
/// `Loop`'s contract, for one operand of `u64`s.
#[inline(always)]
unsafe fn divide_small<const REMAINS: bool>(
    out: *mut u8,
    a: *const u8,
    b: u64,
    len: usize,
) -> bool {
    const BITS: u32 = 31;
    if b >> BITS != 0 {
        return false;
    }
    let shift = BITS + b.next_power_of_two().ilog2();
    let reciprocal = (1u64 << shift).div_ceil(b);
    let product = |x: u64, y: u64| u64::from(x as u32) * u64::from(y as u32);
    let result = |n: u64| {
        let quotient = product(n, reciprocal) >> shift;
        if REMAINS { n.wrapping_sub(product(quotient, b)) } else { quotient }
    };
    // SAFETY: passed on.
    unsafe { attempt(out, a, len, (1 << BITS) - 1, |n| (result(n), n)) }
}
