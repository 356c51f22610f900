//! Cuts a snapshot into kernels. This is the only place that decides which of its steps fuse.
//!
//! [`plan`] is a pure function from a [`Snapshot`] to a list of [commands](Command). It knows a
//! few figures of the [`Hardware`], and sees no device, node, buffer or scalar value. It has six passes:
//!
//! | Pass | Makes | Decides |
//! |---|---|---|
//! | [`rewrite`] | A [`Dag`](dag::Dag): the planner's own graph | Which short folds and products are unrolled, and which indices are checked |
//! | [`materialise`] | The [`roots`]: the nodes that get loops of their own | Whether a node is stored once, or computed again inside each user |
//! | [`expand`] | A [`Group`](group::Group) of loops for each root. Each loop is a [`Body`](body::Body) | Where a root is split into pieces, and how an update is done. It adds a root where a node cannot be inlined after all |
//! | [`fuse`] | Fewer groups | Which loops run as one, and so which roots never reach memory after all |
//! | [`blocking`] | Fewer groups still | Which time steps of a stencil run together, and on what tiles |
//! | [`allocate`] | A [`Command`] for each group, with a kernel for each loop | Which outputs take over an input's buffer, and when each buffer is freed |
//!
//! The passes share these tools:
//!
//! - [`push_down`] says how a view of a node follows from views of its inputs.
//! - [`region`] has the geometry of assigns and concats.
//! - [`loops`] says over which positions a root's loops run, and what they read.
//! - [`arithmetic`] says what an operation costs.
//! - [`merge`] makes one loop of two.
//! - [`segments`] cuts a long graph, so that a user's loop gives the same kernels again and again.
//!
//! A new kind of fusion is most often a new case of [`merge`]. That only sees roots, so the loops that it is to
//! merge may also need a [`Reason`](roots::Reason) to exist. A new way to compute a node inside its user's
//! loop belongs in [`push_down`], or in [`rewrite`] if it can be spelled with the primitives that fuse already.

mod allocate;
mod arithmetic;
mod blocking;
mod body;
mod command;
mod dag;
mod expand;
mod fuse;
mod group;
mod loops;
mod materialise;
mod merge;
mod push_down;
mod region;
mod rewrite;
mod roots;
pub(crate) mod segments;
#[cfg(test)]
mod tests;

pub(crate) use command::{Check, Command, Launch, Output, Place, Plan, ScalarSource, Start};
pub(crate) use rewrite::MAX_UNROLLED_FOLD;

use crate::{graph::Snapshot, kernel::Hardware};

/// Arrays below this size are not worth a launch, or a choice of buffer, to save their memory.
const LARGE_BYTES: usize = 64 << 10;

/// The commands that evaluate the snapshot's targets.
pub(crate) fn plan(snapshot: &Snapshot, hardware: &Hardware) -> Plan {
    let mut dag = rewrite::rewrite(snapshot);
    let mut roots = materialise::materialise(&dag);
    let groups = expand::expand(&mut dag, &mut roots);
    let groups = fuse::fuse(&dag, &roots, groups);
    let groups = blocking::block(&dag, &roots, groups, hardware);
    allocate::allocate(snapshot, &dag, &roots, groups)
}
