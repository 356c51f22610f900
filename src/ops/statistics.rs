//! Reductions that are composed of sums. They widen first and round once, and overflow only if
//! their result does.

use super::{
    moments::{self, RESCALE, SAFE_MAGNITUDE, root, sum_of_squares},
    reduce::Reduction,
};
use crate::{
    array::{Array, Axes},
    dtype::DType,
    error::Result,
    kernel::ReduceOp,
    origin,
};

impl Array {
    /// The mean over `axes`; NaN if there are no values. Integers give `F64`.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn mean(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("mean", &axes, self)?;
        Ok(moments::mean(self, over)?.into_dtype(self.dtype().inexact()))
    }

    /// The variance over `axes`: the sum of `|x - mean|²`, divided by `n - ddof`. It is real.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([10_000.0f32, 10_001.0, 10_002.0]);
    /// assert_eq!(x.var(.., 1)?.item::<f32>()?, 1.0);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn var(&self, axes: impl Axes, ddof: usize) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("var", &axes, self)?;
        Ok(self.like_a_magnitude(moments::variance(self, over, ddof)?))
    }

    /// The standard deviation: the square root of [`var`](Self::var), even where that is out of range.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn std(&self, axes: impl Axes, ddof: usize) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("std", &axes, self)?;
        Ok(self.like_a_magnitude(moments::standard_deviation(self, over, ddof)?))
    }

    /// The Euclidean norm over `axes`, `sqrt(Σ |x|²)`, without needless overflow. It is real.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    #[track_caller]
    pub fn norm(&self, axes: impl Axes) -> Result<Self> {
        let _origin = origin::enter();
        let over = Reduction::new("norm", &axes, self)?;
        if self.dtype().real() != DType::F64 || over.count == 0 {
            return Ok(self.like_a_magnitude(root(&sum_of_squares(&self.widest().parts(), over)?)));
        }
        // With nothing wider to go to, extreme values are scaled into a safe range instead.
        let largest_part = self.parts().iter().map(Self::abs).reduce(|a, b| a.maximum(b));
        let largest =
            largest_part.expect("there is a real part").reduce(ReduceOp::Max, over.keeping())?;
        let scale = || {
            let if_not_large = largest.less(SAFE_MAGNITUDE.recip()).select(RESCALE, 1.0);
            largest.greater(SAFE_MAGNITUDE).select(RESCALE.recip(), if_not_large)
        };
        let scaled: Vec<Self> = self.parts().iter().map(|part| part * scale()).collect();
        Ok(root(&sum_of_squares(&scaled, over)?) / over.finish(&scale()))
    }

    /// As `F64` or `C64`. It is a new node each time, so that two passes share the narrow array and not a wide copy.
    pub(crate) fn widest(&self) -> Self {
        self.cast(if self.dtype().is_complex() { DType::C64 } else { DType::F64 })
    }

    /// The real part, and the imaginary one if there is any.
    pub(super) fn parts(&self) -> Vec<Self> {
        if self.dtype().is_complex() { vec![self.real(), self.imag()] } else { vec![self.clone()] }
    }

    /// Rounds `wide` to the dtype that a magnitude of this array has.
    fn like_a_magnitude(&self, wide: Self) -> Self {
        wide.into_dtype(self.dtype().inexact().real())
    }
}
