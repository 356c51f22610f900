//! Taking a snapshot: writes the nodes of a walk as entries, in the order of the program.
//!
//! On the way, common subexpressions become one entry, and what changes from round to round of a loop
//! becomes an argument: the values of scalars, and [dynamic offsets](super::dynamic).

use std::{cell::Cell, iter, mem, sync::Arc};

use smallvec::SmallVec;

use super::{
    Argument, Entry, Hold, Kind, MissingInput, Node, Primitive, Purpose, Rerun, Snapshot, dynamic,
    interner::Layouts,
    snapshot::{LayoutId, Operand},
    walk::{Input, Walk, push_in_place},
};
use crate::{device::Buffer, dtype::Scalar, layout::Layout, origin::Origin};

/// How many of an array's latest users are compared with a new one. The limit keeps the pass linear.
const MAX_COMPARED: usize = 32;

/// What a snapshot leaves out.
#[derive(Clone, Default)]
pub(crate) struct Bindings {
    /// The nodes that each entry stands for.
    pub nodes: Vec<SmallVec<[Arc<Node>; 1]>>,
    /// The buffer of each entry that is in memory.
    pub buffers: Vec<Option<Buffer>>,
    pub arguments: Vec<Scalar>,
    /// The entry of each node that was requested.
    pub requested: SmallVec<[usize; 2]>,
    pub missing: Option<MissingInput>,
    /// Where each entry was made, once that has been [noted](Self::note_origins).
    pub origins: Option<Arc<[Origin]>>,
}

impl Bindings {
    /// Copies the origins from the nodes, before those are let go.
    pub(crate) fn note_origins(&mut self) {
        if self.origins.is_some() {
            return;
        }
        // A scalar has no node. It is written just before the step that uses it, and takes the origin of that.
        let (mut origins, mut of_user) = (vec![Origin::default(); self.nodes.len()], None);
        for (origin, nodes) in origins.iter_mut().zip(&self.nodes).rev() {
            let node = nodes.iter().min_by_key(|node| node.id);
            of_user = node.filter(|node| node.is_lazy()).or(of_user);
            *origin = node.or(of_user).map(|node| node.origin).unwrap_or_default();
        }
        self.origins = Some(origins.into());
    }
}

/// The lists that taking a snapshot needs only for a moment. A thread keeps them from one snapshot to the next,
/// since making them would be much of the cost of a small one.
#[derive(Default)]
struct Workspace {
    walk: Walk,
    /// The id and the position of each found node that is a step.
    steps: Vec<(u64, usize)>,
    entry_of: Vec<Option<u32>>,
    links: Vec<Link>,
}

thread_local!(static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });

impl Workspace {
    fn take() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    fn give_back(mut self: Box<Self>) {
        const MOST_ENTRIES: usize = 64;
        if self.links.len() <= MOST_ENTRIES && self.walk.requested.len() <= MOST_ENTRIES {
            self.walk.clear();
            self.steps.clear();
            self.entry_of.clear();
            self.links.clear();
            _ = SPARE.try_with(|spare| spare.set(Some(self)));
        }
    }
}

struct Flattener<'a> {
    walk: &'a Walk,
    layouts: &'a mut Layouts,
    snapshot: &'a mut Snapshot,
    arguments: &'a mut Vec<Scalar>,
    /// For each found node, its entry once that is written.
    entry_of: &'a mut [Option<u32>],
    /// For each entry.
    links: &'a mut [Link],
    /// If not, entries and nodes correspond one to one, and no offset is dynamic.
    is_for_plan: bool,
}

/// How common subexpressions are found. Equal steps have the same first array among their operands, so each
/// array has a linked list of the steps of which it is that operand, latest first. Most lists are empty or
/// have one step, which makes this much cheaper than hashing every step.
#[derive(Clone, Copy, Default)]
struct Link {
    /// The head of this entry's own list.
    latest_user: Option<u32>,
    /// The next on the list that this entry is on.
    previous_user: Option<u32>,
    /// Steps of different reruns are never merged.
    rerun: Rerun,
}

impl Snapshot {
    /// The snapshot of `requests`, each of which is held at least as its `Hold` says. The caller has one
    /// reference to each for this purpose. `None` if another thread changed the graph meanwhile.
    pub(crate) fn take<'a>(
        requests: impl IntoIterator<Item = (&'a Arc<Node>, Hold)>,
        purpose: Purpose,
    ) -> Option<(Self, Bindings)> {
        let mut workspace = Workspace::take();
        let Workspace { walk, steps, entry_of, links } = &mut *workspace;
        walk.visit_all(requests, purpose)?;
        let mut layouts = mem::take(&mut walk.layouts);
        // An input may add an entry: a scalar or a dynamic slice.
        let most_entries = walk.found.len() + walk.inputs.len();
        let mut snapshot = Self {
            entries: Vec::with_capacity(most_entries.min(2 * walk.found.len())),
            operands: Vec::with_capacity(walk.inputs.len()),
            layouts: SmallVec::new(),
        };
        let mut bindings = Bindings {
            arguments: mem::take(&mut walk.scalars),
            missing: walk.missing.take(),
            ..Bindings::default()
        };
        entry_of.resize(walk.found.len(), None);
        links.resize(most_entries, Link::default());
        Flattener {
            walk,
            layouts: &mut layouts,
            snapshot: &mut snapshot,
            arguments: &mut bindings.arguments,
            entry_of,
            links,
            is_for_plan: purpose != Purpose::Inspect,
        }
        .write_all(steps);
        snapshot.layouts = layouts.list;

        let entry_of = |position: usize| entry_of[position].expect("all are written") as usize;
        walk.requested.iter().for_each(|&request| bindings.requested.push(entry_of(request)));
        bindings.nodes = snapshot.entries.iter().map(|_| SmallVec::new()).collect();
        bindings.buffers = snapshot.entries.iter().map(|_| None).collect();
        for (position, found) in walk.found.drain(..).enumerate() {
            let number = entry_of(position);
            let entry = &mut snapshot.entries[number];
            entry.hold = entry.hold.max(found.hold);
            entry.needs_check |= found.needs_check;
            if purpose == Purpose::Evaluate && !found.inputs.is_empty() {
                entry.computations = entry.computations.max(found.node.computations());
            }
            bindings.buffers[number] = found.buffer;
            bindings.nodes[number].push(found.node);
        }
        workspace.give_back();
        Some((snapshot, bindings))
    }
}

impl Flattener<'_> {
    /// Steps are written in the order of the program, and anything else just before its first use, so
    /// that it does not matter when the inputs were made.
    fn write_all(&mut self, steps: &mut Vec<(u64, usize)>) {
        for (position, found) in self.walk.found.iter().enumerate().rev() {
            if !found.inputs.is_empty() {
                steps.push((found.node.id, position));
            }
        }
        steps.sort_unstable();
        steps.iter().for_each(|&(_, position)| self.write_step(position));
        (0..self.walk.found.len()).for_each(|position| _ = self.whole(position));
    }

    fn write_step(&mut self, position: usize) {
        let (walk, mut operands) = (self.walk, SmallVec::<[Operand; 4]>::new());
        let found = &walk.found[position];
        walk.inputs[found.inputs.clone()]
            .iter()
            .for_each(|input| operands.push(self.operand(input)));
        let primitive = found.primitive.as_ref().expect("a step is lazy");
        let entry =
            |primitive| Entry::new(Kind::Computed(primitive), found.node.dtype, found.layout);
        match primitive {
            Primitive::Assign(part)
                if self.is_for_plan && dynamic::is_dynamic_update(walk, found, part) =>
            {
                let (part, offset) = dynamic::split_offset(part, &found.node);
                let dynamic_offset = Some(self.argument(offset));
                self.push(|| Entry { dynamic_offset, ..entry(Primitive::Assign(part.into())) })
            }
            _ => self.push(|| entry(primitive.clone())),
        };
        self.entry_of[position] = Some(self.keep_or_merge_last(&operands, found.node.rerun));
    }

    #[inline]
    fn operand(&mut self, input: &Input) -> Operand {
        match *input {
            Input::Scalar { value, layout } => {
                Operand { entry: self.push_scalar(value, layout), layout }
            }
            Input::Whole { node } => self.whole(node as usize),
            Input::View { node, view } => {
                let (found, view) =
                    (&self.walk.found[node as usize], &self.walk.views[view as usize]);
                let whole = self.whole(node as usize);
                match self.is_for_plan && dynamic::is_dynamic_slice(found, view) {
                    true => self.dynamic_slice(whole, &found.node, view),
                    false => Operand { layout: self.layouts.intern(view), ..whole },
                }
            }
        }
    }

    /// All of a found node. If that has no entry yet, it is not a step, and is written now.
    #[inline]
    fn whole(&mut self, position: usize) -> Operand {
        let entry = self.entry_of[position].unwrap_or_else(|| self.write_leaf(position));
        Operand { entry, layout: self.walk.found[position].layout }
    }

    /// The operand that shows the same as `view` of `input`.
    fn dynamic_slice(&mut self, input: Operand, node: &Node, view: &Layout) -> Operand {
        let (view, offset) = dynamic::split_offset(view, node);
        let dynamic_offset = Some(self.argument(offset));
        self.push(|| Entry {
            dynamic_offset,
            ..Entry::new(Kind::DynamicSlice, node.dtype, input.layout)
        });
        Operand {
            entry: self.keep_or_merge_last(&[input], Rerun::default()),
            layout: self.layouts.intern(&view.into()),
        }
    }

    fn write_leaf(&mut self, position: usize) -> u32 {
        let found = &self.walk.found[position];
        let entry = |kind| Entry::new(kind, found.node.dtype, found.layout);
        let number = match &found.primitive {
            None => self.push(|| entry(Kind::Input)),
            &Some(Primitive::Constant(value)) => {
                let value = self.argument(value);
                self.push_scalar(value, found.layout)
            }
            Some(primitive) => self.push(|| entry(Kind::Computed(primitive.clone()))),
        };
        *self.entry_of[position].insert(number)
    }

    /// Gives the last entry its operands, and returns its position. But if an earlier entry computes the
    /// same values, the last is taken back, and that one's position is returned.
    #[inline]
    fn keep_or_merge_last(&mut self, operands: &[Operand], rerun: Rerun) -> u32 {
        let last = self.snapshot.entries.len() - 1;
        let first_array = operands.iter().find(|operand| self.scalar_value(operand).is_none());
        if let Some(array) =
            first_array.filter(|_| self.is_for_plan).map(|operand| operand.entry as usize)
        {
            let users = iter::successors(self.links[array].latest_user, |&user| {
                self.links[user as usize].previous_user
            });
            let is_equal = |&known: &u32| {
                self.links[known as usize].rerun == rerun
                    && self.are_equal(known as usize, last, operands)
            };
            if let Some(known) = users.take(MAX_COMPARED).find(is_equal) {
                self.snapshot.entries.pop();
                return known;
            }
            self.links[last].rerun = rerun;
            self.links[last].previous_user = self.links[array].latest_user.replace(last as u32);
        }
        let start = self.snapshot.operands.len() as u32;
        self.snapshot.operands.extend(operands.iter().copied());
        self.snapshot.entries[last].operands = start..self.snapshot.operands.len() as u32;
        last as u32
    }

    /// Whether entry `known` has the values that entry `new` would have with these operands.
    fn are_equal(&self, known: usize, new: usize, operands: &[Operand]) -> bool {
        let (known, new) = (&self.snapshot.entries[known], &self.snapshot.entries[new]);
        let offset =
            |entry: &Entry| entry.dynamic_offset.map(|offset| self.arguments[offset as usize]);
        let is_same = |(a, b): (&Operand, &Operand)| {
            let are_equal_scalars =
                || self.scalar_value(a).is_some_and(|a| Some(a) == self.scalar_value(b));
            a.layout == b.layout && (a.entry == b.entry || are_equal_scalars())
        };
        (known.dtype, known.layout, known.operands.len()) == (new.dtype, new.layout, operands.len())
            && self.snapshot.operands_of(known).iter().zip(operands).all(is_same)
            && known.kind == new.kind
            && offset(known) == offset(new)
    }

    #[inline]
    fn scalar_value(&self, operand: &Operand) -> Option<&Scalar> {
        match self.snapshot.entries[operand.entry as usize].kind {
            Kind::Scalar(argument) => Some(&self.arguments[argument as usize]),
            _ => None,
        }
    }

    fn push_scalar(&mut self, value: Argument, layout: LayoutId) -> u32 {
        let dtype = self.arguments[value as usize].dtype();
        self.push(|| Entry::new(Kind::Scalar(value), dtype, layout))
    }

    #[inline(always)]
    fn push(&mut self, make: impl FnOnce() -> Entry) -> u32 {
        push_in_place(&mut self.snapshot.entries, make) as u32
    }

    fn argument(&mut self, value: Scalar) -> Argument {
        push_in_place(self.arguments, || value) as Argument
    }
}
