//! Counting what runs.

use arrayfuse::raw;
use pyo3::prelude::*;

use crate::error::{Result, fail};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Profiler>()
}

/// Counts what this thread runs, from now on.
#[pyclass(module = "arrayfuse._core", unsendable)]
struct Profiler(Option<raw::Profiler>);

#[derive(IntoPyObject)]
struct Report {
    launches: usize,
    compiles: usize,
    plans: usize,
    allocated_bytes: usize,
    peak_bytes: usize,
    kernel_seconds: f64,
    table: String,
}

#[pymethods]
impl Profiler {
    #[new]
    fn new() -> Self {
        Self(Some(raw::Profiler::start()))
    }

    fn finish(&mut self) -> Result<Report> {
        let Some(profiler) = self.0.take() else { fail!(PyRuntimeError, "the profile has ended") };
        let profile = profiler.finish()?.without_lines();
        Ok(Report {
            launches: profile.launches,
            compiles: profile.compiles,
            plans: profile.plans,
            allocated_bytes: profile.allocated_bytes,
            peak_bytes: profile.peak_bytes,
            kernel_seconds: profile.kernel_time().as_secs_f64(),
            table: profile.to_string(),
        })
    }
}
