//! The elementwise functions that are composed of others, so that no back end needs code for them.
//!
//! A formula is computed untracked, and half types in `F32`. Its result then takes the history of the one
//! function, whose derivative is a closed form.

use crate::{
    array::Array,
    dtype::Scalar,
    graph::Primitive,
    kernel::{BinaryOp, UnaryOp},
    layout::Layout,
    trace::Cause,
};

/// A composed `op` of `x`, laid out as `layout`.
pub(super) fn unary(op: UnaryOp, x: &Array, layout: Layout) -> Array {
    let formula = match op {
        UnaryOp::Softplus => softplus,
        _ => unreachable!("{} has no formula", op.name()),
    };
    computed_by(|[x]| formula(x), Primitive::Unary(op), [x], layout)
}

/// A composed `op` of two operands that have one dtype, and the layout's shape.
pub(super) fn binary(op: BinaryOp, operands: [&Array; 2], layout: Layout) -> Array {
    let formula = match op {
        BinaryOp::FloorDiv => floor_div,
        BinaryOp::RemFloor => rem_floor,
        BinaryOp::Logaddexp => logaddexp,
        _ => unreachable!("{} has no formula", op.name()),
    };
    // Steps take their stride order from `a`. In the result's, they can share a loop with other results.
    computed_by(|[a, b]| formula(&a.whole_in(layout), b), Primitive::Binary(op), operands, layout)
}

/// The array that `function` would make of `operands`, with its values from `formula`.
pub(super) fn computed_by<const N: usize>(
    formula: impl FnOnce(&[Array; N]) -> Array,
    function: Primitive,
    operands: [&Array; N],
    layout: Layout,
) -> Array {
    let values =
        formula(&operands.map(|it| it.detach().into_widened())).into_dtype(operands[0].dtype());
    let is_new = operands.iter().all(|operand| operand.node().id != values.node().id);
    let whole =
        if is_new && *values.layout() == layout { values } else { values.copied_to(layout) };
    whole.with_history(Cause::Primitive(function), &operands)
}

fn softplus(x: &Array) -> Array {
    x.relu() + (-x.abs()).exp().ln_1p()
}

fn logaddexp(a: &Array, b: &Array) -> Array {
    let greater = a.maximum(b);
    let [gap, lost] = gap_between(&a.minimum(b), &greater);
    let ratio = gap.exp();
    greater + (&ratio + &ratio * lost).ln_1p()
}

/// `a - b` as the argument of an exponential, and the part of it that was rounded off, which the
/// exponential would magnify. Equal infinities are 0 apart. Only the first result is tracked.
pub(crate) fn gap_between(a: &Array, b: &Array) -> [Array; 2] {
    let gap = (a.is_infinite() & a.equal(b)).select(0, a - b);
    // This is Knuth's two-sum.
    let [a, b, rounded] = [a, b, &gap].map(Array::detach);
    let subtracted = &a - &rounded;
    let lost = (a - (rounded + &subtracted)) + (subtracted - b);
    // Where more is lost, or NaN, the exponential is out of range in any case.
    [gap, lost.abs().less(1).select(&lost, 0)]
}

fn floor_div(a: &Array, b: &Array) -> Array {
    let (dtype, ratio) = (a.dtype(), a / b);
    // The ratio may have been rounded up to a whole number, as that of 1 and 0.1 is. The remainder is
    // exact, so what is left without it is within rounding of the right multiple.
    let remainder = a % b;
    let nearly_whole = (a - &remainder) / b - have_opposite_signs(&remainder, b).into_dtype(dtype);
    let below = nearly_whole.floor();
    let nearest = (nearly_whole - &below).greater(0.5).select(&below + 1, &below);
    b.equal(0).select(&ratio, nearest.copysign(&ratio))
}

fn rem_floor(a: &Array, b: &Array) -> Array {
    if a.dtype().is_unsigned() || a.dtype().is_integer() && is_positive_constant(b) {
        // The planner knows the bounds of this one, so as an index it needs no check.
        return a.rem_euclid(b);
    }
    let truncated = a % b;
    let remainder = have_opposite_signs(&truncated, b).select(&truncated + b, &truncated);
    // A zero takes the divisor's sign too.
    if a.dtype().is_integer() { remainder } else { remainder.copysign(b) }
}

fn is_positive_constant(integers: &Array) -> bool {
    integers.node().constant.and_then(Scalar::to_integer).is_some_and(|it| it > 0)
}

/// Zeros and NaN have no sign here.
fn have_opposite_signs(a: &Array, b: &Array) -> Array {
    (a.less(0) & b.greater(0)) | (a.greater(0) & b.less(0))
}
