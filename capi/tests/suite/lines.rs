//! Arrays on the host, as a plain reference for functions that work on the lines along a dim.

use af::*;
use arrayfuse::{Complex32, Complex64};

use crate::support::{Af, Item};

pub const NAN: f64 = f64::NAN;
pub const INF: f64 = f64::INFINITY;
pub const DTYPES: [af_dtype; 14] =
    [b8, s8, u8, s16, u16, s32, u32, s64, u64, f16, f32, f64, c32, c64];

/// Column-major values of any dtype, each held as a complex double.
#[derive(Clone, Debug)]
pub struct Host {
    pub dtype: af_dtype,
    pub dims: [usize; 4],
    pub values: Vec<Complex64>,
}

/// How each dtype's elements are made from complex doubles, and turned back.
macro_rules! conversions {
    ($($dtype:ident: $ty:ty, $narrow:expr, $widen:expr;)*) => {
        impl Host {
            pub fn upload(&self) -> Af {
                match self.dtype {
                    $(af::$dtype => self.upload_as::<$ty>($narrow),)*
                    other => panic!("{other} is no dtype"),
                }
            }

            pub fn of(array: &Af) -> Self {
                let values = match array.dtype() {
                    $(af::$dtype => array.items::<$ty>().into_iter().map($widen).collect(),)*
                    other => panic!("{other} is no dtype"),
                };
                Self { dtype: array.dtype(), dims: array.dims().map(|len| len as usize), values }
            }
        }
    };
}

conversions! {
    b8: bool, |z| z.re != 0.0, real;
    s8: i8, |z| z.re as _, real;
    u8: u8, |z| z.re as _, real;
    s16: i16, |z| z.re as _, real;
    u16: u16, |z| z.re as _, real;
    s32: i32, |z| z.re as _, real;
    u32: u32, |z| z.re as _, real;
    s64: i64, |z| z.re as _, |x| real(x as f64);
    u64: u64, |z| z.re as _, |x| real(x as f64);
    f16: arrayfuse::f16, |z| arrayfuse::f16::from_f64(z.re), real;
    f32: f32, |z| z.re as _, real;
    f64: f64, |z| z.re, real;
    c32: Complex32, |z| Complex32::new(z.re as _, z.im as _), |z| Complex64::new(z.re.into(), z.im.into());
    c64: Complex64, |z| z, |z| z;
}

pub fn real(value: impl Into<f64>) -> Complex64 {
    value.into().into()
}

pub fn is_complex(dtype: af_dtype) -> bool {
    matches!(dtype, c32 | c64)
}

/// The dtype of a sum.
pub fn total_dtype(dtype: af_dtype) -> af_dtype {
    match dtype {
        b8 | u8 | u16 => u32,
        s8 | s16 => s32,
        f16 => f32,
        wide => wide,
    }
}

/// An array of `dtype` with these real values.
pub fn typed(dtype: af_dtype, values: &[f64]) -> Af {
    let values: Vec<_> = values.iter().copied().map(real).collect();
    Host { dtype, dims: [values.len(), 1, 1, 1], values }.upload()
}

/// The first least or greatest value that is not NaN, or else `none`.
pub fn extreme(line: &[Complex64], dtype: af_dtype, greatest: bool, none: Complex64) -> Complex64 {
    let key = |z: Complex64| if is_complex(dtype) { z.norm() } else { z.re };
    let beats = |a, b| if greatest { key(a) > key(b) } else { key(a) < key(b) };
    let numbers = line.iter().copied().filter(|z| !z.is_nan());
    numbers.reduce(|best, z| if beats(z, best) { z } else { best }).unwrap_or(none)
}

impl Host {
    /// Small whole numbers that `dtype` holds exactly, with many ties and some zeros.
    pub fn drawn(dtype: af_dtype, dims: [usize; 4], seed: u64) -> Self {
        let mut state = seed;
        let mut draw = |choices: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            ((state >> 33) % choices) as f64
        };
        let values = (0..dims.iter().product()).map(|_| match dtype {
            b8 => real(draw(2)),
            u8 | u16 | u32 | u64 => real(draw(4)),
            c32 | c64 => Complex64::new(draw(3) - 1.0, draw(3) - 1.0),
            _ => real(draw(5) - 2.0),
        });
        Self { dtype, dims, values: values.collect() }
    }

    /// With NaN for every third element, if the dtype has it.
    pub fn with_nans(mut self) -> Self {
        if matches!(self.dtype, f16 | f32 | f64 | c32 | c64) {
            self.values.iter_mut().step_by(3).for_each(|z| z.re = NAN);
        }
        self
    }

    pub fn flat(&self) -> Self {
        Self { dims: [self.values.len(), 1, 1, 1], ..self.clone() }
    }

    /// The flat positions of the elements of each line along `dim`.
    fn positions(dims: [usize; 4], dim: usize) -> impl Iterator<Item = Vec<usize>> {
        let (stride, len) = (dims[..dim].iter().product::<usize>(), dims[dim]);
        (0..dims.iter().product::<usize>() / len).map(move |line| {
            (0..len).map(|i| line % stride + (line / stride * len + i) * stride).collect()
        })
    }

    pub fn lines(&self, dim: usize) -> Vec<Vec<Complex64>> {
        let line = |at: Vec<usize>| at.into_iter().map(|i| self.values[i]).collect();
        Self::positions(self.dims, dim).map(line).collect()
    }

    /// Replaces each line along `dim` by a new one. It takes them in the order of [`Self::lines`].
    pub fn map_lines(
        &self,
        dim: usize,
        dtype: af_dtype,
        mut new_line: impl FnMut(&[Complex64]) -> Vec<Complex64>,
    ) -> Self {
        let lines: Vec<_> = self.lines(dim).iter().map(|line| new_line(line)).collect();
        let mut dims = self.dims;
        dims[dim] = lines[0].len();
        let mut values = vec![real(0); dims.iter().product()];
        for (i, value) in Self::positions(dims, dim).flatten().zip(lines.concat()) {
            values[i] = value;
        }
        Self { dtype, dims, values }
    }

    /// Checks dtype, dims and values, which must be equal.
    #[track_caller]
    pub fn check(&self, got: &Af, case: &str) {
        self.check_within(0.0, got, case);
    }

    #[track_caller]
    pub fn check_within(&self, tolerance: f64, got: &Af, case: &str) {
        let got = Self::of(got);
        assert_eq!((got.dtype, got.dims), (self.dtype, self.dims), "{case}");
        for (i, (&got, &want)) in got.values.iter().zip(&self.values).enumerate() {
            assert!(agree(got, want, tolerance), "{case}: element {i} is {got}, not {want}");
        }
    }

    fn upload_as<T: Item>(&self, narrow: fn(Complex64) -> T) -> Af {
        let items: Vec<T> = self.values.iter().copied().map(narrow).collect();
        Af::new(&items, &self.dims.map(|len| len as dim_t))
    }
}

pub fn agree(got: Complex64, want: Complex64, tolerance: f64) -> bool {
    let is_near = want.is_finite() && (got - want).norm() <= tolerance * want.norm().max(1.0);
    got == want || is_near || got.is_nan() && want.is_nan()
}
