//! Patterns in the host's memory, where they are checked, sorted and transposed.

use std::iter;

use bytemuck::Pod;

use crate::{
    array::Array,
    device::{Device, host},
    dtype::{DType, Element},
    error::{Error, Result},
    graph::Bounds,
};

/// A valid pattern: the offsets rise from 0 to the number of entries, and each column is in range.
pub(super) struct HostPattern {
    pub shape: [usize; 2],
    pub offsets: Vec<usize>,
    pub columns: Vec<usize>,
}

/// How the values of some triplets become those of their matrix.
pub(super) enum Assembly {
    /// They are that already.
    AsGiven,
    /// For each entry, the one triplet that it comes from.
    Gather(Vec<usize>),
    /// For each triplet, the entry that it is added to.
    Add(Vec<usize>),
}

impl HostPattern {
    /// The pattern with these entries, which are in range. Its rows are sorted, and repeat no column.
    pub(super) fn of_triplets(
        shape: [usize; 2],
        rows: &[usize],
        columns: Vec<usize>,
    ) -> Result<(Self, Assembly)> {
        let mut offsets = offsets_of(rows, shape[0])?;
        if iter::zip(rows, &columns).is_sorted_by(|a, b| a < b) {
            return Ok((Self { shape, offsets, columns }, Assembly::AsGiven));
        }
        let mut sorted =
            bucketed(&offsets, iter::zip(rows.iter().copied(), iter::zip(columns, 0..)))?;
        offsets.windows(2).for_each(|row| sorted[row[0]..row[1]].sort_unstable_by_key(|it| it.0));

        // Each run of equal columns becomes one entry. The lists then pair each triplet with its entry.
        let (mut columns, mut start) = (with_capacity(sorted.len())?, 0);
        for end in &mut offsets[1..] {
            for run in sorted[start..*end].chunk_by_mut(|a, b| a.0 == b.0) {
                columns.push(run[0].0);
                run.iter_mut().for_each(|(entry, _)| *entry = columns.len() - 1);
            }
            (start, *end) = (*end, columns.len());
        }
        let assembly = if columns.len() == sorted.len() {
            Assembly::Gather(collected(sorted.iter().map(|&(_, triplet)| triplet))?)
        } else {
            Assembly::Add(placed(sorted.iter().map(|&(entry, triplet)| (triplet, entry)))?)
        };
        Ok((Self { shape, offsets, columns }, assembly))
    }

    /// The row of each entry.
    pub(super) fn rows(&self) -> impl Iterator<Item = usize> {
        let repeated = |(row, ends): (usize, &[usize])| iter::repeat_n(row, ends[1] - ends[0]);
        self.offsets.windows(2).enumerate().flat_map(repeated)
    }

    /// The pattern of the transpose, and for each of its entries the one here that it comes from.
    pub(super) fn transposed(&self) -> Result<(Self, Vec<usize>)> {
        let [m, n] = self.shape;
        let offsets = offsets_of(&self.columns, n)?;
        let entries =
            self.rows().enumerate().map(|(entry, row)| (self.columns[entry], (row, entry)));
        let sorted = bucketed(&offsets, entries)?;
        let columns = collected(sorted.iter().map(|&(row, _)| row))?;
        let origins = collected(sorted.iter().map(|&(_, entry)| entry))?;
        Ok((Self { shape: [n, m], offsets, columns }, origins))
    }
}

/// Where each of `len` buckets starts if each key is put in its own, and then where the last ends.
fn offsets_of(keys: &[usize], len: usize) -> Result<Vec<usize>> {
    let mut offsets = collected(iter::repeat_n(0, len + 1))?;
    keys.iter().for_each(|&key| offsets[key + 1] += 1);
    (0..len).for_each(|key| offsets[key + 1] += offsets[key]);
    Ok(offsets)
}

/// A stable counting sort of items by their keys, whose [`offsets_of`] are known.
fn bucketed(
    offsets: &[usize],
    items: impl Iterator<Item = (usize, (usize, usize))>,
) -> Result<Vec<(usize, usize)>> {
    let mut next = collected(offsets.iter().copied())?;
    let mut sorted = collected(iter::repeat_n((0, 0), offsets[offsets.len() - 1]))?;
    items.for_each(|(key, item)| {
        sorted[next[key]] = item;
        next[key] += 1;
    });
    Ok(sorted)
}

/// The list that has the second number of each pair at the place that the first names.
pub(super) fn placed(pairs: impl ExactSizeIterator<Item = (usize, usize)>) -> Result<Vec<usize>> {
    let mut list = collected(iter::repeat_n(0, pairs.len()))?;
    pairs.for_each(|(place, number)| list[place] = number);
    Ok(list)
}

/// It fails where [`Vec::with_capacity`] would abort.
pub(super) fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    host::reserve(&mut list, len).map(|()| list)
}

/// Likewise for [`Iterator::collect`].
pub(super) fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut list = with_capacity(items.len())?;
    list.extend(items);
    Ok(list)
}

/// The elements of a vector of integers, each of which must be below `len`.
///
/// One that lies in memory is read even while a program is being recorded, as it can only be a captured constant.
pub(super) fn download(op: &'static str, indices: &Array, len: usize) -> Result<Vec<usize>> {
    fn checked<T: Element + Pod + Into<i128>>(
        op: &'static str,
        indices: &Array,
        len: usize,
    ) -> Result<Vec<usize>> {
        let items: Vec<T> = match indices.in_memory() {
            _ if indices.is_empty() => Vec::new(),
            Some((buffer, layout)) if layout.is_row_major() => {
                let mut items = collected(iter::repeat_n(T::zeroed(), layout.len()))?;
                let start = layout.offset as usize * size_of::<T>();
                buffer.read(start, bytemuck::cast_slice_mut(&mut items)).map(|()| items)?
            }
            _ => indices.to_vec()?,
        };
        let wide = || items.iter().map(|&item| item.into());
        match wide().find(|index| !(0..len as i128).contains(index)) {
            Some(index) => Err(Error::Index { op, index, len }),
            None => collected(wide().map(|index| index as usize)),
        }
    }
    match indices.dtype() {
        DType::I8 => checked::<i8>(op, indices, len),
        DType::I16 => checked::<i16>(op, indices, len),
        DType::I32 => checked::<i32>(op, indices, len),
        DType::I64 => checked::<i64>(op, indices, len),
        DType::U8 => checked::<u8>(op, indices, len),
        DType::U16 => checked::<u16>(op, indices, len),
        DType::U32 => checked::<u32>(op, indices, len),
        DType::U64 => checked::<u64>(op, indices, len),
        other => {
            Err(Error::dtype(op, format!("indices must be integers, not {other}; cast them first")))
        }
    }
}

/// `I32` if that holds all the numbers up to `largest`, since the bytes that a product reads decide its speed.
pub(super) fn index_dtype(largest: usize) -> DType {
    if i32::try_from(largest).is_ok() { DType::I32 } else { DType::I64 }
}

/// A vector of `I32` or `I64` indices that are known to be below `len`, so that no gather checks them.
pub(super) fn upload(
    indices: &[usize],
    len: usize,
    dtype: DType,
    device: &Device,
) -> Result<Array> {
    let (items, shape) = (indices.iter(), [indices.len()]);
    let array = device.scope(|| match dtype {
        DType::I32 => Array::from_vec(collected(items.map(|&index| index as i32))?, shape),
        _ => Array::from_vec(collected(items.map(|&index| index as i64))?, shape),
    })?;
    if len > 0 {
        array.node().narrow_bounds(Bounds { low: 0, high: len as i128 - 1 });
    }
    Ok(array)
}

/// As [`upload`], in the narrowest dtype for indices below `len`.
pub(super) fn upload_below(indices: &[usize], len: usize, device: &Device) -> Result<Array> {
    upload(indices, len, index_dtype(len), device)
}
