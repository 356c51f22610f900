//! The skeletons that find places in the order of a [sort](super::Sort), and move no value.

/// Which of several equal elements [`Array::searchsorted`](crate::Array::searchsorted) goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "a run of equal elements has two ends")]
pub enum Side {
    /// The place before the first of them.
    Left,
    /// The place after the last of them.
    Right,
}

/// Finds where each value of a `[1, len, 1]` kernel belongs in a sorted table, and stores that as `I64`.
///
/// The values are one load with no edges, of a dtype that a sort takes. The table has that dtype too. Each
/// result is in `0..=n` even if the table is not sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Search {
    pub side: Side,
}

impl Search {
    /// The table's access. Its [`extra`](super::Access::extra) axis has the length `n`, which is at least 1,
    /// and any stride.
    pub(crate) const TABLE: usize = 1;
    /// The access of the load.
    pub(crate) const VALUES: usize = 2;
}

/// Finds the values in each line of a [`LINE_AXIS`](super::LINE_AXIS) kernel that a stable sort would put at
/// `count` consecutive places, which are called their *ranks*.
///
/// It stores their positions as `I64`, row-major over `[outer, count, inner]`. The store has stride 0 along the
/// lines, and the axis of length `count` as its [`extra`](super::Access::extra). Equal values come in the order
/// of their positions. Beyond that the order is the back end's, so a stable sort is what makes it definite.
///
/// The expression is as a sort's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    /// The first of the ranks.
    pub first: usize,
    /// Whether the greatest value has rank 0. Of equal values, the earlier still has the lower rank.
    pub falling: bool,
}
