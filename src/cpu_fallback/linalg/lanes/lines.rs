//! A working matrix, with one of the batch in each lane.

use std::ops::{Index, IndexMut};

use super::number::{Mask, Number};

/// Lines of one length. They are rows to an elimination, and columns to reflections and rotations.
pub(super) struct Lines<X> {
    items: Vec<X>,
    count: usize,
    len: usize,
}

impl<X: Number> Lines<X> {
    pub(super) const fn new() -> Self {
        Self { items: Vec::new(), count: 0, len: 0 }
    }

    /// Gives it a shape, with any values.
    #[inline(always)]
    pub(super) fn reshape(&mut self, count: usize, len: usize) {
        if self.items.len() < count * len {
            self.items = vec![X::of(0.0); count * len];
        }
        (self.count, self.len) = (count, len);
    }

    #[inline(always)]
    pub(super) fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(super) fn line(&self, line: usize) -> &[X] {
        &self.items[line * self.len..][..self.len]
    }

    #[inline(always)]
    pub(super) fn line_mut(&mut self, line: usize) -> &mut [X] {
        &mut self.items[line * self.len..][..self.len]
    }

    /// Two lines, of which `first` is the earlier.
    #[inline(always)]
    pub(super) fn pair(&mut self, first: usize, second: usize) -> (&mut [X], &mut [X]) {
        let (before, after) = self.items.split_at_mut(second * self.len);
        (&mut before[first * self.len..][..self.len], &mut after[..self.len])
    }

    /// Exchanges a [pair](Self::pair) in the lanes where the mask holds.
    #[inline(always)]
    pub(super) fn swap_where(&mut self, mask: Mask<X>, first: usize, second: usize) {
        let (first, second) = self.pair(first, second);
        for (a, b) in first.iter_mut().zip(second) {
            (*a, *b) = (b.or_else(mask, *a), a.or_else(mask, *b));
        }
    }

    /// Makes the rest of each line, from position `first` on, a line of the identity.
    #[inline(always)]
    pub(super) fn append_identity(&mut self, first: usize) {
        for line in 0..self.count {
            self.line_mut(line)[first..].fill(X::of(0.0));
            self[(line, first + line)] = X::of(1.0);
        }
    }
}

impl<X> Index<(usize, usize)> for Lines<X> {
    type Output = X;

    #[inline(always)]
    fn index(&self, (line, position): (usize, usize)) -> &X {
        &self.items[line * self.len + position]
    }
}

impl<X> IndexMut<(usize, usize)> for Lines<X> {
    #[inline(always)]
    fn index_mut(&mut self, (line, position): (usize, usize)) -> &mut X {
        &mut self.items[line * self.len + position]
    }
}

/// `Σ conj(a[i]) b[i]`.
#[inline(always)]
pub(super) fn dot<X: Number>(a: &[X], b: &[X]) -> X {
    let mut sum = X::of(0.0);
    for (&a, &b) in a.iter().zip(b) {
        sum = sum + a.conjugate() * b;
    }
    sum
}

/// `target -= factor * line`.
#[inline(always)]
pub(super) fn subtract<X: Number>(target: &mut [X], factor: X, line: &[X]) {
    for (target, &item) in target.iter_mut().zip(line) {
        *target = *target - factor * item;
    }
}
