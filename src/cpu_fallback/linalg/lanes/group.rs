//! Moving a group of matrices between memory and lanes.

use std::{array, ops::Range};

use num_traits::ToPrimitive;

use super::{lines::Lines, number::Number};
use crate::cpu_fallback::{
    linalg::operands::Matrices,
    simd::{MAX_LANES, Vector},
};

/// One matrix of an operand for each lane. The last of the batch fills the lanes that are left over.
pub(super) struct Group<T> {
    starts: [*mut T; MAX_LANES],
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<T: Copy> Group<T> {
    /// # Safety
    /// The operand holds `T`s, and has the `members`, of which there is at least one. While the group lives no other
    /// thread writes them, and they are written only if they are an output, which is never read.
    #[inline(always)]
    pub(super) unsafe fn new(matrices: Matrices, members: &Range<usize>) -> Self {
        let starts =
            array::from_fn(|lane| matrices.start((members.start + lane).min(members.end - 1)));
        Self { starts, shape: matrices.shape, strides: matrices.strides }
    }

    #[inline(always)]
    pub(super) fn shape(&self) -> [usize; 2] {
        self.shape
    }

    #[inline(always)]
    pub(super) fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        Self { shape: [columns, rows], strides: [across, down], ..self }
    }

    #[inline(always)]
    fn offset(&self, row: usize, column: usize) -> isize {
        assert!(row < self.shape[0] && column < self.shape[1]);
        row as isize * self.strides[0] + column as isize * self.strides[1]
    }

    #[inline(always)]
    pub(super) fn get<X: Number<Element = T>>(&self, row: usize, column: usize) -> X {
        let offset = self.offset(row, column);
        // SAFETY: the position lies in each lane's matrix.
        X::gather(
            #[inline(always)]
            |lane| unsafe { self.starts[lane].offset(offset).read() },
        )
    }

    #[inline(always)]
    fn set_each<V: Vector>(&self, row: usize, column: usize, element: impl Fn(usize) -> T) {
        let offset = self.offset(row, column);
        for lane in 0..V::LANES {
            // SAFETY: the position lies in each lane's matrix, which is this thread's to write.
            unsafe { self.starts[lane].offset(offset).write(element(lane)) };
        }
    }

    #[inline(always)]
    pub(super) fn set<X: Number<Element = T>>(&self, row: usize, column: usize, value: X) {
        self.set_each::<X::Part>(
            row,
            column,
            #[inline(always)]
            |lane| value.element(lane),
        );
    }

    /// Stores small whole numbers in a column of integers.
    #[inline(always)]
    pub(super) fn set_integer<V: Vector>(&self, row: usize, value: V)
    where
        T: From<u8>,
    {
        self.set_each::<V>(
            row,
            0,
            #[inline(always)]
            |lane| value.lane(lane).to_u8().unwrap_or(0).into(),
        );
    }

    /// Copies each row to one of the `lines`, from position `first` on.
    #[inline(always)]
    pub(super) fn load<X: Number<Element = T>>(&self, lines: &mut Lines<X>, first: usize) {
        for row in 0..self.shape[0] {
            for column in 0..self.shape[1] {
                lines[(row, first + column)] = self.get(row, column);
            }
        }
    }

    /// Fills the matrices with a function of the row and the column.
    #[inline(always)]
    pub(super) fn fill<X: Number<Element = T>>(&self, value: impl Fn(usize, usize) -> X) {
        for row in 0..self.shape[0] {
            for column in 0..self.shape[1] {
                self.set(row, column, value(row, column));
            }
        }
    }
}
