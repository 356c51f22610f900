//! A plain matrix on the host, and the kinds that test a solver.

use std::ops::{Index, Mul, Sub};

use arrayfuse::{Array, Complex64, DType};

use crate::support::{Dice, Model};

#[derive(Clone)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    entries: Vec<Complex64>,
}

impl Matrix {
    pub fn from_fn<T: Into<Complex64>>(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> T,
    ) -> Self {
        let entries =
            (0..rows * columns).map(|at| entry(at / columns, at % columns).into()).collect();
        Self { rows, columns, entries }
    }

    pub fn identity(order: usize) -> Self {
        Self::from_fn(order, order, |i, j| f64::from(i == j))
    }

    pub fn random(dice: &mut Dice, rows: usize, columns: usize, dtype: DType) -> Self {
        let imaginary = f64::from(dtype.is_complex());
        Self::from_fn(rows, columns, |_, _| Complex64::new(dice.real(), imaginary * dice.real()))
    }

    /// Each matrix of `[count, rows, columns]`, or each row of `[count, columns]`.
    pub fn each_of(array: &Array) -> Vec<Self> {
        let Model { shape, values } = Model::of(array);
        let (rows, columns) = (if shape.len() == 3 { shape[1] } else { 1 }, shape[shape.len() - 1]);
        let one = |at: usize| Self {
            rows,
            columns,
            entries: values[at * rows * columns..][..rows * columns].to_vec(),
        };
        (0..shape[0]).map(one).collect()
    }

    pub fn stack(matrices: &[Self], dtype: DType) -> Array {
        let values = matrices.iter().flat_map(|matrix| matrix.entries.iter().copied()).collect();
        Model { shape: vec![matrices.len(), matrices[0].rows, matrices[0].columns], values }
            .to_array(dtype)
    }

    pub fn map<T: Into<Complex64>>(&self, entry: impl Fn(usize, usize, Complex64) -> T) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| entry(i, j, self[[i, j]]))
    }

    pub fn scaled(&self, by: f64) -> Self {
        self.map(|_, _, entry| entry * by)
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[[j, i]].conj())
    }

    /// The first columns, each times its entry of the row `values`.
    pub fn weighted(&self, values: &Self) -> Self {
        Self::from_fn(self.rows, values.columns, |i, j| self[[i, j]] * values[[0, j]])
    }

    /// The greatest sum of magnitudes in a column, or NaN.
    pub fn norm(&self) -> f64 {
        let sums =
            (0..self.columns).map(|j| (0..self.rows).map(|i| self[[i, j]].norm()).sum::<f64>());
        sums.fold(0.0, |most, sum| if most > sum || most.is_nan() { most } else { sum })
    }

    /// Applies some random reflections from the left.
    fn mixed(mut self, dice: &mut Dice, dtype: DType) -> Self {
        for _ in 0..self.rows.min(6) {
            let v = Self::random(dice, self.rows, 1, dtype);
            let row = (&v.adjoint() * &self).scaled(2.0 / (&v.adjoint() * &v)[[0, 0]].re);
            self = &self - &(&v * &row);
        }
        self
    }
}

impl Index<[usize; 2]> for Matrix {
    type Output = Complex64;

    fn index(&self, [i, j]: [usize; 2]) -> &Complex64 {
        &self.entries[i * self.columns + j]
    }
}

impl Mul for &Matrix {
    type Output = Matrix;

    fn mul(self, other: Self) -> Matrix {
        assert_eq!(self.columns, other.rows);
        let mut product = Matrix::from_fn(self.rows, other.columns, |_, _| 0.0);
        for (i, row) in product.entries.chunks_mut(other.columns.max(1)).enumerate() {
            for (k, line) in other.entries.chunks(other.columns).enumerate() {
                let (factor, mut j) = (self[[i, k]], 0);
                while j < row.len() {
                    row[j].re += factor.re * line[j].re - factor.im * line[j].im;
                    row[j].im += factor.re * line[j].im + factor.im * line[j].re;
                    j += 1;
                }
            }
        }
        product
    }
}

impl Sub for &Matrix {
    type Output = Matrix;

    fn sub(self, other: Self) -> Matrix {
        assert_eq!((self.rows, self.columns), (other.rows, other.columns));
        self.map(|i, j, entry| entry - other[[i, j]])
    }
}

/// The distance from 1 to the next number.
pub fn epsilon(dtype: DType) -> f64 {
    if matches!(dtype, DType::F32 | DType::C32) { f32::EPSILON.into() } else { f64::EPSILON }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Random,
    /// Its singular values fall evenly, on a logarithmic scale, to a thousand times epsilon.
    IllConditioned,
    /// Its singular values are 1 and 2.
    Clustered,
    /// Rows and columns differ in size by many orders.
    Graded,
    /// Near underflow, and near overflow.
    Tiny,
    Huge,
    /// Half of its singular values are zero.
    Deficient,
    Ones,
    Zeros,
}

impl Kind {
    pub const ALL: [Self; 9] = {
        use Kind::*;
        [Random, IllConditioned, Clustered, Graded, Tiny, Huge, Deficient, Ones, Zeros]
    };
    pub const REGULAR: &[Self] = Self::ALL.split_at(6).0;

    /// The power of two by which [`make`](Self::make)'s matrix is to be multiplied.
    pub fn scale(self, dtype: DType) -> f64 {
        let exponent = if epsilon(dtype) > 1e-10 { 100 } else { 965 };
        match self {
            Self::Tiny => 2f64.powi(-exponent),
            Self::Huge => 2f64.powi(exponent),
            _ => 1.0,
        }
    }

    /// If it `is_hermitian` it is also positive semidefinite.
    pub fn make(
        self,
        dice: &mut Dice,
        [rows, columns]: [usize; 2],
        is_hermitian: bool,
        dtype: DType,
    ) -> Matrix {
        let rank = rows.min(columns);
        let falling = |at: usize, least: f64| least.powf(at as f64 / rank.max(2) as f64);
        let value = |at: usize| match self {
            Self::IllConditioned => falling(at, 1e3 * epsilon(dtype)),
            Self::Clustered => (1 + at % 2) as f64,
            Self::Deficient => (at % 2) as f64 * falling(at, 0.1),
            _ => falling(at, 0.1),
        };
        let diagonal = Matrix::from_fn(rows, columns, |i, j| if i == j { value(i) } else { 0.0 });
        let mut again = Dice(dice.0);
        let matrix = match self {
            Self::Ones | Self::Zeros => diagonal.map(|_, _, _| f64::from(self == Self::Ones)),
            _ if is_hermitian => diagonal.mixed(dice, dtype).adjoint().mixed(&mut again, dtype),
            Self::Random | Self::Graded => Matrix::random(dice, rows, columns, dtype),
            _ => diagonal.mixed(dice, dtype).adjoint().mixed(dice, dtype).adjoint(),
        };
        let grade =
            |at: usize| if self == Self::Graded { 2f64.powi(-((at * 7 % 19) as i32)) } else { 1.0 };
        matrix.map(|i, j, entry| match is_hermitian {
            true => (entry + matrix[[j, i]].conj()) * 0.5 * grade(i) * grade(j),
            false => entry * grade(i) * grade(j + 3),
        })
    }
}
