//! One SIMD loop for each elementwise instruction and dtype.
//!
//! Every operation is written once, as branch-free code on one element, and compiled for each
//! instruction set, where the compiler vectorises it. A remainder therefore runs the same
//! arithmetic as a full vector, and a value never depends on its position.

mod bits;
mod cast;
mod complex;
mod divisor;
mod float;
mod half;
mod integer;
mod isa;
mod math;
mod order;
mod partial;
mod philox;
mod real;
mod stream;
#[cfg(test)]
mod tests;
mod walk;
#[cfg(target_arch = "x86_64")]
mod wide_cast;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(super) use float::Float;
use isa::{Isa, Level, at_level};
pub(super) use order::{Ordered, with_ordered_type};
pub(super) use philox::PhiloxLoop;
pub(super) use stream::{finish_streaming, stream};

use crate::dtype::DType;
use crate::kernel::{BinaryOp, UnaryOp};

/// Writes `len` results to `out` from up to three operands. Pointers are aligned to their element
/// only. `out` does not overlap an operand.
pub(super) type Loop = unsafe fn(out: *mut u8, operands: [*const u8; 3], len: usize);

/// Which operand of a binary loop is one element that stands for all `len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Uniform {
    Neither,
    Left,
    Right,
}

/// The loop for an operand dtype that `op` takes, other than a half type that is widened for it.
pub(super) fn unary(op: UnaryOp, dtype: DType) -> Loop {
    Level::best().unary(op, dtype)
}

/// The loop for an operand dtype that `op` takes, other than a half type that is widened for it.
pub(super) fn binary(op: BinaryOp, dtype: DType, uniform: Uniform) -> Loop {
    Level::best().binary(op, dtype, uniform)
}

/// The loop that converts as [`Instr::Cast`](crate::kernel::Instr::Cast) does.
pub(super) fn cast(from: DType, to: DType) -> Loop {
    Level::best().cast(from, to)
}

/// The loops whose operands are a `Bool` condition, the values where it holds, and the others:
/// with neither choice uniform, the first, the second, and both.
pub(super) fn select(dtype: DType) -> [Loop; 4] {
    Level::best().select(dtype)
}

/// The loops for [`Instr::Philox`](crate::kernel::Instr::Philox): with three whole operands, and
/// with the last two uniform. They write the first half of each block, or `both`.
pub(super) fn philox(both: bool) -> [PhiloxLoop; 2] {
    Level::best().philox(both)
}

/// The name of the instruction set that the loops use on this machine.
pub(super) fn instruction_set() -> &'static str {
    at_level!(Level::best(), I => I::NAME)
}

/// Whether this machine has AVX2 and FMA, and no wider vectors.
#[cfg(target_arch = "x86_64")]
pub(super) fn has_avx2_at_most() -> bool {
    Level::best() == Level::Avx2
}

/// Runs `body` compiled for this machine's best instruction set.
///
/// Only code that is inlined into `body` gains, so mark the closure and any large function that it
/// calls `#[inline(always)]`.
#[inline(always)]
pub(super) fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: the machine has its best level.
    at_level!(Level::best(), I => unsafe { I::run(body) })
}

/// Passes vectors through memory, so that the compiler does not take apart the loop that made them to
/// suit the steps that follow.
#[inline(always)]
pub(super) fn through_memory<T>(vectors: T) -> T {
    /// A load would have to wait for a store that straddled two cache lines.
    #[repr(align(64))]
    struct Aligned<T>(T);
    std::hint::black_box(Aligned(vectors)).0
}

impl Level {
    fn unary(self, op: UnaryOp, dtype: DType) -> Loop {
        at_level!(self, I => match dtype {
            _ if op == UnaryOp::SignBit => bits::sign_bit::<I>(dtype),
            DType::F32 => real::unary::<I, f32>(op),
            DType::F64 => real::unary::<I, f64>(op),
            DType::C32 => complex::unary::<I, f32>(op),
            DType::C64 => complex::unary::<I, f64>(op),
            _ => integer::unary::<I>(op, dtype),
        })
    }

    fn binary(self, op: BinaryOp, dtype: DType, uniform: Uniform) -> Loop {
        at_level!(self, I => match dtype {
            _ if op.works_on_bits() => bits::binary::<I>(op, dtype, uniform),
            DType::F32 => real::binary::<I, f32>(op, uniform),
            DType::F64 => real::binary::<I, f64>(op, uniform),
            DType::C32 => complex::binary::<I, f32>(op, uniform),
            DType::C64 => complex::binary::<I, f64>(op, uniform),
            _ => integer::binary::<I>(op, dtype, uniform),
        })
    }

    fn cast(self, from: DType, to: DType) -> Loop {
        at_level!(self, I => cast::cast::<I>(from, to))
    }

    fn philox(self, both: bool) -> [PhiloxLoop; 2] {
        at_level!(self, I => match both {
            false => [philox::blocks::<I, 1, false>(), philox::blocks::<I, 1, true>()],
            true => [philox::blocks::<I, 2, false>(), philox::blocks::<I, 2, true>()],
        })
    }

    fn select(self, dtype: DType) -> [Loop; 4] {
        at_level!(self, I => match dtype.size() {
            1 => walk::select::<I, u8>(),
            2 => walk::select::<I, u16>(),
            4 => walk::select::<I, u32>(),
            8 => walk::select::<I, u64>(),
            _ => walk::select::<I, [u64; 2]>(),
        })
    }
}
