//! Values with optional weights, and their moments. All are computed in double precision.

use crate::{
    abi::param::Param,
    functions::prelude::*,
    rules::{
        folds::Over,
        scaling::{Scale, widest},
    },
};

/// What a variance is divided by. Functions differ in what the default means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bias {
    Default,
    /// One less than the count.
    Sample,
    /// The count.
    Population,
}

impl Bias {
    /// ArrayFire's older functions read their flag this way round.
    pub fn from_flag(is_biased: bool) -> Self {
        if is_biased { Self::Sample } else { Self::Population }
    }

    pub fn or_sample(self) -> Self {
        if self == Self::Default { Self::Sample } else { self }
    }

    /// How much is taken off the count.
    pub fn correction(self) -> usize {
        usize::from(self == Self::Sample)
    }
}

impl Param for Bias {
    type C = af_var_bias;

    unsafe fn accept(bias: af_var_bias, (): ()) -> Result<Self> {
        Ok(match bias {
            AF_VARIANCE_DEFAULT => Self::Default,
            AF_VARIANCE_SAMPLE => Self::Sample,
            AF_VARIANCE_POPULATION => Self::Population,
            _ => fail!(AF_ERR_ARG, "{bias} is no af_var_bias"),
        })
    }
}

/// The dtype of a moment of values of `dtype`.
pub fn moment_dtype(dtype: DType) -> DType {
    match dtype {
        DType::I64 | DType::U64 => DType::F64,
        inexact if dtypes::is_inexact(inexact) => inexact,
        _ => DType::F32,
    }
}

/// f16 values as f32, for the functions whose results are never f16.
pub fn at_least_single(values: Array) -> Array {
    if values.dtype() == DType::F16 { values.cast(DType::F32) } else { values }
}

pub struct Sample {
    values: Array,
    /// As many as there are values.
    weights: Option<Array>,
    over: Over,
}

impl Sample {
    pub fn along(values: Array, dim: dim_t) -> Result<Self> {
        Ok(Self { values, weights: None, over: Over::Dim(Dim::new(dim)?) })
    }

    pub fn whole(values: Array) -> Self {
        Self { values: at_least_single(values), weights: None, over: Over::Everything }
    }

    /// Dims of length 1 stretch. Over a whole array, only the number of weights need agree.
    pub fn weighted(self, weights: &Array) -> Result<Self> {
        let dims = self.values.dims();
        let weights = match (check_weights(weights)?, self.over) {
            (weights, Over::Everything) if weights.len() == dims.elements() => {
                weights.with_dims(dims)?
            }
            (weights, _) => weights.broadcast_to(dims.shape()).or_else(|_| {
                fail!(AF_ERR_ARG, "weights of {} do not fit values of {dims}", weights.dims())
            })?,
        };
        Ok(Self { weights: Some(weights), ..self })
    }

    /// For the variances along a dim, an empty array of weights stands for none.
    pub fn weighted_unless_empty(self, weights: &Array) -> Result<Self> {
        if check_weights(weights)?.is_empty() { Ok(self) } else { self.weighted(weights) }
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The mean. As in ArrayFire, it is 0 where nothing has any weight.
    pub fn mean(&self) -> Result<Array> {
        self.finish(|| match &self.weights {
            None if self.values.is_empty() => Ok(self.values.sum(self.over.axes())?),
            None => Ok(self.values.mean(self.over.axes())?),
            Some(weights) => {
                let scaled = Weighted::new(&self.values, weights, self.over)?;
                Ok(scaled.value_scale.undo(scaled.mean()?))
            }
        })
    }

    /// The mean of `|x - mean|²`. It has the dtype of the mean, even if that is complex.
    pub fn variance(&self, bias: Bias) -> Result<Array> {
        self.finish(|| {
            let Some(weights) = &self.weights else {
                return Ok(self.values.var(self.over.axes(), bias.correction())?);
            };
            Weighted::new(&self.values, weights, self.over)?.variance(bias)
        })
    }

    /// The standard deviation, which takes no weights.
    pub fn deviation(&self, bias: Bias) -> Result<Array> {
        self.finish(|| Ok(self.values.std(self.over.axes(), bias.correction())?))
    }

    /// `moment` in the dtype of the result. Along a dim, an empty array gives itself.
    fn finish(&self, moment: impl FnOnce() -> Result<Array>) -> Result<Array> {
        match self.over {
            Over::Dim(_) if self.values.is_empty() => Ok(self.values.clone()),
            _ => Ok(moment()?.cast(moment_dtype(self.values.dtype()))),
        }
    }
}

/// Values and weights, each with a scale under which their products stay in range.
struct Weighted<'a> {
    values: &'a Array,
    weights: &'a Array,
    value_scale: Scale,
    weight_scale: Scale,
    over: Over,
}

impl<'a> Weighted<'a> {
    fn new(values: &'a Array, weights: &'a Array, over: Over) -> Result<Self> {
        let value_scale = Scale::of(&weights.equal(0).select(false, values), over)?;
        Ok(Self { values, weights, value_scale, weight_scale: Scale::of(weights, over)?, over })
    }

    /// The mean of the scaled values.
    fn mean(&self) -> Result<Array> {
        let weight = self.total(self.weights())?;
        Ok(weight.equal(0).select(0, self.total(self.values() * self.weights())? / &weight))
    }

    fn variance(&self, bias: Bias) -> Result<Array> {
        let deviations = self.values() - self.mean()?;
        let squares = (&deviations * self.weights() * deviations.conj()).real();
        let correction = self.weight_scale.apply(&Array::scalar(bias.correction() as f64));
        let variance = self.total(squares)? / (self.total(self.weights())? - correction);
        Ok(self.value_scale.times(&self.value_scale).undo(variance))
    }

    fn values(&self) -> Array {
        // A value with no weight had no say in the scale, and so could overflow under it. A NaN
        // still counts.
        let values = widest(self.values);
        self.value_scale.apply(&self.weights.equal(0).select(&values * 0.0, &values))
    }

    fn weights(&self) -> Array {
        self.weight_scale.apply(self.weights)
    }

    fn total(&self, terms: Array) -> Result<Array> {
        Ok(terms.sum(self.over.axes())?)
    }
}

fn check_weights(weights: &Array) -> Result<&Array> {
    let dtype = weights.dtype();
    ensure!(
        matches!(dtype, DType::F32 | DType::F64),
        AF_ERR_ARG,
        "the weights are {}, not f32 or f64",
        dtypes::name(dtype)
    );
    Ok(weights)
}
