//! Kernels built by hand on random views, and run on CPUs with several counts of threads.

mod folds;
mod generated;
mod launches;
mod lines;
mod map;
mod matmul;
mod reduce;
mod rig;

use std::{slice, sync::LazyLock};

use super::{Cpu, evaluator::Programs, jit, threads::Threads};
use crate::{
    dtype::{DType, Element, Scalar},
    kernel::{
        Access, Instr, Kernel, Skeleton, Value,
        testing::{
            Rig, Sketch,
            reference::{Reference, locate, positions},
        },
    },
    layout::{Layout, Shape},
};

impl Rig for Cpu {
    /// So many also keep a buffer from starting on a cache line.
    const GUARD_BYTES: usize = 16;
}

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

/// A sketch, with the data that it runs on.
struct Case {
    kernel: Sketch,
    /// The bytes behind each access. Those of an output are empty, unless the kernel writes only part of it.
    buffers: Vec<Vec<u8>>,
    scalars: Vec<Scalar>,
}

impl Case {
    fn new(shape: Shape, outputs: usize) -> Self {
        let (kernel, buffers) = (Sketch::new(&shape, outputs), vec![Vec::new(); outputs]);
        Self { kernel, buffers, scalars: Vec::new() }
    }

    /// Sets what the first output holds beforehand.
    fn update<T: Element>(&mut self, old: &[T]) {
        self.buffers[0] = bytemuck::cast_slice(old).to_vec();
    }

    fn input<T: Element>(&mut self, access: Access, values: &[T]) -> u16 {
        self.buffers.push(bytemuck::cast_slice(values).to_vec());
        self.kernel.access(access)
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
        self.kernel.scalar(T::DTYPE)
    }

    /// The bytes of each output, which must be the same on each CPU.
    fn run(&mut self, results: &[Value]) -> Outputs {
        self.kernel.expr.results = results.into();
        let [first, others @ ..] =
            CPUS.each_ref().map(|cpu| cpu.run_on_bytes(&self.kernel, &self.buffers, &self.scalars));
        assert!(others.iter().all(|other| *other == first), "the CPUs differ on {:?}", self.kernel);
        Outputs(first)
    }

    /// What the reference makes of the kernel that was last run.
    fn expected(&self) -> Outputs {
        let Self { kernel, buffers, scalars } = self;
        Outputs(Reference { kernel, buffers, scalars }.outputs())
    }

    /// As `run`, and asserts that the outputs have the reference's values.
    fn check(&mut self, results: &[Value]) -> Outputs {
        let found = self.run(results);
        CPUS[0].assert_outputs(&self.kernel, &found.0, &self.expected().0);
        found
    }
}

/// Runs a launch on each CPU, with every access in a copy of `array`, and checks what that becomes.
fn check_in_place<T: Element>(launch: &[Kernel], scalars: &[Scalar], array: &[T]) {
    for cpu in &*CPUS {
        let arrays = vec![bytemuck::cast_slice(array).to_vec()];
        cpu.check_launch(
            launch,
            &cpu.prepare_launch(launch),
            arrays,
            |_, _| 0,
            &[scalars.to_vec()],
        );
    }
}

/// The values that an access finds in `buffer`, in row-major order.
fn gathered(access: &Access, shape: Shape, buffer: &[f32]) -> Vec<f32> {
    positions(shape).map(|at| locate(access, at, 0).map_or(0.0, |at| buffer[at as usize])).collect()
}

struct Outputs(Vec<Vec<u8>>);

impl Outputs {
    fn get<T: bytemuck::Pod>(&self, output: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.0[output])
    }
}
