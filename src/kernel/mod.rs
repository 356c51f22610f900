//! The back-end-neutral description of one launch, and the trait that back ends implement.
//!
//! A [`Kernel`] is a hand-written loop, its [`Skeleton`], around an [`Expr`]. The expression is
//! all that is compiled. Lengths, strides and scalars lie beside it and are launch arguments.

mod access;
mod backend;
mod expr;
mod op;
mod registry;
pub(crate) mod segments;
mod simplify;

use std::{fmt, ops::Range};

use smallvec::SmallVec;

pub(crate) use access::{Access, Boundary, Edge, Extent};
pub(crate) use backend::{Address, Backend, Executable, Prepared};
pub(crate) use expr::{Expr, Instr, Value};
pub use op::{BinaryOp, UnaryOp};
pub(crate) use op::{HEADROOM, ReduceOp, ScatterOp};
pub use registry::{KernelInfo, Target};
pub(crate) use registry::{Operation, Registry};

use crate::{
    dtype::{DType, Scalar},
    layout::Shape,
};

/// The most 8-byte words that a kernel's accesses and scalars take, as counted by
/// [`Access::WORDS`], [`Edge::WORDS`] and the scalars' sizes rounded up to whole words.
/// It leaves a skeleton 512 of CUDA's 4,096 parameter bytes.
pub(crate) const MAX_WORDS: usize = 448;

/// One launch: `expr` evaluated at every position of `shape`, inside `skeleton`.
///
/// Back ends may rely on these facts:
/// - `shape` has 1 to 8 axes, none of length 0. Axes are merged wherever every access allows,
///   and have length 1 only where the skeleton needs the axis or no other is left.
/// - Every access stays inside its buffer, gathers included: their indices have been checked.
/// - Result `i` is stored through `accesses[i]`, which has offset 0 and is dense and row-major
///   over `shape` (for a reduction, over the kept axes, with stride 0 on the reduced ones).
///   The exceptions are a [`Scatter`], and a [`Skeleton::Map`] that writes part of an array.
#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub skeleton: Skeleton,
    pub expr: Expr,
    /// The iteration space.
    pub shape: Shape,
    /// The stores, then whatever the skeleton and the instructions name.
    pub accesses: Vec<Access>,
    pub scalars: SmallVec<[Scalar; 4]>,
}

/// The loop around an expression.
#[derive(Clone, Debug)]
pub(crate) enum Skeleton {
    /// Stores each result at each position. An expression with an [`Instr::Gather`] makes this
    /// the registry's `gather`.
    ///
    /// A map with one result may write part of an array. Its store then has any offset, and any
    /// strides, negative too, that fall in size from axis to axis. No load reads that array.
    Map,
    Gradient(Gradient),
    Reduce(Reduce),
    Matmul(Matmul),
    /// The running fold along the lines of a [`LINE_AXIS`] kernel, each element included in its own
    /// result. The op is no search or mean. Sums are as accurate as pairwise ones, and the order of the
    /// fold depends on the shape and the dtype alone.
    Scan(ReduceOp),
    Sort(Sort),
    Scatter(Scatter),
}

/// Scans, sorts and scatters fuse nothing. Their shape is `[outer, len, inner]`, and they work along
/// this axis. Their expression is one load, through access 1, which has any strides and no edges.
pub(crate) const LINE_AXIS: usize = 1;

/// Sorts each line of a [`LINE_AXIS`] kernel, whose dtype is neither a half type nor complex.
///
/// The sort is stable and rising. The two zeros are equal, and so are all NaNs, which come last.
/// Values keep their bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sort {
    /// Whether to store where in its line each value came from, as `I64`, instead of the value.
    pub positions: bool,
}

/// Writes the values of a [`LINE_AXIS`] kernel into an array that is already there, value `i` of
/// each line at index `i`. Time and scratch depend on the number of values, not on the array's size.
///
/// The array is row-major `[outer, n, inner]`. Its store has stride 0 along the lines, and the
/// axis of length `n` as its [`Access::extra`]. No load reads it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scatter {
    pub op: ScatterOp,
    /// An access with any stride along the lines, and 0 along the other axes.
    pub indices: usize,
    /// `I32` or `I64`. Indices are in `-n..n`, and a negative one counts from the end.
    pub index_dtype: DType,
}

/// A map in which [`Instr::Head`]`(i)` is the difference of the source along `axes[i]`.
///
/// That is `(x[i+1] - x[i-1]) * 0.5` inside, `x[1] - x[0]` and `x[n-1] - x[n-2]` at the ends,
/// with `x` first cast to `source_dtype.inexact()` and each step rounded to that dtype.
/// Where a difference overflows, each side is halved first instead. Complex numbers go part by part.
#[derive(Clone, Debug)]
pub(crate) struct Gradient {
    /// An access with any strides and no edges.
    pub source: usize,
    pub source_dtype: DType,
    /// One axis, or two that differ, in any order. Each has a length of at least 2.
    pub axes: SmallVec<[usize; 2]>,
}

/// Folds the expression's one result over `axes`.
///
/// The order of the fold may depend on the dtype and on three element counts alone: those of the
/// axes before, in and after `axes`. How these are split into axes, and what the expression is,
/// depend on fusion, which must never change a value.
#[derive(Clone, Debug)]
pub(crate) struct Reduce {
    pub op: ReduceOp,
    /// Never empty. It ends the shape exactly when the input's fastest axis is reduced.
    pub axes: Range<usize>,
}

/// A map over `[batches.., m, n]` in which [`Instr::Head`]`(0)` is the matrix product.
///
/// The product's bits may not depend on the expression, nor on how the batches are split into axes.
#[derive(Clone, Debug)]
pub(crate) struct Matmul {
    /// One of [`Matmul::DTYPES`], for both factors and the product. Integers wrap.
    pub dtype: DType,
    /// Has stride 0 along `n`.
    pub lhs: Factor,
    /// Has stride 0 along `m`.
    pub rhs: Factor,
}

impl Matmul {
    /// Products of other dtypes are widened to one of these.
    pub(crate) const DTYPES: [DType; 6] =
        [DType::F32, DType::F64, DType::C32, DType::C64, DType::I32, DType::I64];
}

/// One side of a matrix product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    /// An access with any strides (zero and negative too) and no edges. Its [`Access::extra`] is
    /// the contracted axis `k`, whose length is at least 1.
    pub access: usize,
    pub conjugate: bool,
}

impl Kernel {
    /// The dtype of each array that the kernel writes.
    pub(crate) fn output_dtypes(&self) -> impl Iterator<Item = DType> + '_ {
        self.expr.results.iter().map(|&result| match &self.skeleton {
            Skeleton::Reduce(reduce) => reduce.op.result_dtype(self.expr.dtype(result)),
            Skeleton::Sort(Sort { positions: true }) => DType::I64,
            _ => self.expr.dtype(result),
        })
    }
}

/// A one-line summary, such as `gradient F32 [344, 403], 7 operations`.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (operation, dtype, _) = self.key();
        let name = match &self.skeleton {
            Skeleton::Reduce(reduce) => reduce.op.name(),
            _ => operation.name(),
        };
        write!(f, "{name} {dtype} {:?}", self.shape)?;
        let computes = |(instr, _): &&(Instr, DType)| instr.operands().next().is_some();
        match self.expr.instrs.iter().filter(computes).count() {
            0 => Ok(()),
            1 => write!(f, ", 1 operation"),
            count => write!(f, ", {count} operations"),
        }
    }
}
