//! What a derivative rule has to work with.

use std::sync::Arc;

use crate::{array::Array, error::Result, layout::Shape, trace::Trace};

/// One trace during the backward pass.
pub(super) struct Site<'a> {
    pub trace: &'a Arc<Trace>,
    /// The derivative by the result, with the shape and dtype of its node.
    pub cotangent: Array,
    /// Whether saved values come with their history, so that the rule can itself be differentiated.
    pub keeps_history: bool,
}

impl Site<'_> {
    pub(super) fn input(&self, position: usize) -> Array {
        let operand = &self.trace.operands[position];
        let node = operand
            .node
            .clone()
            .expect("the op table or `needs` lists each input that a rule reads");
        Array::from_parts(
            node,
            operand.layout,
            operand.trace.clone().filter(|_| self.keeps_history),
        )
    }

    pub(super) fn result(&self) -> Array {
        let node = self
            .trace
            .result
            .clone()
            .expect("the op table or `needs` lists each result that a rule reads");
        Array::from_parts(node, self.trace.layout, self.keeps_history.then(|| self.trace.clone()))
    }

    pub(super) fn input_shape(&self, position: usize) -> Shape {
        self.trace.operands[position].layout.shape
    }

    /// The chain rule for a function with this complex derivative.
    pub(super) fn times(&self, derivative: Array) -> Array {
        &self.cotangent * derivative.conj()
    }

    /// The chain rule for a function whose complex derivative is the reciprocal of this.
    pub(super) fn over(&self, reciprocal: Array) -> Array {
        &self.cotangent / reciprocal.conj()
    }

    /// `0..len` on the site's device.
    pub(super) fn positions(&self, len: usize) -> Result<Array> {
        Array::positions(&self.trace.device, len)
    }

    /// Adds `values` to zeros of `shape`. Half types are added in `F32`, as in a sum.
    pub(super) fn scattered(
        &self,
        shape: &[usize],
        indices: &Array,
        values: &Array,
        axis: usize,
    ) -> Result<Array> {
        self.zeros(shape)?.into_dtype(values.dtype().widened()).scatter_add(indices, values, axis)
    }

    /// Zeros with the result's dtype and device.
    pub(super) fn zeros(&self, shape: &[usize]) -> Result<Array> {
        self.trace.device.scope(|| Array::zeros(shape, self.trace.dtype))
    }
}
