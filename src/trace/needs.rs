//! Which values each derivative reads. A trace keeps those alive, and no others.

use std::ops::BitOr;

use crate::{
    graph::{self, Primitive},
    kernel::{BinaryOp, FilterKind, ReduceOp, UnaryOp},
};

/// A set of a primitive's first three inputs and its result.
#[derive(Clone, Copy)]
pub(super) struct Needs(u8);

pub(super) const NOTHING: Needs = Needs(0);
const FIRST: Needs = Needs(1);
const SECOND: Needs = Needs(2);
const THIRD: Needs = Needs(4);
const RESULT: Needs = Needs(8);
pub(super) const OF_SLOPE: Needs = Needs(FIRST.0 | SECOND.0 | RESULT.0);

impl Needs {
    /// What the derivatives of `primitive` by its inputs at the `tracked` positions read.
    pub(super) fn of(primitive: &Primitive, tracked: impl Iterator<Item = usize>) -> Self {
        tracked.map(|position| of_input(primitive, position)).fold(NOTHING, Self::bitor)
    }

    pub(super) fn input(self, position: usize) -> bool {
        position < 3 && self.0 >> position & 1 == 1
    }

    pub(super) fn result(self) -> bool {
        self.0 & RESULT.0 != 0
    }

    /// Whether a derivative that reads these values stays the same when the inputs at `positions` change.
    pub(super) fn is_constant_in(self, positions: &[usize]) -> bool {
        !self.result() && !positions.iter().any(|&position| self.input(position))
    }
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What the derivative of `primitive` by its input at `position` reads.
fn of_input(primitive: &Primitive, position: usize) -> Needs {
    use Primitive::*;
    let other_input = if position == 0 { SECOND } else { FIRST };
    match *primitive {
        Unary(op) => of_unary(op),
        Binary(BinaryOp::Mul) | Matmul => other_input,
        Binary(op) => of_binary(op, position == 0),
        Select | Reduce { op: ReduceOp::Prod, .. } | Scan(ReduceOp::Prod) => FIRST,
        Gather { .. } | GatherAlong { .. } => SECOND,
        Scatter(_) | Bincount => THIRD,
        Reduce { op: ReduceOp::Sum | ReduceOp::WideSum | ReduceOp::Mean, .. } => NOTHING,
        Scan(ReduceOp::Sum | ReduceOp::WideSum) => NOTHING,
        Reduce { .. } | Scan(_) => FIRST | RESULT,
        Copy | Window(_) | Gradient { .. } | Transform { .. } | Assemble(_) | Assign(_) => NOTHING,
        Call { call: graph::Call::Filter(FilterKind::Recurrence { .. }), .. } => match position {
            0 => SECOND,
            _ => SECOND | RESULT,
        },
        Constant(_) | Iota | Philox(_) | Call { .. } => NOTHING,
        SparseMatmul(_) => unreachable!("its trace has a cause of its own"),
    }
}

fn of_unary(op: UnaryOp) -> Needs {
    use UnaryOp::*;
    match op {
        Neg | Real | Imag | Conj | Floor | Ceil | Round | Trunc => NOTHING,
        Not | IsNan | IsInfinite | IsFinite | SignBit => NOTHING,
        // The result has usually been stored, where the input was fused away.
        Sqrt | Rsqrt | Cbrt | Recip | Exp | Exp2 | Relu => RESULT,
        // In the tails these round to a constant, which no longer tells their derivative.
        Tan | Tanh | Sigmoid | Softplus => FIRST,
        Abs | Sign | Arg | Square | Expm1 | Ln | Ln1p | Log2 | Log10 => FIRST,
        Sin | Cos | Asin | Acos | Atan | Sinh | Cosh | Asinh | Acosh | Atanh => FIRST,
        Erf | Erfc | LnGamma => FIRST,
        Gamma => FIRST | RESULT,
    }
}

fn of_binary(op: BinaryOp, is_first: bool) -> Needs {
    use BinaryOp::*;
    match op {
        Add | Sub | Complex | FloorDiv | NextAfter => NOTHING,
        Div if is_first => SECOND,
        Div => SECOND | RESULT,
        Rem | RemEuclid | RemFloor if is_first => NOTHING,
        Pow | Copysign if is_first => FIRST | SECOND,
        Copysign => NOTHING,
        Rem | RemEuclid | RemFloor | Pow => FIRST | SECOND | RESULT,
        Mul | Atan2 | Hypot | Minimum | Maximum | Logaddexp => FIRST | SECOND,
        BitAnd | BitOr | BitXor | Shl | Shr => NOTHING,
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => NOTHING,
    }
}
