//! Lazy nodes over a small closed set of primitives, and snapshots of them.
//!
//! A [`Node`] is a dense array that is either evaluated or described by an [`Op`]. Everything that
//! refers to one does so through a [`View`].
//!
//! Nodes are shared between threads, and change as they are evaluated. So the planner never sees one.
//! A [`walk`] finds what some nodes depend on, and [`flatten`] copies that to a [`Snapshot`], which is
//! plain data. What the snapshot leaves out, such as the buffers, goes to its [`Bindings`].
//!
//! No walk or drop of a graph recurses deeply.

mod bounds;
mod dynamic;
mod flatten;
mod interner;
mod node;
mod primitive;
mod rerun;
mod snapshot;
mod status;
mod view;
mod walk;

pub(crate) use bounds::Bounds;
pub(crate) use flatten::Bindings;
pub(crate) use node::{Donation, MAX_COMPUTATIONS, Node, Op};
pub(crate) use primitive::{AxisSet, Call, Primitive};
pub(crate) use rerun::Rerun;
pub(crate) use snapshot::{Argument, Entry, Hold, Kind, Snapshot};
pub(crate) use status::{Statuses, Subject};
pub(crate) use view::{View, is_sliver};
pub(crate) use walk::{MissingInput, Purpose};
