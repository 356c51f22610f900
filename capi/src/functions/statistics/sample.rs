//! Values with optional weights, and their moments. All are computed in double precision.

use crate::{abi::param::Param, functions::prelude::*, rules::folds::Over};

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
            Some(weights) => self.weighted_mean(weights),
        })
    }

    /// The mean of `|x - mean|²`. It has the dtype of the mean, even if that is complex.
    pub fn variance(&self, bias: Bias) -> Result<Array> {
        self.finish(|| {
            let Some(weights) = &self.weights else {
                return Ok(self.values.var(self.over.axes(), bias.correction())?);
            };
            let deviations = widest(&self.values) - self.weighted_mean(weights)?;
            let squares = (&deviations * deviations.conj()).real();
            let divisor = self.total(widest(weights))? - bias.correction();
            Ok(self.total(squares * weights)? / divisor)
        })
    }

    /// The standard deviation, which takes no weights.
    pub fn deviation(&self, bias: Bias) -> Result<Array> {
        self.finish(|| Ok(self.values.std(self.over.axes(), bias.correction())?))
    }

    fn weighted_mean(&self, weights: &Array) -> Result<Array> {
        let weight = self.total(widest(weights))?;
        Ok(weight.equal(0).select(0, self.total(widest(&self.values) * weights)? / &weight))
    }

    fn total(&self, terms: Array) -> Result<Array> {
        Ok(terms.sum(self.over.axes())?)
    }

    /// `moment` in the dtype of the result. Along a dim, an empty array gives itself.
    fn finish(&self, moment: impl FnOnce() -> Result<Array>) -> Result<Array> {
        match self.over {
            Over::Dim(_) if self.values.is_empty() => Ok(self.values.clone()),
            _ => Ok(moment()?.cast(moment_dtype(self.values.dtype()))),
        }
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

/// A new lazy cast each time, so that two passes share the narrow array and not a wide copy.
pub fn widest(values: &Array) -> Array {
    values.cast(dtypes::promote(values.dtype(), DType::F64))
}
