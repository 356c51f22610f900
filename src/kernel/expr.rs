//! The typed SSA expression inside a kernel.

use std::fmt;

use smallvec::SmallVec;

use super::{BinaryOp, Fourier, ReduceOp, UnaryOp};
use crate::dtype::DType;

/// The result of the instruction at this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub u16);

impl Value {
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// One step of an expression. Plain numbers index the kernel's accesses or scalars, and no two
/// instructions name the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instr {
    /// The element at an access.
    Load(u16),
    /// The element at an access, moved along its extra axis by an `I32` or `I64` index. The index
    /// is in `-len..len`, and a negative one counts from the end.
    Gather(u16, Value),
    /// The offset that an access computes, as `I64`. The access has no buffer.
    Position(u16),
    /// One of the values that are passed at each run. They are numbered from 0, with no gaps.
    Scalar(u16),
    /// A value that the skeleton computes.
    Head(u16),
    /// Converts between any two dtypes, rounding once. Integers wrap. Floats truncate and saturate
    /// to integers, with NaN as 0. Complex numbers lose their imaginary part, except that `Bool`
    /// is "not equal to zero" for every dtype.
    Cast(Value),
    /// The operand's dtype is one that the operation [`takes`](UnaryOp::takes), never a half type.
    Unary(UnaryOp, Value),
    /// The operands share a dtype that the operation [`takes`](BinaryOp::takes), never a half type.
    Binary(BinaryOp, Value, Value),
    /// The second value where the first, a `Bool`, is true, else the third.
    Select(Value, Value, Value),
    /// Half of a block of Philox4x32-10: words 0 and 1 for half 0, words 2 and 3 for half 1. The
    /// operands are the counter's low half, its high half, and the key. All are `U64`, with the
    /// earlier word in the low bits.
    Philox(u8, Value, Value, Value),
    /// The fold of the operand over the axes of a [`Reduce`](super::Reduce), which is the same at
    /// every position along them. No other skeleton has folds.
    Fold(ReduceOp, Value),
    /// The transform of the operand along the axis of a [`Transform`](super::Transform), which is the only skeleton
    /// that has any. The operand has the dtype that the transform [takes](Fourier::dtypes).
    Transform(Fourier, Value),
}

impl Instr {
    /// The values that the instruction reads.
    pub(crate) fn operands(self) -> impl Iterator<Item = Value> {
        let operands = match self {
            Self::Load(_) | Self::Position(_) | Self::Scalar(_) | Self::Head(_) => [None; 3],
            Self::Gather(_, a)
            | Self::Cast(a)
            | Self::Unary(_, a)
            | Self::Fold(_, a)
            | Self::Transform(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) | Self::Philox(_, a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }

    /// The same instruction on other values, which `map` is asked for in order.
    pub(crate) fn map_operands(self, mut map: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Load(_) | Self::Position(_) | Self::Scalar(_) | Self::Head(_) => self,
            Self::Gather(access, index) => Self::Gather(access, map(index)),
            Self::Cast(a) => Self::Cast(map(a)),
            Self::Unary(op, a) => Self::Unary(op, map(a)),
            Self::Fold(op, a) => Self::Fold(op, map(a)),
            Self::Transform(fourier, a) => Self::Transform(fourier, map(a)),
            Self::Binary(op, a, b) => Self::Binary(op, map(a), map(b)),
            Self::Select(a, b, c) => Self::Select(map(a), map(b), map(c)),
            Self::Philox(half, a, b, c) => Self::Philox(half, map(a), map(b), map(c)),
        }
    }

    /// The same instruction through another access, if it has one.
    pub(crate) fn with_access(self, access: u16) -> Self {
        match self {
            Self::Load(_) => Self::Load(access),
            Self::Position(_) => Self::Position(access),
            Self::Gather(_, index) => Self::Gather(access, index),
            _ => self,
        }
    }
}

/// Instructions in order, each with its result's dtype. It holds no length, stride or scalar
/// value, so together with a back end's access classes it is a compiled kernel's identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Expr {
    pub instrs: SmallVec<[(Instr, DType); 16]>,
    /// Any instructions: a result may be a bare load or scalar, feed later instructions, or repeat.
    pub results: SmallVec<[Value; 4]>,
}

impl Expr {
    pub(crate) fn dtype(&self, value: Value) -> DType {
        self.instrs[value.index()].1
    }

    /// The dtype of the first result, which in most skeletons is the only one.
    pub(crate) fn result_dtype(&self) -> DType {
        self.dtype(self.results[0])
    }

    pub(crate) fn gathers(&self) -> bool {
        self.instrs.iter().any(|(instr, _)| matches!(instr, Instr::Gather(..)))
    }

    /// Each fold's own value, its op and its operand.
    pub(crate) fn folds(&self) -> impl Iterator<Item = (Value, ReduceOp, Value)> + '_ {
        self.instrs.iter().zip(0..).filter_map(|(&(instr, _), position)| match instr {
            Instr::Fold(op, operand) => Some((Value(position), op, operand)),
            _ => None,
        })
    }

    /// The dtype of each scalar that a run passes, in order.
    pub(crate) fn scalars(&self) -> impl Iterator<Item = DType> + '_ {
        let scalars = self.instrs.iter().filter(|(instr, _)| matches!(instr, Instr::Scalar(_)));
        scalars.map(|&(_, dtype)| dtype)
    }

    pub(crate) fn push(&mut self, instr: Instr, dtype: DType) -> Value {
        let value = Value(self.instrs.len() as u16);
        self.instrs.push((instr, dtype));
        value
    }

    pub(crate) fn cast(&mut self, value: Value, dtype: DType) -> Value {
        if self.dtype(value) == dtype { value } else { self.push(Instr::Cast(value), dtype) }
    }

    /// Applies `op`. A half type is computed in `F32` and rounded back at once, unless `op` works on its bits.
    pub(crate) fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        let dtype = self.dtype(a);
        let working = if op.works_on_bits() { dtype } else { dtype.widened() };
        let a = self.cast(a, working);
        let result = self.push(Instr::Unary(op, a), op.result_dtype(working));
        self.cast(result, op.result_dtype(dtype))
    }

    /// Applies `op`, to half types as [`unary`](Self::unary) does.
    pub(crate) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let dtype = self.dtype(a);
        let working = if op.works_on_bits() { dtype } else { dtype.widened() };
        let (a, b) = (self.cast(a, working), self.cast(b, working));
        let result = self.push(Instr::Binary(op, a, b), op.result_dtype(working));
        self.cast(result, op.result_dtype(dtype))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, &(instr, dtype)) in self.instrs.iter().enumerate() {
            write!(f, "v{position}: {dtype} = ")?;
            match instr {
                Instr::Load(access) => writeln!(f, "load {access}"),
                Instr::Gather(access, index) => writeln!(f, "gather {access} at {index}"),
                Instr::Position(access) => writeln!(f, "position {access}"),
                Instr::Scalar(scalar) => writeln!(f, "scalar {scalar}"),
                Instr::Head(head) => writeln!(f, "head {head}"),
                Instr::Cast(a) => writeln!(f, "cast({a})"),
                Instr::Unary(op, a) => writeln!(f, "{}({a})", op.name()),
                Instr::Binary(op, a, b) => writeln!(f, "{}({a}, {b})", op.name()),
                Instr::Philox(half, a, b, c) => writeln!(f, "philox({a}, {b}, {c})[{half}]"),
                Instr::Fold(op, a) => writeln!(f, "fold {}({a})", op.name()),
                Instr::Transform(fourier, a) => writeln!(f, "{}({a})", fourier.name()),
                Instr::Select(a, b, c) => writeln!(f, "select({a}, {b}, {c})"),
            }?;
        }
        let results: Vec<_> = self.results.iter().map(Value::to_string).collect();
        writeln!(f, "yield {}", results.join(", "))
    }
}
