//! Arrays as plain row-major vectors.

use arrayfuse::DType;

use super::number::Number;

#[derive(Clone, Debug, PartialEq)]
pub struct Grid<T = Number> {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub items: Vec<T>,
}

/// Calls `visit` with each index of `shape`, in row-major order.
pub fn for_each_index(shape: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = vec![0; shape.len()];
    for _ in 0..shape.iter().product() {
        visit(&index);
        for axis in (0..shape.len()).rev() {
            index[axis] += 1;
            if index[axis] < shape[axis] {
                break;
            }
            index[axis] = 0;
        }
    }
}

impl<T: Copy> Grid<T> {
    pub fn from_fn(dtype: DType, shape: &[usize], mut item: impl FnMut(&[usize]) -> T) -> Self {
        let mut items = Vec::with_capacity(shape.iter().product());
        for_each_index(shape, |index| items.push(item(index)));
        Self { dtype, shape: shape.to_vec(), items }
    }

    pub fn single(dtype: DType, item: T) -> Self {
        Self { dtype, shape: vec![], items: vec![item] }
    }

    pub fn vector(dtype: DType, items: Vec<T>) -> Self {
        Self { dtype, shape: vec![items.len()], items }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Broadcasts: surplus leading positions, and those along an axis of length 1, do not count.
    pub fn at(&self, index: &[usize]) -> T {
        let axes = self.shape.iter().zip(&index[index.len() - self.rank()..]);
        self.items
            [axes.fold(0, |offset, (&len, &at)| if len == 1 { offset } else { offset * len + at })]
    }

    pub fn map<U>(&self, dtype: DType, f: impl FnMut(T) -> U) -> Grid<U> {
        Grid {
            dtype,
            shape: self.shape.clone(),
            items: self.items.iter().copied().map(f).collect(),
        }
    }

    pub fn with_shape(self, shape: &[usize]) -> Self {
        assert_eq!(shape.iter().product::<usize>(), self.items.len());
        Self { shape: shape.to_vec(), ..self }
    }

    pub fn stretched(&self, shape: &[usize]) -> Self {
        Self::from_fn(self.dtype, shape, |index| self.at(index))
    }

    pub fn permuted(&self, axes: &[usize]) -> Self {
        let shape: Vec<usize> = axes.iter().map(|&axis| self.shape[axis]).collect();
        let mut source = vec![0; axes.len()];
        Self::from_fn(self.dtype, &shape, |index| {
            axes.iter().zip(index).for_each(|(&axis, &at)| source[axis] = at);
            self.at(&source)
        })
    }

    /// Replaces each line along `axis` by one of `new_len` items.
    pub fn along<U: Copy>(
        &self,
        axis: usize,
        dtype: DType,
        new_len: usize,
        mut replace: impl FnMut(&[T]) -> Vec<U>,
    ) -> Grid<U> {
        let (len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut items = Vec::new();
        for outer in 0..self.shape[..axis].iter().product() {
            let line =
                |column| (0..len).map(move |at| self.items[(outer * len + at) * inner + column]);
            let lines: Vec<Vec<U>> =
                (0..inner).map(|column| replace(&Vec::from_iter(line(column)))).collect();
            items.extend((0..new_len).flat_map(|at| lines.iter().map(move |line| line[at])));
        }
        let mut shape = self.shape.clone();
        shape[axis] = new_len;
        Grid { dtype, shape, items }
    }

    pub fn take(&self, axis: usize, positions: &[usize]) -> Self {
        self.along(axis, self.dtype, positions.len(), |line| {
            positions.iter().map(|&at| line[at]).collect()
        })
    }
}

impl Grid {
    pub fn cast(&self, dtype: DType) -> Self {
        if dtype == self.dtype { self.clone() } else { self.map(dtype, |x| x.cast(dtype)) }
    }
}
