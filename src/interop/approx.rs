//! Approximate equality for the macros of `approx`.

use approx::{AbsDiffEq, RelativeEq};

use crate::{array::Array, origin};

/// One default serves all dtypes, as the trait cannot see which one an array has.
const DEFAULT_TOLERANCE: f64 = f32::EPSILON as f64;

/// The shapes must be equal. Tolerances default to `f32::EPSILON`, so state them for `F64`.
impl AbsDiffEq for Array {
    type Epsilon = f64;

    fn default_epsilon() -> f64 {
        DEFAULT_TOLERANCE
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: f64) -> bool {
        self.relative_eq(other, epsilon, 0.0)
    }
}

/// Each difference must be within `epsilon`, or within `max_relative` of the larger magnitude.
impl RelativeEq for Array {
    fn default_max_relative() -> f64 {
        DEFAULT_TOLERANCE
    }

    fn relative_eq(&self, other: &Self, epsilon: f64, max_relative: f64) -> bool {
        let _origin = origin::enter_as(self.node().origin);
        let tolerance =
            |a: &Self, b: &Self, scale: f64| (a.maximum(b) * max_relative).maximum(epsilon * scale);
        let is_close = || self.is_within("relative_eq", other.to(&self.device())?, tolerance);
        self.shape() == other.shape() && is_close().unwrap_or(false)
    }
}
