//! Four column-major dims are the shape of a row-major array, reversed.

use std::{
    array, fmt,
    ops::{Index, IndexMut},
};

use arrayfuse::{Array, DType, MAX_LEN};

use super::{
    enums::{AF_ERR_ARG, AF_ERR_SIZE},
    failure::{Result, ensure},
    types::dim_t,
};

pub const RANK: usize = 4;

/// One of the four dims. Dim 0 varies fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dim(pub usize);

impl Dim {
    pub const ALL: [Self; RANK] = [Self(0), Self(1), Self(2), Self(3)];

    pub fn new(dim: impl Into<i64>) -> Result<Self> {
        let dim = dim.into();
        ensure!((0..RANK as i64).contains(&dim), AF_ERR_ARG, "dim {dim} is not between 0 and 3");
        Ok(Self(dim as usize))
    }

    /// The array's axis for this dim.
    pub fn axis(self) -> usize {
        RANK - 1 - self.0
    }
}

/// Lengths, in ArrayFire's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dims(pub [usize; RANK]);

impl Dims {
    pub const EMPTY: Self = Self::column(0);
    pub const SCALAR: Self = Self::column(1);

    pub const fn column(len: usize) -> Self {
        Self([len, 1, 1, 1])
    }

    /// Checks lengths from C, and fills up with ones. No lengths at all are the usual empty array.
    pub fn checked(lengths: &[dim_t]) -> Result<Self> {
        if lengths.is_empty() {
            return Ok(Self::EMPTY);
        }
        ensure!(
            lengths.iter().all(|&len| len >= 0),
            AF_ERR_SIZE,
            "{lengths:?} has a negative length"
        );
        Self::limited(array::from_fn(|dim| lengths.get(dim).map_or(1, |&len| len as usize)))
    }

    /// Refuses more elements than an array can have.
    pub fn limited(lengths: [usize; RANK]) -> Result<Self> {
        let dims = Self(lengths);
        let room = dims.0.iter().try_fold(1usize, |room, &len| room.checked_mul(len.max(1)));
        ensure!(
            room.is_some_and(|room| room <= MAX_LEN),
            AF_ERR_SIZE,
            "{dims} is past the limit of {MAX_LEN} elements"
        );
        Ok(dims)
    }

    pub fn elements(self) -> usize {
        self.0.iter().product()
    }

    /// 0 if there are no elements, else the dims up to the last that is longer than 1.
    pub fn ndims(self) -> usize {
        match self.elements() {
            0 => 0,
            _ => self.0.iter().rposition(|&len| len != 1).map_or(1, |dim| dim + 1),
        }
    }

    /// Whether exactly one dim is longer than 1.
    pub fn is_vector(self) -> bool {
        self.elements() > 1 && self.0.contains(&self.elements())
    }

    /// The array's shape for these dims.
    pub fn shape(self) -> [usize; RANK] {
        Dim::ALL.map(|dim| self.0[dim.axis()])
    }

    pub fn with(mut self, dim: Dim, len: usize) -> Self {
        self[dim] = len;
        self
    }
}

impl Index<Dim> for Dims {
    type Output = usize;

    fn index(&self, dim: Dim) -> &usize {
        &self.0[dim.0]
    }
}

impl IndexMut<Dim> for Dims {
    fn index_mut(&mut self, dim: Dim) -> &mut usize {
        &mut self.0[dim.0]
    }
}

impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [d0, d1, d2, d3] = self.0;
        write!(f, "[{d0} {d1} {d2} {d3}]")
    }
}

/// An array of rank 4, as ArrayFire sees it.
pub trait ColumnMajor {
    fn dims(&self) -> Dims;

    /// The same elements in the same order, under other dims.
    fn with_dims(&self, dims: Dims) -> Result<Array>;

    /// All the elements along dim 0. The array may have any rank.
    fn as_column(&self) -> Result<Array>;
}

impl ColumnMajor for Array {
    fn dims(&self) -> Dims {
        Dims(Dim::ALL.map(|dim| self.shape()[dim.axis()]))
    }

    fn with_dims(&self, dims: Dims) -> Result<Array> {
        Ok(self.reshape(dims.shape())?)
    }

    fn as_column(&self) -> Result<Array> {
        self.with_dims(Dims::column(self.len()))
    }
}

/// The usual empty array.
pub fn empty(dtype: DType) -> Result<Array> {
    Ok(Array::zeros(Dims::EMPTY.shape(), dtype)?)
}

/// 0, 1, 2 and so on along `dim`, with every other dim of length 1.
pub fn positions(dim: Dim, len: usize, dtype: DType) -> Result<Array> {
    Array::arange(len, dtype)?.with_dims(Dims::SCALAR.with(dim, len))
}
