//! What the reference says of one element.

use arrayfuse::{Complex64, DType};

use super::number::{Format, Number};

#[derive(Clone, Copy, Debug)]
pub enum Claim {
    /// These bits, NaN payloads aside.
    Exact(Number),
    /// Each part is what some number within `slack` of this one's rounds to.
    Near { value: Complex64, slack: f64 },
    /// A complex number with a NaN in either part.
    SomeNan,
    /// The reference has no value, but the devices must agree on which parts are infinite or NaN,
    /// and on the others to `ALIKE_EPSILONS` of the magnitude.
    Alike,
    /// Nothing is promised, as for a sum that overflows in some orders and not in others.
    Open,
}

const ALIKE_EPSILONS: f64 = 32.0;

impl Claim {
    pub fn near(value: impl Into<Complex64>, slack: f64) -> Self {
        Self::Near { value: value.into(), slack }
    }

    pub fn admits(self, actual: Number, dtype: DType) -> bool {
        match self {
            Self::Exact(expected) => actual.is_identical(expected),
            Self::Near { value, slack } => {
                let round = |x| Format::of(dtype).round(x);
                let is_near = |actual: f64, expected: f64| match expected.is_finite() {
                    true => (round(expected - slack)..=round(expected + slack)).contains(&actual),
                    false => actual == expected || actual.is_nan() && expected.is_nan(),
                };
                is_near(actual.complex().re, value.re) && is_near(actual.complex().im, value.im)
            }
            Self::SomeNan => actual.is_nan(),
            Self::Alike | Self::Open => true,
        }
    }

    /// The claim on another device's value, given the CPU's.
    pub fn beside(self, on_cpu: Number, dtype: DType) -> Self {
        let Self::Alike = self else { return self };
        let (value, format) = (on_cpu.complex(), Format::of(dtype));
        let parts = [value.re, value.im].into_iter().filter(|part| part.is_finite());
        Self::near(value, ALIKE_EPSILONS * format.ulp(parts.map(f64::abs).fold(0.0, f64::max)))
    }
}
