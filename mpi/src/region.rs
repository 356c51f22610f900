//! Boxes of an array: cutting them out, and putting them together.

use std::ops::Range;

use arrayfuse::{Array, Result, SliceItem, raw};

/// A range of each of an array's first axes, and all of any others.
pub(crate) type Region = Vec<Range<usize>>;

/// Part `index` of `len` items that are cut into `parts`. The first parts take one more each, if it does not divide.
pub(crate) fn share(len: usize, parts: usize, index: usize) -> Range<usize> {
    let start = |index: usize| index * (len / parts) + index.min(len % parts);
    start(index)..start(index + 1)
}

/// Ranges of these lengths, one after another from 0.
pub(crate) fn end_to_end(lengths: &[usize]) -> Vec<Range<usize>> {
    let place = |end: &mut usize, len: &usize| {
        *end += len;
        Some(*end - len..*end)
    };
    lengths.iter().scan(0, place).collect()
}

/// What the two have in common, counted from the corner of the first, unless that is nothing.
pub(crate) fn overlap(own: &Region, other: &Region) -> Option<Region> {
    let common = |(own, other): (&Range<usize>, &Range<usize>)| {
        let (start, end) = (own.start.max(other.start), own.end.min(other.end));
        (start < end).then(|| start - own.start..end - own.start)
    };
    own.iter().zip(other).map(common).collect()
}

/// The shape of a region of an array whose other axes are those of `like`.
pub(crate) fn shape_of(region: &Region, like: &Array) -> Vec<usize> {
    region.iter().map(Range::len).chain(like.shape()[region.len()..].iter().copied()).collect()
}

/// `shape`, with another length along `axis`.
pub(crate) fn resized(shape: &[usize], axis: usize, len: usize) -> Vec<usize> {
    [&shape[..axis], &[len], &shape[axis + 1..]].concat()
}

pub(crate) fn items(region: &[Range<usize>]) -> Vec<SliceItem> {
    region.iter().cloned().map(SliceItem::from).collect()
}

/// A view of a region.
pub(crate) fn cut(array: &Array, region: &[Range<usize>]) -> Result<Array> {
    raw::slice(array, items(region))
}

/// A view of a range of one axis.
pub(crate) fn cut_along(array: &Array, axis: usize, range: Range<usize>) -> Result<Array> {
    let before = array.shape()[..axis].iter().map(|&len| 0..len);
    cut(array, &Region::from_iter(before.chain([range])))
}

pub(crate) fn swapped(array: &Array, first: usize, second: usize) -> Result<Array> {
    let mut axes = Vec::from_iter(0..array.ndim());
    axes.swap(first, second);
    array.permute(axes)
}

/// One array from pieces that tile it like the cells of a table, in the row-major order of their regions.
pub(crate) fn assemble(pieces: &[(Region, Array)]) -> Result<Array> {
    fn from_axis(axis: usize, pieces: &[(Region, Array)]) -> Result<Array> {
        if let [(_, only)] = pieces {
            return Ok(only.clone());
        }
        let layers = pieces.chunk_by(|(first, _), (second, _)| first[axis] == second[axis]);
        let layers = layers.map(|layer| from_axis(axis + 1, layer)).collect::<Result<Vec<_>>>()?;
        joined(&layers, axis)
    }
    from_axis(0, pieces)
}

/// As [`Array::concat`], but a lone array is not copied.
pub(crate) fn joined(arrays: &[Array], axis: usize) -> Result<Array> {
    match arrays {
        [only] => Ok(only.clone()),
        _ => Array::concat(arrays, axis),
    }
}

/// Lazy zeros with the dtype and device of `like`.
pub(crate) fn zeros(shape: &[usize], like: &Array) -> Result<Array> {
    like.device().scope(|| Array::zeros(shape, like.dtype()))
}
