//! The two real types in which transforms are computed.

use std::ops::Neg;

use num_complex::{Complex, Complex64};
use num_traits::Num;

use crate::dtype::DType;

pub(super) trait Precision: Num + Neg<Output = Self> + Copy + Send + Sync + 'static {
    const COMPLEX: DType;

    fn of(value: f64) -> Self;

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
}

impl Precision for f64 {
    const COMPLEX: DType = DType::C64;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}
