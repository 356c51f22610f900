//! Dividing by the gaps between eigenvalues or singular values, which may be zero.
//!
//! The derivative through the vectors is a quotient by such a gap. Where the function is smooth, the numerator
//! vanishes with the gap, and l'Hôpital's rule gives the limit. For that the values are moved along a *probe*, which
//! parts them from one another and from zero, and [`Pullback::slopes`] says how the vectors' cotangents follow.

use crate::{
    array::{Array, Keep},
    autodiff::Pullback,
    dtype::DType,
    error::Result,
};

/// How many roundings of its terms a numerator may be from what its slope foretells.
const ROUNDINGS: f64 = 16.0;

/// An array, and its slope along the probe.
#[derive(Clone)]
pub(super) struct Sloped {
    pub value: Array,
    /// `None` if it is zero.
    slope: Option<Array>,
}

impl Sloped {
    /// Applies a linear function.
    pub(super) fn map(&self, function: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        Ok(Self {
            value: function(&self.value)?,
            slope: self.slope.as_ref().map(function).transpose()?,
        })
    }

    /// Applies a linear function of two.
    pub(super) fn join(&self, other: &Self, function: impl Fn(&Array, &Array) -> Array) -> Self {
        let slopes = self.slope.as_ref().zip(other.slope.as_ref());
        Self {
            value: function(&self.value, &other.value),
            slope: slopes.map(|(a, b)| function(a, b)),
        }
    }
}

/// The distance from 1 to the next number of this dtype.
pub(super) fn epsilon(dtype: DType) -> f64 {
    if dtype.real() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// The values of a decomposition, in its rule.
pub(super) struct Spectrum {
    /// As rows.
    pub values: Sloped,
    /// The cotangent of each array of vectors.
    pub cotangents: Vec<Sloped>,
    /// The greatest magnitude among each matrix's values, and among its cotangents.
    reach: [Array; 2],
}

impl Spectrum {
    /// The rule has `count` arrays of vectors.
    pub(super) fn of(at: &Pullback<'_>, count: usize) -> Result<Self> {
        let values = at.output(0);
        let probe =
            (Array::positions(&values.device(), values.shape()[2])? + 1).cast(values.dtype());
        let probe = probe.broadcast_to(values.shape())?;
        let mut slopes = at.slopes(&probe)?.into_iter().flatten();
        let cotangent =
            |position| Sloped { value: at.cotangent_or_zeros(position), slope: slopes.next() };
        let cotangents = Vec::from_iter((1..=count).map(cotangent));

        let greatest = |stack: &Array| stack.detach().abs().max(Keep([1, 2]));
        let mut of_cotangents = greatest(&cotangents[0].value)?;
        for cotangent in &cotangents[1..] {
            of_cotangents = of_cotangents.maximum(greatest(&cotangent.value)?);
        }
        let reach = [greatest(&values)?, of_cotangents];
        Ok(Self { values: Sloped { value: values, slope: Some(probe) }, cotangents, reach })
    }

    /// Value `j` less value `i`, at row `i` and column `j`.
    pub(super) fn gaps(&self) -> Result<Sloped> {
        self.values.map(|row| Ok(row - row.t()))
    }

    /// `numerator / gap`, where the first is linear in the cotangents and the second in the values. It is 0 where the
    /// gap is that of a value from itself.
    ///
    /// A small gap gives the limit too, if that agrees with the quotient to within the quotient's own rounding.
    pub(super) fn quotient(&self, numerator: &Sloped, gap: &Sloped) -> Array {
        let (value, rate) =
            (&numerator.value, gap.slope.as_ref().expect("the values have a slope"));
        let limit = match &numerator.slope {
            Some(slope) => rate.equal(0).select(0, slope / rate.equal(0).select(1, rate)),
            None => value.zeros_like(),
        };
        let (epsilon, [of_values, of_cotangents]) = (epsilon(value.dtype()), &self.reach);
        let (width, foretold) = (gap.value.detach().abs(), limit.detach());
        let terms = of_cotangents + foretold.abs() * of_values;
        let rounding = terms * (ROUNDINGS * epsilon * (value.shape()[1] as f64).sqrt());
        let agrees = (value.detach() - gap.value.detach() * foretold).abs().less_equal(rounding);
        let takes_limit = width.equal(0) | (width.less_equal(of_values * epsilon.sqrt()) & agrees);
        takes_limit.select(limit, value / takes_limit.select(1, &gap.value))
    }
}
