//! The skeletons in which a result depends on its neighbours in a way that no stencil can express.

use crate::dtype::DType;

/// A kernel over `[planes, rows, columns]` that stores [`Instr::Head`](super::Instr::Head)`(0)` as it is.
///
/// Its inputs are the accesses after the store. They have rank 3, any strides and no edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    pub kind: FilterKind,
    /// That of the inputs.
    pub dtype: DType,
}

impl Filter {
    /// The access of the first input.
    pub(crate) const INPUT: usize = 1;
    /// The access of a recurrence's coefficients.
    pub(crate) const COEFFICIENTS: usize = 2;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FilterKind {
    /// Finds the value that a stable [sort](super::Sort) of each window would put at `rank`, or else the window's
    /// last NaN. The result is that value's row-major position in its plane of the input, as `I64`.
    ///
    /// A window starts at its result's own row and column, so the input has `window - 1` more of each.
    Rank { rank: u32, window: [u32; 2] },
    /// Along each row, `y[n] = x[n] - (a[order - 1] * y[n - order] + … + a[0] * y[n - 1])`. The terms are added
    /// from the left, and those before the row's start are left out.
    ///
    /// The inputs are `x`, and `a` with `order` columns, at least 1. They are float or complex, and no half type.
    Recurrence { order: usize },
    /// Numbers the connected regions of each `Bool` plane from 1, in the row-major order of their first elements.
    /// The result is `I32`, and 0 outside the regions. A plane has at most `i32::MAX` elements.
    Label(Connectivity),
}

/// Which of an element's neighbours in a plane are connected to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Connectivity {
    /// Those that share a side with it.
    Four,
    /// Those that share a side or a corner.
    Eight,
}
