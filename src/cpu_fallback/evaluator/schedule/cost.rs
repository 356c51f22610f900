//! What an instruction costs at each position.

use crate::{
    cpu_fallback::threads::Cost,
    kernel::{BinaryOp, Expr, Instr, UnaryOp, Value},
};

/// Only decides when threads and prefetches pay, so a factor of two either way does no harm.
pub(super) fn of(expr: &Expr, value: Value) -> Cost {
    use {BinaryOp as B, UnaryOp as U};
    let (instr, dtype) = expr.instrs[value.index()];
    let dtype = instr.operands().last().map_or(dtype, |operand| expr.dtype(operand));
    let weight = match instr {
        Instr::Scalar(_) => 0,
        Instr::Unary(U::Neg | U::Not | U::Square | U::Relu | U::Real | U::Imag | U::Conj, _) => 1,
        Instr::Unary(U::IsNan | U::IsInfinite | U::IsFinite | U::SignBit, _) => 1,
        Instr::Unary(U::Abs | U::Sqrt | U::Recip, _) if !dtype.is_complex() => 3,
        Instr::Unary(..) | Instr::Binary(B::Pow | B::Atan2 | B::Hypot, ..) => 16,
        Instr::Gather(..) | Instr::Binary(B::Div | B::FloorDiv | B::Rem | B::RemEuclid, ..) => 6,
        Instr::Philox(..) => 16,
        Instr::Head(_) => 2,
        _ => 1,
    };
    weight * dtype.size()
}
