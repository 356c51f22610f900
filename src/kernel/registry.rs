//! The dispatch table through which a back end finds the code for a kernel.

use rustc_hash::FxHashMap;

use super::{Filter, FilterKind, Instr, Kernel, Matmul, Skeleton, SparseMatmul};
use crate::{
    dtype::DType,
    error::{Error, Result},
};

/// The kind of hardware that a kernel runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// The host's processors.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}

/// One row of a device's kernel registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The operation: `map`, `gather`, `gradient`, `reduce`, `matmul`, `sparse_matmul`, `scan`, `sort`, `search`,
    /// `selection`, `scatter`, `fft`, `rank_filter`, `recurrence`, `label` or `linalg`.
    pub op: &'static str,
    /// The dtype that the operation works on.
    pub dtype: DType,
    /// The dtype of its indices, if it takes any.
    pub index_dtype: Option<DType>,
    /// Where it runs.
    pub target: Target,
}

/// The operations that have kernels of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Map,
    Gather,
    Gradient,
    Reduce,
    Matmul,
    SparseMatmul,
    Scan,
    Sort,
    Search,
    Selection,
    Scatter,
    Transform,
    RankFilter,
    Recurrence,
    Label,
    Linalg,
}

impl Operation {
    const ALL: [Self; 16] = [
        Self::Map,
        Self::Gather,
        Self::Gradient,
        Self::Reduce,
        Self::Matmul,
        Self::SparseMatmul,
        Self::Scan,
        Self::Sort,
        Self::Search,
        Self::Selection,
        Self::Scatter,
        Self::Transform,
        Self::RankFilter,
        Self::Recurrence,
        Self::Label,
        Self::Linalg,
    ];

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Gather => "gather",
            Self::Gradient => "gradient",
            Self::Reduce => "reduce",
            Self::Matmul => "matmul",
            Self::SparseMatmul => "sparse_matmul",
            Self::Scan => "scan",
            Self::Sort => "sort",
            Self::Search => "search",
            Self::Selection => "selection",
            Self::Scatter => "scatter",
            Self::Transform => "fft",
            Self::RankFilter => "rank_filter",
            Self::Recurrence => "recurrence",
            Self::Label => "label",
            Self::Linalg => "linalg",
        }
    }

    fn takes(self, dtype: DType, target: Target) -> bool {
        match self {
            Self::Map | Self::Gather | Self::Gradient | Self::Scatter => true,
            Self::Reduce | Self::Scan => !dtype.is_half(),
            Self::Sort | Self::Search | Self::Selection | Self::RankFilter => {
                !dtype.is_half() && !dtype.is_complex()
            }
            Self::Transform => dtype.is_complex(),
            Self::Label => dtype == DType::Bool,
            Self::Linalg | Self::Recurrence => dtype == dtype.inexact().widened(),
            Self::Matmul => Matmul::takes(dtype, target),
            Self::SparseMatmul => SparseMatmul::takes(dtype),
        }
    }

    fn index_dtypes(self) -> &'static [Option<DType>] {
        match self {
            Self::Gather | Self::Scatter | Self::SparseMatmul => {
                &[Some(DType::I32), Some(DType::I64)]
            }
            _ => &[None],
        }
    }
}

/// An operation, its dtype and its index dtype.
type Key = (Operation, DType, Option<DType>);

/// A back end's entry `E` for each operation, dtype and index dtype.
pub(crate) struct Registry<E> {
    target: Target,
    entries: FxHashMap<Key, E>,
}

impl<E> Registry<E> {
    /// Asks `entry` for each combination that the planner can produce.
    pub(crate) fn new(
        target: Target,
        entry: impl Fn(Operation, DType, Option<DType>) -> E,
    ) -> Self {
        let entries = keys(target).map(|key| (key, entry(key.0, key.1, key.2))).collect();
        Self { target, entries }
    }

    pub(crate) fn lookup(&self, kernel: &Kernel) -> Result<&E> {
        let key @ (operation, dtype, index_dtype) = kernel.key();
        self.entries.get(&key).ok_or_else(|| {
            let indices =
                index_dtype.map(|index| format!(" with {index} indices")).unwrap_or_default();
            Error::dtype(
                operation.name(),
                format!("no {:?} kernel takes {dtype}{indices}", self.target),
            )
        })
    }

    pub(crate) fn rows(&self) -> Vec<KernelInfo> {
        let row = |(operation, dtype, index_dtype): Key| KernelInfo {
            op: operation.name(),
            dtype,
            index_dtype,
            target: self.target,
        };
        keys(self.target).map(row).collect()
    }
}

fn keys(target: Target) -> impl Iterator<Item = Key> {
    Operation::ALL.into_iter().flat_map(move |operation| {
        let dtypes = DType::ALL.iter().filter(move |&&dtype| operation.takes(dtype, target));
        dtypes.flat_map(move |&dtype| {
            operation.index_dtypes().iter().map(move |&index| (operation, dtype, index))
        })
    })
}

impl Kernel {
    /// The registry row that serves this kernel.
    pub(crate) fn key(&self) -> Key {
        let result = self.expr.result_dtype();
        match &self.skeleton {
            Skeleton::Map | Skeleton::Stage(_) => {
                let gather = self.expr.instrs.iter().find_map(|&(instr, dtype)| match instr {
                    Instr::Gather(_, index) => {
                        Some((Operation::Gather, dtype, Some(self.expr.dtype(index))))
                    }
                    _ => None,
                });
                gather.unwrap_or((Operation::Map, result, None))
            }
            Skeleton::Gradient(gradient) => (Operation::Gradient, gradient.source_dtype, None),
            Skeleton::Reduce(_) => {
                let (.., operand) = self.expr.folds().next().expect("a reduction has a fold");
                (Operation::Reduce, self.expr.dtype(operand), None)
            }
            Skeleton::Transform(_) => {
                let (_, operand) = self.transforms().next().expect("it has a transform");
                (Operation::Transform, self.expr.dtype(operand).complex(), None)
            }
            &Skeleton::Filter(Filter { kind, dtype }) => match kind {
                FilterKind::Rank { .. } => (Operation::RankFilter, dtype, None),
                FilterKind::Recurrence { .. } => (Operation::Recurrence, dtype, None),
                FilterKind::Label(_) => (Operation::Label, dtype, None),
            },
            Skeleton::Linalg(_) => (Operation::Linalg, result, None),
            Skeleton::Scan(_) => (Operation::Scan, result, None),
            Skeleton::Sort(_) => (Operation::Sort, result, None),
            Skeleton::Search(_) => (Operation::Search, result, None),
            Skeleton::Selection(_) => (Operation::Selection, result, None),
            Skeleton::Scatter(_) => {
                (Operation::Scatter, result, Some(self.expr.dtype(self.expr.results[1])))
            }
            Skeleton::Matmul(matmul) => (Operation::Matmul, matmul.dtype, None),
            Skeleton::SparseMatmul(product) => {
                (Operation::SparseMatmul, product.dtype, Some(product.index_dtype))
            }
        }
    }
}
