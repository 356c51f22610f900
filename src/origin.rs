//! Which line of the user's program is making nodes, for a [profile](crate::profile) to name.
//!
//! Each public operation that makes nodes starts like this:
//!
//! ```text
//! #[track_caller]
//! pub fn mean(&self, axes: impl Axes) -> Result<Self> {
//!     let _origin = origin::enter();
//! ```
//!
//! The outermost call decides, so whatever an operation is composed of gets its caller's line. A node takes
//! note when it is made, as a graph is often built before a profile starts. No snapshot has the line.

use std::{cell::Cell, fmt, panic::Location};

/// Where a node was made.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    line: Option<&'static Location<'static>>,
    /// Whether the node is part of the derivative of that line.
    is_derivative: bool,
}

thread_local! {
    /// `None` while the user's own code runs.
    static CURRENT: Cell<Option<Origin>> = const { Cell::new(None) };
}

/// Brings the earlier origin back when it is dropped.
#[must_use]
pub(crate) struct Scope(Option<Origin>);

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// The origin of a node that is made now.
#[inline]
pub(crate) fn current() -> Origin {
    CURRENT.get().unwrap_or_default()
}

/// Starts a public operation.
#[inline]
#[track_caller]
pub(crate) fn enter() -> Scope {
    enter_as(Origin { line: Some(Location::caller()), is_derivative: false })
}

/// Starts an operation that the standard library calls, which hides the user's line.
#[inline]
pub(crate) fn enter_as(origin: Origin) -> Scope {
    Scope(CURRENT.replace(CURRENT.get().or(Some(origin))))
}

/// Starts the derivative of what was made at `forward`.
pub(crate) fn enter_derivative(forward: Origin) -> Scope {
    let line = forward.line.or(current().line);
    Scope(CURRENT.replace(Some(Origin { line, is_derivative: true })))
}

/// Starts a call of a user's closure, whose operations have lines of their own.
pub(crate) fn leave() -> Scope {
    Scope(CURRENT.take())
}

impl Origin {
    /// This origin without its column, which tells apart the operations on one line.
    pub(crate) fn line(self) -> Option<Line> {
        let Self { line, is_derivative } = self;
        line.map(|line| Line { file: line.file(), number: line.line(), is_derivative })
    }
}

/// A line of the user's program, or its derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line {
    file: &'static str,
    number: u32,
    is_derivative: bool,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_derivative { "the derivative of " } else { "" };
        write!(f, "{prefix}{}:{}", self.file, self.number)
    }
}
