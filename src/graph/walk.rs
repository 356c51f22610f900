//! Finding the nodes that some requested ones depend on, and what holds each of them.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{Ordering, fence},
    },
};

use super::{
    Argument, Bounds, Hold, Node, Op, Primitive, View,
    interner::{Index, Layouts},
    node::State,
    snapshot::LayoutId,
};
use crate::{device::Buffer, dtype::Scalar, error::Error, layout::Layout, process::fork};

/// Most walks find no more nodes than this.
const USUAL_NODES: usize = 8;

/// What a snapshot is for. That decides how a node is held if something outside the snapshot refers to it:
///
/// | Purpose | A lazy node | A stored one |
/// |---|---|---|
/// | `Evaluate`, `Inspect` | [`Hold::Handle`], or [`Hold::Saved`] for a derivative | `Handle` |
/// | `Segment` | [`Hold::Needed`], as the reference most likely comes from a later segment | `Handle` |
/// | `Record` | [`Hold::None`], as a program keeps no lazy node | `Handle`, even with no reference |
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Evaluating the requests. Only this counts how often each node has been computed.
    Evaluate,
    /// Evaluating one segment of a long graph.
    Segment,
    /// Planning a program.
    Record,
    /// Looking at what waits. Each node has an entry of its own, and no offset is dynamic.
    Inspect,
}

/// Why an input has no values.
#[derive(Clone)]
pub(crate) enum MissingInput {
    /// It is the program's parameter of this name.
    Parameter(Arc<str>),
    Failed(Box<Error>),
}

/// The requested nodes and all that they depend on, in no useful order.
#[derive(Default)]
pub(super) struct Walk {
    pub found: Vec<Found>,
    by_id: Index,
    /// The inputs of each found node in turn.
    pub inputs: Vec<Input>,
    /// Those of the found nodes and the scalars.
    pub layouts: Layouts,
    pub views: Vec<Arc<Layout>>,
    pub scalars: Vec<Scalar>,
    /// Positions in `found`.
    pub requested: Vec<usize>,
    /// A failure goes before a parameter.
    pub missing: Option<MissingInput>,
}

/// A node as it was when the walk met it.
pub(super) struct Found {
    pub node: Arc<Node>,
    /// How it is computed, if it is lazy.
    pub primitive: Option<Primitive>,
    pub buffer: Option<Buffer>,
    pub layout: LayoutId,
    /// Positions in [`Walk::inputs`].
    pub inputs: Range<usize>,
    /// How many of the node's references come from found nodes, or from the list of requests.
    pub references: usize,
    pub hold: Hold,
    pub needs_check: bool,
    /// Whether some found node is an assign to this one, or a scatter into it.
    pub is_updated: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Input {
    /// All of the node at this position in [`Walk::found`].
    Whole { node: u32 },
    /// That node, through the layout at this position in [`Walk::views`].
    View { node: u32, view: u32 },
    /// A constant that has no other user, as in `x * 2.0`. Its node is of no further interest.
    Scalar { value: Argument, layout: LayoutId },
}

impl Walk {
    /// `None` if another thread changed the graph meanwhile.
    pub(super) fn visit_all<'a>(
        &mut self,
        requests: impl IntoIterator<Item = (&'a Arc<Node>, Hold)>,
        purpose: Purpose,
    ) -> Option<()> {
        // Each node is locked, and this one deferral makes each lock cheaper.
        let _deferral = fork::defer();
        let requests = requests.into_iter();
        let expected = USUAL_NODES + requests.size_hint().0 * 5 / 4;
        self.found.reserve(expected);
        self.by_id.reserve(expected);
        for (node, hold) in requests {
            let request = self.find(node);
            self.found[request].references += 1;
            self.found[request].hold = self.found[request].hold.max(hold);
            self.requested.push(request);
        }
        let mut next = 0;
        while next < self.found.len() {
            self.visit(next)?;
            next += 1;
        }
        self.note_holds(purpose)
    }

    /// Makes it ready for another walk, once its layouts, scalars and missing input have been taken.
    pub(super) fn clear(&mut self) {
        self.found.clear();
        self.by_id.clear();
        self.inputs.clear();
        self.views.clear();
        self.requested.clear();
    }

    /// The position of `node` among those found, to which it is added if it is new.
    #[inline(always)]
    fn find(&mut self, node: &Arc<Node>) -> usize {
        let is_node = |known: usize| Arc::ptr_eq(&self.found[known].node, node);
        let id = |known: usize| self.found[known].node.id;
        self.by_id.find(self.found.len(), is_node, id, || node.id).unwrap_or_else(|| {
            let (node, layout) = (node.clone(), self.layouts.intern(&node.layout));
            push_in_place(&mut self.found, || Found {
                node,
                primitive: None,
                buffer: None,
                layout,
                inputs: 0..0,
                references: 0,
                hold: Hold::None,
                needs_check: false,
                is_updated: false,
            })
        })
    }

    fn visit(&mut self, position: usize) -> Option<()> {
        let node = self.found[position].node.clone();
        match &*node.state() {
            State::Lazy(op) => self.visit_op(position, op),
            State::Stored(buffer) => self.found[position].buffer = Some(buffer.clone()),
            State::Parameter(name) => {
                _ = self.missing.get_or_insert(MissingInput::Parameter(name.clone()))
            }
            State::Failed(error) => self.missing = Some(MissingInput::Failed(error.clone())),
            State::Donated => return None,
        }
        Some(())
    }

    fn visit_op(&mut self, position: usize, op: &Op) {
        let (start, base) = (self.inputs.len(), op.primitive.base());
        for (number, view) in op.inputs.iter().enumerate() {
            self.add_input(view, base == Some(number));
        }
        for sibling in op.siblings.as_deref().and_then(OnceLock::get).into_iter().flatten() {
            if let Some(sibling) = sibling.upgrade().filter(|sibling| sibling.is_lazy()) {
                self.find(&sibling);
            }
        }
        let found = &mut self.found[position];
        found.primitive = Some(op.primitive.clone());
        found.inputs = start..self.inputs.len();
        found.needs_check = op.primitive.indexing().is_some_and(|indexing| {
            let (indices, source) = (&op.inputs[indexing.indices], &op.inputs[indexing.source]);
            let valid = Bounds::of_indices(source.layout().shape[indexing.axis], indexing.wraps);
            !indices.layout().is_empty() && !valid.contains(indices.node.bounds())
        });
    }

    #[inline]
    fn add_input(&mut self, view: &View, is_updated: bool) {
        let node = &view.node;
        if let Some(value) = &node.constant
            && Arc::strong_count(node) == 1
            && node.is_lazy()
            && view.is_whole()
        {
            let value = push_in_place(&mut self.scalars, || *value) as Argument;
            return self
                .inputs
                .push(Input::Scalar { value, layout: self.layouts.intern(&node.layout) });
        }
        let position = self.find(node);
        self.found[position].references += 1;
        self.found[position].is_updated |= is_updated;
        let node = position as u32;
        self.inputs.push(match &view.other_layout {
            Some(layout) => {
                Input::View { node, view: push_in_place(&mut self.views, || layout.clone()) as u32 }
            }
            None => Input::Whole { node },
        });
    }

    /// A node is held if it has more references than the walk can account for.
    fn note_holds(&mut self, purpose: Purpose) -> Option<()> {
        for found in &mut self.found {
            // The one more is the walk's own.
            let is_held = Arc::strong_count(&found.node) > found.references + 1;
            let is_lazy = found.primitive.is_some();
            found.hold = found.hold.max(match purpose {
                Purpose::Record if is_lazy => Hold::None,
                Purpose::Record => Hold::Handle,
                _ if !is_held => Hold::None,
                Purpose::Segment if is_lazy => Hold::Needed,
                _ if is_lazy && found.node.is_saved() => Hold::Saved,
                _ => Hold::Handle,
            });
        }
        // A node that was evaluated meanwhile let go of its inputs, whose counts then hid a handle.
        fence(Ordering::Acquire);
        self.found
            .iter()
            .all(|found| found.primitive.is_none() || found.node.is_lazy())
            .then_some(())
    }
}

/// Adds an item and returns its position. With room made first, the item is written where it belongs.
/// `Vec::push` would build it on the stack, and stall on copying what it has only just stored.
#[inline(always)]
pub(super) fn push_in_place<T>(list: &mut Vec<T>, make: impl FnOnce() -> T) -> usize {
    list.extend(std::iter::once_with(make));
    list.len() - 1
}
