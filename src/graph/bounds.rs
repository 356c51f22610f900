//! What is known of a node's range of values, so that most indices need no check when they are used.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::{Call, Op, Primitive};
use crate::{
    dtype::{DType, Number, Scalar},
    kernel::{BinaryOp, FilterKind, LINE_AXIS, Linalg, ReduceOp, ScatterOp, Solver, UnaryOp},
    layout::Layout,
};

/// Integers between which every value lies. NaN, which casts to 0, is not covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub low: i128,
    pub high: i128,
}

impl Bounds {
    /// Also stands for the infinities.
    pub(super) const ANY: Self = Self { low: i128::MIN, high: i128::MAX };

    pub(crate) fn of_dtype(dtype: DType) -> Self {
        dtype.range().map_or(Self::ANY, |range| Self { low: *range.start(), high: *range.end() })
    }

    /// The valid indices into an axis of length `len`. If it `wraps`, negative ones count from its end.
    pub(crate) fn of_indices(len: usize, wraps: bool) -> Self {
        Self { low: if wraps { -(len as i128) } else { 0 }, high: len as i128 - 1 }
    }

    /// From the least and then the greatest of some integers.
    pub(crate) fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let (low, high) = bytes.split_at(dtype.size());
        let end = |bytes| Scalar::from_bytes(dtype, bytes).to_integer().expect("they are integers");
        Self { low: end(low), high: end(high) }
    }

    /// The end of `found` that is farthest outside these bounds, if either is.
    pub(crate) fn farthest_outside(self, found: Self) -> Option<i128> {
        let is_high = found.high - self.high >= self.low - found.low;
        (!self.contains(found)).then_some(if is_high { found.high } else { found.low })
    }

    /// The positions along an axis of length `len`.
    fn below(len: usize) -> Self {
        Self { low: 0, high: len.max(1) as i128 - 1 }
    }

    pub(crate) fn of_number(number: Number) -> Self {
        match number {
            Number::Integer(n) => Self { low: n, high: n },
            Number::Float(x) if !x.is_nan() => {
                Self { low: x.floor() as i128, high: x.ceil() as i128 }
            }
            _ => Self::ANY,
        }
    }

    /// The bounds of `op`'s results, which are laid out as `layout`.
    #[inline]
    pub(super) fn of(op: &Op, dtype: DType, layout: &Layout) -> Self {
        // A result that might not fit may have wrapped to anything.
        let fits = |bounds: &Self| Self::of_dtype(dtype).contains(*bounds);
        Self::if_exact(op, dtype, layout).filter(fits).unwrap_or(Self::ANY)
    }

    #[inline]
    fn if_exact(op: &Op, dtype: DType, layout: &Layout) -> Option<Self> {
        let input = |position: usize| op.inputs[position].node.bounds();
        let zero = Self { low: 0, high: 0 };
        match op.primitive {
            _ if dtype.is_complex() => None,
            Primitive::Constant(scalar) => Some(Self::of_number(scalar.to_number())),
            Primitive::Iota if dtype.is_integer() => Some(Self::below(layout.len())),
            Primitive::Copy if op.inputs[0].dtype() == dtype => Some(input(0)),
            Primitive::Copy if dtype.is_integer() => Some(input(0).hull(zero)),
            Primitive::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Round | UnaryOp::Trunc) => {
                Some(input(0))
            }
            Primitive::Binary(BinaryOp::Minimum) => Some(input(0).combine(input(1), i128::min)),
            Primitive::Binary(BinaryOp::Maximum) => Some(input(0).combine(input(1), i128::max)),
            Primitive::Binary(op) if dtype.is_integer() => input(0).after_integer_op(op, input(1)),
            Primitive::Select => Some(input(1).hull(input(2))),
            Primitive::Window(_) => Some(input(0).hull(zero)),
            Primitive::Gather { .. } | Primitive::GatherAlong { .. } => Some(input(0)),
            Primitive::Assemble(_) | Primitive::Assign(_) => {
                (0..op.inputs.len()).map(input).reduce(Self::hull)
            }
            Primitive::Call { call: Call::Sort, output: Call::SORTED_POSITIONS }
            | Primitive::Call { call: Call::Selection(_), .. } => {
                Some(Self::below(op.inputs[0].layout().shape[LINE_AXIS]))
            }
            Primitive::Call { call: Call::Linalg(Linalg { solver: Solver::Lu, .. }), .. }
                if dtype == DType::I64 =>
            {
                Some(Self::below(layout.shape[1]))
            }
            Primitive::Call { call: Call::Search(_), .. } => {
                Some(Self::below(op.inputs[1].layout().len() + 1))
            }
            Primitive::Call { call: Call::Filter(kind), .. } => {
                let plane = op.inputs[0].layout().shape[1..].iter().product();
                match kind {
                    FilterKind::Rank { .. } => Some(Self::below(plane)),
                    FilterKind::Label(_) => Some(Self::below(plane + 1)),
                    FilterKind::Recurrence { .. } => None,
                }
            }
            Primitive::Call { call: Call::Sort, .. } | Primitive::Scatter(ScatterOp::Place) => {
                Some(input(0))
            }
            Primitive::Reduce { op: ReduceOp::ArgMin | ReduceOp::ArgMax, .. } => {
                let candidates = op.inputs[0].layout().len() / layout.len().max(1);
                Some(Self::below(candidates))
            }
            _ => None,
        }
    }

    fn after_integer_op(self, op: BinaryOp, rhs: Self) -> Option<Self> {
        let greatest_remainder = (rhs.low.abs().max(rhs.high.abs()) - 1).max(0);
        match op {
            BinaryOp::Add => Some(self.combine(rhs, i128::saturating_add)),
            BinaryOp::Sub => Some(self.combine(rhs, i128::saturating_sub)),
            BinaryOp::Mul => Some(self.combine(rhs, i128::saturating_mul)),
            BinaryOp::Div if rhs.low > 0 => Some(self.combine(rhs, i128::saturating_div)),
            BinaryOp::FloorDiv if rhs.low > 0 => Some(self.combine(rhs, i128::div_euclid)),
            BinaryOp::Rem if self.low < 0 => {
                Some(Self { low: -greatest_remainder, high: greatest_remainder })
            }
            BinaryOp::Rem | BinaryOp::RemEuclid => Some(Self { low: 0, high: greatest_remainder }),
            BinaryOp::BitAnd if rhs.low >= 0 => Some(Self { low: 0, high: rhs.high }),
            _ => None,
        }
    }

    /// The bounds of `f(a, b)`, for an `f` whose extremes lie at the corners.
    fn combine(self, rhs: Self, f: impl Fn(i128, i128) -> i128) -> Self {
        let [a, b, c, d] = [
            f(self.low, rhs.low),
            f(self.low, rhs.high),
            f(self.high, rhs.low),
            f(self.high, rhs.high),
        ];
        Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) }
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

/// Bounds that any thread may narrow. An end that is past the range of an `i64` is left open.
pub(super) struct SharedBounds {
    low: AtomicI64,
    high: AtomicI64,
}

impl SharedBounds {
    pub(super) fn get(&self, dtype: DType) -> Bounds {
        let (low, high) = (self.low.load(Relaxed), self.high.load(Relaxed));
        let limits = Bounds::of_dtype(dtype);
        Bounds {
            low: if low == i64::MIN { limits.low } else { limits.low.max(low.into()) },
            high: if high == i64::MAX { limits.high } else { limits.high.min(high.into()) },
        }
    }

    pub(super) fn narrow(&self, found: Bounds) {
        self.low.fetch_max(saturated(found.low), Relaxed);
        self.high.fetch_min(saturated(found.high), Relaxed);
    }
}

impl From<Bounds> for SharedBounds {
    fn from(Bounds { low, high }: Bounds) -> Self {
        Self { low: saturated(low).into(), high: saturated(high).into() }
    }
}

fn saturated(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
