//! Which of a kernel's accesses the generated code makes, and what for.

use crate::{
    dtype::DType,
    kernel::{Access, Instr, Kernel, Skeleton, Value},
};

/// What a kernel does with an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Store,
    Load,
    Gather(Value),
    Position,
    /// The skeleton reads it, as `expr.source`.
    Source,
}

/// The accesses that the generated struct holds.
pub(super) fn roles(kernel: &Kernel) -> impl Iterator<Item = (usize, DType, Role)> {
    let stores = kernel.output_dtypes().enumerate().map(|(i, dtype)| (i, dtype, Role::Store));
    let stores_results =
        matches!(kernel.skeleton, Skeleton::Map | Skeleton::Gradient(_) | Skeleton::Matmul(_));
    let stores = stores.filter(move |_| stores_results);
    let source = match &kernel.skeleton {
        Skeleton::Gradient(it) => Some((it.source, it.source_dtype, Role::Source)),
        _ => None,
    };
    let reads = kernel.expr.instrs.iter().filter_map(|&(instr, dtype)| match instr {
        Instr::Load(access) => Some((access.into(), dtype, Role::Load)),
        Instr::Gather(access, index) => Some((access.into(), dtype, Role::Gather(index))),
        Instr::Position(access) => Some((access.into(), dtype, Role::Position)),
        _ => None,
    });
    stores.chain(source).chain(reads)
}

/// The step along a row. A lone element counts as contiguous, so as to need no variant of its own.
pub(super) fn row_stride(kernel: &Kernel, access: &Access) -> isize {
    if kernel.shape[..] == [1] { 1 } else { access.strides[kernel.shape.len() - 1] }
}
