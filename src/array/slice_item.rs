//! The `s![…]` macro and the items that it builds.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::Axis;

/// Builds the argument of [`Array::slice`](crate::Array::slice), by ndarray's rules.
///
/// | item | meaning |
/// |---|---|
/// | `2`, `-1` | one position, counted from the end if negative; the axis is dropped |
/// | `..`, `1..`, `..-1`, `1..=3` | a range of positions |
/// | `n / 2..-1` | an end that is a negative literal may follow a `usize`, written in at most 40 tokens |
/// | `..;2` | every second position of the range |
/// | `1..5;-2` | takes the range, then walks it backwards: 4, 2 |
/// | `NewAxis` | a new axis of length 1 |
/// | `Ellipsis` | as many whole axes as the other items leave |
///
/// Trailing axes may be left out. Unlike in NumPy, a bound past the axis is an error.
///
/// ```
/// use arrayfuse::{Array, DType, s};
///
/// let x = Array::arange(12, DType::I32)?.reshape([3, 4])?;
/// assert_eq!(x.slice(s![-1, ..;-2])?.to_vec::<i32>()?, [11, 9]);
/// assert_eq!(x.slice(s![Ellipsis, 1..-1, NewAxis])?.shape(), [3, 2, 1]);
/// # Ok::<(), arrayfuse::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($tokens:tt)*) => {{
        #[allow(unused_imports)]
        use $crate::SliceItem::{Ellipsis, NewAxis};
        #[allow(clippy::reversed_empty_ranges)]
        let items: [$crate::SliceItem; _] = $crate::__slice!(list [] [$($tokens)*] $($tokens)*);
        items
    }};
}

/// The work of [`s!`].
///
/// The bounds of a Rust range have one type, so `n..-1` is no expression for a `usize` `n`. The minus must be
/// found among the tokens, but those of a parsed expression cannot be seen. So each item is both parsed and, in
/// a copy, scanned. Unless the scan finds an end that is a negative literal, the item is used as it was parsed.
/// Each token takes a level of the compiler's limit on recursion, so the scan gives up after 40.
#[doc(hidden)]
#[macro_export]
macro_rules! __slice {
    // The items so far, a copy of the tokens that are left, and those tokens.
    (list [$($done:tt)*] $copy:tt $(,)?) => { [$($done)*] };
    (list [$($done:tt)*] [$($copy:tt)*] $item:expr $(; $step:expr)? $(, $($rest:tt)*)?) => {
        $crate::__slice!(
            list [$($done)* $crate::__slice!(
                scan [$item $(; $step)?]
                [_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _] []
                $($copy)*
            ),]
            [$($($rest)*)?] $($($rest)*)?
        )
    };

    // The parsed item, a mark for each token that may still be passed, the tokens that have been, and those that
    // follow. A second minus starts no literal.
    (scan $parsed:tt $marks:tt $passed:tt .. - - $($rest:tt)*) => { $crate::__slice!(plain $parsed) };
    (scan $parsed:tt $marks:tt $passed:tt ..= - - $($rest:tt)*) => { $crate::__slice!(plain $parsed) };
    (scan $parsed:tt $marks:tt [$($start:tt)+] .. - $end:literal $(; $step:expr)? $(, $($rest:tt)*)?) => {
        $crate::__slice!(negated [$($start)+ .. $end] .. $($step)?)
    };
    (scan $parsed:tt $marks:tt [$($start:tt)+] ..= - $end:literal $(; $step:expr)? $(, $($rest:tt)*)?) => {
        $crate::__slice!(negated [$($start)+ .. $end] ..= $($step)?)
    };
    (scan $parsed:tt $marks:tt $passed:tt $(, $($rest:tt)*)?) => { $crate::__slice!(plain $parsed) };
    (scan $parsed:tt [] $($rest:tt)*) => { $crate::__slice!(plain $parsed) };
    (scan $parsed:tt [_ $($marks:tt)*] [$($passed:tt)*] $next:tt $($rest:tt)*) => {
        $crate::__slice!(scan $parsed [$($marks)*] [$($passed)* $next] $($rest)*)
    };

    (plain [$item:expr]) => { $crate::SliceItem::from($item) };
    (plain [$range:expr; $step:expr]) => { $crate::SliceItem::stepped($range, $step) };

    // The range without the minus still ties the types of its bounds, on which inference may rely.
    (negated [$range:expr] $dots:tt $($step:expr)?) => {{
        let (start, end) = $crate::SliceItem::__bounds($range);
        $crate::__slice!(plain [start $dots -end $(; $step)?])
    }};
}

/// What a slice does with one axis. [`s!`] builds these; programs can also make them at run time,
/// directly or with `from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SliceItem {
    /// Takes one position and drops the axis. A negative one counts from the end.
    Index(isize),
    /// Takes the positions `start..end`, then every `step`-th of them.
    Range {
        /// The first position; a negative one counts from the end.
        start: isize,
        /// One past the last position, likewise; `None` is the end of the axis.
        end: Option<isize>,
        /// Not 0. A negative step starts at the range's last position.
        step: isize,
    },
    /// Adds an axis of length 1.
    NewAxis,
    /// Takes whole as many axes as the other items leave.
    Ellipsis,
}

impl SliceItem {
    /// Every `step`-th position of `range`: what `s![range;step]` builds.
    pub fn stepped(range: impl SliceRange, step: impl Axis) -> Self {
        let (start, end) = range.bounds();
        Self::Range { start, end, step: narrow(step) }
    }

    /// For [`s!`] alone.
    #[doc(hidden)]
    pub fn __bounds(range: Range<impl Axis>) -> (isize, isize) {
        (narrow(range.start), narrow(range.end))
    }
}

/// Any Rust range of [`Axis`] integers, or `..`. The trait is sealed.
pub trait SliceRange: sealed::Range {}

mod sealed {
    pub trait Range {
        fn bounds(self) -> (isize, Option<isize>);
    }
}

macro_rules! range_types {
    ($([$($generics:tt)*] $ty:ty, |$range:pat_param| $bounds:expr;)*) => {$(
        impl<$($generics)*> SliceRange for $ty {}

        impl<$($generics)*> sealed::Range for $ty {
            fn bounds(self) -> (isize, Option<isize>) {
                let $range = self;
                $bounds
            }
        }

        impl<$($generics)*> From<$ty> for SliceItem {
            fn from(range: $ty) -> Self {
                Self::stepped(range, 1)
            }
        }
    )*};
}

range_types! {
    [] RangeFull, |_| (0, None);
    [A: Axis] Range<A>, |range| (narrow(range.start), Some(narrow(range.end)));
    [A: Axis] RangeFrom<A>, |range| (narrow(range.start), None);
    [A: Axis] RangeTo<A>, |range| (0, Some(narrow(range.end)));
    [A: Axis] RangeInclusive<A>, |range| (narrow(*range.start()), one_past(*range.end()));
    [A: Axis] RangeToInclusive<A>, |range| (0, one_past(range.end));
}

impl<A: Axis> From<A> for SliceItem {
    fn from(index: A) -> Self {
        Self::Index(narrow(index))
    }
}

/// Saturates, so that a huge `usize` stays out of range instead of counting from the end.
fn narrow(position: impl Axis) -> isize {
    isize::try_from(position.widen()).unwrap_or(isize::MAX)
}

fn one_past(last: impl Axis) -> Option<isize> {
    Some(narrow(last).saturating_add(1)).filter(|&end| end != 0)
}
