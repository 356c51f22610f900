//! A plain reference array: every operation is its definition, one element at a time.

use arrayfuse::{Array, Complex64, DType};

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub shape: Vec<usize>,
    /// Row-major.
    pub values: Vec<Complex64>,
}

impl Model {
    pub fn from_fn(shape: &[usize], mut value: impl FnMut(&[usize]) -> Complex64) -> Self {
        let mut index = vec![0; shape.len()];
        let mut next = || {
            let item = value(&index);
            for axis in (0..shape.len()).rev() {
                index[axis] = (index[axis] + 1) % shape[axis];
                if index[axis] != 0 {
                    break;
                }
            }
            item
        };
        Self {
            shape: shape.to_vec(),
            values: (0..shape.iter().product()).map(|_| next()).collect(),
        }
    }

    pub fn of(array: &Array) -> Self {
        array.eval().unwrap();
        Self { shape: array.shape().to_vec(), values: array.cast(DType::C64).to_vec().unwrap() }
    }

    /// An evaluated, row-major array.
    pub fn to_array(&self, dtype: DType) -> Array {
        let array = Array::from_slice(&self.values, &self.shape).unwrap().cast(dtype);
        array.eval().unwrap();
        array
    }

    /// Asserts that `array` has exactly this shape and these values.
    #[track_caller]
    pub fn assert_matches(&self, array: &Array, case: &str) {
        let actual = Self::of(array);
        assert_eq!(actual.shape, self.shape, "{case}");
        if let Some(at) = actual.values.iter().zip(&self.values).position(|(a, b)| a != b) {
            panic!(
                "{case}: element {at} of {:?} is {}, not {}",
                self.shape, actual.values[at], self.values[at]
            );
        }
    }

    /// The element at the last axes of `index`, with axes of length 1 stretched.
    pub fn at(&self, index: &[usize]) -> Complex64 {
        let index = &index[index.len() - self.shape.len()..];
        self.values[index
            .iter()
            .zip(&self.shape)
            .fold(0, |flat, (&at, &len)| flat * len + if len == 1 { 0 } else { at })]
    }

    pub fn map(&self, f: impl Fn(Complex64) -> Complex64) -> Self {
        Self {
            shape: self.shape.clone(),
            values: self.values.iter().map(|&value| f(value)).collect(),
        }
    }

    pub fn zip(&self, other: &Self, f: impl Fn(Complex64, Complex64) -> Complex64) -> Self {
        Self::from_fn(&broadcast(&self.shape, &other.shape), |index| {
            f(self.at(index), other.at(index))
        })
    }

    pub fn permute(&self, axes: &[usize]) -> Self {
        let shape: Vec<_> = axes.iter().map(|&axis| self.shape[axis]).collect();
        let mut source = vec![0; axes.len()];
        Self::from_fn(&shape, |index| {
            axes.iter().zip(index).for_each(|(&axis, &at)| source[axis] = at);
            self.at(&source)
        })
    }

    pub fn t(&self) -> Self {
        let mut axes: Vec<_> = (0..self.shape.len()).collect();
        axes.swap(self.shape.len() - 2, self.shape.len() - 1);
        self.permute(&axes)
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), values: self.values.clone() }
    }

    /// Replaces each line along `axis` by `len` values, each made from its position and the old line.
    pub fn along(
        &self,
        axis: usize,
        len: usize,
        value: impl Fn(usize, &dyn Fn(usize) -> Complex64) -> Complex64,
    ) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] = len;
        let stride: usize = self.shape[axis + 1..].iter().product();
        Self::from_fn(&shape, |index| {
            let start = (0..shape.len())
                .fold(0, |flat, a| flat * self.shape[a] + if a == axis { 0 } else { index[a] });
            value(index[axis], &|at| self.values[start + at * stride])
        })
    }

    /// Takes `positions` along `axis`; negative ones count from the end.
    pub fn take(&self, axis: usize, positions: &[i64]) -> Self {
        self.along(axis, positions.len(), |at, line| {
            line(positions[at].rem_euclid(self.shape[axis] as i64) as usize)
        })
    }

    pub fn gradient(&self, axis: usize) -> Self {
        let len = self.shape[axis];
        self.along(axis, len, |at, line| match at {
            _ if len == 1 => Complex64::ZERO,
            0 => line(1) - line(0),
            _ if at == len - 1 => line(at) - line(at - 1),
            _ => (line(at + 1) - line(at - 1)) * 0.5,
        })
    }

    /// Leaves `axis` in place, with length 1.
    pub fn sum(&self, axis: usize) -> Self {
        self.along(axis, 1, |_, line| (0..self.shape[axis]).map(line).sum())
    }

    /// Leaves `axis` in place, with length 1. Compares real parts.
    pub fn max(&self, axis: usize) -> Self {
        self.along(axis, 1, |_, line| {
            (0..self.shape[axis]).map(line).max_by(|a, b| a.re.total_cmp(&b.re)).unwrap()
        })
    }

    /// Both operands have at least two axes.
    pub fn matmul(&self, rhs: &Self) -> Self {
        let ([a_batches @ .., m, k], [b_batches @ .., _, n]) = (&self.shape[..], &rhs.shape[..])
        else {
            unreachable!()
        };
        let shape = [broadcast(a_batches, b_batches), vec![*m, *n]].concat();
        let last = shape.len() - 1;
        Self::from_fn(&shape, |index| {
            let (mut a, mut b) = (index.to_vec(), index.to_vec());
            let term = |at| {
                (a[last], b[last - 1]) = (at, at);
                self.at(&a) * rhs.at(&b)
            };
            (0..*k).map(term).sum()
        })
    }
}

fn broadcast(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let len = |shape: &[usize], axis: usize| {
        (axis + shape.len()).checked_sub(rank).map_or(1, |axis| shape[axis])
    };
    (0..rank).map(|axis| if len(a, axis) == 1 { len(b, axis) } else { len(a, axis) }).collect()
}
