//! Loops for a vector function that covers only the usual arguments.
//!
//! Such a function gives NaN for the others, and a general loop then computes those elements
//! again. Which of the two serves an element depends on its arguments alone.

use super::isa::{Body, Isa, compile};
use super::order::Ordered;
use super::walk::{as_body, repeating};
use super::{Loop, Uniform};

/// A loop over one operand.
pub(super) fn map<I: Isa, A: Copy, R: Ordered>(
    usual: impl Fn(A) -> R + Copy,
    general: impl Fn() -> Loop + Copy,
) -> Loop {
    map_within::<I, A, R>(|_, value| !value.has_nan(), usual, general)
}

/// As [`map`], told which arguments and results are covered. A test of the argument alone is
/// faster than one of the result, since the processor need not hold it back until the end.
pub(super) fn map_within<I: Isa, A: Copy, R: Ordered>(
    covered: impl Fn(A, R) -> bool + Copy,
    usual: impl Fn(A) -> R + Copy,
    general: impl Fn() -> Loop + Copy,
) -> Loop {
    compile::<I, _>(completed::<A, R>(
        #[inline(always)]
        move |[a, _], i| {
            // SAFETY: the operand has an element at every index that is asked for.
            let a = unsafe { *a.add(i) };
            let value = usual(a);
            (value, covered(a, value))
        },
        general,
    ))
}

/// A loop over two operands. The general loop takes neither as uniform.
pub(super) fn zip<I: Isa, A: Ordered>(
    uniform: Uniform,
    usual: impl Fn(A, A) -> A + Copy,
    general: impl Fn() -> Loop + Copy,
) -> Loop {
    let body = completed::<A, A>(
        #[inline(always)]
        move |[a, b], i| {
            // SAFETY: the operands have an element at every index that is asked for.
            let value = unsafe { usual(*a.add(i), *b.add(i)) };
            (value, !value.has_nan())
        },
        general,
    );
    repeating::<I, A, A>(uniform, body)
}

fn completed<A, R: Ordered>(
    usual_at: impl Fn([*const A; 2], usize) -> (R, bool) + Copy,
    general: impl Fn() -> Loop + Copy,
) -> impl Body {
    as_body(
        #[inline(always)]
        move |out, operands @ [a, b, _], len| {
            let mut gaps = false;
            for i in 0..len {
                let (value, covered) = usual_at([a.cast(), b.cast()], i);
                gaps |= !covered;
                // SAFETY: by `Loop`'s contract `out` has `len` elements.
                unsafe { out.cast::<R>().add(i).write(value) };
            }
            if gaps {
                // SAFETY: `Loop`'s contract, and the results are written.
                unsafe { fill_gaps::<R>(general(), size_of::<A>(), out.cast(), operands, len) }
            }
        },
    )
}

/// # Safety
/// `Loop`'s contract, for operand elements of `size` bytes and an `out` that is initialised.
#[inline(never)]
unsafe fn fill_gaps<R: Ordered>(
    general: Loop,
    size: usize,
    out: *mut R,
    operands: [*const u8; 3],
    len: usize,
) {
    /// As many elements as are worth passing over with one vector test.
    const GROUP: usize = 32;
    // SAFETY: `out` has `len` initialised elements, and is not aliased.
    let results = unsafe { std::slice::from_raw_parts_mut(out, len) };
    for (group, start) in results.chunks_mut(GROUP).zip((0..).step_by(GROUP)) {
        if !group.iter().fold(false, |any, value| any | value.has_nan()) {
            continue;
        }
        for (value, i) in group.iter_mut().zip(start..).filter(|(value, _)| value.has_nan()) {
            let elements = operands.map(|operand| operand.wrapping_add(i * size));
            // SAFETY: one element of the result, and of each operand that is in use.
            unsafe { general(std::ptr::from_mut(value).cast(), elements, 1) };
        }
    }
}
