//! Choosing between two values by a condition.

use crate::{
    functions::prelude::*,
    rules::operands::{common_dims, constant, constant_from_double},
};

export! {
    fn af_select(condition: Array, if_true: Array, if_false: Array) -> (out: Array) {
        selected(condition, &if_true, &if_false)
    }

    fn af_replace(target: Held, keep: Array, replacement: Array) {
        if keep.is_empty() { Ok(()) } else { replace(target, keep, &replacement) }
    }
}

macro_rules! with_scalars {
    ($($ty:ty, $constant:ident: $left:ident, $right:ident, $replace:ident;)*) => {export! {$(
        fn $left(condition: Array, if_true: $ty, if_false: Array) -> (out: Array) {
            selected(condition, &$constant(if_true, Dims::SCALAR, if_false.dtype())?, &if_false)
        }

        fn $right(condition: Array, if_true: Array, if_false: $ty) -> (out: Array) {
            selected(condition, &if_true, &$constant(if_false, Dims::SCALAR, if_true.dtype())?)
        }

        fn $replace(target: Held, keep: Array, replacement: $ty) {
            let replacement = $constant(replacement, target.array.dims(), target.array.dtype())?;
            replace(target, keep, &replacement)
        }
    )*}};
}

with_scalars! {
    f64, constant_from_double: af_select_scalar_l, af_select_scalar_r, af_replace_scalar;
    i64, constant: af_select_scalar_l_long, af_select_scalar_r_long, af_replace_scalar_long;
    u64, constant: af_select_scalar_l_ulong, af_select_scalar_r_ulong, af_replace_scalar_ulong;
}

fn selected(condition: Array, if_true: &Array, if_false: &Array) -> Result<Array> {
    if condition.is_empty() {
        return Ok(condition);
    }
    dtypes::require_same(if_true.dtype(), if_false.dtype(), AF_ERR_ARG)?;
    let kind = condition.dtype();
    ensure!(kind == DType::Bool, AF_ERR_ARG, "the condition is {}, not b8", dtypes::name(kind));
    common_dims(condition.dims(), common_dims(if_true.dims(), if_false.dims(), true)?, true)?;
    Ok(condition.select(if_true, if_false))
}

/// The condition must have the replacement's dims, and both may stretch to the target's.
fn replace(target: Held, keep: Array, replacement: &Array) -> Result<()> {
    let (dims, given) = (target.array.dims(), keep.dims());
    let replaced = selected(keep, &target.operand()?, replacement)?;
    ensure!(
        replaced.dims() == dims && given == replacement.dims(),
        AF_ERR_SIZE,
        "a condition of {given} and a replacement of {} do not fit {dims}",
        replacement.dims()
    );
    if replaced.is_empty() { Ok(()) } else { target.store(replaced) }
}
