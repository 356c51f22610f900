//! Made-up inputs for a kernel, in buffers that have no byte to spare.

use num_complex::Complex64;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::values::{encode, rounded, value_of};
use crate::{
    dtype::{DType, Scalar},
    kernel::{Access, Instr, Kernel, Skeleton},
};

/// Turns random bits into a part of an element.
pub(crate) type Draw = fn(u64) -> f64;

pub(crate) fn small(bits: u64) -> f64 {
    (bits % 120) as f64
}

/// A number in `0..1` with all its digits, so that a sum shows its order.
pub(crate) fn fraction(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// The scalars of a launch: the whole numbers from `first` on.
pub(crate) fn scalars(launch: &[Kernel], first: i128) -> Vec<Scalar> {
    let dtypes = launch.iter().flat_map(|kernel| kernel.expr.scalars());
    dtypes.zip(first..).map(|(dtype, value)| Scalar::integer(value, dtype)).collect()
}

/// The dtype behind each access that is read.
fn read_dtypes(kernel: &Kernel) -> Vec<Option<DType>> {
    let mut dtypes = vec![None; kernel.accesses.len()];
    for &(instr, dtype) in &kernel.expr.instrs {
        if let Instr::Load(access) | Instr::Gather(access, _) = instr {
            dtypes[usize::from(access)] = Some(dtype);
        }
    }
    match &kernel.skeleton {
        Skeleton::Gradient(gradient) => dtypes[gradient.source] = Some(gradient.source_dtype),
        Skeleton::Matmul(matmul) => {
            [matmul.lhs, matmul.rhs].iter().for_each(|it| dtypes[it.access] = Some(matmul.dtype));
        }
        _ => {}
    }
    dtypes
}

/// The fewest elements that hold everything that an access can reach.
pub(crate) fn buffer_len(kernel: &Kernel, access: &Access) -> usize {
    let mut lens = kernel.shape;
    access.edges.iter().for_each(|edge| lens[edge.axis] = edge.len);
    let axes =
        lens.into_iter().zip(access.strides).chain(access.extra.map(|it| (it.len, it.stride)));
    access.offset as usize
        + axes.map(|(len, stride)| (len - 1) * stride.max(0) as usize).sum::<usize>()
        + 1
}

/// The elements behind each access. Those that a gather takes as indices are valid ones.
pub(crate) fn inputs(kernel: &Kernel, draw: Draw) -> Vec<Vec<Complex64>> {
    let indexed_len = |number: usize| {
        kernel.expr.instrs.iter().find_map(|&(instr, _)| {
            let Instr::Gather(access, index) = instr else { return None };
            let direct = kernel.expr.instrs[index.index()].0 == Instr::Load(number as u16);
            kernel.accesses[usize::from(access)].extra.filter(|_| direct).map(|it| it.len as u64)
        })
    };
    let buffer = |(number, dtype): (usize, Option<DType>)| {
        let Some(dtype) = dtype else { return Vec::new() };
        let bits = |i: usize| xxh3_64_with_seed(&i.to_le_bytes(), number as u64);
        let element = |i| match indexed_len(number) {
            Some(len) => ((bits(i) % (2 * len)) as f64 - len as f64).into(),
            None if dtype == DType::Bool => ((bits(i) & 1) as f64).into(),
            None => value_of(rounded(Complex64::new(draw(bits(i)), draw(bits(!i))), dtype)),
        };
        (0..buffer_len(kernel, &kernel.accesses[number])).map(element).collect()
    };
    read_dtypes(kernel).into_iter().enumerate().map(buffer).collect()
}

/// The bytes of the values behind each access.
pub(crate) fn encoded(kernel: &Kernel, values: &[Vec<Complex64>]) -> Vec<Vec<u8>> {
    let mut dtypes = read_dtypes(kernel);
    kernel.output_dtypes().enumerate().for_each(|(i, dtype)| dtypes[i] = Some(dtype));
    let bytes =
        |(values, dtype): (&Vec<_>, Option<_>)| dtype.map_or(Vec::new(), |it| encode(values, it));
    values.iter().zip(dtypes).map(bytes).collect()
}
