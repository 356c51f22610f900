//! What the unit tests of both back ends share.
//!
//! A test writes a kernel with a [`Sketch`], or takes one of the [`samples`]. The [`Rig`] runs it on a
//! back end, and compares its outputs with those of the [`reference`].

pub(crate) mod inputs;
pub(crate) mod reference;
mod rig;
pub(crate) mod samples;
mod sketch;
pub(crate) mod values;

pub(crate) use rig::{Memory, Rig};
pub(crate) use sketch::Sketch;
