//! First and second differences.

use crate::{functions::prelude::*, rules::runs::part};

export! {
    fn af_diff1(input: Array, dim: Dim) -> (out: Array) {
        stencil(&input, dim, |[before, after]| after - before)
    }

    fn af_diff2(input: Array, dim: Dim) -> (out: Array) {
        // Differences come first, since a sum of two large neighbours would overflow.
        stencil(&input, dim, |[before, here, after]| (after - here) + (before - here))
    }
}

/// Applies `formula` to every `WIDTH` neighbours along `dim`. For b8 the result says whether the
/// difference is other than 0.
fn stencil<const WIDTH: usize>(
    input: &Array,
    dim: Dim,
    formula: fn(&[Array; WIDTH]) -> Array,
) -> Result<Array> {
    let (len, dtype) = (input.dims()[dim], input.dtype());
    if len < WIDTH {
        return empty(dtype);
    }
    dtypes::refuse(input, &[DType::F16])?;
    let numbers = input.cast(if dtype == DType::Bool { DType::I8 } else { dtype });
    let mut neighbours = [(); WIDTH].map(|()| numbers.clone());
    for (first, shifted) in neighbours.iter_mut().enumerate() {
        *shifted = part(shifted, dim, first..=first + len - WIDTH, 1)?;
    }
    Ok(formula(&neighbours).cast(dtype))
}
