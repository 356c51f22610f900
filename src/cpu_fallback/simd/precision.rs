//! The two real types that vectors hold.

use num_complex::{Complex, Complex64};
use num_traits::Float;

use crate::dtype::DType;

pub(in crate::cpu_fallback) trait Precision:
    Float + Send + Sync + 'static
{
    const COMPLEX: DType;

    fn of(value: f64) -> Self;

    /// See [`Vector::binade`](super::Vector::binade).
    fn binade(self) -> Self;

    /// A number from a table of the forward transform, for either direction.
    fn twiddle(forward: Complex64, is_inverse: bool) -> Complex<Self> {
        Complex::new(
            Self::of(forward.re),
            Self::of(if is_inverse { -forward.im } else { forward.im }),
        )
    }
}

impl Precision for f32 {
    const COMPLEX: DType = DType::C32;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn binade(self) -> Self {
        Self::from_bits(self.to_bits() & Self::INFINITY.to_bits())
    }
}

impl Precision for f64 {
    const COMPLEX: DType = DType::C64;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn binade(self) -> Self {
        Self::from_bits(self.to_bits() & Self::INFINITY.to_bits())
    }
}
