//! Derivatives of Python functions.

use arrayfuse::{Array, BinaryOp, autodiff, raw::ForkSafeMutex};
use pyo3::{exceptions::PyTypeError, prelude::*};

use crate::{
    array::Fresh,
    callback,
    error::{Result, add_functions},
    operand::Value,
    watch::{self, Cells, differentiating},
    work::{lazily, stop_with, waiting},
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, is_differentiating, is_tracked, detach, checkpoint);
    module.add_class::<Tape>()
}

/// Whether this thread is inside a function that is being differentiated.
#[pyfunction]
fn is_differentiating() -> bool {
    watch::depth() > 0
}

/// Whether a derivative passes through the array.
#[pyfunction]
fn is_tracked(x: Value) -> bool {
    x.is_tracked()
}

#[pyfunction]
fn detach(x: Value) -> Fresh {
    Fresh(x.detach())
}

/// `function` takes a list of arrays and returns one.
#[pyfunction]
fn checkpoint(py: Python<'_>, function: Py<PyAny>, inputs: Vec<Value>) -> Result<Vec<Fresh>> {
    let captured = ForkSafeMutex::new(Cells::default());
    let function = move |inputs: &[Array]| {
        if captured.lock().have_changed() {
            return Err(stop_with(PyTypeError::new_err(
                "an array that a checkpoint captured has been written since; pass it as an argument",
            )));
        }
        let (outputs, cells) = watch::checkpointing(|| callback::call(&function, inputs));
        *captured.lock() = cells;
        outputs
    };
    Ok(waiting(py, || autodiff::checkpoint(function, &inputs))?.into_iter().map(Fresh).collect())
}

/// One call of a function, from a list of float or complex arrays to a list of such, with its history.
#[pyclass(module = "arrayfuse._core", frozen)]
struct Tape {
    inputs: Vec<Array>,
    outputs: Vec<Array>,
}

#[pymethods]
impl Tape {
    #[new]
    fn new(py: Python<'_>, function: Bound<'_, PyAny>, primals: Vec<Value>) -> Result<Self> {
        // One that an outer derivative tracks keeps that history, behind a step that is this call's own.
        let input = |x: &Value| if x.is_tracked() { 1 * &x.0 } else { x.require_grad() };
        differentiating(|| {
            let inputs = lazily(py, || Ok(Vec::from_iter(primals.iter().map(input))))?;
            let outputs: Vec<Value> =
                function.call1((callback::arrays(py, &inputs)?,))?.extract()?;
            Ok(Self { inputs, outputs: outputs.into_iter().map(|output| output.0).collect() })
        })
    }

    /// The derivative of the first output's sum by each input.
    fn gradient(&self, py: Python<'_>) -> Result<Vec<Fresh>> {
        let output = &self.outputs[0];
        // Where no other derivative follows, the backward pass need record no history of its own.
        if is_differentiating() || !output.is_tracked() {
            return self.vjp(py, vec![Value(output.ones_like())]);
        }
        derivatives(py, || {
            let gradients = output.backward()?;
            let of = |input: &Array| input.grad(&gradients).unwrap_or_else(|| input.zeros_like());
            Ok(self.inputs.iter().map(of).collect())
        })
    }

    /// The cotangent of each input, given that of each output.
    fn vjp(&self, py: Python<'_>, cotangents: Vec<Value>) -> Result<Vec<Fresh>> {
        derivatives(py, || {
            let pairs = self.outputs.iter().zip(&cotangents);
            let terms = pairs.map(|(output, seed)| autodiff::vjp(output, seed, &self.inputs));
            let add = |a: arrayfuse::Result<Vec<Array>>, b: arrayfuse::Result<Vec<Array>>| {
                a?.iter().zip(b?).map(|(a, b)| a.try_binary(BinaryOp::Add, b)).collect()
            };
            let zeros = || Ok(self.inputs.iter().map(Array::zeros_like).collect());
            terms.reduce(add).unwrap_or_else(zeros)
        })
    }

    /// The tangent of each output, given that of each input.
    fn jvp(&self, py: Python<'_>, tangents: Vec<Value>) -> Result<Vec<Fresh>> {
        let of = |output| autodiff::jvp(output, &self.inputs, &tangents);
        derivatives(py, || self.outputs.iter().map(of).collect())
    }
}

/// Runs a backward pass, which may call checkpoints. Its results keep a history only for an outer derivative.
fn derivatives(
    py: Python<'_>,
    pass: impl FnOnce() -> arrayfuse::Result<Vec<Array>> + Send,
) -> Result<Vec<Fresh>> {
    let is_nested = is_differentiating();
    let results = differentiating(|| waiting(py, pass))?;
    Ok(results.into_iter().map(|it| Fresh(if is_nested { it } else { it.detach() })).collect())
}
