//! The order of a segmented reduction, which every back end follows to the bit.
//!
//! A segmented reduction folds together the values that have the same key, as a float
//! `scatter_add` does with those that have the same index. Its order has three levels:
//!
//! 1. The list of values is cut into a few [`Parts`]. A *segment* is the values of one part that
//!    have one key, in the order of the list.
//! 2. A segment is cut into *leaves* of [`LEAF`] values, and each leaf is folded one value after
//!    another. The first leaf of the first part starts from the element that is being updated.
//! 3. The leaves of a segment are joined in a tree, by [`pairs`], and then so are the parts.
//!
//! That is pairwise summation, so it is as accurate as `sum`. It suits a CPU, where a thread streams
//! through a part with one open leaf for each key and sorts no value. It also suits a GPU, where each
//! part's keys are sorted and no thread folds more than one leaf, however many values share a key.

/// The most values that are folded one after another.
pub(crate) const LEAF: usize = 32;

/// How a list of keyed values is cut. Nothing but the two counts has a say in it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parts {
    /// The length of each part but the last, a power of two.
    pub len: usize,
    pub count: usize,
}

impl Parts {
    /// `kernels/cuda/segments.cuh` has this number too.
    const MOST: usize = 32;
    const SHORTEST: usize = 4096;
    /// Each part has a total for every key, so it takes this many values a key to repay one.
    const VALUES_PER_KEY: usize = 16;

    /// For a list of `values`, each with one of `keys` possible keys.
    pub(crate) fn new(values: usize, keys: usize) -> Self {
        let least = (Self::VALUES_PER_KEY * keys.min(values)).max(Self::SHORTEST);
        let len = values.div_ceil(Self::MOST).max(least).next_power_of_two();
        Self { len, count: values.div_ceil(len) }
    }
}

/// The steps that join `count` totals in a tree: neighbours first, then neighbouring pairs, and so
/// on. In each step the first total takes in the second, which leaves the result in total 0.
pub(crate) fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count.next_power_of_two().ilog2()).flat_map(move |level| {
        let span = 1 << level;
        (0..count - span).step_by(2 * span).map(move |first| (first, first + span))
    })
}
