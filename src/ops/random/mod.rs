//! Counter-based random numbers.

mod state;
mod tape;

use std::{f64::consts::TAU, fmt, ops::Range};

use state::{Custody, Seed};
pub(crate) use tape::Tape;

use crate::{
    array::{Array, Input, IntoShape, Operand, checked_shape},
    device::Device,
    dtype::{DType, Element, Kind, Number},
    error::{Error, Result},
    graph::{Bounds, Primitive},
    layout::Layout,
    origin,
};

/// A seeded source of random arrays.
///
/// Each element is a function of the seed, the number of earlier draws and its own position, by
/// Philox4x32-10. So random arrays are lazy, fuse like any other and take no memory, and a seed
/// gives the same uniform numbers and integers on every device and thread count.
///
/// ```
/// use arrayfuse::{DType, Rng};
///
/// let mut rng = Rng::new(7);
/// let (x, y) = (rng.uniform([100_000], DType::F32)?, rng.uniform([100_000], DType::F32)?);
/// let pi = 4.0 * x.hypot(&y).less(1.0).mean(..)?.item::<f64>()?; // stores no sample
/// assert!((pi - std::f64::consts::PI).abs() < 0.02);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # In a program
/// A [`Program`](crate::Program) replays the draws that its closure made. To draw new numbers at
/// each evaluation, make the seed a parameter and use [`keyed`](Self::keyed). Drawing from a
/// generator that outlives the call of the closure is an [`Error::Program`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rng {
    seed: Seed,
    draws: u64,
    custody: Custody,
}

impl fmt::Debug for Rng {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rng").field("seed", &self.seed).field("draws", &self.draws).finish()
    }
}

impl Rng {
    /// A generator that has made no draw.
    pub fn new(seed: u64) -> Self {
        Self { seed: Seed::Number(seed), draws: 0, custody: Custody::new() }
    }

    /// A generator whose seed is the value of `key`, an integer array of rank 0. It draws what
    /// [`new`](Self::new) would for that value `as u64`, on the key's device, and reads nothing.
    ///
    /// Keys are compared by identity: two generators are equal only if theirs are the same array.
    ///
    /// ```
    /// use arrayfuse::{Array, DType, Device, Program, Rng};
    ///
    /// let noise = Program::builder()
    ///     .parameter("step", DType::U64, [])
    ///     .build(|p| Ok(vec![Rng::keyed(&p["step"])?.normal([4], DType::F32)?]))?
    ///     .compile(&Device::current())?;
    /// for step in 0..3u64 {
    ///     let sample = noise.eval(&[("step", &Array::scalar(step))])?.remove(0);
    ///     assert_eq!(sample, Rng::new(step).normal([4], DType::F32)?);
    /// }
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DType`] unless `key` is an integer array, and [`Error::Shape`] unless its rank is 0.
    pub fn keyed(key: &Array) -> Result<Self> {
        const OP: &str = "keyed";
        if !key.dtype().is_integer() {
            return Err(Error::dtype(OP, format!("the key is {}, not an integer", key.dtype())));
        }
        if key.ndim() != 0 {
            return Err(Error::shape(
                OP,
                format!("the key has shape {:?}, not rank 0", key.shape()),
            ));
        }
        Ok(Self { seed: Seed::Key(key.clone()), ..Self::new(0) })
    }

    /// Numbers uniform in `0..1`: the multiples of the dtype's half epsilon. Each part of a complex
    /// number is drawn that way.
    ///
    /// # Errors
    /// [`Error::DType`] unless `dtype` is a float or complex.
    #[track_caller]
    pub fn uniform(&mut self, shape: impl IntoShape, dtype: DType) -> Result<Array> {
        let _origin = origin::enter();
        require_inexact("uniform", dtype)?;
        let blocks = self.draw("uniform", shape.lengths())?;
        let part = |half| fraction(&blocks.half(half), dtype.real());
        Ok(if dtype.is_complex() { Array::complex(part(0), part(1)) } else { part(0) })
    }

    /// Normal deviates with mean 0 and variance 1, by the Box-Muller transform. Each part of a
    /// complex deviate has half of the variance.
    ///
    /// # Errors
    /// [`Error::DType`] unless `dtype` is a float or complex.
    #[track_caller]
    pub fn normal(&mut self, shape: impl IntoShape, dtype: DType) -> Result<Array> {
        let _origin = origin::enter();
        require_inexact("normal", dtype)?;
        let (blocks, real) = (self.draw("normal", shape.lengths())?, dtype.real().widened());
        let bits = blocks.half(0);
        // `reach` is in (0, 1]. For `F32` it takes 31 bits, which put the tail at 6.6 deviations.
        let (reach, turns) = match real {
            DType::F32 => (
                ((bits.cast(DType::I32) & i32::MAX).cast(real) + 0.5) * 0.5f64.powi(31),
                fraction(&bits, real),
            ),
            _ => (1.0 - fraction(&bits, real), fraction(&blocks.half(1), real)),
        };
        let (radius, angle) =
            ((reach.ln() * if dtype.is_complex() { -1.0 } else { -2.0 }).sqrt(), turns * TAU);
        let deviate = &radius * angle.cos();
        Ok(if dtype.is_complex() {
            Array::complex(deviate, radius * angle.sin())
        } else {
            deviate.into_dtype(dtype)
        })
    }

    /// `I64` integers uniform in `range`. No value is favoured by more than one part in 2^64.
    ///
    /// # Errors
    /// [`Error::DType`] unless the bounds are integers that fit `I64`, and [`Error::Shape`] if the
    /// range is empty.
    #[track_caller]
    pub fn integers<T: Element>(
        &mut self,
        range: Range<T>,
        shape: impl IntoShape,
    ) -> Result<Array> {
        let _origin = origin::enter();
        const OP: &str = "integers";
        let bounds = match (range.start.to_number(), range.end.to_number()) {
            (Number::Integer(low), Number::Integer(end)) if low >= end => {
                return Err(Error::shape(OP, format!("the range {range:?} is empty")));
            }
            (Number::Integer(low), Number::Integer(end)) if end - 1 <= i64::MAX.into() => {
                Bounds { low, high: end - 1 }
            }
            _ => {
                return Err(Error::dtype(
                    OP,
                    format!("the range {range:?} is not one of I64 values"),
                ));
            }
        };
        let (blocks, span) =
            (self.draw(OP, shape.lengths())?, (bounds.high - bounds.low + 1) as u64);
        // The whole part of `span` times a random fraction of 128 bits.
        let high = blocks.half(0);
        let fractional = &high * span;
        let carry = (&fractional + multiply_high(&blocks.half(1), span)).less(&fractional);
        let integers = (multiply_high(&high, span) + carry).cast(DType::I64) + bounds.low as i64;
        integers.node().narrow_bounds(bounds);
        Ok(integers)
    }

    fn draw(&mut self, op: &'static str, lengths: &[usize]) -> Result<Blocks> {
        let shape = checked_shape(op, lengths)?;
        let (seed, draws) = tape::next(|| {
            self.custody.admit_draw(op)?;
            Ok((self.seed.clone(), self.draws))
        })?;
        // A generator that has made a replayed draw already stays where it is.
        if self.seed == seed && self.draws == draws {
            self.draws += 1;
        }
        let count = shape.iter().product();
        match &seed {
            Seed::Number(seed) => {
                Blocks::new(Array::arange(count, DType::U64)?.reshaped(shape), draws, *seed)
            }
            Seed::Key(key) => {
                // A constant follows the current device, as it would follow another operand's.
                let device = key.node().constant.map_or(key.device(), |_| Device::current());
                let positions = device.scope(|| Array::arange(count, DType::U64))?;
                Blocks::new(positions.reshaped(shape), draws, key)
            }
        }
    }
}

/// One block of 128 random bits for each element: the two halves of its counter, and its key.
pub(crate) struct Blocks([Array; 3]);

impl Blocks {
    /// `lower` is `U64`. `key` is one integer, which is a constant or on the device of `lower`.
    pub(crate) fn new(lower: Array, upper: u64, key: impl Operand) -> Result<Self> {
        let (device, layout) = (lower.device(), Layout::row_major(lower.layout().shape).into());
        let key = Input::of(key);
        key.check_fit("philox", DType::U64)?;
        let spread = |input: Input| input.spread_over(DType::U64, &device, &layout);
        Ok(Self([lower, spread(Input::of(upper)), spread(key)]))
    }

    pub(crate) fn half(&self, half: u8) -> Array {
        Array::from_primitive(
            Primitive::Philox(half),
            self.0.clone(),
            DType::U64,
            Layout::row_major(self.0[0].layout().shape),
        )
    }
}

/// As many of the highest bits as the float `dtype` holds exactly, as a fraction in `0..1`.
fn fraction(bits: &Array, dtype: DType) -> Array {
    let (digits, integer) = match dtype {
        DType::BF16 => (8, DType::I32),
        DType::F16 => (11, DType::I32),
        DType::F32 => (24, DType::I32),
        _ => (53, DType::I64),
    };
    ((bits >> (64 - digits)).cast(integer).cast(dtype.widened()) * 0.5f64.powi(digits))
        .into_dtype(dtype)
}

/// The upper 64 bits of each 128-bit product.
fn multiply_high(x: &Array, factor: u64) -> Array {
    const LOW: u64 = u32::MAX as u64;
    let (x_low, x_high, factor_low, factor_high) = (x & LOW, x >> 32, factor & LOW, factor >> 32);
    let first = &x_high * factor_low + ((&x_low * factor_low) >> 32);
    let second = x_low * factor_high + (&first & LOW);
    x_high * factor_high + (first >> 32) + (second >> 32)
}

fn require_inexact(op: &'static str, dtype: DType) -> Result<()> {
    match dtype.kind() {
        Kind::Float | Kind::Complex => Ok(()),
        Kind::Bool | Kind::Integer => Err(Error::dtype(
            op,
            format!("{dtype} is not a float or complex dtype; use `integers`"),
        )),
    }
}
