//! ArrayFire's ways to fold elements into one: their dtypes, identities, and rules for NaN and ties.

use std::ops::Range;

use arrayfuse::{Array, Complex32, Complex64, DType, Keep};

use super::{dtypes::is_inexact, order::sort_keys};
use crate::abi::{
    dims::{ColumnMajor, Dim, RANK, positions},
    failure::Result,
    output::Optional,
};

/// Which elements go into each result.
#[derive(Clone, Copy)]
pub enum Over {
    Dim(Dim),
    Everything,
}

impl Over {
    pub fn axes(self) -> Keep<Range<usize>> {
        Keep(match self {
            Self::Dim(dim) => dim.axis()..dim.axis() + 1,
            Self::Everything => 0..RANK,
        })
    }

    /// `array` with those elements along one dim, and that dim.
    pub fn lines(self, array: &Array) -> Result<(Array, Dim)> {
        Ok(match self {
            Self::Dim(dim) => (array.clone(), dim),
            Self::Everything => (array.as_column()?, Dim(0)),
        })
    }
}

/// `Min` and `Max` pass over NaN, and order complex numbers by magnitude.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
    All,
    Any,
    Count,
}

impl Fold {
    /// Whether the result is one of the elements, so that there must be some.
    pub fn chooses(self) -> bool {
        matches!(self, Self::Min | Self::Max)
    }

    /// What each element contributes, in the dtype of the result.
    pub fn terms(self, input: &Array) -> Array {
        match self {
            Self::Product if input.dtype() == DType::Bool => input.clone(),
            Self::Sum | Self::Product => input.cast(total_dtype(input.dtype())),
            Self::Min | Self::Max => replace_nan(input, self.neutral(input.dtype())),
            Self::All | Self::Any => input.cast(DType::Bool),
            Self::Count => input.cast(DType::Bool).cast(DType::U32),
        }
    }

    /// The fold of no terms.
    pub fn identity(self, dtype: DType) -> Array {
        // An infinity saturates to the end of an integer's range.
        Array::scalar(self.neutral(dtype)).cast(dtype)
    }

    fn neutral(self, dtype: DType) -> f64 {
        match self {
            Self::Min => f64::INFINITY,
            Self::Max if !dtype.is_complex() && dtype != DType::Bool => f64::NEG_INFINITY,
            Self::Product | Self::All => 1.0,
            Self::Sum | Self::Max | Self::Any | Self::Count => 0.0,
        }
    }

    /// The fold of two terms of one dtype. Of two equal magnitudes the earlier stays.
    pub fn combine(self, earlier: &Array, later: &Array) -> Array {
        match (self, earlier.dtype().is_complex()) {
            (Self::Sum | Self::Count, _) => earlier + later,
            (Self::Product, _) => earlier * later,
            (Self::Min, true) => later.abs().less(earlier.abs()).select(later, earlier),
            (Self::Max, true) => later.abs().greater(earlier.abs()).select(later, earlier),
            (Self::Min | Self::All, _) => earlier.minimum(later),
            (Self::Max | Self::Any, _) => earlier.maximum(later),
        }
    }

    pub fn reduce(self, input: &Array, over: Over) -> Result<Array> {
        if self.chooses() && input.dtype().is_complex() {
            let (lines, dim) = over.lines(input)?;
            return self.pick(&lines, &self.first_extreme(&lines, dim)?, dim);
        }
        let (terms, axes) = (self.terms(input), over.axes());
        let folded = match self {
            Self::Sum | Self::Count => terms.sum(axes),
            Self::Product => terms.prod(axes),
            Self::Min => terms.min(axes),
            Self::Max => terms.max(axes),
            Self::All => terms.all(axes),
            Self::Any => terms.any(axes),
        };
        Ok(folded?.cast(terms.dtype()))
    }

    /// The extreme values along `dim`, with their `u32` indices: the last least value, or the first
    /// greatest. A line of NaN alone gives index 0.
    pub fn locate(self, input: &Array, dim: Dim) -> Result<(Array, Array)> {
        let indices = match self {
            Self::Min => last_least(input, dim)?,
            _ => self.first_extreme(input, dim)?,
        };
        Ok((self.pick(input, &indices, dim)?, indices.cast(DType::U32)))
    }

    fn first_extreme(self, input: &Array, dim: Dim) -> Result<Array> {
        let (keys, axis) = (sort_keys(&self.terms(input)), dim.axis());
        let first = if self == Self::Min { keys.argmin(axis) } else { keys.argmax(axis) };
        Ok(first?.unsqueeze(axis)?)
    }

    fn pick(self, input: &Array, indices: &Array, dim: Dim) -> Result<Array> {
        Ok(self.terms(&input.take_along_axis(indices, dim.axis())?))
    }
}

fn last_least(input: &Array, dim: Dim) -> Result<Array> {
    let (len, axes) = (input.dims()[dim], || Over::Dim(dim).axes());
    let least = sort_keys(&Fold::Min.terms(input)).min(axes())?;
    // NaN equals nothing, so it loses even to an infinity.
    let is_least = sort_keys(input).equal(least);
    let last = is_least.select(positions(dim, len, DType::U32)?, 0).max(axes())?;
    // Known bounds spare the indices a check on the device.
    Ok(last.cast(DType::I64).clamp(0, len - 1))
}

/// The dtype in which values of `dtype` are added.
pub fn total_dtype(dtype: DType) -> DType {
    match dtype {
        DType::Bool | DType::U8 | DType::U16 => DType::U32,
        DType::I8 | DType::I16 => DType::I32,
        DType::F16 => DType::F32,
        wide => wide,
    }
}

/// `input` with `value` for each NaN.
pub fn replace_nan(input: &Array, value: f64) -> Array {
    match is_inexact(input.dtype()) {
        true => input.is_nan().select(value, input),
        false => input.clone(),
    }
}

/// The real and imaginary parts of an array's only element.
pub fn read_parts(result: &Array) -> Result<(f64, Optional<f64>)> {
    // Widening on the host saves a launch.
    let (real, imag) = match result.dtype() {
        DType::F32 => (result.item::<f32>()?.into(), 0.0),
        DType::C32 => result.item().map(|z: Complex32| (z.re.into(), z.im.into()))?,
        DType::C64 => result.item().map(|z: Complex64| (z.re, z.im))?,
        _ => (result.cast(DType::F64).item()?, 0.0),
    };
    Ok((real, Optional(imag)))
}
