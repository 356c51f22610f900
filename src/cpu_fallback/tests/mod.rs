//! Kernels built by hand, checked against their meaning worked out one position at a time.

mod folds;
mod generated;
mod launches;
mod lines;
mod map;
mod matmul;
mod reduce;

use std::{slice, sync::LazyLock};

use super::{Cpu, address, block::take_digit, evaluator::Programs, jit, threads::Threads};
use crate::{
    dtype::{DType, Element, Scalar},
    kernel::{Access, Address, Arguments, Backend, Expr, Instr, Kernel, Prepared, Skeleton, Value},
    layout::{Layout, Shape},
};

/// The last has only the library's loops, so every case also compares generated code with them. The
/// first two generate it for the least and for the best target that the machine has.
static CPUS: LazyLock<[Cpu; 3]> = LazyLock::new(|| {
    let targets = jit::Target::available();
    [(1, targets.first()), (7, targets.last()), (2, None)]
        .map(|(threads, target)| Cpu::with(Threads::new(threads), Programs::new(target.copied())))
});

/// Seeded random numbers, by SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |x: u64, shift: u32, factor| (x ^ (x >> shift)).wrapping_mul(factor);
        let bits = mix(mix(self.0, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb);
        (bits ^ (bits >> 31)) as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Integers in `-50..50`, on which small sums and products are exact.
    fn values<T>(&mut self, len: usize, convert: impl Fn(i8) -> T) -> Vec<T> {
        (0..len).map(|_| convert(self.below(100) as i8 - 50)).collect()
    }

    /// A permuted, stepped, flipped or broadcast view, and the length of its buffer.
    fn view(&mut self, shape: Shape) -> (Layout, usize) {
        let mut order: Vec<_> = (0..shape.len()).rev().collect();
        if self.below(2) == 0 {
            order.swap(self.below(shape.len()), 0);
        }
        let (mut layout, mut len) = (Layout::constant(shape), 1);
        for axis in order {
            let step: isize = self.pick(&[1, 1, 1, 1, 1, -1, 2, 0]);
            layout.strides[axis] = step * len as isize;
            layout.offset -= layout.strides[axis].min(0) * (shape[axis] as isize - 1);
            len *= (shape[axis] * step.unsigned_abs()).max(1);
        }
        layout.offset += 3;
        (layout, len + 3)
    }
}

fn shape(lengths: &[usize]) -> Shape {
    lengths.iter().copied().collect()
}

/// Every position, in row-major order.
fn positions(shape: Shape) -> impl Iterator<Item = Shape> {
    (0..shape.iter().product()).map(move |mut index| {
        let mut position = shape;
        position.iter_mut().rev().for_each(|len| *len = take_digit(&mut index, *len));
        position
    })
}

/// The element that an access finds, after `along` steps of its extra axis; `None` is a zero.
fn locate(access: &Access, mut position: Shape, along: usize) -> Option<usize> {
    for edge in &access.edges {
        let shifted = edge.start + position[edge.axis] as isize;
        position[edge.axis] = edge.boundary.fold(shifted, edge.len)?;
    }
    let offset: isize = position.iter().zip(access.strides).map(|(&at, by)| at as isize * by).sum();
    let extra = access.extra.map_or(0, |extra| along as isize * extra.stride);
    Some((access.offset + offset + extra) as usize)
}

/// A kernel under construction, with its inputs.
struct Case {
    kernel: Kernel,
    buffers: Vec<Vec<u128>>,
    scalars: Vec<Scalar>,
    /// What the only output holds beforehand, if the kernel writes part of it.
    updated: Option<Vec<u8>>,
}

impl Case {
    fn new(shape: Shape, outputs: usize) -> Self {
        let accesses = vec![Access::from(&Layout::row_major(shape)); outputs];
        let (skeleton, expr) = (Skeleton::Map, Expr::default());
        let kernel = Kernel { skeleton, expr, shape, accesses };
        Self { kernel, buffers: vec![Vec::new(); outputs], scalars: Vec::new(), updated: None }
    }

    fn update<T: Element>(&mut self, store: Access, old: &[T]) {
        self.kernel.accesses[0] = store;
        self.updated = Some(bytemuck::cast_slice(old).to_vec());
    }

    fn input<T: Element>(&mut self, access: Access, values: &[T]) -> u16 {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let mut buffer = vec![0; bytes.len().div_ceil(16)];
        bytemuck::cast_slice_mut(&mut buffer)[..bytes.len()].copy_from_slice(bytes);
        self.buffers.push(buffer);
        self.kernel.accesses.push(access);
        self.buffers.len() as u16 - 1
    }

    fn load<T: Element>(&mut self, access: Access, values: &[T]) -> Value {
        let access = self.input(access, values);
        self.push(Instr::Load(access), T::DTYPE)
    }

    fn push(&mut self, instr: Instr, dtype: DType) -> Value {
        self.kernel.expr.push(instr, dtype)
    }

    fn scalar<T: Element>(&mut self, value: T) -> Value {
        self.scalars.push(Scalar::new(value));
        self.push(Instr::Scalar(self.scalars.len() as u16 - 1), T::DTYPE)
    }

    fn prepare(&self, cpu: &'static Cpu) -> Prepared {
        cpu.prepare(&[slice::from_ref(&self.kernel)]).unwrap().remove(0)
    }

    /// The bytes of each output, which must be the same on each CPU.
    fn run(&mut self, results: &[Value]) -> Outputs {
        self.kernel.expr.results = results.into();
        let [first, others @ ..] = CPUS.each_ref().map(|cpu| self.run_on(cpu));
        assert!(others.iter().all(|other| *other == first), "the CPUs differ on {:?}", self.kernel);
        Outputs(first)
    }

    fn run_on(&self, cpu: &'static Cpu) -> Vec<Vec<u8>> {
        const GUARD: u128 = u128::MAX / 3;
        let kernel = &self.kernel;
        let size = |(dtype, store): (DType, &Access)| {
            let stored = kernel.shape.iter().zip(store.strides).filter(|&(_, stride)| stride != 0);
            let len: usize = stored.map(|(len, _)| len).product();
            self.updated.as_ref().map_or(len * dtype.size(), Vec::len)
        };
        let sizes: Vec<_> = kernel.output_dtypes().zip(&kernel.accesses).map(size).collect();
        let prepared = self.prepare(cpu);
        let guarded = |bytes: usize| vec![GUARD; bytes.div_ceil(16) + 1];
        let mut outputs: Vec<_> = sizes.iter().copied().map(guarded).collect();
        if let Some(old) = &self.updated {
            bytemuck::cast_slice_mut(&mut outputs[0])[..old.len()].copy_from_slice(old);
        }
        let mut scratch = guarded(prepared.scratch_bytes);
        let start = |buffer: &mut Vec<u128>| address(buffer.as_mut_ptr().cast());
        let inputs = self.buffers[sizes.len()..].iter().map(|input| address(input.as_ptr().cast()));
        let addresses: Vec<Address> = outputs.iter_mut().map(start).chain(inputs).collect();
        let arguments = Arguments {
            addresses: &addresses,
            scalars: &self.scalars,
            scratch: start(&mut scratch),
        };
        // SAFETY: the tests make each access for its buffer.
        unsafe { prepared.executable.run(slice::from_ref(kernel), arguments) }.unwrap();
        assert!(outputs.iter().chain([&scratch]).all(|buffer| buffer.last() == Some(&GUARD)));
        let bytes = |(output, len): (&Vec<u128>, _)| bytemuck::cast_slice(output)[..len].to_vec();
        outputs.iter().zip(sizes).map(bytes).collect()
    }
}

struct Outputs(Vec<Vec<u8>>);

impl Outputs {
    fn get<T: bytemuck::Pod>(&self, output: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.0[output])
    }
}
