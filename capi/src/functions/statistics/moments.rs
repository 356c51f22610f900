//! Means, variances, covariance and correlation.

use super::sample::{Bias, Sample, at_least_single, moment_dtype};
use crate::{
    abi::output::Optional,
    functions::prelude::*,
    rules::{
        folds::{Over, read_parts},
        scaling::Scale,
    },
};

/// ArrayFire has no standard deviation, covariance or correlation for these.
const HALF_AND_COMPLEX: &[DType] = &[DType::F16, DType::C32, DType::C64];

export! {
    fn af_mean(input: Array, dim: dim_t) -> (out: Array) {
        Sample::along(input, dim)?.mean()
    }

    fn af_mean_weighted(input: Array, weights: Array, dim: dim_t) -> (out: Array) {
        Sample::along(input, dim)?.weighted(&weights)?.mean()
    }

    fn af_var(input: Array, is_biased: bool, dim: dim_t) -> (out: Array) {
        Sample::along(input, dim)?.variance(Bias::from_flag(is_biased))
    }

    fn af_var_v2(input: Array, bias: Bias, dim: dim_t) -> (out: Array) {
        Sample::along(input, dim)?.variance(bias.or_sample())
    }

    fn af_var_weighted(input: Array, weights: Array, dim: dim_t) -> (out: Array) {
        let sample = Sample::along(at_least_single(input), dim)?;
        sample.weighted_unless_empty(&weights)?.variance(Bias::Population)
    }

    fn af_meanvar(input: Array, weights: Option<Array>, bias: Bias, dim: dim_t) -> (mean: Array, variance: Array) {
        let sample = weights.iter().try_fold(Sample::along(input, dim)?, Sample::weighted_unless_empty)?;
        let bias = if sample.is_weighted() { bias } else { bias.or_sample() };
        Ok((sample.mean()?, sample.variance(bias)?))
    }

    fn af_stdev(input: Array, dim: dim_t) -> (out: Array) {
        deviation_along(&input, Bias::Population, dim)
    }

    fn af_stdev_v2(input: Array, bias: Bias, dim: dim_t) -> (out: Array) {
        deviation_along(&input, bias, dim)
    }

    fn af_cov(x: Array, y: Array, is_biased: bool) -> (out: Array) {
        covariance(&x, &y, Bias::from_flag(is_biased))
    }

    fn af_cov_v2(x: Array, y: Array, bias: Bias) -> (out: Array) {
        covariance(&x, &y, bias)
    }
}

/// Functions that give one number, as its real and imaginary parts.
macro_rules! numbers {
    ($($name:ident($($param:ident: $ty:ty),*) => $result:expr;)*) => {export! {$(
        fn $name($($param: $ty),*) -> (real: f64, imag: Optional<f64>) {
            read_parts(&$result?)
        }
    )*}};
}

numbers! {
    af_mean_all(input: Array) => Sample::whole(input).mean();
    af_mean_all_weighted(input: Array, weights: Array) => Sample::whole(input).weighted(&weights)?.mean();
    af_var_all(input: Array, is_biased: bool) => Sample::whole(input).variance(Bias::from_flag(is_biased));
    af_var_all_v2(input: Array, bias: Bias) => Sample::whole(input).variance(bias);
    af_var_all_weighted(input: Array, weights: Array) =>
        Sample::whole(input).weighted(&weights)?.variance(Bias::Population);
    af_stdev_all(input: Array) => deviation_of_all(input, Bias::Population);
    af_stdev_all_v2(input: Array, bias: Bias) => deviation_of_all(input, bias);
    af_corrcoef(x: Array, y: Array) => correlation(&x, &y);
}

fn deviation_along(input: &Array, bias: Bias, dim: dim_t) -> Result<Array> {
    let sample = Sample::along(input.clone(), dim)?;
    dtypes::refuse(input, HALF_AND_COMPLEX)?;
    sample.deviation(bias)
}

fn deviation_of_all(input: Array, bias: Bias) -> Result<Array> {
    dtypes::refuse(&input, HALF_AND_COMPLEX)?;
    Sample::whole(input).deviation(bias)
}

/// One result for each column.
fn covariance(x: &Array, y: &Array, bias: Bias) -> Result<Array> {
    ensure!(x.dims().ndims() <= 2, AF_ERR_ARG, "{} has more than two dims", x.dims());
    check_pair(x, y)?;
    dtypes::refuse(x, &[DType::Bool])?;
    if x.is_empty() {
        return Ok(x.clone());
    }
    let (dtype, divisor) = (moment_dtype(x.dtype()), x.dims()[Dim(0)] - bias.correction());
    let (x, y) = (Centred::new(x, Over::Dim(Dim(0)))?, Centred::new(y, Over::Dim(Dim(0)))?);
    Ok(x.scale.times(&y.scale).undo(x.times(&y)? / divisor).cast(dtype))
}

fn correlation(x: &Array, y: &Array) -> Result<Array> {
    check_pair(x, y)?;
    let dtype = moment_dtype(x.dtype());
    let (x, y) = (Centred::new(x, Over::Everything)?, Centred::new(y, Over::Everything)?);
    let spread = |values: &Centred| values.times(values).map(|sum| sum.sqrt());
    Ok((x.times(&y)? / (spread(&x)? * spread(&y)?)).cast(dtype))
}

fn check_pair(x: &Array, y: &Array) -> Result<()> {
    let describe = |array: &Array| format!("{} {}", dtypes::name(array.dtype()), array.dims());
    ensure!(
        (x.dtype(), x.dims()) == (y.dtype(), y.dims()),
        AF_ERR_ARG,
        "x is {}, but y is {}",
        describe(x),
        describe(y)
    );
    dtypes::refuse(x, HALF_AND_COMPLEX)
}

/// Lines of values, each with its scale and the mean of its scaled values.
struct Centred<'a> {
    values: &'a Array,
    scale: Scale,
    mean: Array,
    over: Over,
}

impl<'a> Centred<'a> {
    fn new(values: &'a Array, over: Over) -> Result<Self> {
        let scale = Scale::of(values, over)?;
        Ok(Self { values, mean: scale.apply(values).mean(over.axes())?, scale, over })
    }

    /// The sums of the products of two arrays' scaled deviations.
    fn times(&self, other: &Centred) -> Result<Array> {
        let [ours, theirs] = [self, other].map(|side| side.scale.apply(side.values) - &side.mean);
        Ok((ours * theirs).sum(self.over.axes())?)
    }
}
