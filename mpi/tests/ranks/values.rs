//! Arrays that every rank can make alike, and comparing them.

use arrayfuse::{Array, DType, Device, Rng, raw};
use arrayfuse_mpi::{Grid, World};

use crate::job::Outcome;

/// Evaluated values that depend on the seed alone. Integers are from 0 to 99.
pub fn sample(seed: usize, shape: &[usize], dtype: DType) -> Outcome<Array> {
    let on_cpu = Device::cpu().scope(|| -> Outcome<Array> {
        let mut rng = Rng::new(seed as u64);
        let real = rng.uniform(shape, DType::F64)?;
        Ok(match dtype {
            DType::Bool => real.less(0.5),
            _ if dtype.is_integer() => (100.0 * real).cast(dtype),
            _ if dtype.is_complex() => {
                Array::complex(real, rng.normal(shape, DType::F64)?).cast(dtype)
            }
            _ => (real - 0.5).cast(dtype),
        })
    })?;
    Ok(raw::from_bytes(&raw::to_bytes(&on_cpu)?, shape, dtype)?)
}

#[track_caller]
pub fn assert_same_bits(found: &Array, expected: &Array, case: impl std::fmt::Debug) {
    assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()), "{case:?}");
    let is_same = raw::to_bytes(found).unwrap() == raw::to_bytes(expected).unwrap();
    assert!(is_same, "{case:?}: found\n{found}\nexpected\n{expected}");
}

/// A grid for each way to cut `shape` among the ranks.
pub fn every_cut(world: &World, shape: &[usize], periodic: &[bool]) -> Outcome<Vec<Grid>> {
    let mut cuts = vec![vec![]];
    for &len in shape {
        let longer = |cut: Vec<usize>| (1..=len.min(4)).map(move |n| [&cut[..], &[n]].concat());
        cuts = cuts.into_iter().flat_map(longer).collect();
    }
    cuts.retain(|cut| cut.iter().product::<usize>() == world.size());
    assert!(!cuts.is_empty(), "{shape:?} cannot be cut");
    cuts.iter().map(|cut| Ok(Grid::with_blocks(world, shape, periodic, cut)?)).collect()
}

/// This rank's block of an array that is larger than the grid by `extra` along each of its axes.
pub fn own_part(grid: &Grid, whole: &Array, extra: usize) -> Outcome<Array> {
    let range = |(&start, &len): (&usize, &usize)| (start..start + len + extra).into();
    Ok(whole.slice(Vec::from_iter(grid.offset().iter().zip(grid.local_shape()).map(range)))?)
}
