//! Slicing by `s![…]`.

use crate::{
    array::{Array, SliceItem, checked_shape},
    error::{Error, Result},
    layout::Layout,
    origin,
};

impl Array {
    /// A view of part of the array. See [`s!`](crate::s) for the items.
    ///
    /// A sixteenth or less of an array of 16 KiB or more is a lazy copy instead, so that keeping it does
    /// not keep the rest alive. It fuses and reads as a view does, but its strides have no gaps.
    ///
    /// # Errors
    /// [`Error::Index`] for a position or bound outside its axis, [`Error::Axis`] for more items
    /// than axes or a second `Ellipsis`, and [`Error::Shape`] for a step of 0.
    #[track_caller]
    pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Result<Self> {
        let _origin = origin::enter();
        Ok(self.with_layout(sliced("slice", self.layout(), items.as_ref())?).set_apart())
    }
}

pub(crate) fn sliced(op: &'static str, whole: &Layout, items: &[SliceItem]) -> Result<Layout> {
    let takes_axis =
        |item: &&SliceItem| matches!(item, SliceItem::Index(_) | SliceItem::Range { .. });
    let taken = items.iter().filter(takes_axis).count();
    let spare = whole.rank().checked_sub(taken).ok_or_else(|| {
        Error::axis(op, format!("{taken} items are too many for shape {:?}", whole.shape))
    })?;
    if items.iter().filter(|&&item| item == SliceItem::Ellipsis).count() > 1 {
        return Err(Error::axis(op, "only one Ellipsis is allowed"));
    }

    // Axes are added last, since dropping others may be what keeps the rank within its limit.
    let (mut layout, mut axis, mut new_axes) = (*whole, 0, Vec::new());
    for &item in items {
        match item {
            SliceItem::Index(index) => {
                let len = layout.shape[axis];
                let position = from_start(index, len).filter(|&position| position < len);
                layout = layout.narrowed(
                    axis,
                    position.ok_or(Error::Index { op, index: index as i128, len })?,
                    1,
                    1,
                );
                layout.shape.remove(axis);
                layout.strides.remove(axis);
            }
            SliceItem::Range { start, end, step } => {
                layout = ranged(op, &layout, axis, start, end, step)?;
                axis += 1;
            }
            SliceItem::NewAxis => new_axes.push(axis + new_axes.len()),
            SliceItem::Ellipsis => axis += spare,
        }
    }
    if !new_axes.is_empty() {
        checked_shape(op, &[&layout.shape[..], &vec![1; new_axes.len()]].concat())?;
    }
    Ok(new_axes.into_iter().fold(layout, Layout::unsqueezed))
}

fn ranged(
    op: &'static str,
    layout: &Layout,
    axis: usize,
    start: isize,
    end: Option<isize>,
    step: isize,
) -> Result<Layout> {
    let len = layout.shape[axis];
    if step == 0 {
        return Err(Error::shape(op, "a step cannot be 0"));
    }
    let bound =
        |index: isize| from_start(index, len).ok_or(Error::Index { op, index: index as i128, len });
    let (start, end) = (bound(start)?, end.map_or(Ok(len), bound)?);
    let count = end.saturating_sub(start).div_ceil(step.unsigned_abs());
    Ok(layout.narrowed(axis, if step > 0 { start } else { end.saturating_sub(1) }, count, step))
}

/// A position in `0..=len`.
fn from_start(index: isize, len: usize) -> Option<usize> {
    if index < 0 {
        len.checked_add_signed(index)
    } else {
        Some(index as usize).filter(|&position| position <= len)
    }
}
