//! Which of a cell's elements a Python array shows.

use std::{
    ops::Deref,
    sync::{
        OnceLock,
        atomic::{
            AtomicUsize,
            Ordering::{Acquire, Release},
        },
    },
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

/// An array's window, which `array.shape = ...` replaces. Another thread may still be using the old one, so each
/// distinct window is kept for as long as the array lives.
pub struct CurrentWindow {
    first: Link,
    /// How many links lead to the current one.
    distance: AtomicUsize,
}

struct Link {
    window: Window,
    next: OnceLock<Box<Link>>,
}

impl CurrentWindow {
    pub fn set(&self, window: &Window) {
        let (mut link, mut distance) = (&self.first, 0);
        while link.window != *window {
            let new = || Box::new(Link { window: window.clone(), next: OnceLock::new() });
            (link, distance) = (link.next.get_or_init(new), distance + 1);
        }
        self.distance.store(distance, Release);
    }
}

impl From<Window> for CurrentWindow {
    #[inline]
    fn from(window: Window) -> Self {
        Self { first: Link { window, next: OnceLock::new() }, distance: AtomicUsize::new(0) }
    }
}

impl Deref for CurrentWindow {
    type Target = Window;

    #[inline]
    fn deref(&self) -> &Window {
        let mut link = &self.first;
        for _ in 0..self.distance.load(Acquire) {
            link = link.next.get().expect("a link is made before it is counted");
        }
        &link.window
    }
}
