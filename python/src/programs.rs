//! Recording a Python function as a program, and replaying that.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use arrayfuse::{Array, CompiledProgram, Dim, raw::ForkSafeMutex};
use pyo3::prelude::*;

use crate::{
    array::{Fresh, Handle},
    callback,
    device::Place,
    error::{Result, add_functions},
    operand::Value,
    watch::{self, Cells},
    work::waiting,
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, is_recording, is_written, rehearse);
    module.add_class::<Program>()
}

/// Whether this thread is inside a function that `compile` records, where no value can be read.
#[pyfunction]
pub fn is_recording() -> bool {
    watch::is_recording()
}

/// Whether anything has been written to the array, or to another view of its cell.
#[pyfunction]
fn is_written(array: &Handle) -> bool {
    array.cell.writes.load(Relaxed) > 0
}

/// The cells from outside that a function read when it was last recorded.
type Captured = Arc<ForkSafeMutex<Cells>>;

/// The parameters' names, which are their positions.
fn names(count: usize) -> Vec<String> {
    (0..count).map(|position| position.to_string()).collect()
}

fn build(
    function: Py<PyAny>,
    examples: &[Value],
    captured: Captured,
) -> arrayfuse::Result<arrayfuse::Program> {
    let (mut builder, names) = (arrayfuse::Program::builder(), names(examples.len()));
    for (name, example) in names.iter().zip(examples) {
        let dims = example.shape().iter().map(|&len| Dim::fixed(len));
        builder = builder.parameter(name, example.dtype(), dims);
    }
    builder.build(move |parameters| {
        let placeholders = Vec::from_iter(names.iter().map(|name| parameters[name].clone()));
        let (outputs, cells) = watch::recording(|| callback::call(&function, &placeholders));
        *captured.lock() = cells;
        outputs
    })
}

/// Calls the function as a `Program` would, and compiles nothing.
#[pyfunction]
fn rehearse(
    py: Python<'_>,
    function: Py<PyAny>,
    examples: Vec<Value>,
    device: Place,
) -> Result<()> {
    waiting(py, || device.0.scope(|| build(function, &examples, Captured::default()).map(drop)))
}

/// A function from a list of arrays to a list of arrays, compiled for the dtypes and shapes of some examples.
#[pyclass(module = "arrayfuse._core", frozen)]
struct Program {
    compiled: CompiledProgram,
    names: Vec<String>,
    captured: Captured,
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python<'_>,
        function: Py<PyAny>,
        examples: Vec<Value>,
        device: Place,
    ) -> Result<Self> {
        let (captured, device) = (Captured::default(), device.0);
        let compile = || build(function, &examples, captured.clone())?.compile(&device);
        let compiled = waiting(py, || device.scope(compile))?;
        Ok(Self { compiled, names: names(examples.len()), captured })
    }

    fn __call__(&self, py: Python<'_>, arguments: Vec<Value>) -> Result<Vec<Fresh>> {
        let named = self.names.iter().zip(&arguments);
        let named: Vec<(&str, &Array)> = named.map(|(name, it)| (name.as_str(), &it.0)).collect();
        Ok(waiting(py, || self.compiled.eval(&named))?.into_iter().map(Fresh).collect())
    }

    /// Whether an array that the function captured has been written since.
    fn is_stale(&self) -> bool {
        self.captured.lock().have_changed()
    }

    /// Whether the function captured this array, or another view of its cell.
    fn captures(&self, array: &Handle) -> bool {
        self.captured.lock().has(&array.cell)
    }
}
