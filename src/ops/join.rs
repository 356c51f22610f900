//! Joining arrays.

use crate::{
    array::{Array, Axis, Input, checked_shape, common_device_and_dtype, resolve_axis},
    error::{Error, Result},
    graph::Primitive,
    layout::Layout,
    origin,
};

impl Array {
    /// Joins arrays along an axis that they have. Each is computed straight into its place.
    ///
    /// ```
    /// use arrayfuse::Array;
    ///
    /// let (a, b) = (Array::from([[1, 2]]), Array::from([[3, 4], [5, 6]]));
    /// assert_eq!(Array::concat(&[&a, &b], 0)?, Array::from([[1, 2], [3, 4], [5, 6]]));
    /// # Ok::<(), arrayfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Shape`] if the list is empty or the other axes differ; [`Error::Axis`]; and
    /// [`Error::DType`] or [`Error::Device`] as for elementwise operations.
    #[track_caller]
    pub fn concat(arrays: &[impl AsRef<Self>], axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let pieces = unified("concat", arrays)?;
        let axis = resolve_axis("concat", axis, pieces[0].ndim())?;
        let others = |piece: &Self| {
            (
                piece.ndim(),
                piece.layout().select((0..piece.ndim()).filter(|&other| other != axis)).shape,
            )
        };
        if let Some(odd) = pieces.iter().find(|piece| others(piece) != others(&pieces[0])) {
            let reason = format!(
                "shapes {:?} and {:?} differ beside axis {axis}",
                pieces[0].shape(),
                odd.shape()
            );
            return Err(Error::shape("concat", reason));
        }
        joined("concat", pieces, axis)
    }

    /// Joins arrays of one shape along a new axis.
    ///
    /// # Errors
    /// As [`concat`](Self::concat).
    #[track_caller]
    pub fn stack(arrays: &[impl AsRef<Self>], axis: impl Axis) -> Result<Self> {
        let _origin = origin::enter();
        let pieces = unified("stack", arrays)?;
        let shape = pieces[0].shape();
        if let Some(odd) = pieces.iter().find(|piece| piece.shape() != shape) {
            return Err(Error::shape(
                "stack",
                format!("shapes {shape:?} and {:?} differ", odd.shape()),
            ));
        }
        let axis = resolve_axis("stack", axis, shape.len() + 1)?;
        checked_shape("stack", &[shape, &[1]].concat())?;
        joined(
            "stack",
            pieces.iter().map(|piece| piece.with_layout(piece.layout().unsqueezed(axis))).collect(),
            axis,
        )
    }
}

/// The arrays, of which there is at least one, on one device and in one dtype.
pub(super) fn unified(op: &'static str, arrays: &[impl AsRef<Array>]) -> Result<Vec<Array>> {
    let (device, dtype) = common_device_and_dtype(op, arrays)?;
    arrays.iter().map(|array| Input::of(array.as_ref()).into_array(op, dtype, &device)).collect()
}

fn joined(op: &'static str, pieces: Vec<Array>, axis: usize) -> Result<Array> {
    let (mut shape, dtype) = (pieces[0].layout().shape, pieces[0].dtype());
    shape[axis] =
        pieces.iter().fold(0, |len: usize, piece| len.saturating_add(piece.shape()[axis]));
    let layout = Layout::row_major(checked_shape(op, &shape)?);
    let mut end = 0;
    let part = |piece: &Array| {
        let len = piece.shape()[axis];
        end += len;
        layout.narrowed(axis, end - len, len, 1)
    };
    let parts = pieces.iter().map(part).collect();
    Ok(Array::from_primitive(Primitive::Assemble(parts), pieces, dtype, layout))
}
