//! Which of a cell's elements a Python array shows.

use smallvec::SmallVec;

pub type PerAxis<T> = SmallVec<[T; 4]>;

/// The element at `index` is the cell's number `offset + Σ index[i] * strides[i]`.
#[derive(Clone, Default, PartialEq)]
pub struct Window {
    pub shape: PerAxis<usize>,
    pub strides: PerAxis<isize>,
    pub offset: usize,
}

impl Window {
    #[inline]
    pub fn row_major(shape: &[usize]) -> Self {
        let (mut strides, mut stride) = (PerAxis::from_elem(0, shape.len()), 1);
        for (own, &len) in strides.iter_mut().zip(shape).rev() {
            *own = stride;
            stride *= len.max(1) as isize;
        }
        Self { shape: PerAxis::from_slice(shape), strides, offset: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Adds an axis at the end.
    #[inline]
    pub fn push(&mut self, len: usize, stride: isize) {
        self.shape.push(len);
        self.strides.push(stride);
    }

    /// The window whose axis `i` is this one's `axes[i]`.
    pub fn permuted(&self, axes: &[usize]) -> Self {
        Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        }
    }

    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.is_dense(self.axes().rev())
    }

    pub fn is_column_major(&self) -> bool {
        self.is_dense(self.axes())
    }

    #[inline]
    fn is_dense(&self, fastest_first: impl Iterator<Item = (usize, isize)>) -> bool {
        let next = |expected, (len, stride)| (stride == expected).then(|| stride * len as isize);
        fastest_first.filter(|&(len, _)| len != 1).try_fold(1, next).is_some() || self.len() == 0
    }

    /// Whether the strides fall from each axis to the next, gaps and repeats aside.
    pub fn is_in_row_order(&self) -> bool {
        let moving = self.axes().filter(|&(len, stride)| len > 1 && stride != 0);
        moving.map(|(_, stride)| stride.unsigned_abs()).is_sorted_by(|a, b| a >= b)
    }

    /// The numbers from that of the first element in memory to that of the last.
    pub fn span(&self) -> std::ops::Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        let travels = || self.axes().map(|(len, stride)| (len as isize - 1) * stride);
        let [back, forth] = [-1, 1].map(|way| travels().map(|by| (by * way).max(0)).sum::<isize>());
        self.offset - back as usize..self.offset + forth as usize + 1
    }
}
