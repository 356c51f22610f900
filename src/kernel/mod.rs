//! The back-end-neutral description of one launch, and the trait that back ends implement.
//!
//! A [`Kernel`] is a hand-written loop, its [`Skeleton`], around an [`Expr`]. The expression is
//! all that is compiled. Lengths and strides lie beside it, and addresses and scalars come with each run.
//!
//! A *launch* runs one kernel, or several [maps](Skeleton::Map) that do not depend on one another,
//! such as the interior and the walls of a grid, or the [stages](Stage) of several time steps. On a GPU those
//! are one call of the driver.

mod access;
mod backend;
mod expr;
mod filter;
mod hardware;
mod linalg;
mod op;
mod op_table;
mod registry;
mod search;
pub(crate) mod segments;
mod simplify;
mod sparse;
mod stage;
mod summary;
mod transform;

use std::ops::Range;

use smallvec::SmallVec;

pub(crate) use access::{Access, Boundary, Edge, Extent};
pub(crate) use backend::{Address, Arguments, Backend, Executable, Part, Prepared};
pub(crate) use expr::{Expr, Instr, Value};
pub use filter::Connectivity;
pub(crate) use filter::{Filter, FilterKind};
pub(crate) use hardware::Hardware;
pub(crate) use linalg::{Failure, Linalg, Solver};
pub use op::{BinaryOp, UnaryOp};
pub(crate) use op::{HEADROOM, ReduceOp, ScatterOp};
pub(crate) use op_table::{binary_table, unary_table};
pub use registry::{KernelInfo, Target};
pub(crate) use registry::{Operation, Registry};
pub use search::Side;
pub(crate) use search::{Search, Selection};
pub(crate) use sparse::{MAX_PIECES, Pieces, SparseInput, SparseMatmul, TILE_ENTRIES, Tile};
pub(crate) use stage::{
    Blocking, GridAxis, MAX_GRID_LEN, MAX_GRID_RANK, ROW_ALIGNMENT, STAGE_WORDS, Stage, Stretch,
    Wavefront,
};
pub(crate) use summary::Summary;
pub(crate) use transform::{
    Fourier, MAX_CHAINED_LEN, Phase, Transform, chirp, root_of_unity, smooth_len,
};

use crate::{dtype::DType, layout::Shape};

/// The most 8-byte words that the accesses and scalars of a launch take, as counted by
/// [`Access::words`] and the scalars' sizes rounded up to whole words, with [`KERNEL_WORDS`] for
/// each kernel after the first. It leaves a skeleton 512 of CUDA's 4,096 parameter bytes.
pub(crate) const MAX_WORDS: usize = 448;
/// The words for the shape and the geometry of one more map in a launch.
pub(crate) const KERNEL_WORDS: usize = 16;
/// The most results of one kernel.
pub(crate) const MAX_RESULTS: usize = 32;
/// The most folds in one kernel.
pub(crate) const MAX_FOLDS: usize = 8;
/// The longest row that a [`Reduce`] can go over again once it has folded it.
pub(crate) const MAX_ROW: usize = 4096;

/// `expr` evaluated at every position of `shape`, inside `skeleton`.
///
/// Back ends may rely on these facts:
/// - `shape` has 1 to 8 axes, none of length 0. Axes are merged wherever every access allows,
///   and have length 1 only where the skeleton needs the axis or no other is left.
/// - Every access stays inside its buffer, gathers included: their indices have been checked.
/// - Result `i` is stored through `accesses[i]`, which has offset 0 and is dense and row-major
///   over `shape`, unless the skeleton says otherwise.
/// - No load reads a buffer that the launch writes, except as a [`Skeleton::Map`] allows.
#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub skeleton: Skeleton,
    pub expr: Expr,
    /// The iteration space.
    pub shape: Shape,
    /// The stores, then whatever the skeleton and the instructions name.
    pub accesses: Vec<Access>,
}

/// The loop around an expression.
#[derive(Clone, Debug)]
pub(crate) enum Skeleton {
    /// Stores each result at each position. An expression with an [`Instr::Gather`] makes this
    /// the registry's `gather`.
    ///
    /// A store may write part of an array. It then has any offset, and any strides, negative too.
    /// Those of the first store fall in size from axis to axis. Several stores may go to one array,
    /// such as one to each component of a vector field, but no element is stored twice in a launch.
    ///
    /// A map may work in place. A load from a buffer that its launch writes has no edges, and either
    /// has the address, access and element size of a store of the same kernel, or reads no element
    /// that the launch writes. It gives the values from before the launch.
    Map,
    Stage(Box<Stage>),
    Gradient(Gradient),
    Reduce(Reduce),
    Matmul(Matmul),
    SparseMatmul(SparseMatmul),
    /// The running fold along the lines of a [`LINE_AXIS`] kernel, each element included in its own
    /// result. The op is no search or mean. Sums are as accurate as pairwise ones, and the order of the
    /// fold depends on the shape and the dtype alone.
    Scan(ReduceOp),
    Sort(Sort),
    Search(Search),
    Selection(Selection),
    Scatter(Scatter),
    Transform(Transform),
    Filter(Filter),
    Linalg(Linalg),
}

/// The shape of a scan, a sort or a scatter is `[outer, len, inner]`, and it works along this axis.
/// It works on its expression's first result. That of a scan or a scatter is any expression, which
/// is called its *prologue*.
pub(crate) const LINE_AXIS: usize = 1;

/// Sorts each line of a [`LINE_AXIS`] kernel, whose dtype is neither a half type nor complex.
///
/// The sort is stable and rising. The two zeros are equal, and so are all NaNs, which come last.
/// Values keep their bits.
///
/// The stores are the values and then the positions, of which at least one is wanted. The expression
/// is one load, through the access after the stores, which has any strides and no edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sort {
    pub values: bool,
    /// Whether to store where in its line each value came from, as `I64`.
    pub positions: bool,
}

/// Writes the values of a [`LINE_AXIS`] kernel into an array that is already there, value `i` of
/// each line at index `i`. Time and scratch depend on the number of values, not on the array's size.
///
/// The array is row-major `[outer, n, inner]`. Its store has stride 0 along the lines, and the
/// axis of length `n` as its [`Access::extra`]. It is the only store.
///
/// The expression's second result is the index, an `I32` or `I64` that varies only along the lines.
/// It is in `-n..n`, and a negative one counts from the end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scatter {
    pub op: ScatterOp,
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

/// An expression with up to [`MAX_FOLDS`] [`Instr::Fold`]s, all over `axes`.
///
/// A value is *folded* if it cannot vary along `axes`: a fold, a scalar, an access with stride 0 and
/// no edge along them, or what is computed from those alone.
///
/// - A store with stride 0 along `axes` takes a folded result once for each fold. Along the other
///   axes it has any strides, and it has any offset. What lies between the folds and such a result is
///   the *epilogue*. It has no gather and no edge.
/// - Any other store is dense and row-major over the shape, and takes a result at each position.
/// - Folds are *siblings* if none of them is needed at each position. Otherwise a fold is used by
///   another's operand or by a store of the second kind, as in a softmax, and the kernel works on
///   *rows*: `axes` then end the shape, and span at most [`MAX_ROW`] positions.
///
/// The order of a fold may depend on its op and dtype and on three element counts alone: those of the
/// axes before, in and after `axes`. How these are split into axes, and what else the expression holds,
/// depend on fusion, which must never change a value. The folds of a kernel whose
/// [order shows](ReduceOp::order_shows) all have elements of one size.
#[derive(Clone, Debug)]
pub(crate) struct Reduce {
    /// Never empty. It ends the shape exactly when the input's fastest axis is reduced.
    pub axes: Range<usize>,
}

/// A map over `[batches.., m, n]` in which [`Instr::Head`]`(0)` is the matrix product.
///
/// `m` and `n` are at least 2, since a product with a vector is planned as a reduction.
/// The product's bits may not depend on the expression, nor on how the batches are split into axes.
#[derive(Clone, Debug)]
pub(crate) struct Matmul {
    /// That of both factors, which the target [takes](Matmul::takes). The sums and the product have it
    /// too, except that those of a half type are `F32`. Integers wrap.
    pub dtype: DType,
    /// Has stride 0 along `n`.
    pub lhs: Factor,
    /// Has stride 0 along `m`.
    pub rhs: Factor,
}

impl Matmul {
    /// Other factors are widened first. So are halves on the CPU, whose loops multiply in `F32`: a
    /// factor is then widened as it is computed, and only once for all of its products.
    pub(crate) fn takes(dtype: DType, target: Target) -> bool {
        use DType::*;
        matches!(dtype, F32 | F64 | C32 | C64 | I32 | I64)
            || dtype.is_half() && target == Target::Cuda
    }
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
    /// The dtype of each store.
    pub(crate) fn output_dtypes(&self) -> impl ExactSizeIterator<Item = DType> + '_ {
        let stores = match self.skeleton {
            Skeleton::Sort(sort) => usize::from(sort.values) + usize::from(sort.positions),
            Skeleton::Scatter(_) => 1,
            _ => self.expr.results.len(),
        };
        (0..stores).map(|store| match self.skeleton {
            Skeleton::Sort(sort) if store > 0 || !sort.values => DType::I64,
            Skeleton::Search(_) | Skeleton::Selection(_) => DType::I64,
            Skeleton::Linalg(linalg) => {
                linalg.outputs(self.expr.result_dtype(), [self.shape[1], self.shape[2]])[store].0
            }
            _ => self.expr.dtype(self.expr.results[store]),
        })
    }
}
