//! Operations that only move elements about.

use arrayfuse::{INFER, Order, Pad, SliceItem};

use super::{
    Result,
    rules::{self, broadcast, position, require, require_rank, spliced, unified},
};
use crate::differential::{
    grid::Grid,
    number::Number,
    script::{Along, Op, Refusal},
};

pub fn view(op: &Op, x: &Grid) -> Result<Grid> {
    let (rank, zero) = (x.rank(), Number::zero(x.dtype));
    Ok(match *op {
        Op::T if rank < 2 => x.clone(),
        Op::T => x.permuted(&Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2]))),
        Op::Permute(ref axes) => {
            require(axes.len() == rank, Refusal::Axis)?;
            x.permuted(&rules::axes(axes, rank)?)
        }
        Op::Reshape(ref shape) => reshape(x, shape)?,
        Op::Flatten => reshape(x, &[x.items.len()])?,
        Op::BroadcastTo(ref shape) => {
            require(broadcast(&[&x.shape, shape])? == *shape, Refusal::Shape)?;
            x.stretched(shape)
        }
        Op::Slice(ref items) => slice(x, items)?,
        Op::Diagonal => {
            let (batches, &[rows, columns]) = x.shape.split_last_chunk().ok_or(Refusal::Shape)?;
            let shape = [batches, &[rows.min(columns)]].concat();
            Grid::from_fn(x.dtype, &shape, |index| x.at(&[index, &index[rank - 2..]].concat()))
        }
        Op::ToOrder(order) => {
            require(order != Order::ChannelsLast || matches!(rank, 4 | 5), Refusal::Shape)?;
            x.clone()
        }
        Op::Along(Along::Squeeze, axis) => {
            reshape(x, &spliced(&x.shape, rules::axis(axis, rank)?, &[])).and_then(|y| {
                require(x.shape[rules::axis(axis, rank)?] == 1, Refusal::Shape).map(|()| y)
            })?
        }
        Op::Along(Along::Unsqueeze, axis) => {
            let (before, after) = x.shape.split_at(rules::axis(axis, rank + 1)?);
            reshape(x, &[before, &[1], after].concat())?
        }
        Op::Along(Along::Flip, axis) => {
            let axis = rules::axis(axis, rank)?;
            x.take(axis, &Vec::from_iter((0..x.shape[axis]).rev()))
        }
        Op::Roll(shift, axis) => {
            let axis = rules::axis(axis, rank)?;
            let len = x.shape[axis] as isize;
            x.take(axis, &Vec::from_iter((0..len).map(|at| (at - shift).rem_euclid(len) as usize)))
        }
        Op::Tile(ref reps) => {
            let ones = vec![1; reps.len().saturating_sub(rank)];
            let piece = reshape(x, &[ones, x.shape.clone()].concat())?;
            (0..piece.rank()).rev().zip(reps.iter().rev()).fold(piece, |tiled, (axis, &reps)| {
                tiled.along(axis, x.dtype, tiled.shape[axis] * reps, |line| line.repeat(reps))
            })
        }
        Op::Pad(ref widths, mode) => {
            require(widths.len() == rank, Refusal::Shape)?;
            (0..rank).try_fold(x.clone(), |padded, axis| pad(&padded, axis, widths[axis], mode))?
        }
        Op::Tril(k) | Op::Triu(k) => {
            require(rank > 0, Refusal::Shape)?;
            let shape = if rank == 1 { x.shape.repeat(2) } else { x.shape.clone() };
            Grid::from_fn(x.dtype, &shape, |index| {
                let diagonal = index[shape.len() - 1] as isize - index[shape.len() - 2] as isize;
                let is_kept = if matches!(op, Op::Tril(_)) { diagonal <= k } else { diagonal >= k };
                if is_kept { x.at(index) } else { zero }
            })
        }
        _ => unreachable!("{op:?} is no view"),
    })
}

fn reshape(x: &Grid, wanted: &[usize]) -> Result<Grid> {
    let mut shape = wanted.to_vec();
    if let Some(unknown) = wanted.iter().position(|&len| len == INFER) {
        let known: usize = spliced(wanted, unknown, &[]).iter().product();
        shape[unknown] = x.items.len().checked_div(known).ok_or(Refusal::Shape)?;
    }
    require(shape.iter().product::<usize>() == x.items.len(), Refusal::Shape)?;
    Ok(x.clone().with_shape(&shape))
}

fn pad(x: &Grid, axis: usize, (before, after): (usize, usize), mode: Pad) -> Result<Grid> {
    let (len, new_len) = (x.shape[axis] as isize, before + x.shape[axis] + after);
    require(len > 0 || new_len == 0 || mode == Pad::Zero, Refusal::Shape)?;
    let source = |at: isize| match mode {
        _ if (0..len).contains(&at) => Some(at),
        Pad::Zero => None,
        Pad::Edge => Some(at.clamp(0, len - 1)),
        Pad::Wrap => Some(at.rem_euclid(len)),
        _ => {
            let period = (2 * len - 2).max(1);
            Some(at.rem_euclid(period).min((-at).rem_euclid(period)))
        }
    };
    Ok(x.along(axis, x.dtype, new_len, |line| {
        let sources = (0..new_len).map(|at| source(at as isize - before as isize));
        sources.map(|at| at.map_or(Number::zero(x.dtype), |at| line[at as usize])).collect()
    }))
}

pub fn slice<T: Copy>(x: &Grid<T>, items: &[SliceItem]) -> Result<Grid<T>> {
    let named =
        items.iter().filter(|item| !matches!(item, SliceItem::NewAxis | SliceItem::Ellipsis));
    let spare = x.rank().checked_sub(named.count()).ok_or(Refusal::Axis)?;
    let (mut part, mut shape, mut axis) = (x.clone(), Vec::new(), 0);
    for &item in items {
        let positions: Vec<usize> = match item {
            SliceItem::Index(index) => {
                vec![position(index as i128, x.shape[axis]).ok_or(Refusal::Index)?]
            }
            SliceItem::Range { start, end, step } => {
                require(step != 0, Refusal::Shape)?;
                let len = x.shape[axis];
                let bound = |at: isize| match at {
                    _ if at == len as isize => Ok(len),
                    _ => position(at as i128, len).ok_or(Refusal::Index),
                };
                let mut range = Vec::from_iter(bound(start)?..end.map_or(Ok(len), bound)?);
                if step < 0 {
                    range.reverse();
                }
                shape.push(range.len().div_ceil(step.unsigned_abs()));
                range.into_iter().step_by(step.unsigned_abs()).collect()
            }
            SliceItem::NewAxis => {
                shape.push(1);
                continue;
            }
            _ => {
                shape.extend(&x.shape[axis..axis + spare]);
                axis += spare;
                continue;
            }
        };
        part = part.take(axis, &positions);
        axis += 1;
    }
    shape.extend(&x.shape[axis..]);
    require_rank(shape.len()).map(|()| part.with_shape(&shape))
}

pub fn concat(pieces: &[&Grid], axis: isize) -> Result<Grid> {
    let pieces = unified(pieces)?;
    let Grid { dtype, shape, .. } = &pieces[0];
    let axis = rules::axis(axis, shape.len())?;
    let fits = |piece: &Grid| {
        piece.rank() == shape.len() && spliced(&piece.shape, axis, &[shape[axis]]) == *shape
    };
    require(pieces.iter().all(fits), Refusal::Shape)?;
    let mut items = Vec::new();
    for outer in 0..shape[..axis].iter().product() {
        for piece in &pieces {
            let run: usize = piece.shape[axis..].iter().product();
            items.extend(&piece.items[outer * run..][..run]);
        }
    }
    let len = pieces.iter().map(|piece| piece.shape[axis]).sum();
    Ok(Grid { dtype: *dtype, shape: spliced(shape, axis, &[len]), items })
}

pub fn stack(pieces: &[&Grid], axis: isize) -> Result<Grid> {
    let pieces = unified(pieces)?;
    require(pieces.iter().all(|piece| piece.shape == pieces[0].shape), Refusal::Shape)?;
    let raised = pieces.iter().map(|piece| view(&Op::Along(Along::Unsqueeze, axis), piece));
    concat(&Vec::from_iter(&raised.collect::<Result<Vec<_>>>()?), axis)
}
