//! Which values each derivative reads. A trace keeps those alive, and no others.

use std::ops::BitOr;

use crate::{
    graph::{self, Primitive},
    kernel::{BinaryOp, FilterKind, ReduceOp, UnaryOp, binary_table, unary_table},
};

/// A set of a primitive's first three inputs and its result.
#[derive(Clone, Copy)]
pub(super) struct Needs(u8);

pub(super) const NOTHING: Needs = Needs(0);
const FIRST: Needs = Needs(1);
const SECOND: Needs = Needs(2);
const BOTH: Needs = Needs(FIRST.0 | SECOND.0);
const THIRD: Needs = Needs(4);
const RESULT: Needs = Needs(8);
pub(super) const OF_SLOPE: Needs = Needs(BOTH.0 | RESULT.0);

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
    match *primitive {
        Unary(op) => of_unary(op, position),
        Binary(op) => of_binary(op, position),
        Matmul => of_binary(BinaryOp::Mul, position),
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

/// Reads the op table, and writes a function that looks up what a row's derivatives read.
macro_rules! lookup {
    ([$function:ident, $table:ident] $($(#[$doc:meta])* $op:ident $name:ident, $kinds:expr, $gives:ident, $reads:tt $(, $by_hand:ident)?;)*) => {
        fn $function(op: $table, position: usize) -> Needs {
            match op {
                $($table::$op => $reads[position],)*
            }
        }
    };
}

unary_table!(lookup!(of_unary, UnaryOp));
binary_table!(lookup!(of_binary, BinaryOp));
