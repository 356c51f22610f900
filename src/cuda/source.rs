//! What a pass reads, where that is not just its launch's kernel: some of that kernel's results, or
//! an earlier pass's.

use bytemuck::Pod;
use smallvec::smallvec;

use super::{
    Machine,
    generate::{Call, Pass},
    map,
    parameters::{Buffer, Operand, Parameters, Pointer},
};
use crate::{
    dtype::{DType, Scalar},
    kernel::{Access, Expr, Instr, Kernel, Skeleton, Value},
    layout::{Layout, Shape},
};

/// A kernel that the back end has made, mostly over `[outer, len, inner]`. Its access 0 stands for its store.
#[derive(Clone)]
pub(super) struct Source {
    pub kernel: Kernel,
    /// What lies behind each of the kernel's accesses, and each of its scalars.
    buffers: Vec<Buffer>,
    scalars: Vec<Operand>,
}

impl Source {
    /// With no instructions yet.
    fn empty(skeleton: Skeleton, shape: Shape) -> Self {
        // These skeletons work out where their results go, and look at no strides for that.
        let accesses = vec![Access::from(&Layout::constant(shape))];
        let expr = Expr::default();
        let kernel = Kernel { skeleton, expr, shape, accesses };
        Self { kernel, buffers: vec![Buffer::Scratch], scalars: Vec::new() }
    }

    /// Some values of a launch's kernel, and only what they need. All is numbered afresh, so that
    /// the rest of the kernel makes no variants.
    pub(super) fn of(kernel: &Kernel, results: &[Value]) -> Self {
        Self::empty(kernel.skeleton.clone(), kernel.shape).computing(kernel, results)
    }

    /// A whole map, less what its stores do not need. Its first accesses are those stores.
    pub(super) fn with_stores(map: &Kernel) -> Self {
        let (mut source, stores) = (Self::empty(Skeleton::Map, map.shape), map.expr.results.len());
        source.kernel.accesses = map.accesses[..stores].to_vec();
        source.buffers = (0..stores).map(Buffer::Access).collect();
        source.computing(map, &map.expr.results)
    }

    fn computing(self, kernel: &Kernel, results: &[Value]) -> Self {
        let instrs = &kernel.expr.instrs;
        let mut needed = vec![false; instrs.len()];
        results.iter().for_each(|result| needed[result.index()] = true);
        for (position, (instr, _)) in instrs.iter().enumerate().rev() {
            if needed[position] {
                instr.operands().for_each(|operand| needed[operand.index()] = true);
            }
        }

        let mut source = self;
        let mut values = vec![Value(0); instrs.len()];
        for (position, &(instr, dtype)) in instrs.iter().enumerate().filter(|&(i, _)| needed[i]) {
            let instr = match instr.map_operands(|operand| values[operand.index()]) {
                instr @ (Instr::Load(old) | Instr::Gather(old, _) | Instr::Position(old)) => {
                    let access = kernel.accesses[usize::from(old)].clone();
                    instr.with_access(source.access(access, Buffer::Access(old.into())))
                }
                Instr::Scalar(old) => source.scalar(Operand::Passed(old.into())),
                instr => instr,
            };
            values[position] = source.kernel.expr.push(instr, dtype);
        }
        source.kernel.expr.results = results.iter().map(|result| values[result.index()]).collect();
        source
    }

    /// The array that starts at `first`.
    pub(super) fn new(
        skeleton: Skeleton,
        first: Pointer,
        dtype: DType,
        shape: [usize; 3],
        strides: [isize; 3],
    ) -> Self {
        let (shape, strides) = (shape.into_iter().collect(), strides.into_iter().collect());
        Self::load(skeleton, first, dtype, Layout { shape, strides, offset: 0 })
    }

    /// The row-major array of any rank that starts at `first`.
    pub(super) fn dense(skeleton: Skeleton, first: Pointer, dtype: DType, shape: Shape) -> Self {
        Self::load(skeleton, first, dtype, Layout::row_major(shape))
    }

    fn load(skeleton: Skeleton, first: Pointer, dtype: DType, layout: Layout) -> Self {
        let layout = Layout { offset: first.offset / dtype.size() as isize, ..layout };
        let mut source = Self::empty(skeleton, layout.shape);
        let load = Instr::Load(source.access(Access::from(&layout), first.buffer));
        source.kernel.expr.results = smallvec![source.kernel.expr.push(load, dtype)];
        source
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

    /// The skeleton's own value.
    pub(super) fn head(shape: Shape, dtype: DType) -> Self {
        let mut source = Self::empty(Skeleton::Map, shape);
        source.kernel.expr.results = smallvec![source.kernel.expr.push(Instr::Head(0), dtype)];
        source
    }

    /// One line of equal values.
    pub(super) fn filled(value: Scalar, len: usize) -> Self {
        let mut source = Self::empty(Skeleton::Map, [1, len, 1].into_iter().collect());
        source.kernel.expr.results = smallvec![source.constant(value)];
        source
    }

    fn access(&mut self, access: Access, buffer: Buffer) -> u16 {
        self.kernel.accesses.push(access);
        self.buffers.push(buffer);
        self.buffers.len() as u16 - 1
    }

    fn scalar(&mut self, operand: Operand) -> Instr {
        self.scalars.push(operand);
        Instr::Scalar(self.scalars.len() as u16 - 1)
    }

    /// Adds a scalar that is the same at every run.
    pub(super) fn constant(&mut self, value: Scalar) -> Value {
        let instr = self.scalar(Operand::Fixed(value));
        self.kernel.expr.push(instr, value.dtype())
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

    /// The pass that stores the result, row-major, from `first` on.
    pub(super) fn store(self, first: Pointer, machine: &Machine) -> Pass {
        self.stored_at(first).map(machine)
    }

    /// The map that does so.
    pub(super) fn stored_at(mut self, first: Pointer) -> Self {
        let offset = first.offset / self.dtype().size() as isize;
        let store = Access { offset, ..Access::from(&Layout::row_major(self.kernel.shape)) };
        (self.kernel.skeleton, self.kernel.accesses[0]) = (Skeleton::Map, store);
        self.buffers[0] = first.buffer;
        self
    }

    /// The pass of a source that is a map.
    pub(super) fn map(&self, machine: &Machine) -> Pass {
        self.feeding(map::thin(&self.kernel, machine))
    }

    /// Binds the accesses and the scalars of a pass that was made from this kernel.
    pub(super) fn feeding(&self, mut pass: Pass) -> Pass {
        self.bind(&mut pass.grid.parameters);
        pass
    }

    pub(super) fn bind(&self, parameters: &mut Parameters) {
        parameters.rebind(|access| self.buffers[access], |scalar| self.scalars[scalar]);
    }

    /// The most words that its accesses and scalars take among a pass's parameters.
    pub(super) fn words(&self) -> usize {
        let scalars = self.kernel.expr.scalars().map(|dtype| dtype.size().div_ceil(8));
        self.kernel.accesses.iter().map(Access::words).chain(scalars).sum()
    }
}
