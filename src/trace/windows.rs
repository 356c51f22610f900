//! Which traces may still depend on how eigenvectors or singular vectors were chosen.

use std::cell::Cell;

/// How many operations a window reaches past the last trace that is linear in its vectors.
const DEPTH: u8 = 8;
/// The windows of a trace that may stay open by being linear. The backward pass goes over each window again, so a loop
/// that adds up a vector from each round would otherwise take quadratic time.
const MAX_LINEAR: usize = 4;

thread_local! {
    /// The windows of joints with a lesser id do not age. See [`Hold`].
    static HELD_BELOW: Cell<u64> = const { Cell::new(0) };
}

/// Keeps windows open while a backward pass is on its way to their decompositions. If that pass is tracked, its own
/// operations depend on the choice of vectors, which cancels only in the decomposition's rule.
pub(crate) struct Hold(u64);

impl Hold {
    /// For the visit to the trace with this id.
    pub(crate) fn at(id: u64) -> Self {
        Self(HELD_BELOW.replace(HELD_BELOW.get().max(id)))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HELD_BELOW.set(self.0);
    }
}

/// The *windows* that a trace lies in, newest first. `autodiff::window` says what they are for.
///
/// A decomposition's window holds its vectors, and all that is linear in them, since that changes sign with them. It goes
/// on for a few operations more, in which the choice of vectors can cancel. It ends early at a checkpoint, and at another
/// decomposition.
#[derive(Clone, Default)]
pub(crate) struct Windows(Vec<Window>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Window {
    /// The id of the decomposition's joint trace.
    joint: u64,
    /// The operations that are left.
    left: u8,
    is_linear: bool,
}

impl Windows {
    pub(super) fn opened_by(joint: u64) -> Self {
        Self(vec![Window { joint, left: DEPTH, is_linear: true }])
    }

    /// Those of an operation, from the position and the windows of each tracked operand. `is_linear_in` says whether it is
    /// linear in the operands at some positions, taken together.
    pub(super) fn after<'a>(
        operands: impl Iterator<Item = (usize, &'a Self)>,
        is_linear_in: impl Fn(&[usize]) -> bool,
    ) -> Self {
        let mut earlier = Vec::from_iter(
            operands.flat_map(|(position, own)| own.0.iter().map(move |&it| (it, position))),
        );
        earlier.sort_unstable_by(|a, b| b.cmp(a));
        let step = |(age, sources): (usize, &[(Window, usize)])| {
            let (widest, _) = sources[0];
            let is_linear = age < MAX_LINEAR
                && sources.iter().all(|(window, _)| window.is_linear)
                && is_linear_in(&Vec::from_iter(sources.iter().map(|&(_, position)| position)));
            let ages = !is_linear && widest.joint >= HELD_BELOW.get();
            Some(Window { left: widest.left.checked_sub(ages.into())?, is_linear, ..widest })
        };
        Self(earlier.chunk_by(|a, b| a.0.joint == b.0.joint).enumerate().filter_map(step).collect())
    }

    pub(crate) fn joints(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|window| window.joint)
    }

    pub(crate) fn has(&self, joint: u64) -> bool {
        self.joints().any(|it| it == joint)
    }
}
