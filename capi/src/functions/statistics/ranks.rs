//! The median, and the few greatest or least values.

use crate::{
    abi::output::Optional,
    functions::prelude::*,
    rules::{
        folds::read_parts,
        order::{UNSORTABLE, leading},
        runs::part,
    },
};

/// ArrayFire's limit on the `k` of `af_topk`.
const MAX_K: usize = 256;

export! {
    fn af_median(input: Array, dim: dim_t) -> (out: Array) {
        let dim = Dim::new(dim)?;
        check_median(&input)?;
        if input.dims()[dim] == 1 {
            return Ok(input);
        }
        Ok(median(&input, dim)?.cast(dtypes::promote(input.dtype(), DType::F32)))
    }

    fn af_median_all(input: Array) -> (real: f64, imag: Optional<f64>) {
        check_median(&input)?;
        read_parts(&median(&input.as_column()?, Dim(0))?)
    }

    /// Equal values keep their order, whether or not `order` asks for that.
    fn af_topk(input: Array, k: c_int, dim: c_int, order: af_topk_function) -> (values: Array, indices: Array) {
        let dims = input.dims();
        ensure!(!input.is_empty(), AF_ERR_ARG, "the array is empty");
        if input.len() == 1 {
            return Ok((input, Array::zeros(dims.shape(), DType::U32)?));
        }
        let first_long_dim = Dim::ALL.into_iter().find(|&dim| dims[dim] > 1);
        let dim = first_long_dim.filter(|_| dim == -1).map_or_else(|| Dim::new(dim), Ok)?;
        let most = dims[dim].min(MAX_K);
        ensure!((1..=most as c_int).contains(&k), AF_ERR_ARG, "k is {k}, not between 1 and {most}");
        ensure!(dim == Dim(0), AF_ERR_NOT_SUPPORTED, "only dim 0 is supported; reorder the array first");
        dtypes::allow(&input, &[DType::F16, DType::F32, DType::F64, DType::I32, DType::U32])?;
        let ascending = match order & !AF_TOPK_STABLE {
            AF_TOPK_MIN => true,
            AF_TOPK_MAX | AF_TOPK_DEFAULT => false,
            _ => fail!(AF_ERR_ARG, "{order} is no af_topk_function"),
        };
        let best = leading(&input, k as usize, ascending)?;
        Ok((input.take_along_axis(&best, dim.axis())?, best.cast(DType::U32)))
    }
}

fn check_median(input: &Array) -> Result<()> {
    ensure!(!input.is_empty(), AF_ERR_ARG, "the array is empty");
    dtypes::refuse(input, UNSORTABLE)?;
    dtypes::refuse(input, &[DType::Bool, DType::I64, DType::U64])
}

/// The median in f64, in which the mean of two narrower values is not rounded. NaN if any value is.
fn median(input: &Array, dim: Dim) -> Result<Array> {
    let (len, sorted) = (input.dims()[dim], input.sort(dim.axis())?);
    let at = |rank: usize| part(&sorted, dim, rank..=rank, 1).map(|value| value.cast(DType::F64));
    let (below, above, last) = (at((len - 1) / 2)?, at(len / 2)?, at(len - 1)?);
    let middle = if len % 2 == 1 { below } else { midpoint(&below, &above) };
    Ok(last.is_nan().select(&last, middle))
}

/// Halving first would round the least numbers away, and adding first overflows the greatest.
fn midpoint(a: &Array, b: &Array) -> Array {
    let sum = a + b;
    sum.is_infinite().select(a * 0.5 + b * 0.5, sum * 0.5)
}
