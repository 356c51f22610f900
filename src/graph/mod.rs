//! Lazy nodes over a small closed set of primitives.
//!
//! A [`Node`] is a dense array that is either evaluated or described by an [`Op`]. Everything that
//! refers to one does so through a [`View`]. No walk or drop of a graph recurses.

mod bounds;
mod burden;
mod node;
mod primitive;
mod readers;
mod survey;
mod view;
mod walk;

pub(crate) use bounds::Bounds;
pub(crate) use burden::{Burden, Count};
pub(crate) use node::{Node, Origin};
pub(crate) use primitive::{AxisSet, Op, Primitive};
pub(crate) use readers::{Readers, is_sliver};
pub(crate) use survey::Survey;
pub(crate) use view::View;
pub(crate) use walk::walk;
