//! Gaussian weights, and the filters that smooth an image but keep its edges.

mod bilateral;
mod diffusion;
mod mean_shift;

pub use bilateral::*;
pub use diffusion::*;
pub use mean_shift::*;

use crate::{functions::prelude::*, rules::filters::gaussian};

export! {
    fn af_gaussian_kernel(rows: c_int, cols: c_int, sigma_r: f64, sigma_c: f64) -> (out: Array) {
        let dims = Dims::checked(&[rows.into(), cols.into()])?;
        if dims.elements() == 0 {
            return Ok(Array::zeros(dims.shape(), DType::F32)?);
        }
        let along = |dim, sigma| {
            let len = dims[dim];
            gaussian(len, (len - 1) as f64 / 2.0, sigma)?.with_dims(Dims::SCALAR.with(dim, len))
        };
        Ok((along(Dim(0), sigma_r)? * along(Dim(1), sigma_c)?).cast(DType::F32))
    }
}
