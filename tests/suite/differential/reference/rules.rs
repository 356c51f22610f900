//! The rules for dtypes, shapes and axes, as docs/semantics.md gives them.

use arrayfuse::{DType, MAX_RANK};

use super::{Input, Result};
use crate::differential::{
    grid::Grid,
    number::{Kind, Number, kind, limits},
    script::Refusal,
};

pub fn require(holds: bool, otherwise: Refusal) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub fn promote(a: DType, b: DType) -> Result<DType> {
    use DType::*;
    Ok(match (a, b) {
        (F64, C32) | (C32, F64) => C64,
        (F16, BF16) | (BF16, F16) => F32,
        _ if a.is_integer() && b.is_integer() => {
            let holds = |wide: DType, narrow: DType| {
                limits(wide).0 <= limits(narrow).0 && limits(narrow).1 <= limits(wide).1
            };
            let mut by_size = [I8, U8, I16, U16, I32, U32, I64, U64].into_iter();
            by_size.find(|&wide| holds(wide, a) && holds(wide, b)).ok_or(Refusal::DType)?
        }
        _ => std::cmp::max_by_key(a, b, |&dtype| (kind(dtype), dtype.size())),
    })
}

/// The dtype in which two operands meet.
pub fn meet(a: Input, b: Input) -> Result<DType> {
    let (array, scalar) = match (a.is_scalar, b.is_scalar) {
        (false, true) => (a.grid.dtype, b.grid.dtype),
        (true, false) => (b.grid.dtype, a.grid.dtype),
        _ => return promote(a.grid.dtype, b.grid.dtype),
    };
    Ok(match (kind(array), kind(scalar)) {
        (of_array, of_scalar) if of_scalar <= of_array => array,
        (Kind::Float, _) => complex(array),
        (Kind::Bool, Kind::Integer) => DType::I64,
        _ => scalar,
    })
}

/// The grids in their common dtype.
pub fn unified(grids: &[&Grid]) -> Result<Vec<Grid>> {
    let mut dtypes: Vec<DType> = grids.iter().map(|grid| grid.dtype).collect();
    dtypes.sort_by_key(|&dtype| kind(dtype));
    let dtype = dtypes.iter().try_rfold(DType::Bool, |common, &dtype| promote(common, dtype))?;
    Ok(grids.iter().map(|grid| grid.cast(dtype)).collect())
}

/// An operand as `dtype`, unless it is an integer scalar that does not fit.
pub fn converted(input: Input, dtype: DType) -> Result<Grid> {
    let grid = input.grid.cast(dtype);
    let is_changed =
        matches!(input.grid.items[..], [Number::Int(_)]) && grid.items != input.grid.items;
    require(!(input.is_scalar && dtype.is_integer() && is_changed), Refusal::DType).map(|()| grid)
}

pub fn inexact(dtype: DType) -> DType {
    if kind(dtype) < Kind::Float { DType::F64 } else { dtype }
}

pub fn real(dtype: DType) -> DType {
    match dtype {
        DType::C32 => DType::F32,
        DType::C64 => DType::F64,
        _ => dtype,
    }
}

pub fn complex(float: DType) -> DType {
    if float == DType::F64 { DType::C64 } else { DType::C32 }
}

pub fn total(dtype: DType) -> DType {
    if kind(dtype) < Kind::Float && dtype != DType::U64 { DType::I64 } else { dtype }
}

pub fn broadcast(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    let mut common = vec![1; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
    for shape in shapes {
        for (common, &len) in common.iter_mut().rev().zip(shape.iter().rev()) {
            require(len == 1 || *common == 1 || len == *common, Refusal::Shape)?;
            *common = if len == 1 { *common } else { len };
        }
    }
    Ok(common)
}

pub fn require_rank(rank: usize) -> Result<()> {
    require(rank <= MAX_RANK, Refusal::Shape)
}

/// `index` counted from the start, if it is in `-len..len`.
pub fn position(index: i128, len: usize) -> Option<usize> {
    let len = len as i128;
    (-len..len).contains(&index).then(|| index.rem_euclid(len) as usize)
}

pub fn axis(axis: isize, rank: usize) -> Result<usize> {
    position(axis as i128, rank).ok_or(Refusal::Axis)
}

pub fn axes(given: &[isize], rank: usize) -> Result<Vec<usize>> {
    let axes = given.iter().map(|&given| axis(given, rank)).collect::<Result<Vec<_>>>()?;
    require((0..axes.len()).all(|n| !axes[..n].contains(&axes[n])), Refusal::Axis).map(|()| axes)
}

/// `shape` with `lengths` in the place of `axis`.
pub fn spliced(shape: &[usize], axis: usize, lengths: &[usize]) -> Vec<usize> {
    [&shape[..axis], lengths, &shape[axis + 1..]].concat()
}
