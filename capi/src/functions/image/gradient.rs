//! Gradients.

use crate::functions::prelude::*;

export! {
    fn af_gradient(input: Array) -> (along_dim0: Array, along_dim1: Array) {
        ensure!(!input.is_empty(), AF_ERR_SIZE, "the array is empty");
        dtypes::allow(&input, &[DType::F32, DType::F64, DType::C32, DType::C64])?;
        Ok((input.gradient(Dim(0).axis())?, input.gradient(Dim(1).axis())?))
    }
}
