//! Indexing by lists of integers and by masks. The axes that they index are merged into one, for a gather or a scatter.

use std::ops::Range;

use arrayfuse::{Array, BinaryOp, DType, raw};
use pyo3::prelude::*;

use crate::{
    array::{Handle, as_tuple, fitted},
    error::{Result, fail},
    watch::is_recording,
    window::Window,
    work::waiting,
};

/// Integers for one axis of a window, or a mask for any number.
pub struct List {
    pub entries: Array,
    pub axes: Range<usize>,
}

/// A key's lists, whose axes follow one another.
pub struct Lists {
    lists: Vec<List>,
    axes: Range<usize>,
}

impl List {
    fn is_mask(&self) -> bool {
        self.entries.dtype() == DType::Bool
    }
}

impl Lists {
    /// Moves the lists' axes together, to start at `place`.
    pub fn together(window: &Window, mut lists: Vec<List>, place: usize) -> (Window, Self) {
        let listed = Vec::from_iter(lists.iter().flat_map(|list| list.axes.clone()));
        let others = Vec::from_iter((0..window.shape.len()).filter(|axis| !listed.contains(axis)));
        let mut end = place;
        for list in &mut lists {
            list.axes = end..end + list.axes.len();
            end = list.axes.end;
        }
        let order = [&others[..place], &listed, &others[place..]].concat();
        (window.permuted(&order), Self { lists, axes: place..end })
    }

    pub fn gather(&self, py: Python<'_>, part: &Handle) -> Result<Array> {
        if let Some(mask) = self.lone_mask().filter(|mask| self.axes.start == 0 && mask.ndim() > 0)
        {
            let source = part.read(py)?;
            return waiting(py, || source.filter(mask));
        }
        let positions = self.positions(py, &part.window().shape)?;
        Ok(self.merged(part.read(py)?)?.gather(&positions, self.axes.start)?)
    }

    pub fn scatter(&self, py: Python<'_>, part: &Handle, values: Array) -> Result<()> {
        let window = part.window();
        let after = &window.shape[self.axes.end..];
        // Values that are the same for each chosen element need no count of those, and so fuse.
        if let Some(mask) = self.lone_mask()
            && (values.len() == 1 || values.ndim() <= after.len())
        {
            let mask = mask.reshape([mask.shape(), &vec![1; after.len()]].concat())?;
            return part.write(py, mask.try_select(fitted(values, after)?, part.read(py)?)?);
        }
        self.update(py, part, values, |base, positions, values, axis| {
            base.scatter(positions, values, axis)
        })
    }

    pub fn scatter_add(&self, py: Python<'_>, part: &Handle, values: Array) -> Result<()> {
        self.update(py, part, values, |base, positions, values, axis| {
            base.scatter_add(positions, values, axis)
        })
    }

    fn update(
        &self,
        py: Python<'_>,
        part: &Handle,
        values: Array,
        scatter: fn(&Array, &Array, Array, usize) -> arrayfuse::Result<Array>,
    ) -> Result<()> {
        let window = part.window();
        let shape = &window.shape[..];
        let positions = self.positions(py, shape)?;
        let values = fitted(values, &self.with_axes_as(shape, positions.shape()))?;
        let updated = scatter(&self.merged(part.read(py)?)?, &positions, values, self.axes.start)?;
        part.write(py, updated.reshape(shape)?)
    }

    fn lone_mask(&self) -> Option<&Array> {
        match &self.lists[..] {
            [list] if list.is_mask() => Some(&list.entries),
            _ => None,
        }
    }

    fn with_axes_as(&self, shape: &[usize], lengths: &[usize]) -> Vec<usize> {
        [&shape[..self.axes.start], lengths, &shape[self.axes.end..]].concat()
    }

    fn merged(&self, array: Array) -> Result<Array> {
        let len = array.shape()[self.axes.clone()].iter().product();
        Ok(array.reshape(self.with_axes_as(array.shape(), &[len]))?)
    }

    /// Those of the chosen elements along the merged axis. As in NumPy, one that is out of bounds fails at once.
    fn positions(&self, py: Python<'_>, shape: &[usize]) -> Result<Array> {
        let mut each = Vec::new();
        for list in &self.lists {
            let entries = match list.is_mask() {
                true => waiting(py, || list.entries.nonzero())?,
                false => list.entries.clone(),
            };
            each.push((entries, shape[list.axes.clone()].iter().product::<usize>()));
        }
        let mut merged: Option<Array> = None;
        for (entries, len) in &each {
            let own = match each.len() {
                1 => entries.clone(),
                // A recording has no values to check, and a gather checks them at each replay.
                _ if is_recording() => {
                    let all = entries.device().scope(|| Array::arange(*len, DType::I64))?;
                    all.gather(entries, 0)?
                }
                // The remainder counts a negative index from the end, and tells the library the range.
                _ => entries.cast(DType::I64).rem_euclid((*len).max(1)),
            };
            merged = match merged.map(|earlier| (earlier * *len).try_binary(BinaryOp::Add, &own)) {
                None => Some(own),
                Some(Ok(sum)) => Some(sum),
                Some(Err(arrayfuse::Error::Shape { .. })) => {
                    let shapes =
                        Vec::from_iter(each.iter().map(|(it, _)| as_tuple(it.shape()))).join(" ");
                    fail!(
                        PyIndexError,
                        "shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
                    )
                }
                Some(Err(error)) => return Err(error.into()),
            };
        }
        let merged = merged.expect("there is a list");
        if !merged.is_empty() {
            waiting(py, || {
                each.iter().try_for_each(|(entries, len)| raw::check_indices(entries, *len))
            })?;
        }
        Ok(merged)
    }
}
