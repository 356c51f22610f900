//! The one place where a solver is given to a device.

use super::parts::identity;
use crate::{
    array::{Array, checked_shape},
    dtype::DType,
    error::Result,
    graph::{Call, Subject},
    kernel::{Linalg, Solver},
    layout::Layout,
};

/// The outputs of `solver` after its status, with no history. The inputs are stacks of one dtype and count.
///
/// A failure is reported about the `subject`. A derivative's own solves have none, and pass on what they get.
pub(super) fn run<const N: usize>(
    solver: Solver,
    inputs: &[&Array],
    subject: Option<Subject>,
) -> Result<[Array; N]> {
    let (first, last) = (inputs[0], inputs[inputs.len() - 1]);
    let (count, matrix) = (first.shape()[0], [first.shape()[1], first.shape()[2]]);
    let on_host = first.device().is_cuda();
    let mut outputs = Vec::new();
    for (dtype, [rows, columns]) in
        (Linalg { solver, sides: last.shape()[2], on_host }).outputs(first.dtype(), matrix)
    {
        outputs.push((
            dtype,
            Layout::row_major(checked_shape(solver.name(), &[count, rows, columns])?),
        ));
    }
    let outputs = if first.is_empty() || last.is_empty() {
        outputs
            .iter()
            .map(|(dtype, layout)| of_nothing(first, *dtype, layout))
            .collect::<Result<_>>()?
    } else {
        Array::from_call_with_status(Call::Linalg { solver, on_host }, inputs, &outputs, subject)
    };
    assert_eq!(outputs.len(), 1 + N, "the caller knows its solver's outputs");
    Ok(std::array::from_fn(|position| outputs[1 + position].clone()))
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
