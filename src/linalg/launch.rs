//! One call of a solver's kernel.

use super::parts::identity;
use crate::{
    array::{Array, checked_shape},
    dtype::DType,
    error::Result,
    graph::{Call, Subject},
    kernel::Linalg,
    layout::Layout,
};

/// As [`run`](super::call::run), for matrices that the kernel can take whole.
pub(super) fn launch(
    linalg: Linalg,
    inputs: &[&Array],
    subject: Option<Subject>,
) -> Result<Vec<Array>> {
    let first = inputs[0];
    let (count, matrix) = (first.shape()[0], [first.shape()[1], first.shape()[2]]);
    let mut outputs = Vec::new();
    for (dtype, [rows, columns]) in linalg.outputs(first.dtype(), matrix) {
        let shape = checked_shape(linalg.solver.name(), &[count, rows, columns])?;
        outputs.push((dtype, Layout::row_major(shape)));
    }
    if inputs.iter().any(|input| input.is_empty()) {
        return outputs[1..]
            .iter()
            .map(|(dtype, layout)| of_nothing(first, *dtype, layout)?.passing_on_failures(inputs))
            .collect();
    }
    let outputs = Array::from_call_with_status(Call::Linalg(linalg), inputs, &outputs, subject);
    Ok(outputs.into_iter().skip(1).collect())
}

/// The outputs of a solver, whose caller knows how many they are.
pub(super) fn each<const N: usize>(outputs: Vec<Array>) -> [Array; N] {
    outputs.try_into().unwrap_or_else(|_| panic!("the solver does not have {N} outputs"))
}

/// An output for empty matrices. Any that has entries is a permutation, a sign or a basis, and so the identity.
fn of_nothing(input: &Array, dtype: DType, layout: &Layout) -> Result<Array> {
    let [rows, columns] = [layout.shape[1], layout.shape[2]];
    let one = match dtype {
        DType::I64 => Array::positions(&input.device(), rows)?.unsqueeze(1)?,
        _ => identity(input, [rows, columns])?.cast(dtype),
    };
    Ok(one.stretched(&layout.shape))
}
