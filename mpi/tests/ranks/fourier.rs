//! A grid's transform agrees with that of one process, to rounding.

use arrayfuse::{Array, DType, Device};

use crate::{
    job::{Outcome, on_ranks},
    values::{every_cut, sample},
};

/// The error's norm, in units of the norm times the dtype's rounding error.
fn error(found: &Array, expected: &Array) -> Outcome<f64> {
    let epsilon = if found.dtype() == DType::C32 { f32::EPSILON.into() } else { f64::EPSILON };
    let norm = |x: Array| x.abs().square().sum(..)?.sqrt().item::<f64>();
    let found = found.to(&Device::cpu())?.cast(DType::C64);
    Ok(norm(found - expected)? / norm(expected.clone())? / epsilon)
}

#[test]
fn transforms_agree_with_one_process() {
    on_ranks(&[1, 2, 3, 4], |world| {
        // The shape, how many of its axes are the grid's, and the dtype.
        let cases: [(&[usize], usize, DType); 7] = [
            (&[210], 1, DType::C64),
            (&[13], 1, DType::F64),
            (&[10, 3], 1, DType::F32),
            (&[13, 10], 2, DType::C32),
            (&[2, 5, 2], 2, DType::F64),
            (&[7, 1], 2, DType::C64),
            (&[5, 6, 7], 3, DType::C64),
        ];
        for (shape, rank, dtype) in cases {
            let whole = sample(5, shape, dtype)?;
            let exact = whole.to(&Device::cpu())?.cast(DType::C64);
            for grid in every_cut(&world, &shape[..rank], &vec![true; rank])? {
                let spectrum = grid.fft(&grid.scatter(&whole)?)?;
                assert_eq!(spectrum.dtype(), whole.fft(0)?.dtype());
                let forward = error(&grid.gather(&spectrum)?, &exact.fft(0..rank)?)?;
                let back = error(&grid.gather(&grid.ifft(&spectrum)?)?, &exact)?;
                assert!(forward < 4.0 && back < 6.0, "{forward} and {back} on {grid:?}");
            }
        }
        Ok(())
    });
}
