//! Float products that neither overflow nor underflow on the way, whatever their order.

use std::ops::Mul;

use num_complex::{Complex32, Complex64};

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// A value is kept between the reciprocal of this and this, so that the product of two is in range.
const LIMIT: f64 = power_of_two(500);
/// One such factor brings any finite number back within the limits, and rounds nothing.
const STEP: f64 = power_of_two(600);

/// The number `value * STEP^steps`.
#[derive(Clone, Copy)]
pub(super) struct Scaled<T> {
    value: T,
    /// A whole number. It is a float so that loops over these vectorise.
    steps: f64,
}

/// `f64` or `Complex64`.
pub(super) trait Wide: Copy + Mul<Output = Self> + Mul<f64, Output = Self> {
    /// The magnitude of its greatest part.
    fn size(self) -> f64;
}

impl Wide for f64 {
    #[inline(always)]
    fn size(self) -> f64 {
        self.abs()
    }
}

impl Wide for Complex64 {
    #[inline(always)]
    fn size(self) -> f64 {
        self.re.abs().max(self.im.abs())
    }
}

impl<T: Wide> Scaled<T> {
    /// Zeros and infinities take a step too, which leaves them as they are.
    #[inline(always)]
    fn new(value: T, steps: f64) -> Self {
        let step = |up: f64, down: f64, neither: f64| match value.size() {
            size if size > LIMIT => up,
            size if size < LIMIT.recip() => down,
            _ => neither,
        };
        Self { value: value * step(STEP.recip(), STEP, 1.0), steps: steps + step(1.0, -1.0, -0.0) }
    }

    /// Three steps take any value out of range, so more are never needed.
    #[inline(always)]
    fn unscaled(self) -> T {
        let factor = |nth: f64| match self.steps {
            steps if steps >= nth => STEP,
            steps if steps <= -nth => STEP.recip(),
            _ => 1.0,
        };
        self.value * factor(1.0) * factor(2.0) * factor(3.0)
    }
}

impl<T: Wide> Mul for Scaled<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.value * other.value, self.steps + other.steps)
    }
}

/// An element whose products are taken as [`Scaled`] numbers.
pub(super) trait Factor: Copy {
    type Wide: Wide;

    fn scaled(self) -> Scaled<Self::Wide>;
    fn rounded(product: Scaled<Self::Wide>) -> Self;
}

macro_rules! factors {
    ($($item:ty => $wide:ty, |$x:ident| $scaled:expr, |$product:ident| $rounded:expr;)*) => {$(
        impl Factor for $item {
            type Wide = $wide;

            #[inline(always)]
            fn scaled(self) -> Scaled<$wide> {
                let $x = self;
                $scaled
            }

            #[inline(always)]
            fn rounded(product: Scaled<$wide>) -> Self {
                let $product = product.unscaled();
                $rounded
            }
        }
    )*};
}

// Single precision is within the limits as it is.
factors! {
    f32 => f64, |x| Scaled { value: x.into(), steps: -0.0 }, |x| x as f32;
    f64 => f64, |x| Scaled::new(x, -0.0), |x| x;
    Complex32 => Complex64,
        |z| Scaled { value: Complex64::new(z.re.into(), z.im.into()), steps: -0.0 },
        |z| Complex32::new(z.re as f32, z.im as f32);
    Complex64 => Complex64, |z| Scaled::new(z, -0.0), |z| z;
}
