//! One dense array, evaluated or not.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed},
};

use smallvec::SmallVec;

use super::{Bounds, Burden, Op, Primitive, Readers, burden::signature, is_sliver};
use crate::{
    device::{Buffer, Device},
    dtype::{DType, Scalar},
    layout::Layout,
    process::{ForkSafeGuard, ForkSafeMutex, fork},
};

/// A dense array whose values never change. It starts with an op or a buffer, and lets go of the
/// op, and so of its inputs, when it gets the buffer.
pub(crate) struct Node {
    /// Greater than the id of every input, so sorting by it is a topological sort.
    pub id: u64,
    pub dtype: DType,
    pub device: Device,
    /// Dense, with offset 0 and positive strides.
    pub layout: Layout,
    pub origin: Origin,
    /// Whether it was made as a gradient, or elementwise from all of a lazy one.
    pub follows_gradient: bool,
    /// Whether it was made from a lazy update of an update, or is one.
    pub follows_updates: bool,
    /// Kept only if the node is itself an update.
    pub readers: Option<Box<Readers>>,
    /// Equal for nodes that end the same short run of operations.
    pub signature: u64,
    /// How many windows, one after another, lead to it: in a stencil loop, the round.
    pub generation: usize,
    op: ForkSafeMutex<Option<Op>>,
    buffer: OnceLock<Buffer>,
    first_facts: Facts,
    /// Few nodes' facts are ever revised, and those of the rest are read with no lock.
    revised_facts: OnceLock<Box<ForkSafeMutex<Facts>>>,
    was_fused: AtomicBool,
    /// How many more times it may be computed on the way to something else, and not stored.
    passes_left: AtomicU8,
    is_windowed: AtomicBool,
}

/// What stays known of a node's op once it is evaluated.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Constant(Scalar),
    Iota,
    Other,
}

/// What has been worked out about a node; it may be sharpened later.
#[derive(Clone, Copy)]
struct Facts {
    bounds: Bounds,
    burden: Burden,
}

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

impl Node {
    /// The least id that a node made from now on can have.
    pub(crate) fn next_id() -> u64 {
        NEXT_ID.load(Relaxed)
    }

    pub(crate) fn lazy(dtype: DType, device: Device, layout: Layout, op: Op) -> Arc<Self> {
        if let Primitive::Window(_) = op.primitive {
            op.inputs[0].node.is_windowed.store(true, Relaxed);
        }
        let signature = signature(&op);
        let burden = Burden::of(&op, signature, layout.len() * dtype.size());
        let facts = Facts { bounds: Bounds::of(&op, dtype, layout.len()), burden };
        let is_glimpsed = |input: &&Arc<Self>| {
            input.readers.is_some() && is_sliver(layout.len(), input.layout.len())
        };
        let glimpsed: SmallVec<[_; 2]> =
            op.inputs.iter().map(|input| &input.node).filter(is_glimpsed).cloned().collect();
        let node = Self::new(dtype, device, layout, facts, signature, Some(op), OnceLock::new());
        for readers in glimpsed.iter().flat_map(|input| &input.readers) {
            readers.add(&node);
        }
        node
    }

    pub(crate) fn parameter(
        name: Arc<str>,
        dtype: DType,
        device: Device,
        layout: Layout,
    ) -> Arc<Self> {
        let node = Self::lazy(
            dtype,
            device,
            layout,
            Op { primitive: Primitive::Parameter(name), inputs: SmallVec::new() },
        );
        node.set_burden(Burden { bytes: node.bytes(), ..Burden::default() });
        node
    }

    /// The buffer holds `layout.len()` elements of `dtype`.
    pub(crate) fn stored(
        dtype: DType,
        device: Device,
        layout: Layout,
        buffer: Buffer,
    ) -> Arc<Self> {
        assert_eq!(buffer.bytes(), layout.len() * dtype.size(), "a buffer must fit its node");
        let facts = Facts { bounds: Bounds::of_dtype(dtype), burden: Burden::default() };
        Self::new(dtype, device, layout, facts, 0, None, buffer.into())
    }

    /// Inlined, so that the node is put together once rather than passed along in parts.
    #[inline(always)]
    fn new(
        dtype: DType,
        device: Device,
        layout: Layout,
        facts: Facts,
        signature: u64,
        op: Option<Op>,
        buffer: OnceLock<Buffer>,
    ) -> Arc<Self> {
        let origin = match op.as_ref().map(|op| &op.primitive) {
            Some(&Primitive::Constant(scalar)) => Origin::Constant(scalar),
            Some(Primitive::Iota) => Origin::Iota,
            _ => Origin::Other,
        };
        let follows_gradient = op.as_ref().is_some_and(Op::follows_gradient);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            dtype,
            device,
            layout,
            origin,
            follows_gradient,
            follows_updates: op.as_ref().is_some_and(Op::follows_updates),
            readers: op.as_ref().and_then(Op::base).map(|_| Box::default()),
            generation: op.as_ref().map_or(0, Op::generation),
            signature,
            op: ForkSafeMutex::new(op),
            buffer,
            first_facts: facts,
            revised_facts: OnceLock::new(),
            was_fused: AtomicBool::new(false),
            passes_left: AtomicU8::new(1),
            is_windowed: AtomicBool::new(false),
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.layout.len() * self.dtype.size()
    }

    pub(crate) fn constant(&self) -> Option<Scalar> {
        match self.origin {
            Origin::Constant(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Whether it is a constant or an iota that has not been stored.
    pub(crate) fn is_lazy_source(&self) -> bool {
        !matches!(self.origin, Origin::Other) && self.buffer().is_none()
    }

    /// The values, once the node is evaluated.
    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        self.buffer.get()
    }

    /// The op, until the node is evaluated. Locks are taken in order of falling id.
    pub(crate) fn lock_op(&self) -> ForkSafeGuard<'_, Option<Op>> {
        self.op.lock()
    }

    /// Stores the values and lets go of the inputs. `op` is this node's lock. If another thread
    /// was quicker, its values stay; they are the same.
    pub(crate) fn resolve(&self, mut op: ForkSafeGuard<'_, Option<Op>>, buffer: Buffer) {
        self.buffer.get_or_init(|| buffer);
        let inputs = op.take();
        drop(op);
        drop(inputs);
    }

    /// Whether an earlier kernel computed this node on its way, and did not store it.
    pub(crate) fn was_fused(&self) -> bool {
        self.was_fused.load(Relaxed)
    }

    /// Whether some window has been made of this node, and so will need it in memory.
    pub(crate) fn is_windowed(&self) -> bool {
        self.is_windowed.load(Relaxed)
    }

    pub(crate) fn mark_fused(&self) {
        self.was_fused.store(true, Relaxed);
        // A race could lose a count, which only puts the store off.
        self.passes_left.store(self.passes_left.load(Relaxed).saturating_sub(1), Relaxed);
    }

    /// Whether the next kernel to need this node should store it.
    pub(crate) fn is_due(&self) -> bool {
        self.passes_left.load(Relaxed) == 0
    }

    pub(crate) fn store_when_computed(&self) {
        self.passes_left.store(0, Relaxed);
    }

    /// Notes that a derivative will need this node too. That use is foreseen, and so is no sign
    /// that more will follow.
    pub(crate) fn expect_derivative(&self) {
        if !self.was_fused() && !self.is_due() {
            self.passes_left.store(2, Relaxed);
        }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        self.facts().bounds
    }

    pub(crate) fn narrow_bounds(&self, found: Bounds) {
        let mut facts = self.revise_facts();
        facts.bounds = facts.bounds.intersection(found);
    }

    pub(crate) fn burden(&self) -> Burden {
        match self.buffer() {
            Some(buffer) => Burden { bytes: buffer.bytes(), ..Burden::default() },
            None => self.facts().burden,
        }
    }

    pub(crate) fn set_burden(&self, burden: Burden) {
        self.revise_facts().burden = burden;
    }

    fn facts(&self) -> Facts {
        self.revised_facts.get().map_or(self.first_facts, |facts| *facts.lock())
    }

    fn revise_facts(&self) -> ForkSafeGuard<'_, Facts> {
        let _deferral = fork::defer();
        self.revised_facts.get_or_init(|| Box::new(ForkSafeMutex::new(self.first_facts))).lock()
    }

    /// Moves the inputs to `list`, and leaves the node with no op.
    fn release_inputs(&mut self, list: &mut SmallVec<[Arc<Self>; 8]>) {
        if let Some(op) = self.op.get_mut() {
            while let Some(input) = op.inputs.pop() {
                list.push(input.node);
            }
        }
    }
}

/// Unlinks the graph with a work list, as a recursive drop would overflow on a long chain.
impl Drop for Node {
    fn drop(&mut self) {
        let mut inputs = SmallVec::new();
        self.release_inputs(&mut inputs);
        while let Some(mut input) = inputs.pop() {
            if let Some(last_handle) = Arc::get_mut(&mut input) {
                last_handle.release_inputs(&mut inputs);
            } else if let Some(mut last_handle) = Arc::into_inner(input) {
                // It was watched through a weak handle, or another thread let go meanwhile.
                last_handle.release_inputs(&mut inputs);
            }
        }
    }
}
