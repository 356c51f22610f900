//! Which of a kernel's accesses the generated code makes, and what for.

use crate::{
    dtype::DType,
    kernel::{Access, Instr, Kernel, Skeleton, Value},
};

/// What a kernel does with an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::cuda) enum Role {
    Store,
    /// A store of a reduction's epilogue, which is made once for each fold.
    FoldedStore,
    Load,
    Gather(Value),
    Position,
    /// The skeleton reads it, as `expr.source`.
    Source,
}

/// The accesses that the generated struct holds.
pub(in crate::cuda) fn roles(kernel: &Kernel) -> impl Iterator<Item = (usize, DType, Role)> {
    let stores =
        kernel.output_dtypes().enumerate().filter_map(|(i, dtype)| match &kernel.skeleton {
            Skeleton::Scan(_) | Skeleton::Sort(_) | Skeleton::Scatter(_) => None,
            Skeleton::Search(_) | Skeleton::Selection(_) | Skeleton::Linalg(_) => None,
            // A phase before a transform. The last one is a map.
            Skeleton::Transform(_) => None,
            Skeleton::Reduce(reduce) if kernel.accesses[i].is_constant_along(&reduce.axes) => {
                Some((i, dtype, Role::FoldedStore))
            }
            _ => Some((i, dtype, Role::Store)),
        });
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

/// The tile buffers that a kernel uses, in the order in which its accesses first name them. A buffer's
/// position here is its *slot*.
pub(super) fn tile_buffers(kernel: &Kernel) -> Vec<u16> {
    let mut buffers = Vec::new();
    for buffer in kernel.accesses.iter().filter_map(|access| access.tile) {
        if !buffers.contains(&buffer) {
            buffers.push(buffer);
        }
    }
    buffers
}

/// The step along a row. A lone element counts as contiguous, so as to need no variant of its own.
pub(in crate::cuda) fn row_stride(kernel: &Kernel, access: &Access) -> isize {
    if kernel.shape[..] == [1] { 1 } else { access.strides[kernel.shape.len() - 1] }
}
