//! Choosing between two values by a condition.

use crate::{
    functions::prelude::*,
    rules::operands::{common_dims, constant, constant_from_double},
};

export! {
    fn af_select(condition: Array, if_true: Stored, if_false: Stored) -> (out: Entry) {
        selected(condition, if_true, if_false).map(Entry::lazy)
    }

    fn af_replace(target: Held, keep: Array, replacement: Stored) {
        if keep.is_empty() { Ok(()) } else { replace(target, keep, replacement) }
    }
}

macro_rules! with_scalars {
    ($($ty:ty, $constant:ident: $left:ident, $right:ident, $replace:ident;)*) => {export! {$(
        fn $left(condition: Array, if_true: $ty, if_false: Stored) -> (out: Entry) {
            let if_true = $constant(if_true, Dims::SCALAR, if_false.dtype())?;
            selected(condition, if_true.into(), if_false).map(Entry::lazy)
        }

        fn $right(condition: Array, if_true: Stored, if_false: $ty) -> (out: Entry) {
            let if_false = $constant(if_false, Dims::SCALAR, if_true.dtype())?;
            selected(condition, if_true, if_false.into()).map(Entry::lazy)
        }

        fn $replace(target: Held, keep: Array, replacement: $ty) {
            let replacement = $constant(replacement, target.dims(), target.dtype())?;
            replace(target, keep, replacement.into())
        }
    )*}};
}

with_scalars! {
    f64, constant_from_double: af_select_scalar_l, af_select_scalar_r, af_replace_scalar;
    i64, constant: af_select_scalar_l_long, af_select_scalar_r_long, af_replace_scalar_long;
    u64, constant: af_select_scalar_l_ulong, af_select_scalar_r_ulong, af_replace_scalar_ulong;
}

fn selected(condition: Array, if_true: Stored, if_false: Stored) -> Result<Stored> {
    if condition.is_empty() {
        return Ok(condition.into());
    }
    dtypes::require_same(if_true.dtype(), if_false.dtype(), AF_ERR_ARG)?;
    let kind = condition.dtype();
    ensure!(kind == DType::Bool, AF_ERR_ARG, "the condition is {}, not b8", dtypes::name(kind));
    if_true.zip(if_false, |if_true, if_false| {
        common_dims(condition.dims(), common_dims(if_true.dims(), if_false.dims(), true)?, true)?;
        Ok(condition.select(if_true, if_false))
    })
}

/// The condition must have the replacement's dims, and both may stretch to the target's.
fn replace(target: Held, keep: Array, replacement: Stored) -> Result<()> {
    let (dims, keep_dims, new_dims) = (target.dims(), keep.dims(), replacement.array.dims());
    let replaced = selected(keep, target.local()?, replacement)?;
    ensure!(
        replaced.array.dims() == dims && keep_dims == new_dims,
        AF_ERR_SIZE,
        "a condition of {keep_dims} and a replacement of {new_dims} do not fit {dims}"
    );
    if replaced.array.is_empty() { Ok(()) } else { target.store(replaced) }
}
