//! Sparse matrices: making them, multiplying by them, and their files.

mod construction;
mod derivatives;
mod market;
mod products;

use arrayfuse::{Array, Complex64, DType, sparse::Csr};

use crate::support::{Dice, Model};

/// A matrix of small whole numbers on the host. The columns of a row come in any order, and may repeat.
pub struct Sample {
    shape: [usize; 2],
    offsets: Vec<usize>,
    columns: Vec<usize>,
    values: Model,
    dtype: DType,
}

impl Sample {
    /// `lengths` are those of the rows.
    pub fn new(dice: &mut Dice, lengths: &[usize], n: usize, dtype: DType) -> Self {
        let mut offsets = vec![0];
        lengths.iter().for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
        let columns = Vec::from_iter((0..offsets[lengths.len()]).map(|_| dice.below(n)));
        let values = dice.model(&[columns.len()], dtype);
        Self { shape: [lengths.len(), n], offsets, columns, values, dtype }
    }

    pub fn to_csr(&self) -> Csr {
        let [offsets, columns] = [&self.offsets, &self.columns].map(|list| Array::from(&list[..]));
        Csr::from_parts(offsets, columns, self.values.to_array(self.dtype), self.shape).unwrap()
    }

    /// The product with a vector or a matrix.
    pub fn times(&self, dense: &Model) -> Model {
        let width: usize = dense.shape[1..].iter().product();
        Model::from_fn(&[&self.shape[..1], &dense.shape[1..]].concat(), |index| {
            let (row, column) = (index[0], index.get(1).unwrap_or(&0));
            let term = |entry: usize| {
                self.values.values[entry] * dense.values[self.columns[entry] * width + column]
            };
            (self.offsets[row]..self.offsets[row + 1]).map(term).sum()
        })
    }

    fn to_model(&self) -> Model {
        let identity = |index: &[usize]| Complex64::from(f64::from(index[0] == index[1]));
        self.times(&Model::from_fn(&[self.shape[1]; 2], identity))
    }
}

/// Lengths of rows that reach every kind of tile: even, ragged, empty, full to the brim, of one long row, and split.
pub fn every_kind_of_row(dice: &mut Dice) -> Vec<usize> {
    let mut lengths = [vec![5; 300], vec![0; 1100], vec![27; 50]].concat();
    lengths.extend((0..200).map(|_| dice.pick(&[0, 0, 1, 1, 2, 3, 7, 8, 9, 15, 16, 17, 33, 100])));
    lengths.extend([1024, 1023, 1, 1025, 0, 4096, 4097, 3, 9000, 600, 300, 2, 0]);
    lengths
}

/// Prints products whose last bits show the order of their sums. The matrix has every kind of row so many `times`.
pub fn print_rounded_products(times: usize) {
    let dice = &mut Dice(6);
    let lengths = every_kind_of_row(dice).repeat(times);
    let a = Sample::new(dice, &lengths, 50, DType::F32).to_csr();
    for shape in [&[50][..], &[50, 3]] {
        let x = Model::from_fn(shape, |_| dice.real().into()).to_array(DType::F32);
        eprintln!("{:?}", a.matmul(x).unwrap().to_vec::<f32>().unwrap());
    }
}
