//! Which of a cell's elements a Python array shows.

use std::{
    borrow::Cow,
    sync::{Mutex, OnceLock, PoisonError},
};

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
        let (mut window, mut stride) = (Self::default(), 1);
        shape.iter().for_each(|&len| window.push(len, 0));
        for (own, &len) in window.strides.iter_mut().zip(shape).rev() {
            *own = stride;
            stride *= len.max(1) as isize;
        }
        window
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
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

/// An array's window, which `array.shape = ...` replaces.
///
/// Another thread may still be using the old one. So the first is never changed, and a later one is read as a copy.
pub struct CurrentWindow {
    first: Window,
    /// It is locked only with the GIL, so a fork never finds it held.
    later: OnceLock<Box<Mutex<Window>>>,
}

impl CurrentWindow {
    #[inline]
    pub fn get(&self) -> Cow<'_, Window> {
        #[cold]
        fn copy_of(later: &Mutex<Window>) -> Window {
            later.lock().unwrap_or_else(PoisonError::into_inner).clone()
        }

        self.later.get().map_or(Cow::Borrowed(&self.first), |later| Cow::Owned(copy_of(later)))
    }

    pub fn set(&self, window: Window) {
        let later = self.later.get_or_init(|| Box::new(Mutex::new(window.clone())));
        *later.lock().unwrap_or_else(PoisonError::into_inner) = window;
    }
}

impl From<Window> for CurrentWindow {
    #[inline]
    fn from(first: Window) -> Self {
        Self { first, later: OnceLock::new() }
    }
}
