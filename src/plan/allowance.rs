//! How much memory is in proportion to an array.

use crate::graph::Node;

/// Memory this small in all is not worth a launch to release.
const NEGLIGIBLE_BYTES: usize = 4 << 20;
/// The most that a node may keep alive by itself, or need at once, as a multiple of its own size.
pub(super) const MAX_RATIO: usize = 8;

pub(super) fn allowance(bytes: usize, ratio: usize) -> usize {
    bytes.saturating_mul(ratio).max(NEGLIGIBLE_BYTES)
}

/// Whether holding on to all of `node` is out of proportion to what it is made from.
pub(crate) fn dwarfs_its_inputs(node: &Node) -> bool {
    node.bytes() > allowance(node.burden().bytes, MAX_RATIO)
}
