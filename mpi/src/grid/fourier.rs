//! Fourier transforms of a whole grid.
//!
//! A line must be on one rank to be transformed. So for each axis that is cut, the array is dealt out again with that
//! axis whole and another cut more finely. A grid of one axis is seen as a matrix, by the *four-step* method.

use std::f64::consts::TAU;

use arrayfuse::{Array, DType};

use super::Grid;
use crate::{
    error::{Local, Result},
    exchange::{evaluate, redistribute},
    link::Call,
    partition::Partition,
    region::{Region, cut_along, swapped},
};

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Inverse,
}

impl Direction {
    fn transform(self, x: &Array, axes: &[usize]) -> arrayfuse::Result<Array> {
        match self {
            _ if axes.is_empty() => Ok(x.clone()),
            Self::Forward => x.fft(axes),
            Self::Inverse => x.ifft(axes),
        }
    }
}

impl Grid {
    /// This rank's block of the whole array's [`Array::fft`] over the grid's axes.
    ///
    /// A grid of one axis is shared out as a matrix that is as square as its length allows. So a length with no
    /// large factor but a prime keeps few ranks busy, and each of those needs room for that many elements.
    ///
    /// ```
    /// use arrayfuse::{Array, DType};
    /// use arrayfuse_mpi::{Grid, World};
    ///
    /// let grid = Grid::new(&World::init()?, [8, 6], [true, true])?;
    /// let spectrum = grid.fft(&Array::ones(grid.local_shape(), DType::F32)?)?;
    /// assert_eq!(grid.gather(&spectrum)?.abs().max(..)?.item::<f32>()?, 48.0);
    /// # Ok::<(), arrayfuse_mpi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`gather`](Self::gather), and as [`Array::fft`] on any rank.
    pub fn fft(&self, local: &Array) -> Result<Array> {
        self.transform("fft", local, Direction::Forward)
    }

    /// The inverse of [`fft`](Self::fft).
    ///
    /// # Errors
    /// As [`fft`](Self::fft).
    pub fn ifft(&self, local: &Array) -> Result<Array> {
        self.transform("ifft", local, Direction::Inverse)
    }

    fn transform(&self, op: &'static str, local: &Array, direction: Direction) -> Result<Array> {
        let call = self.begin(op, local, self.local_shape(), "")?;
        match self.blocks() {
            &[blocks] if blocks > 1 => self.transform_line(&call, local, direction),
            _ => self.transform_axes(&call, local, direction),
        }
    }

    fn transform_axes(&self, call: &Call, local: &Array, direction: Direction) -> Result<Array> {
        let (mut x, mut dealt) = (local.clone(), self.partition.clone());
        let mut left = Vec::from_iter(0..self.shape().len());
        loop {
            let whole: Vec<usize>;
            (whole, left) = left.into_iter().partition(|&axis| dealt.parts[axis] == 1);
            x = call.prepare(|| evaluated(direction.transform(&x, &whole)?))?;
            let next = left.last().map_or(self.partition.clone(), |&axis| with_whole(&dealt, axis));
            x = redistribute(call, &x, &dealt.blocks(), &next.blocks())?;
            if left.is_empty() {
                return Ok(x);
            }
            dealt = next;
        }
    }

    /// Element `j * columns + k` is in row `j` and column `k`. The columns are transformed, each result is turned by
    /// a root of unity, and the rows are transformed. The spectrum is then the transpose.
    fn transform_line(&self, call: &Call, local: &Array, direction: Direction) -> Result<Array> {
        let (len, ranks, rank) = (self.shape()[0], self.world.size(), self.world.rank());
        let rows = (1..=len.isqrt()).rev().find(|&rows| len.is_multiple_of(rows)).unwrap_or(1);
        let columns = len / rows;
        let matrix = |parts: [usize; 2]| {
            Partition { shape: vec![rows, columns], parts: parts.into() }.blocks()
        };
        let (by_rows, by_columns) = (matrix([ranks, 1]), matrix([1, ranks]));
        // Where each rank's share of one axis lies in the line, with all of the other axis inside it.
        let in_line = |blocks: &[Region], axis: usize, inner: usize| {
            let place = |it: &Region| vec![it[axis].start * inner..it[axis].end * inner; 1];
            Vec::from_iter(blocks.iter().map(place))
        };
        let reshaped =
            |x: &Array, first: &[usize]| x.reshape([first, &local.shape()[1..]].concat());
        let (own_rows, own_columns) = (by_rows[rank][0].len(), by_columns[rank][1].clone());

        call.prepare(|| evaluate(local))?;
        let x =
            redistribute(call, local, &self.partition.blocks(), &in_line(&by_rows, 0, columns))?;
        let x = redistribute(call, &reshaped(&x, &[own_rows, columns])?, &by_rows, &by_columns)?;
        let x = call.prepare(|| {
            let x = direction.transform(&x, &[0])?;
            let roots = x.device().scope(|| -> arrayfuse::Result<Array> {
                let row = Array::arange(rows, DType::F64)?.unsqueeze(1)?;
                let column =
                    cut_along(&Array::arange(columns, DType::F64)?, 0, own_columns.clone())?;
                let turn = if matches!(direction, Direction::Forward) { -TAU } else { TAU };
                let angle = row * column * (turn / len as f64);
                let shape = [angle.shape(), &vec![1; x.ndim() - 2]].concat();
                Array::complex(angle.cos(), angle.sin()).cast(x.dtype()).reshape(shape)
            })?;
            evaluated(x * roots)
        })?;
        let x = redistribute(call, &x, &by_columns, &by_rows)?;
        let x = call.prepare(|| evaluated(direction.transform(&x, &[1])?))?;
        let x = redistribute(call, &x, &by_rows, &by_columns)?;
        let x = call
            .prepare(|| evaluated(reshaped(&swapped(&x, 0, 1)?, &[own_columns.len() * rows])?))?;
        redistribute(call, &x, &in_line(&by_columns, 1, rows), &self.partition.blocks())
    }
}

fn evaluated(array: Array) -> Local<Array> {
    evaluate(&array).map(|()| array)
}

/// The partition with `axis` whole. Its cuts go to the other axis whose blocks are longest.
fn with_whole(partition: &Partition, axis: usize) -> Partition {
    let Partition { shape, mut parts } = partition.clone();
    let others = (0..shape.len()).filter(|&other| other != axis);
    let longest = others.max_by_key(|&other| shape[other] / parts[other]);
    parts[longest.expect("the grid has another axis")] *= std::mem::replace(&mut parts[axis], 1);
    Partition { shape, parts }
}
