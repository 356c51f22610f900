//! Arrays made from nothing.

use std::f64::consts::TAU;

use arrayfuse::{Complex64, DType};

use super::{Result, rules::require};
use crate::differential::{
    claim::Claim,
    grid::Grid,
    number::{Format, Kind, Number, kind},
    script::{Op, Refusal},
};

pub fn source(op: &Op) -> Result<Grid> {
    Ok(match *op {
        Op::FromVec(ref grid) => grid.clone(),
        Op::Zeros(ref shape, dtype) => counted(shape, dtype, |_| Number::Int(0)),
        Op::Ones(ref shape, dtype) => counted(shape, dtype, |_| Number::Int(1)),
        Op::Arange(len, dtype) => {
            require(dtype != DType::Bool || len <= 2, Refusal::DType)?;
            counted(&[len], dtype, |at| Number::Int(at as i128))
        }
        Op::Linspace(first, last, len, dtype) => counted(&[len], dtype, |at| {
            let step = (last - first) / (len - 1).max(1) as f64;
            let point = if at > 0 && at == len - 1 { last } else { at as f64 * step + first };
            Number::real(if dtype.is_integer() { point.floor() } else { point })
        }),
        Op::Eye(len, dtype) => {
            counted(&[len, len], dtype, |at| Number::truth(at / len == at % len))
        }
        Op::Uniform(seed, ref shape, dtype) => {
            require(kind(dtype) >= Kind::Float, Refusal::DType)?;
            counted(shape, dtype, |at| {
                let [re, im] = philox(seed, at).map(|bits| fraction(bits, Format::of(dtype)));
                Number::Float(Complex64::new(re, im))
            })
        }
        Op::Integers(seed, ref shape, ref range) => {
            require(!range.is_empty(), Refusal::Shape)?;
            let span = u128::from(range.end.abs_diff(range.start));
            counted(shape, DType::I64, |at| {
                let [high, low] = philox(seed, at).map(u128::from);
                Number::Int(
                    i128::from(range.start) + ((high * span + ((low * span) >> 64)) >> 64) as i128,
                )
            })
        }
        _ => unreachable!("{op:?} has arguments"),
    })
}

/// By the Box-Muller transform. The slack is for the rounding of the angle and of three functions.
pub fn normal(seed: u64, shape: &[usize], dtype: DType) -> Result<Grid<Claim>> {
    require(kind(dtype) >= Kind::Float, Refusal::DType)?;
    let format = Format::accumulator(dtype);
    let deviate = |at| {
        let [first, second] = philox(seed, at);
        let (reach, turns) = if format.digits == 24 {
            let low = format.round(f64::from(first as i32 & i32::MAX));
            (format.round(low + 0.5) / 2f64.powi(31), fraction(first, format))
        } else {
            (1.0 - fraction(first, format), fraction(second, format))
        };
        let radius = (reach.ln() * if dtype.is_complex() { -1.0 } else { -2.0 }).sqrt();
        let z = Complex64::from_polar(radius, turns * TAU);
        Claim::near(
            if dtype.is_complex() { z } else { z.re.into() },
            16.0 * format.epsilon() * radius,
        )
    };
    Ok(Grid::vector(dtype, (0..shape.iter().product()).map(deviate).collect()).with_shape(shape))
}

/// A function of the row-major position.
fn counted(shape: &[usize], dtype: DType, item: impl Fn(usize) -> Number) -> Grid {
    let items = (0..shape.iter().product()).map(|at| item(at).cast(dtype));
    Grid::vector(dtype, items.collect()).with_shape(shape)
}

fn fraction(bits: u64, format: Format) -> f64 {
    (bits >> (64 - format.digits)) as f64 / 2f64.powi(format.digits)
}

/// Philox4x32-10, by Salmon, Moraes, Dror and Shaw.
fn philox(seed: u64, counter: usize) -> [u64; 2] {
    let words = |x: u64| [x as u32, (x >> 32) as u32];
    let (mut key, [mut a, mut b], [mut c, mut d]) = (words(seed), words(counter as u64), [0, 0]);
    for _ in 0..10 {
        let [first, second] = [u64::from(a) * 0xd251_1f53, u64::from(c) * 0xcd9e_8d57].map(words);
        [a, b, c, d] = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    [(a, b), (c, d)].map(|(low, high)| u64::from(high) << 32 | u64::from(low))
}
