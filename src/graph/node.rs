//! One dense array, evaluated or not.

use std::{
    mem,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{
            AtomicBool, AtomicU8, AtomicU64,
            Ordering::{Relaxed, SeqCst},
        },
    },
};

use smallvec::SmallVec;

use super::{Bounds, Primitive, Rerun, Statuses, View, bounds::SharedBounds, dynamic};
use crate::{
    device::{Buffer, Device},
    dtype::{DType, Scalar},
    error::Error,
    layout::Layout,
    origin::{self, Origin},
    process::{ForkSafeGuard, ForkSafeMutex, fork},
};

/// A dense array whose values never change. It starts with an op or a buffer, and lets go of the
/// op, and so of its inputs, when it gets the buffer.
pub(crate) struct Node {
    /// Greater than the id of every input, so sorting by it gives the order of the program.
    pub id: u64,
    pub dtype: DType,
    pub device: Device,
    /// Dense, with offset 0 and positive strides. The nodes of an elementwise expression share one.
    pub layout: Arc<Layout>,
    /// The value of every element, if the node was made as a constant.
    pub constant: Option<Scalar>,
    pub origin: Origin,
    /// Those of the solvers that its values come from.
    pub statuses: Statuses,
    pub(super) rerun: Rerun,
    state: ForkSafeMutex<State>,
    /// Whether the state is `Lazy`, for those who would rather not lock it.
    is_lazy: AtomicBool,
    bounds: SharedBounds,
    /// Whether a derivative is still to use it.
    is_saved: AtomicBool,
    /// How many evaluations have computed it without storing it, up to [`MAX_COMPUTATIONS`]. The one that
    /// `is_saved` foresaw does not count.
    computations: AtomicU8,
    /// How many small assigns in a row have led to it. See [`dynamic`].
    pub(super) small_assigns: u8,
    /// An upper bound on the length of the lazy chains below it, which stops at 255.
    depth: u8,
}

/// How a node's elements are computed.
pub(crate) struct Op {
    pub primitive: Primitive,
    pub inputs: SmallVec<[View; 2]>,
    /// All the outputs of a [`Primitive::Call`]. Those that are still held are evaluated together.
    pub siblings: Option<Arc<OnceLock<Vec<Weak<Node>>>>>,
}

pub(super) enum State {
    Lazy(Op),
    Stored(Buffer),
    /// A kernel has taken the buffer for its output. Once that output is stored, nothing leads here.
    Donated,
    /// A program's parameter, which has a name and a shape but no values.
    Parameter(Arc<str>),
    /// An array that could not be made. Whatever needs it gets the error.
    Failed(Box<Error>),
}

/// Each count gives another snapshot, so counting stops early.
pub(crate) const MAX_COMPUTATIONS: u8 = 3;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

impl Op {
    pub(crate) fn new(primitive: Primitive, inputs: SmallVec<[View; 2]>) -> Self {
        Self { primitive, inputs, siblings: None }
    }

    /// Those of all its inputs.
    #[inline]
    pub(crate) fn statuses(&self) -> Statuses {
        self.inputs.iter().fold(Statuses::default(), |all, input| all.union(&input.node.statuses))
    }
}

impl Node {
    /// The least id that a node made from now on can have.
    pub(crate) fn next_id() -> u64 {
        NEXT_ID.load(Relaxed)
    }

    #[inline]
    pub(crate) fn lazy(dtype: DType, device: Device, layout: Arc<Layout>, op: Op) -> Arc<Self> {
        let statuses = op.statuses();
        Self::new(dtype, device, layout, State::Lazy(op), statuses)
    }

    /// As [`lazy`](Self::lazy), with other statuses than its inputs'.
    pub(crate) fn lazy_with(
        dtype: DType,
        device: Device,
        layout: Layout,
        op: Op,
        statuses: Statuses,
    ) -> Arc<Self> {
        Self::new(dtype, device, layout.into(), State::Lazy(op), statuses)
    }

    /// The buffer holds `layout.len()` elements of `dtype`.
    pub(crate) fn stored(
        dtype: DType,
        device: Device,
        layout: Layout,
        buffer: Buffer,
        statuses: Statuses,
    ) -> Arc<Self> {
        assert_eq!(buffer.bytes(), layout.len() * dtype.size(), "a buffer must fit its node");
        Self::new(dtype, device, layout.into(), State::Stored(buffer), statuses)
    }

    pub(crate) fn parameter(
        name: Arc<str>,
        dtype: DType,
        device: Device,
        layout: Layout,
    ) -> Arc<Self> {
        Self::new(dtype, device, layout.into(), State::Parameter(name), Statuses::default())
    }

    pub(crate) fn failed(error: Error, dtype: DType, device: Device, layout: Layout) -> Arc<Self> {
        Self::new(dtype, device, layout.into(), State::Failed(Box::new(error)), Statuses::default())
    }

    /// Inlined, so that the node is put together once rather than passed along in parts.
    #[inline(always)]
    fn new(
        dtype: DType,
        device: Device,
        layout: Arc<Layout>,
        state: State,
        statuses: Statuses,
    ) -> Arc<Self> {
        let op = if let State::Lazy(op) = &state { Some(op) } else { None };
        let constant = match op {
            Some(&Op { primitive: Primitive::Constant(scalar), .. }) => Some(scalar),
            _ => None,
        };
        let bounds = op.map_or(Bounds::ANY, |op| Bounds::of(op, dtype, &layout));
        let inputs = op.into_iter().flat_map(|op| &op.inputs).filter(|input| input.node.is_lazy());
        let depth = inputs.fold(0, |depth, input| input.node.depth.saturating_add(1).max(depth));
        let small_assigns = op.map_or(0, dynamic::small_assigns);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            dtype,
            device,
            layout,
            constant,
            origin: origin::current(),
            statuses,
            rerun: Rerun::current(),
            is_lazy: op.is_some().into(),
            state: ForkSafeMutex::new(state),
            bounds: bounds.into(),
            is_saved: false.into(),
            computations: 0.into(),
            small_assigns,
            depth,
        })
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.layout.len() * self.dtype.size()
    }

    #[inline]
    pub(crate) fn is_lazy(&self) -> bool {
        self.is_lazy.load(SeqCst)
    }

    /// The values, once the node is evaluated.
    #[inline]
    pub(crate) fn buffer(&self) -> Option<Buffer> {
        if self.is_lazy() {
            return None;
        }
        match &*self.state.lock() {
            State::Stored(buffer) => Some(buffer.clone()),
            _ => None,
        }
    }

    /// Shows the op to `inspect`, if the node is lazy. No new node may be made from the inputs, since
    /// an evaluation on another thread may have found that they can be overwritten.
    pub(crate) fn with_op<T>(&self, inspect: impl FnOnce(&Op) -> T) -> Option<T> {
        match &*self.state.lock() {
            State::Lazy(op) => Some(inspect(op)),
            _ => None,
        }
    }

    /// No thread holds two of these locks at once.
    #[inline]
    pub(super) fn state(&self) -> ForkSafeGuard<'_, State> {
        self.state.lock()
    }

    /// Stores the values and lets go of the inputs. If another thread was quicker, its values stay;
    /// they are the same.
    pub(crate) fn resolve(&self, buffer: &Buffer) {
        let mut state = self.state.lock();
        if let State::Lazy(_) = *state {
            self.is_lazy.store(false, SeqCst);
            let op = mem::replace(&mut *state, State::Stored(buffer.clone()));
            drop(state);
            drop(op);
        }
    }

    /// Takes `buffer` away from those of `nodes` that hold it, if that leaves the caller's handle as
    /// the only one. A snapshot showed that no array leads to the nodes; this makes sure that no other
    /// evaluation is reading them either, or will.
    pub(crate) fn donate<'a>(nodes: &'a [Arc<Self>], buffer: &Buffer) -> Option<Donation<'a>> {
        let mut donation = Donation { donors: SmallVec::new(), _deferral: fork::defer() };
        for node in nodes {
            let mut state = node.state.lock();
            if matches!(&*state, State::Stored(held) if held.is(buffer)) {
                *state = State::Donated;
                donation.donors.push(node);
            }
        }
        if buffer.is_writable_by(1) {
            return Some(donation);
        }
        donation.undo(buffer);
        None
    }

    #[inline]
    pub(super) fn is_saved(&self) -> bool {
        self.is_saved.load(Relaxed)
    }

    #[inline]
    pub(super) fn computations(&self) -> u8 {
        self.computations.load(Relaxed)
    }

    /// Notes that an evaluation computes this node, in case it does not also store it.
    #[inline]
    pub(crate) fn note_computed(&self) {
        // A race could lose a note, which only puts the store off.
        match self.is_saved() {
            true => self.is_saved.store(false, Relaxed),
            false => {
                self.computations.store(MAX_COMPUTATIONS.min(self.computations() + 1), Relaxed)
            }
        }
    }

    /// Notes that a derivative will need this node too. That use is foreseen, and so is no sign
    /// that more will follow.
    pub(crate) fn note_saved(&self) {
        self.is_saved.store(self.computations() == 0, Relaxed);
    }

    pub(crate) fn bounds(&self) -> Bounds {
        self.bounds.get(self.dtype)
    }

    pub(crate) fn narrow_bounds(&self, found: Bounds) {
        self.bounds.narrow(found);
    }

    /// Moves the inputs to `list`, and the statuses, which hold inputs too while they are lazy.
    fn release_inputs(&mut self, list: &mut SmallVec<[Arc<Self>; 8]>) {
        mem::take(&mut self.statuses).release(&mut |status| list.push(status));
        if let State::Lazy(op) = self.state.get_mut() {
            while let Some(input) = op.inputs.pop() {
                list.push(input.node);
            }
        }
    }
}

/// Unlinks a deep graph with a work list, as a recursive drop would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        const MAX_RECURSION: u8 = 16;
        if self.depth < MAX_RECURSION {
            return;
        }
        let mut inputs = SmallVec::new();
        self.release_inputs(&mut inputs);
        while let Some(input) = inputs.pop() {
            if let Some(mut last_handle) = Arc::into_inner(input) {
                last_handle.release_inputs(&mut inputs);
            }
        }
    }
}

/// Nodes whose buffer is being overwritten. A walk that meets one starts again.
pub(crate) struct Donation<'a> {
    donors: SmallVec<[&'a Node; 1]>,
    /// A forked child would wait for ever for the output.
    _deferral: fork::Deferral,
}

impl Donation<'_> {
    /// Gives the buffer back, which must be as it was.
    pub(crate) fn undo(&mut self, buffer: &Buffer) {
        self.donors.drain(..).for_each(|node| *node.state.lock() = State::Stored(buffer.clone()));
    }

    /// Ends the donation, once the output is stored.
    pub(crate) fn complete(&mut self) {
        self.donors.clear();
    }
}

/// Only a panic leaves a donation open.
impl Drop for Donation<'_> {
    fn drop(&mut self) {
        for node in &self.donors {
            let error = Error::device("eval", "a kernel panicked while it overwrote an input");
            *node.state.lock() = State::Failed(Box::new(error));
        }
    }
}
