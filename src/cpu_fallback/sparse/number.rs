//! The numbers that a sparse product works on, and its sums of them side by side.

use std::{array, ops::Mul};

use bytemuck::Pod;
use num_traits::Zero;

/// The sums that one row of a product with a vector takes side by side.
pub(super) const LANES: usize = 8;

pub(super) trait Number: Pod + Zero + Mul<Output = Self> {}

impl<T: Pod + Zero + Mul<Output = T>> Number for T {}

/// Adds the lanes in a tree.
#[inline(always)]
pub(super) fn total<T: Number>(sums: [T; LANES]) -> T {
    let [a, b, c, d] = array::from_fn(|lane| sums[lane] + sums[lane + LANES / 2]);
    (a + c) + (b + d)
}
