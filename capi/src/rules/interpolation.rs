//! Reading an array between its elements.
//!
//! Each element that a value is made from is a *tap*: a gather from the flattened array. Its index is
//! clamped, so it needs no check, and all the taps fuse into one kernel. The steps of each formula are in
//! ArrayFire's order, since an integer result is truncated, and a last bit can then change it by 1.

use std::{f64::consts::PI, ops::RangeInclusive};

use arrayfuse::{Array, DType};

use crate::abi::{
    dims::{ColumnMajor, Dim, positions},
    enums::*,
    failure::{Result, fail},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Halves round up.
    Nearest,
    Lower,
    Linear,
    /// As `Linear`, but eased in and out by half a wave of the cosine.
    Cosine,
    /// The cubic whose slope at each element is the difference between that one's neighbours.
    Cubic,
    /// Catmull and Rom's, which has half those slopes.
    Spline,
}

impl Method {
    /// A method by its name for one dim, such as `AF_INTERP_LINEAR`.
    pub fn for_lines(code: af_interp_type) -> Result<Self> {
        Ok(match code {
            AF_INTERP_NEAREST => Self::Nearest,
            AF_INTERP_LOWER => Self::Lower,
            AF_INTERP_LINEAR => Self::Linear,
            AF_INTERP_LINEAR_COSINE => Self::Cosine,
            AF_INTERP_CUBIC => Self::Cubic,
            AF_INTERP_CUBIC_SPLINE => Self::Spline,
            _ => fail!(AF_ERR_ARG, "{code} is no af_interp_type for one dim"),
        })
    }

    /// A method by its name for two dims, such as `AF_INTERP_BILINEAR`.
    pub fn for_images(code: af_interp_type) -> Result<Self> {
        Ok(match code {
            AF_INTERP_NEAREST => Self::Nearest,
            AF_INTERP_LOWER => Self::Lower,
            AF_INTERP_BILINEAR => Self::Linear,
            AF_INTERP_BILINEAR_COSINE => Self::Cosine,
            AF_INTERP_BICUBIC => Self::Cubic,
            AF_INTERP_BICUBIC_SPLINE => Self::Spline,
            _ => fail!(AF_ERR_ARG, "{code} is no af_interp_type for two dims"),
        })
    }

    /// Where the taps are, counted from the element at or before a position.
    fn steps(self) -> RangeInclusive<i32> {
        match self {
            Self::Nearest | Self::Lower => 0..=0,
            Self::Linear | Self::Cosine => 0..=1,
            Self::Cubic | Self::Spline => -1..=2,
        }
    }
}

/// The float dtype in which positions are taken for an array of `dtype`.
pub fn precision(dtype: DType) -> DType {
    if matches!(dtype, DType::F64 | DType::C64) { DType::F64 } else { DType::F32 }
}

/// The taps around some positions in an array. A tap past an edge reads the element at that edge.
pub struct Taps {
    elements: Array,
    /// Where each line or image starts among the elements.
    starts: Array,
    dims: Vec<DimTaps>,
    method: Method,
}

/// The taps along one dim.
struct DimTaps {
    /// How far each lies from the start of its line, in elements.
    offsets: Vec<Array>,
    /// How far the position lies past an element, from 0 to 1.
    fraction: Array,
    /// Whether another element follows that one.
    has_next: Array,
}

impl Taps {
    /// `along` has float positions for each of some dims of `source`, which is not empty. They broadcast
    /// against one another, and against its other dims.
    pub fn new(source: &Array, along: &[(Dim, &Array)], method: Method) -> Result<Self> {
        let lengths = source.dims();
        let index = if i32::try_from(source.len()).is_ok() { DType::I32 } else { DType::I64 };
        let stride = |dim: Dim| lengths.0[..dim.0].iter().product::<usize>();
        let mut starts = Array::zeros([], index)?;
        for dim in Dim::ALL {
            if lengths[dim] > 1 && along.iter().all(|&(other, _)| other != dim) {
                starts = &starts + positions(dim, lengths[dim], index)? * stride(dim);
            }
        }
        let dim_taps = |&(dim, at): &(Dim, &Array)| {
            let (floor, last) = (at.floor(), lengths[dim] - 1);
            let fraction = at - &floor;
            let element = match method {
                Method::Nearest => floor.cast(index) + fraction.greater_equal(0.5).cast(index),
                _ => floor.cast(index),
            };
            let offset = |step| (&element + step).clamp(0, last) * stride(dim);
            DimTaps {
                offsets: method.steps().map(offset).collect(),
                fraction: match method {
                    Method::Cosine => (1.0 - (fraction * PI).cos()) * 0.5,
                    _ => fraction,
                },
                has_next: element.less(last),
            }
        };
        let dims = along.iter().map(dim_taps).collect();
        Ok(Self { elements: source.flatten(), starts, dims, method })
    }

    /// The values at the positions, in the array's dtype.
    pub fn values(&self) -> Result<Array> {
        Ok(self.blended(&self.dims, &self.starts, false)?.cast(self.elements.dtype()))
    }

    /// As [`values`](Self::values), for positions that are not past the last element. That one then
    /// has no weightless neighbour, which would turn an infinity into NaN.
    pub fn values_within(&self) -> Result<Array> {
        Ok(self.blended(&self.dims, &self.starts, true)?.cast(self.elements.dtype()))
    }

    /// Linear [`values`](Self::values) over two dims, rounded as a sum of four weighted corners is.
    pub fn weighted_corners(&self) -> Result<Array> {
        let [x, y] = &self.dims[..] else { unreachable!("corners take two dims") };
        let weights = |taps: &DimTaps| [1.0 - &taps.fraction, taps.fraction.clone()];
        let (x_weights, y_weights) = (weights(x), weights(y));
        let corner = |i: usize, j: usize| -> Result<Array> {
            let tap = self.tap(&(&self.starts + &y.offsets[j] + &x.offsets[i]))?;
            Ok(&y_weights[j] * &x_weights[i] * tap)
        };
        let sum = corner(0, 0)? + corner(0, 1)? + corner(1, 0)? + corner(1, 1)?;
        Ok(sum.cast(self.elements.dtype()))
    }

    fn tap(&self, places: &Array) -> Result<Array> {
        let tap = self.elements.gather(places, 0)?;
        let is_blended = !matches!(self.method, Method::Nearest | Method::Lower);
        Ok(if is_blended && tap.dtype().is_integer() { tap.cast(DType::F32) } else { tap })
    }

    /// Blends along the last of `dims` the values that are blended along the others.
    fn blended(&self, dims: &[DimTaps], starts: &Array, ends_at_last: bool) -> Result<Array> {
        let Some((DimTaps { offsets, fraction, has_next }, others)) = dims.split_last() else {
            return self.tap(starts);
        };
        let line = |offset| self.blended(others, &(starts + offset), ends_at_last);
        let values = offsets.iter().map(line).collect::<Result<Vec<_>>>()?;
        Ok(match &values[..] {
            [only] => only.clone(),
            [a, b] if ends_at_last => linear(a, &has_next.select(b, 0), fraction),
            [a, b] => linear(a, b, fraction),
            [before, a, b, after] => cubic([before, a, b, after], fraction, self.method),
            _ => unreachable!("no method has so many taps"),
        })
    }
}

fn linear(a: &Array, b: &Array, t: &Array) -> Array {
    (1.0 - t) * a + t * b
}

/// The cubic from `a` to `b`, at `t`.
fn cubic([before, a, b, after]: [&Array; 4], t: &Array, method: Method) -> Array {
    let [third, second, first] = if method == Method::Spline {
        let (half_before, half_after) = (before * 0.5, after * 0.5);
        [
            a * 1.5 - &half_before - b * 1.5 + &half_after,
            before - a * 2.5 + (b + b) - half_after,
            b * 0.5 - half_before,
        ]
    } else {
        let third = after - b - before + a;
        let second = before - a - &third;
        [third, second, b - before]
    };
    let square = t * t;
    third * (&square * t) + second * square + first * t + a
}
