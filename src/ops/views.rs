//! Other shapes over the same memory.

use crate::{
    array::{Array, Axes, Axis, INFER, IntoShape, checked_shape, resolve_axes, resolve_axis},
    error::{Error, Result},
    graph::Primitive,
    layout::{Layout, Shape},
    origin,
};

/// # Views
/// These move no data and run no kernel: they change how later operations read the array.
impl Array {
    /// Swaps the last two axes. Below rank 2 it changes nothing.
    pub fn t(&self) -> Self {
        let mut layout = *self.layout();
        if let Some(rows) = self.ndim().checked_sub(2) {
            layout.shape.swap(rows, rows + 1);
            layout.strides.swap(rows, rows + 1);
        }
        self.with_layout(layout)
    }

    /// The conjugate transpose. [`matmul`](Self::matmul) reads it without a copy.
    #[track_caller]
    pub fn adjoint(&self) -> Self {
        let _origin = origin::enter();
        self.conj().t()
    }

    /// Reorders the axes: axis `i` of the result is axis `axes[i]` of this array.
    ///
    /// # Errors
    /// [`Error::Axis`] unless `axes` names each axis once.
    pub fn permute(&self, axes: impl Axes) -> Result<Self> {
        let axes = resolve_axes("permute", &axes, self.ndim())?;
        if axes.len() != self.ndim() {
            return Err(Error::axis(
                "permute",
                format!("{axes:?} does not name all {} axes", self.ndim()),
            ));
        }
        Ok(self.with_layout(self.layout().select(axes)))
    }

    /// The same elements, in row-major order, under another shape. One length may be [`INFER`].
    ///
    /// It is a view where NumPy's would be, and otherwise a lazy copy.
    ///
    /// ```
    /// use arrayfuse::{Array, DType, INFER};
    ///
    /// assert_eq!(Array::arange(12, DType::F32)?.reshape([3, INFER])?.shape(), [3, 4]);
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if `shape` holds another number of elements.
    #[track_caller]
    pub fn reshape(&self, shape: impl IntoShape) -> Result<Self> {
        let _origin = origin::enter();
        let wanted = shape.lengths();
        let known: Vec<usize> =
            wanted.iter().map(|&len| if len == INFER { 1 } else { len }).collect();
        let mut shape = checked_shape("reshape", &known)?;
        let known_len: usize = known.iter().product();
        let mut unknown = (0..wanted.len()).filter(|&axis| wanted[axis] == INFER);
        let fits = match (unknown.next(), unknown.next()) {
            (None, _) => known_len == self.len(),
            (Some(axis), None) if known_len > 0 => {
                shape[axis] = self.len() / known_len;
                self.len().is_multiple_of(known_len)
            }
            _ => false,
        };
        if !fits {
            let wanted = format!("{wanted:?}").replace(&INFER.to_string(), "INFER");
            let reason = format!(
                "the {} elements of shape {:?} cannot take shape {wanted}",
                self.len(),
                self.shape()
            );
            return Err(Error::shape("reshape", reason));
        }
        Ok(self.reshaped(shape))
    }

    /// All the elements along one axis, in row-major order.
    #[track_caller]
    pub fn flatten(&self) -> Self {
        let _origin = origin::enter();
        self.reshaped([self.len()].into_iter().collect())
    }

    /// Stretches axes of length 1, and adds leading ones, to reach `shape`.
    ///
    /// # Errors
    /// [`Error::Shape`] if another length would have to change.
    pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<Self> {
        let shape = checked_shape("broadcast_to", shape.lengths())?;
        let mismatch = || {
            Error::shape(
                "broadcast_to",
                format!("shape {:?} does not broadcast to {shape:?}", self.shape()),
            )
        };
        Ok(self.with_layout(self.layout().broadcast_to(shape).ok_or_else(mismatch)?))
    }

    /// Drops an axis of length 1.
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis, and [`Error::Shape`] if its length is not 1.
    pub fn squeeze(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve_axis("squeeze", axis, self.ndim())?;
        if self.shape()[axis] != 1 {
            return Err(Error::shape(
                "squeeze",
                format!("axis {axis} of shape {:?} does not have length 1", self.shape()),
            ));
        }
        Ok(self.with_layout(self.layout().select((0..self.ndim()).filter(|&kept| kept != axis))))
    }

    /// Adds an axis of length 1, which becomes `axis` of the result.
    ///
    /// # Errors
    /// [`Error::Axis`] if the result has no such axis, and [`Error::Shape`] past
    /// [`MAX_RANK`](crate::MAX_RANK).
    pub fn unsqueeze(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve_axis("unsqueeze", axis, self.ndim() + 1)?;
        checked_shape("unsqueeze", &[self.shape(), &[1]].concat())?;
        Ok(self.with_layout(self.layout().unsqueezed(axis)))
    }

    /// Reverses an axis.
    ///
    /// # Errors
    /// [`Error::Axis`] if there is no such axis.
    pub fn flip(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve_axis("flip", axis, self.ndim())?;
        let len = self.shape()[axis];
        Ok(self.with_layout(self.layout().narrowed(axis, len.saturating_sub(1), len, -1)))
    }

    /// The main diagonal of the last two axes, which it replaces.
    ///
    /// # Errors
    /// [`Error::Shape`] below rank 2.
    #[track_caller]
    pub fn diagonal(&self) -> Result<Self> {
        let _origin = origin::enter();
        let (&[.., rows, columns], &[.., down, across]) = (self.shape(), self.strides()) else {
            return Err(Error::shape(
                "diagonal",
                format!("shape {:?} has fewer than two axes", self.shape()),
            ));
        };
        let batches = self.layout().axes().take(self.ndim() - 2);
        let len = rows.min(columns);
        // A stride that is never taken may be of any size, and must not add up from call to call.
        let stride = if len > 1 { down + across } else { across };
        Ok(self.with_layout(self.layout().with_axes(batches.chain([(len, stride)]))).set_apart())
    }

    /// `shape` holds as many elements as this array.
    pub(crate) fn reshaped(&self, shape: Shape) -> Self {
        match self.layout().reshaped(shape) {
            Some(layout) => self.with_layout(layout),
            None => self
                .copied_to(Layout::row_major(self.layout().shape))
                .with_layout(Layout::row_major(shape)),
        }
    }

    /// A lazy copy with the given dense layout.
    pub(crate) fn copied_to(&self, layout: Layout) -> Self {
        Self::from_primitive(Primitive::Copy, [self.clone()], self.dtype(), layout)
    }

    /// This array as all of a node that lies as `dense` says, copied only if it is not that already.
    pub(crate) fn whole_in(&self, dense: Layout) -> Self {
        let is_whole =
            self.len() == self.node().layout.len() && self.layout().squeezed() == dense.squeezed();
        if is_whole { self.clone() } else { self.copied_to(dense) }
    }

    /// What `view` would show if this array were laid out as `dense`.
    pub(crate) fn seen_as(&self, dense: Layout, view: Layout) -> Self {
        match view.compose(&dense, self.layout()) {
            Some(layout) => self.with_layout(layout),
            None => self.copied_to(dense).with_layout(view),
        }
    }
}
