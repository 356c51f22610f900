//! The values that a skeleton computes for its expression.

use super::Lookahead;
use crate::{
    cpu_fallback::{block::Block, copy, pointer},
    kernel::Address,
};

pub(in crate::cpu_fallback) trait Heads: Sync {
    /// Writes one head to `to`, packed over all the block's axes.
    ///
    /// # Safety
    /// The block lies in the kernel's shape, and `to` and each spare have room for that head.
    unsafe fn write(
        &self,
        head: usize,
        block: &Block,
        to: *mut u8,
        spares: [*mut u8; 3],
        ahead: &mut Lookahead,
    );
}

pub(in crate::cpu_fallback) struct NoHeads;

impl Heads for NoHeads {
    unsafe fn write(&self, head: usize, _: &Block, _: *mut u8, _: [*mut u8; 3], _: &mut Lookahead) {
        unreachable!("the skeleton has no head {head}")
    }
}

/// Heads that were computed beforehand, for an epilogue.
pub(in crate::cpu_fallback) struct StoredHeads<'a> {
    /// Where each starts, and the size of its elements.
    pub heads: &'a [(Address, usize)],
    pub strides: &'a [isize],
}

impl Heads for StoredHeads<'_> {
    // A head is copied, since storing one result may overwrite it while another still needs it.
    unsafe fn write(
        &self,
        head: usize,
        block: &Block,
        to: *mut u8,
        _: [*mut u8; 3],
        _: &mut Lookahead,
    ) {
        let ((start, size), to) = (self.heads[head], (to, &block.packed_strides(block.axes)[..]));
        // SAFETY: the head covers the kernel's shape, and the caller gives room for a block.
        unsafe {
            let from = pointer(start).wrapping_offset(block.offset(self.strides) * size as isize);
            copy::strided(size, &block.extent, to, (from, self.strides));
        }
    }
}
