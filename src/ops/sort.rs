//! Sorting, and what is built on it.

use super::lines::Lines;
use crate::{
    array::{Array, Axis, resolve_axis},
    dtype::DType,
    error::Result,
    graph::{Call, Primitive},
    kernel::LINE_AXIS,
    layout::Layout,
    origin,
    trace::Cause,
};

impl Array {
    /// Sorts along `axis`, rising. The sort is stable, the two zeros are equal, and NaN comes last.
    /// Complex numbers go by real part, then by imaginary part.
    ///
    /// # Errors
    /// [`Error::Axis`](crate::Error::Axis) if there is no such axis.
    #[track_caller]
    pub fn sort(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let axis = resolve_axis("sort", axis, self.ndim())?;
        if self.dtype().is_complex() {
            return self.take_along_axis(&self.argsort(axis)?, axis);
        }
        let [values, _] = self.sorted(axis);
        Ok(values.into_dtype(self.dtype()))
    }

    /// The positions along `axis`, as `I64`, from which [`sort`](Self::sort) takes its values.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let x = Array::from([2.0f32, f32::NAN, 1.0, 2.0]);
    /// assert_eq!(x.argsort(0)?.to_vec::<i64>()?, [2, 0, 3, 1]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`sort`](Self::sort).
    #[track_caller]
    pub fn argsort(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let axis = resolve_axis("argsort", axis, self.ndim())?;
        if !self.dtype().is_complex() {
            let [_, positions] = self.sorted(axis);
            return Ok(positions);
        }
        // Stable sorts, from the least significant key up. NumPy puts any NaN after all numbers.
        let nan_rank = self.real().is_nan().cast(DType::U8) * 2 + self.imag().is_nan();
        [self.real(), nan_rank].iter().try_fold(self.imag().argsort(axis)?, |order, key| {
            order.take_along_axis(&key.take_along_axis(&order, axis)?.argsort(axis)?, axis)
        })
    }

    /// The sorted values of a real array, widened, and where they came from. The values have the
    /// derivative of taking them from there.
    fn sorted(&self, axis: usize) -> [Self; 2] {
        let input = self.cast(self.dtype().widened());
        let lines = Lines::of(&input, axis);
        let folded = lines.fold(&input);
        let layout = Layout::row_major(folded.layout().shape);
        let [values, positions] = Self::from_call(
            Call::Sort,
            &[&folded],
            [(input.dtype(), layout), (DType::I64, layout)],
        );
        let taken = Cause::Primitive(Primitive::GatherAlong { axis: LINE_AXIS });
        let values = values.with_history(taken, &[&folded, &positions]);
        [values, positions].map(|output| lines.unfold(&output, self.layout().shape))
    }

    /// The distinct values, sorted, with at most one NaN.
    ///
    /// # Errors
    /// Any failure found while evaluating this array, which happens at once.
    #[track_caller]
    pub fn unique(&self) -> Result<Self> {
        let _origin = origin::enter();
        let sorted = self.flatten().sort(0)?;
        let earlier = sorted.roll(1, 0)?;
        let is_first = Self::positions(&self.device(), self.len())?.equal(0);
        sorted.filter(&(is_first | sorted.not_equal(&earlier) & !earlier.is_nan()))
    }
}
