//! What an operation costs, as the bytes that could be moved to or from memory in the same time. That is about
//! the same on a CPU and on a GPU. Only the order of magnitude matters.

use super::dag::{Dag, DagNode, DagOp};
use crate::{
    dtype::Kind,
    graph::Primitive,
    kernel::{BinaryOp, UnaryOp},
};

/// The cost of one element of `node`, given its operands.
pub(super) fn arithmetic(dag: &Dag, node: &DagNode) -> f32 {
    use {BinaryOp as B, UnaryOp as U};
    const SIMPLE: f32 = 0.125;
    const DIVISION: f32 = 0.75;
    const FUNCTION: f32 = 4.0;
    let (DagOp::Primitive(primitive), Some(last)) = (&node.op, node.inputs.last()) else {
        return 0.0;
    };
    let dtype = dag.nodes[last.node].dtype;
    let is_real = dtype.kind() == Kind::Float;
    let weight = match *primitive {
        Primitive::Unary(op) => match op {
            U::Neg | U::Not | U::Square | U::Relu | U::Real | U::Imag | U::Conj => SIMPLE,
            U::Floor | U::Ceil | U::Round | U::Trunc => SIMPLE,
            U::IsNan | U::IsInfinite | U::IsFinite | U::SignBit => SIMPLE,
            U::Abs | U::Sign if !dtype.is_complex() => SIMPLE,
            U::Sqrt | U::Rsqrt | U::Recip if is_real => DIVISION,
            _ => FUNCTION,
        },
        Primitive::Binary(B::Div) if is_real => DIVISION,
        Primitive::Binary(B::Div | B::FloorDiv | B::Rem | B::RemEuclid) => 2.0 * DIVISION,
        Primitive::Binary(B::Pow | B::Atan2 | B::Hypot) | Primitive::Philox(_) => FUNCTION,
        Primitive::Gather { .. } | Primitive::GatherAlong { .. } => 2.0 * DIVISION,
        _ => SIMPLE,
    };
    weight * dtype.size() as f32
}
