//! ArrayFire's streams of random numbers, as lazy elementwise expressions.
//!
//! A 16-byte Philox block holds one field for each of several lanes. Each run of 256 consecutive
//! blocks fills 256 elements from its first lane, then 256 from its second, and so on.

use std::f64::consts::PI;

use arrayfuse::{Array, DType, raw};

use crate::abi::{dims::Dims, failure::Result};

const RUN: u64 = 256;

/// ArrayFire's `f16` stream rounds ties upwards. This factor tips them, and is too small to move any
/// other multiple of 2^-17.
const TIES_AWAY: f32 = 1.0 + 8.0 * f32::EPSILON;

/// The state of a Philox engine.
#[derive(Clone, Copy, Default)]
pub struct Stream {
    pub seed: u64,
    counter: u64,
}

impl Stream {
    pub fn new(seed: u64) -> Self {
        Self { seed, counter: 0 }
    }

    /// Returns the stream as it stands, and moves this one past the draw of such an array.
    pub fn advance(&mut self, dims: Dims, dtype: DType) -> Self {
        let start = *self;
        let parts = if dtype.is_complex() { 2 } else { 1 };
        self.counter = start.counter.wrapping_add(parts * dims.elements() as u64);
        start
    }

    pub fn uniform(self, dims: Dims, dtype: DType) -> Result<Array> {
        by_parts(dims, dtype, |positions, real| {
            let field = self.field(positions, real.size())?;
            Ok(match real {
                DType::Bool => (field & 1).cast(real),
                DType::F16 => ((1.0 - fraction(&field, real)) * TIES_AWAY).cast(real),
                _ if real.is_float() => (1.0 - fraction(&field, real)).cast(real),
                _ => field.cast(real),
            })
        })
    }

    /// Box-Muller deviates: two neighbouring lanes give an angle and a radius, and take the sine
    /// and the cosine. ArrayFire's CPU build instead feeds each block into the next, which can be
    /// neither lazy nor parallel. `dtype` is a float or complex.
    pub fn normal(self, dims: Dims, dtype: DType) -> Result<Array> {
        by_parts(dims, dtype, |positions, real| {
            let size = real.size();
            let (angle, reach) = if real == DType::F64 {
                let [first, second] = self.halves(positions, size)?.map(|half| swap_words(&half));
                let signed = first.cast(DType::I64).cast(real);
                ((signed + 0.5) * (PI * 0.5f64.powi(63)), second)
            } else {
                let pair = self.fields(positions, size, 2)?;
                (fraction(&pair, real) * (2.0 * PI), pair >> (8 * size as u64))
            };
            let radius = (fraction(&reach, real).ln() * -2.0).sqrt();
            let is_second = (positions & RUN).not_equal(0);
            Ok((radius * is_second.select(angle.cos(), angle.sin())).cast(real))
        })
    }

    /// Both halves of the block behind each position, for fields of `size` bytes.
    fn halves(self, positions: &Array, size: usize) -> Result<[Array; 2]> {
        let lane_bits = (lanes(size) - 1) * RUN;
        Ok(raw::philox(&((positions & !lane_bits) + self.counter), 0, self.seed)?)
    }

    /// Each position's field of `size` bytes, in the lowest bytes of a `U64`.
    fn field(self, positions: &Array, size: usize) -> Result<Array> {
        match size {
            8 => Ok(swap_words(&self.half(positions, size)?)),
            _ => self.fields(positions, size, 1),
        }
    }

    /// The aligned group of `count` fields that has each position's, from the lowest bytes up.
    fn fields(self, positions: &Array, size: usize, count: u64) -> Result<Array> {
        let half = self.half(positions, size)?;
        Ok(match (lanes(size) / 2 - count) * RUN {
            0 => half,
            lane_bits => half >> ((positions & lane_bits) >> (RUN / (8 * size as u64)).ilog2()),
        })
    }

    fn half(self, positions: &Array, size: usize) -> Result<Array> {
        let [first, second] = self.halves(positions, size)?;
        Ok((positions & (lanes(size) / 2 * RUN)).not_equal(0).select(second, first))
    }
}

fn lanes(size: usize) -> u64 {
    16 / size as u64
}

/// A field of 8 bytes has its earlier word on top.
fn swap_words(half: &Array) -> Array {
    (half << 32) | (half >> 32)
}

/// The middle of the field's share of `0..1`, computed in at least single precision.
fn fraction(field: &Array, dtype: DType) -> Array {
    let number = match dtype {
        DType::F16 => field.cast(DType::U16).cast(DType::F32),
        DType::F32 => field.cast(DType::U32).cast(dtype),
        _ => field.cast(dtype),
    };
    (number + 0.5) * 0.5f64.powi(8 * dtype.size() as i32)
}

/// Draws reals at positions in the stream. A complex array is the real one of twice the length.
fn by_parts(
    dims: Dims,
    dtype: DType,
    draw: impl Fn(&Array, DType) -> Result<Array>,
) -> Result<Array> {
    let positions = Array::arange(dims.elements(), DType::U64)?.reshape(dims.shape())?;
    let real = match dtype {
        DType::C32 => DType::F32,
        DType::C64 => DType::F64,
        _ => return draw(&positions, dtype),
    };
    let even = positions << 1;
    Ok(Array::complex(draw(&even, real)?, draw(&(&even | 1), real)?))
}
