//! Running folds.

use super::{
    lines::Lines,
    reduce::{sum_of, total_dtype},
};
use crate::{
    array::{Array, Axis, resolve_axis},
    error::Result,
    graph::Primitive,
    kernel::ReduceOp,
    layout::Layout,
    origin,
};

impl Array {
    /// The running sum along `axis`, with the dtype, the accuracy and the range of [`sum`](Self::sum).
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// assert_eq!(Array::from([1, 2, 3]).cumsum(0)?.to_vec::<i64>()?, [1, 3, 6]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Axis`](crate::Error::Axis) if there is no such axis.
    #[track_caller]
    pub fn cumsum(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.cast(total_dtype(self.dtype())).scan("cumsum", sum_of(self.dtype()), axis)
    }

    /// The running product along `axis`, with the dtype and the range of [`prod`](Self::prod).
    ///
    /// # Errors
    /// As [`cumsum`](Self::cumsum).
    #[track_caller]
    pub fn cumprod(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.cast(total_dtype(self.dtype())).scan("cumprod", ReduceOp::Prod, axis)
    }

    /// The least value so far along `axis`; NaN from the first NaN on.
    ///
    /// # Errors
    /// As [`cumsum`](Self::cumsum).
    #[track_caller]
    pub fn cummin(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.scan("cummin", ReduceOp::Min, axis)
    }

    /// The greatest value so far along `axis`; NaN from the first NaN on.
    ///
    /// # Errors
    /// As [`cumsum`](Self::cumsum).
    #[track_caller]
    pub fn cummax(&self, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.scan("cummax", ReduceOp::Max, axis)
    }

    fn scan(&self, name: &'static str, op: ReduceOp, axis: impl Axis) -> Result<Self> {
        let (axis, wide) = (resolve_axis(name, axis, self.ndim())?, self.dtype().widened());
        let input = self.cast(wide);
        let lines = Lines::of(&input, axis);
        let folded = lines.fold(&input);
        let layout = Layout::row_major(folded.layout().shape);
        let running = Self::from_primitive(Primitive::Scan(op), [folded], wide, layout);
        Ok(lines.unfold(&running, self.layout().shape).into_dtype(self.dtype()))
    }
}
