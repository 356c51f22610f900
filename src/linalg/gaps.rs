//! Dividing by the gaps between eigenvalues or singular values, which may be zero.
//!
//! The derivative through the vectors is a quotient by such a gap. Where the function is smooth, the numerator
//! vanishes with the gap, and l'Hôpital's rule gives the limit. For that the values are moved along a *probe*, which
//! parts them from one another and from zero, and [`Pullback::slopes`] says how the vectors' cotangents follow.
//!
//! Each further derivative of that limit needs one more slope. There are two, so the limit has a right first derivative.
//! Its second is NaN.

use crate::{
    array::{Array, Keep},
    autodiff::{Pullback, with_rule},
    dtype::DType,
    error::Result,
};

/// How many roundings of its terms a numerator may be from what its slope foretells.
const ROUNDINGS: f64 = 16.0;

/// An array, and its slopes along the probe.
#[derive(Clone)]
pub(super) struct Sloped {
    pub value: Array,
    /// Its first and second derivatives. Those that are missing are zero, or not needed.
    slopes: Vec<Array>,
}

impl Sloped {
    /// Applies a linear function.
    pub(super) fn map(&self, function: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        Ok(Self {
            value: function(&self.value)?,
            slopes: self.slopes.iter().map(function).collect::<Result<_>>()?,
        })
    }

    /// Applies a linear function of two.
    pub(super) fn join(&self, other: &Self, function: impl Fn(&Array, &Array) -> Array) -> Self {
        let slopes = self.slopes.iter().zip(&other.slopes);
        Self {
            value: function(&self.value, &other.value),
            slopes: slopes.map(|(a, b)| function(a, b)).collect(),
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
        let slopes = at.slopes(&probe)?;
        let cotangent = |position: usize| Sloped {
            value: at.cotangent_or_zeros(position),
            slopes: slopes.iter().map(|all| all[position - 1].clone()).collect(),
        };
        let cotangents = Vec::from_iter((1..=count).map(cotangent));

        let greatest = |stack: &Array| stack.detach().abs().max(Keep([1, 2]));
        let mut of_cotangents = greatest(&cotangents[0].value)?;
        for cotangent in &cotangents[1..] {
            of_cotangents = of_cotangents.maximum(greatest(&cotangent.value)?);
        }
        let reach = [greatest(&values)?, of_cotangents];
        Ok(Self { values: Sloped { value: values, slopes: vec![probe] }, cotangents, reach })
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
        let (value, rate) = (&numerator.value, &gap.slopes[0]);
        let per_rate = |it: &Array| rate.equal(0).select(0, it / rate.equal(0).select(1, rate));
        let mut limit = numerator.slopes.first().map_or_else(|| value.zeros_like(), per_rate);
        let (epsilon, [of_values, of_cotangents]) = (epsilon(value.dtype()), &self.reach);
        let (width, foretold) = (gap.value.detach().abs(), limit.detach());
        let terms = of_cotangents + foretold.abs() * of_values;
        let rounding = terms * (ROUNDINGS * epsilon * (value.shape()[1] as f64).sqrt());
        let agrees = (value.detach() - gap.value.detach() * foretold).abs().less_equal(rounding);
        let takes_limit = width.equal(0) | (width.less_equal(of_values * epsilon.sqrt()) & agrees);
        if let Some(bend) = numerator.slopes.get(1) {
            let is_cut_off = &takes_limit & rate.not_equal(0);
            limit += next_term(&gap.value, &(per_rate(&per_rate(bend)) * -0.5), is_cut_off);
        }
        takes_limit.select(limit, value / takes_limit.select(1, &gap.value))
    }
}

/// `gap * coefficient`, which comes after the limit in the quotient's Taylor series. Its value is negligible, and is not
/// computed. The series ends with it, so its second derivative is NaN where it `is_cut_off`.
fn next_term(gap: &Array, coefficient: &Array, is_cut_off: Array) -> Array {
    let gap = gap.clone().stretched(&coefficient.layout().shape).cast(coefficient.dtype());
    let [term] = with_rule(&[&gap, coefficient], [coefficient.zeros_like()], move |at| {
        let (gap, cotangent, is_cut_off) =
            (at.input(0), at.cotangent_or_zeros(0), is_cut_off.clone());
        let [rest] = with_rule(&[&gap], [gap.zeros_like()], move |at| {
            Ok(vec![is_cut_off.select(f64::NAN, at.input(0).zeros_like())])
        });
        Ok(vec![&cotangent * (at.input(1) + rest).conj(), cotangent * gap.conj()])
    });
    term
}
