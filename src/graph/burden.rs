//! Running estimates of what a lazy node stands on, kept in constant time for each new node.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{Op, Primitive};

/// Upper estimates: what several inputs share is counted for each, unless it is the latest [`Count`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Burden {
    /// Unevaluated operations, sources aside.
    pub steps: usize,
    /// Bytes of evaluated inputs, and of temporaries.
    pub bytes: usize,
    /// The greatest [`signature`] along the longest line of unevaluated nodes. In a loop, the nodes
    /// that have it are the same step of each round.
    pub landmark: u64,
    /// After a failure, how many more operations to let pass before evaluating unasked again.
    pub respite: usize,
    /// The part of `steps` and `bytes` that was last counted exactly.
    pub counted: Count,
}

/// The exact burden of one node.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Count {
    pub node_id: u64,
    pub steps: usize,
    pub bytes: usize,
}

impl Burden {
    /// The burden of a new node with this op, signature and size.
    pub(super) fn of(op: &Op, signature: u64, bytes: usize) -> Self {
        let mut burden = Self {
            steps: op.steps(),
            bytes: if op.primitive.is_temporary() { bytes } else { 0 },
            landmark: signature,
            ..Self::default()
        };
        let mut longest = 0;
        for below in op.inputs.iter().map(|input| input.node.burden()) {
            let shared =
                if below.counted == burden.counted { below.counted } else { Count::default() };
            burden.steps = burden.steps.saturating_add(below.steps - shared.steps);
            burden.bytes = burden.bytes.saturating_add(below.bytes - shared.bytes);
            burden.counted = burden.counted.max(below.counted);
            burden.respite = burden.respite.max(below.respite.saturating_sub(1));
            if below.steps > longest {
                (longest, burden.landmark) = (below.steps, below.landmark.max(signature));
            }
        }
        burden
    }
}

/// A digest of the last few operations that lead to a node. Each level moves the earlier ones a
/// byte further down, so only the latest eight count.
pub(super) fn signature(op: &Op) -> u64 {
    let mut hasher = FxHasher::default();
    std::mem::discriminant(&op.primitive).hash(&mut hasher);
    match op.primitive {
        Primitive::Unary(op) => op.hash(&mut hasher),
        Primitive::Binary(op) => op.hash(&mut hasher),
        _ => {}
    }
    op.inputs.iter().fold(hasher.finish(), |digest, input| digest ^ input.node.signature >> 8)
}
