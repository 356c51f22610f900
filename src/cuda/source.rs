//! What the passes of scans and sorts read: an operand of the kernel, or an earlier pass's result.

use bytemuck::Pod;
use smallvec::{SmallVec, smallvec};

use super::{
    arguments::{Buffer, Pointer},
    generate::{Call, Pass},
};
use crate::{
    dtype::DType,
    kernel::{Access, Expr, Instr, Kernel, Skeleton},
    layout::{Layout, Shape},
};

/// A kernel over `[outer, len, inner]` whose one load, through access 1, is from `buffer`.
#[derive(Clone)]
pub(super) struct Source {
    pub kernel: Kernel,
    buffer: Buffer,
}

impl Source {
    pub(super) fn of(kernel: &Kernel) -> Self {
        Self { kernel: kernel.clone(), buffer: Buffer::Access(1) }
    }

    /// The array that starts at `first`.
    pub(super) fn new(
        skeleton: Skeleton,
        first: Pointer,
        dtype: DType,
        shape: [usize; 3],
        strides: [isize; 3],
    ) -> Self {
        let shape: Shape = shape.into_iter().collect();
        // These skeletons work out where their results go, and look at no strides for that.
        let store = Access::from(&Layout::constant(shape));
        let offset = first.offset / dtype.size() as isize;
        let load = Access { offset, strides: strides.into_iter().collect(), ..store.clone() };
        let mut expr = Expr::default();
        expr.results = smallvec![expr.push(Instr::Load(1), dtype)];
        let accesses = vec![store, load];
        let kernel = Kernel { skeleton, expr, shape, accesses, scalars: SmallVec::new() };
        Self { kernel, buffer: first.buffer }
    }

    pub(super) fn row_major(
        skeleton: Skeleton,
        first: Pointer,
        dtype: DType,
        shape: [usize; 3],
    ) -> Self {
        let strides = [shape[1] * shape[2], shape[2], 1].map(|stride| stride as isize);
        Self::new(skeleton, first, dtype, shape, strides)
    }

    pub(super) fn shape(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.kernel.shape[axis])
    }

    pub(super) fn dtype(&self) -> DType {
        self.kernel.expr.result_dtype()
    }

    pub(super) fn pass(&self, call: Call<'_, impl Pod>) -> Pass {
        self.feeding(call.around(&self.kernel))
    }

    /// Aims the load of a pass that was made from this kernel.
    pub(super) fn feeding(&self, mut pass: Pass) -> Pass {
        pass.launch.arguments.redirect(Buffer::Access(1), self.buffer);
        pass
    }
}
