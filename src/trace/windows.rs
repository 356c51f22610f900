//! Which traces closely follow eigenvectors or singular vectors.

/// How many operations after the vectors their window reaches.
const DEPTH: u8 = 8;

/// The *windows* that a trace lies in. A decomposition's window holds its vectors, and all that is made from them
/// in a few operations. It ends early at a checkpoint, and at another decomposition. `autodiff::window` says why.
///
/// Each is the id of the decomposition's joint trace, and the number of operations that are left.
#[derive(Clone, Default)]
pub(crate) struct Windows(Vec<(u64, u8)>);

impl Windows {
    pub(super) fn opened_by(joint: u64) -> Self {
        Self(vec![(joint, DEPTH)])
    }

    /// Those of an operation whose operands lie in `earlier`.
    pub(super) fn after<'a>(earlier: impl Iterator<Item = &'a Self>) -> Self {
        let step = |&(joint, left): &(u64, u8)| Some((joint, left.checked_sub(1)?));
        let mut windows = Vec::from_iter(earlier.flat_map(|it| &it.0).filter_map(step));
        windows.sort_unstable_by(|a, b| b.cmp(a));
        windows.dedup_by_key(|&mut (joint, _)| joint);
        Self(windows)
    }

    pub(crate) fn joints(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|&(joint, _)| joint)
    }

    pub(crate) fn has(&self, joint: u64) -> bool {
        self.joints().any(|it| it == joint)
    }
}
