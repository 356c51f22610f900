//! Cutting a shape into a block for each rank: pure arithmetic.

use std::ops::Range;

use crate::region::{Region, share};

/// A shape, and into how many parts each axis is cut. Ranks take the blocks in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Partition {
    pub shape: Vec<usize>,
    pub parts: Vec<usize>,
}

impl Partition {
    /// The one with the least area between blocks, of those that leave no rank without an element. Of equals,
    /// it is the one that cuts the first axes most, whose faces lie together in memory.
    pub(crate) fn best(shape: &[usize], periodic: &[bool], ranks: usize) -> Option<Self> {
        let area = |parts: &Vec<usize>| -> u128 {
            let all: u128 = shape.iter().map(|&len| len as u128).product();
            let cuts = |axis: usize| parts[axis] - usize::from(parts[axis] == 1 || !periodic[axis]);
            (0..shape.len()).map(|axis| cuts(axis) as u128 * (all / shape[axis] as u128)).sum()
        };
        let parts = factorings(ranks, shape).into_iter().min_by_key(area)?;
        Some(Self { shape: shape.into(), parts })
    }

    /// The range of `axis` that the blocks with this index along it have.
    pub(crate) fn range(&self, axis: usize, index: usize) -> Range<usize> {
        share(self.shape[axis], self.parts[axis], index)
    }

    /// The index along `axis` of the blocks that have this position.
    pub(crate) fn owner(&self, axis: usize, position: usize) -> usize {
        let (len, parts) = (self.shape[axis], self.parts[axis]);
        let (short, longer) = (len / parts, len % parts);
        match position / (short + 1) {
            index if index < longer => index,
            _ => (position - longer) / short,
        }
    }

    /// The index of a rank's block along `axis`.
    pub(crate) fn index(&self, rank: usize, axis: usize) -> usize {
        rank / self.stride(axis) % self.parts[axis]
    }

    /// The rank whose block has this index along `axis`, and is in line with that of `rank`.
    pub(crate) fn in_line(&self, rank: usize, axis: usize, index: usize) -> usize {
        rank - self.index(rank, axis) * self.stride(axis) + index * self.stride(axis)
    }

    pub(crate) fn block(&self, rank: usize) -> Region {
        (0..self.shape.len()).map(|axis| self.range(axis, self.index(rank, axis))).collect()
    }

    pub(crate) fn blocks(&self) -> Vec<Region> {
        (0..self.parts.iter().product()).map(|rank| self.block(rank)).collect()
    }

    fn stride(&self, axis: usize) -> usize {
        self.parts[axis + 1..].iter().product()
    }
}

/// The ways to write `product` with a factor for each axis that is at most its length, from the largest first factor.
fn factorings(product: usize, shape: &[usize]) -> Vec<Vec<usize>> {
    let Some((&len, others)) = shape.split_first() else {
        return if product == 1 { vec![vec![]] } else { vec![] };
    };
    let starting_with = |first: usize| {
        factorings(product / first, others)
            .into_iter()
            .map(move |rest| [vec![first], rest].concat())
    };
    let firsts = (1..=product.min(len)).rev().filter(|&first| product.is_multiple_of(first));
    firsts.flat_map(starting_with).collect()
}

#[cfg(test)]
mod tests {
    use super::Partition;

    fn parts(shape: &[usize], is_periodic: bool, ranks: usize) -> Option<Vec<usize>> {
        Partition::best(shape, &vec![is_periodic; shape.len()], ranks).map(|best| best.parts)
    }

    #[test]
    fn blocks_are_as_near_to_cubes_as_can_be() {
        assert_eq!(parts(&[100, 100], false, 4).unwrap(), [2, 2]);
        assert_eq!(parts(&[100, 100], true, 2).unwrap(), [2, 1]);
        assert_eq!(parts(&[10, 1000], false, 4).unwrap(), [1, 4]);
        assert_eq!(parts(&[8192, 4096, 4096], true, 1024).unwrap(), [16, 8, 8]);
        assert_eq!(parts(&[2, 2], false, 3), None);
    }

    #[test]
    fn each_position_is_in_the_range_of_its_owner() {
        for (len, parts) in (1..40).flat_map(|len| (1..=len).map(move |parts| (len, parts))) {
            let line = Partition { shape: vec![len], parts: vec![parts] };
            assert!((0..len).all(|at| line.range(0, line.owner(0, at)).contains(&at)));
        }
    }
}
