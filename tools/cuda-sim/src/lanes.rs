//! The 32 lanes of a warp: sets of them, and one value for each.

pub(crate) const WARP: usize = 32;

/// One register across a warp. A narrow value sits in the low bits, and every reader ignores the
/// bits above its type, so most integer instructions need not know their width.
pub(crate) type Row = [u64; WARP];

/// A set of lanes, one bit each.
pub(crate) type Lanes = u32;

pub(crate) const ALL: Lanes = Lanes::MAX;

/// The members of a set, lowest first.
#[inline]
pub(crate) fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first(lanes));
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[inline]
pub(crate) fn first(lanes: Lanes) -> usize {
    lanes.trailing_zeros() as usize % WARP
}

#[inline]
pub(crate) fn contains(lanes: Lanes, lane: usize) -> bool {
    lanes >> lane & 1 == 1
}

/// The lanes whose value passes a test.
#[inline]
pub(crate) fn select(row: &Row, test: impl Fn(u64) -> bool) -> Lanes {
    (0..WARP).fold(0, |lanes, lane| lanes | Lanes::from(test(row[lane])) << lane)
}

/// A row of `value(lane)`, in a loop plain enough to vectorise.
#[inline(always)]
pub(crate) fn row(value: impl Fn(usize) -> u64) -> Row {
    let mut row = [0; WARP];
    for (lane, slot) in row.iter_mut().enumerate() {
        *slot = value(lane);
    }
    row
}
