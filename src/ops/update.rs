//! Arrays that differ from another in some places.

use super::{lines::Lines, slice::sliced};
use crate::{
    array::{Array, Axis, Input, Operand, SliceItem, checked_shape, resolve_axis},
    error::{Error, Result},
    graph::Primitive,
    kernel::ScatterOp,
    layout::{Layout, Shape},
    origin,
};

/// What the closure of [`Array::update`] gives: an [`Operand`], or a `Result` of an array. The trait is sealed.
pub trait Replacement: sealed::Replacement {}

impl<T: sealed::Replacement> Replacement for T {}

mod sealed {
    pub trait Replacement {
        fn into_values(self) -> super::Result<super::Input>;
    }
}

impl<T: Operand> sealed::Replacement for T {
    fn into_values(self) -> Result<Input> {
        Ok(Input::of(self))
    }
}

impl sealed::Replacement for Result<Array> {
    fn into_values(self) -> Result<Input> {
        self.map(Input::of)
    }
}

/// # Updates
/// The values broadcast to the places that they go to. They take this array's dtype, and may not be
/// of a higher kind. If nothing else holds the old array by the time that the new one is evaluated,
/// its memory is updated in place, at the cost of the update alone.
impl Array {
    /// Replaces part of the array: NumPy's `x[…] = values`. Other handles keep the old values.
    ///
    /// ```
    /// use arrayfuse::{Array, s};
    ///
    /// let mut x = Array::from([0, 1, 2, 3]);
    /// x.assign(s![1..], x.slice(s![..-1])? * 10)?;
    /// assert_eq!(x, Array::from([0, 0, 10, 20]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`slice`](Self::slice), and [`Error::Shape`], [`Error::DType`] or [`Error::Device`] if the
    /// values do not fit. The array is then unchanged.
    #[track_caller]
    pub fn assign(&mut self, items: impl AsRef<[SliceItem]>, values: impl Operand) -> Result<()> {
        let _origin = origin::enter();
        self.replace_slice("assign", items.as_ref(), Input::of(values))
    }

    /// Replaces part of the array by a function of that part: NumPy's `x[…] += v` and its kin.
    ///
    /// ```
    /// use arrayfuse::{Array, s};
    ///
    /// let mut x = Array::from([0, 1, 2, 3]);
    /// x.update(s![1..], |part| part + 10)?;
    /// x.update(s![..2], |part| part.flip(0))?; // the closure may fail
    /// assert_eq!(x, Array::from([11, 0, 12, 13]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`assign`](Self::assign), and any error of the closure. The array is then unchanged.
    #[track_caller]
    pub fn update<R: Replacement>(
        &mut self,
        items: impl AsRef<[SliceItem]>,
        function: impl FnOnce(Self) -> R,
    ) -> Result<()> {
        let _origin = origin::enter();
        const OP: &str = "update";
        let part = self.with_layout(sliced(OP, self.layout(), items.as_ref())?).set_apart();
        let replacement = {
            let _origin = origin::leave();
            function(part)
        };
        self.replace_slice(OP, items.as_ref(), replacement.into_values()?)
    }

    fn replace_slice(
        &mut self,
        op: &'static str,
        items: &[SliceItem],
        values: Input,
    ) -> Result<()> {
        let layout = self.dense_layout();
        self.replace_part(op, layout, sliced(op, &layout, items)?, values)
    }

    /// The array takes the dense `layout`, in which `part` lies.
    pub(crate) fn replace_part(
        &mut self,
        op: &'static str,
        layout: Layout,
        part: Layout,
        values: Input,
    ) -> Result<()> {
        let values = self.accept_values(op, values, part.shape)?;
        // A constant of rank 0 follows the values to their device.
        let base = values.accept(op, Input::of(&*self), self.dtype())?;
        *self = base.with_part(layout, part, values.stretched(&part.shape));
        Ok(())
    }

    /// This array laid out as `dense`, with `values` in the `part` of that layout.
    pub(crate) fn with_part(&self, dense: Layout, part: Layout, values: Self) -> Self {
        Self::from_primitive(
            Primitive::Assign(part.into()),
            [self.whole_in(dense), values],
            self.dtype(),
            dense,
        )
    }

    /// This array with `values` at the positions that [`gather`](Self::gather) would read.
    /// Of several values for one position, the last stays.
    ///
    /// # Errors
    /// As [`gather`](Self::gather), and [`Error::Shape`] or [`Error::DType`] if the values do not fit.
    #[track_caller]
    pub fn scatter(&self, indices: &Self, values: impl Operand, axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        self.scattered(
            "scatter",
            Primitive::Scatter(ScatterOp::Replace),
            indices,
            Input::of(values),
            axis,
        )
    }

    /// This array with `values` added at the positions that [`gather`](Self::gather) would read.
    ///
    /// The values for one position are added as accurately as [`sum`](Self::sum) would add them, and
    /// half types in `F32`. The result has the same bits on every device and in every run.
    ///
    /// ```
    /// use arrayfuse::{Array, DType};
    ///
    /// let histogram = Array::zeros([3], DType::I32)?.scatter_add(&Array::from([2, 0, 2]), 1, 0)?;
    /// assert_eq!(histogram, Array::from([1, 0, 2]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`scatter`](Self::scatter).
    #[track_caller]
    pub fn scatter_add(
        &self,
        indices: &Self,
        values: impl Operand,
        axis: impl Axis,
    ) -> Result<Self> {
        let _origin = origin::enter();
        self.scattered(
            "scatter_add",
            Primitive::Scatter(ScatterOp::Add),
            indices,
            Input::of(values),
            axis,
        )
    }

    pub(super) fn scattered(
        &self,
        name: &'static str,
        primitive: Primitive,
        indices: &Self,
        values: Input,
        axis: impl Axis,
    ) -> Result<Self> {
        let axis = resolve_axis(name, axis, self.ndim())?;
        let indices = self.accept_indices(name, indices)?;
        let with_axis_as = |lengths: &[usize]| {
            checked_shape(
                name,
                &[&self.shape()[..axis], lengths, &self.shape()[axis + 1..]].concat(),
            )
        };
        let places = with_axis_as(indices.shape())?;
        let values = self
            .accept_values(name, values, places)?
            .stretched(&places)
            .reshaped(with_axis_as(&[indices.len()])?);

        let lines = Lines::of(self, axis);
        let base = lines.fold(self);
        let layout = Layout::row_major(base.layout().shape);
        let usable_indices = indices.cast(indices.dtype().as_index()).flatten();
        let inputs = [lines.fold(&values), usable_indices, indices, base.whole_in(layout)];
        Ok(lines.unfold(
            &Self::from_primitive(primitive, inputs, self.dtype(), layout),
            self.layout().shape,
        ))
    }

    /// `values` with this array's dtype and device, if they broadcast to `places`.
    pub(crate) fn accept_values(
        &self,
        op: &'static str,
        values: Input,
        places: Shape,
    ) -> Result<Self> {
        if values.dtype().kind() > self.dtype().kind() {
            let reason = format!(
                "{} values cannot be written to {}; cast one side first",
                values.dtype(),
                self.dtype()
            );
            return Err(Error::dtype(op, reason));
        }
        let values = self.accept(op, values, self.dtype())?;
        // As in NumPy, leading axes of length 1 do not count.
        let surplus = values
            .shape()
            .iter()
            .take(values.ndim().saturating_sub(places.len()))
            .take_while(|&&len| len == 1)
            .count();
        let layout = values.layout().select(surplus..values.ndim());
        match layout.broadcast_to(places) {
            Some(_) => Ok(values.with_layout(layout)),
            None => Err(Error::shape(
                op,
                format!("values of shape {:?} do not broadcast to {places:?}", values.shape()),
            )),
        }
    }
}
