//! A sparse product reads its values, and each row of its dense factor, from elements that lie side by side.

use super::Rewriter;
use crate::{
    graph::Primitive,
    kernel::{Pieces, SparseInput},
    layout::Layout,
    plan::dag::DagView,
};

impl Rewriter {
    /// The product, after a copy of each input that lies otherwise. That pays for a column-major factor, whose rows are
    /// each read many times.
    pub(super) fn sparse_product(
        &mut self,
        pieces: Pieces,
        inputs: &[DagView],
        layout: Layout,
    ) -> DagView {
        let mut inputs = inputs.to_vec();
        for (position, input) in inputs.iter_mut().enumerate() {
            let free_axes = usize::from(position == SparseInput::Dense as usize);
            if !input.layout.select(free_axes..input.layout.rank()).is_row_major() {
                let packed = Layout::row_major(input.layout.shape);
                *input = self.apply(Primitive::Copy, self.dtype(*input), packed, &[*input]);
            }
        }
        self.apply(Primitive::SparseMatmul(pieces), self.dtype(inputs[0]), layout, &inputs)
    }
}
