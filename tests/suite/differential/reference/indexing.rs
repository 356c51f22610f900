//! Reading and writing through indices. A bad index sets `is_spoiled`, and leaves zeros.

use arrayfuse::{BinaryOp, DType, SliceItem};

use super::{
    Input, Result,
    elementwise::arithmetic,
    rules::{self, broadcast, converted, position, require, require_rank, spliced},
    views::slice,
};
use crate::differential::{
    grid::Grid,
    number::{Number, kind},
    script::Refusal,
};

/// The axis, and the positions along it.
fn resolve(
    x: &Grid,
    indices: &Grid,
    axis: isize,
    is_spoiled: &mut bool,
) -> Result<(usize, Grid<Option<usize>>)> {
    let axis = rules::axis(axis, x.rank())?;
    require(indices.dtype.is_integer(), Refusal::DType)?;
    let positions = indices.map(indices.dtype, |index| position(index.int(), x.shape[axis]));
    *is_spoiled |= positions.items.contains(&None);
    Ok((axis, positions))
}

/// The row-major offsets in `x` that a gather reads.
fn places(
    x: &Grid,
    indices: &Grid,
    axis: isize,
    is_spoiled: &mut bool,
) -> Result<Grid<Option<usize>>> {
    let (axis, positions) = resolve(x, indices, axis, is_spoiled)?;
    let shape = spliced(&x.shape, axis, &indices.shape);
    require_rank(shape.len())?;
    let places = offsets(x).along(axis, x.dtype, positions.items.len(), |line| {
        positions.items.iter().map(|at| at.map(|at| line[at])).collect()
    });
    Ok(places.with_shape(&shape))
}

fn offsets(x: &Grid) -> Grid<usize> {
    Grid::vector(x.dtype, (0..x.items.len()).collect()).with_shape(&x.shape)
}

pub fn gather(x: &Grid, indices: &Grid, axis: isize, is_spoiled: &mut bool) -> Result<Grid> {
    let places = places(x, indices, axis, is_spoiled)?;
    Ok(places.map(x.dtype, |place| place.map_or(Number::zero(x.dtype), |place| x.items[place])))
}

pub fn take_along_axis(
    x: &Grid,
    indices: &Grid,
    axis: isize,
    is_spoiled: &mut bool,
) -> Result<Grid> {
    let (axis, positions) = resolve(x, indices, axis, is_spoiled)?;
    require(indices.rank() == x.rank(), Refusal::Shape)?;
    let shape = broadcast(&[&spliced(&x.shape, axis, &[1]), &indices.shape])?;
    Ok(Grid::from_fn(x.dtype, &shape, |index| {
        positions.at(index).map_or(Number::zero(x.dtype), |at| x.at(&spliced(index, axis, &[at])))
    }))
}

pub fn scatter(
    x: &Grid,
    indices: &Grid,
    values: Input,
    axis: isize,
    adds: bool,
    is_spoiled: &mut bool,
) -> Result<Grid> {
    let places = places(x, indices, axis, is_spoiled)?;
    if !adds {
        return write(x, &places, values);
    }
    let (axis, count) = (rules::axis(axis, x.rank())?, indices.items.len());
    let inner: usize = x.shape[axis + 1..].iter().product();
    let part_len = (16 * x.shape[axis]).max(4096).max(count.div_ceil(32)).next_power_of_two();
    let mut segments = vec![vec![Vec::new(); count.div_ceil(part_len).max(1)]; x.items.len()];
    for (at, (place, value)) in places.items.iter().zip(fitted(x, &places, values)?).enumerate() {
        if let &Some(place) = place {
            segments[place][at / inner % count / part_len].push(value);
        }
    }
    let mut result = x.clone();
    for (item, segments) in result.items.iter_mut().zip(segments) {
        *item = segmented_sum(*item, &segments, x.dtype);
    }
    Ok(result)
}

/// Adds each part's values in leaves of 32, and then the leaves and the parts in trees.
fn segmented_sum(item: Number, segments: &[Vec<Number>], dtype: DType) -> Number {
    let wide = if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype };
    let add = |a, b| arithmetic(BinaryOp::Add, a, b, wide).expect("addition is exact").cast(wide);
    let tree = |mut sums: Vec<Option<Number>>| {
        while sums.len() > 1 {
            sums = sums.chunks(2).map(|pair| pair.iter().flatten().copied().reduce(add)).collect();
        }
        sums.pop().flatten()
    };
    let mut start = Some(item);
    let parts = segments.iter().map(|segment| {
        let leaf = |leaf: &[Number]| start.take().iter().chain(leaf).copied().reduce(add);
        tree(segment.chunks(32).map(leaf).collect()).or(start.take())
    });
    tree(parts.collect()).expect("the first part has the item").cast(dtype)
}

pub fn assign(x: &Grid, items: &[SliceItem], values: Input) -> Result<Grid> {
    write(x, &slice(&offsets(x), items)?.map(x.dtype, Some), values)
}

/// A value for each place.
fn fitted(x: &Grid, places: &Grid<Option<usize>>, values: Input) -> Result<Vec<Number>> {
    require(kind(values.grid.dtype) <= kind(x.dtype), Refusal::DType)?;
    let mut values = converted(values, x.dtype)?;
    while values.rank() > places.rank() && values.shape[0] == 1 {
        values.shape.remove(0);
    }
    require(broadcast(&[&values.shape, &places.shape])? == places.shape, Refusal::Shape)?;
    Ok(values.stretched(&places.shape).items)
}

fn write(x: &Grid, places: &Grid<Option<usize>>, values: Input) -> Result<Grid> {
    let mut result = x.clone();
    for (place, value) in places.items.iter().zip(fitted(x, places, values)?) {
        if let &Some(place) = place {
            result.items[place] = value;
        }
    }
    Ok(result)
}

pub fn filter(x: &Grid, mask: &Grid) -> Result<Grid> {
    require(mask.dtype == DType::Bool, Refusal::DType)?;
    let rest = x.shape.strip_prefix(&mask.shape[..]).ok_or(Refusal::Shape)?;
    let rows = x.clone().with_shape(&[&[mask.items.len()], rest].concat());
    gather(&rows, &nonzero(mask), 0, &mut false)
}

pub fn nonzero(x: &Grid) -> Grid {
    let positions = (0..).zip(&x.items).filter(|(_, item)| item.is_true());
    Grid::vector(DType::I64, positions.map(|(at, _)| Number::Int(at)).collect())
}
