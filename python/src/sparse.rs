//! The patterns of sparse matrices. Python keeps a matrix's values beside its pattern, as an array.

use std::path::PathBuf;

use arrayfuse::sparse::{self, Csr};
use pyo3::prelude::*;

use crate::{
    array::Fresh,
    device::Place,
    error::Result,
    operand::Value,
    work::{lazily, waiting},
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Pattern>()
}

/// Where a sparse matrix has entries.
#[pyclass(module = "arrayfuse._core", frozen)]
struct Pattern(Csr);

/// A pattern and its values.
type Matrix = (Pattern, Fresh);

fn made(py: Python<'_>, make: impl FnOnce() -> arrayfuse::Result<Csr> + Send) -> Result<Matrix> {
    let matrix = waiting(py, make)?;
    let values = matrix.values();
    // Zeros take no memory.
    Ok((Pattern(matrix.with_values(values.zeros_like())?), Fresh(values)))
}

#[pymethods]
impl Pattern {
    #[staticmethod]
    fn from_triplets(
        py: Python<'_>,
        rows: Value,
        columns: Value,
        values: Value,
        shape: [usize; 2],
    ) -> Result<Matrix> {
        made(py, || Csr::from_triplets(rows, columns, values, shape))
    }

    #[staticmethod]
    fn from_parts(
        py: Python<'_>,
        offsets: Value,
        columns: Value,
        values: Value,
        shape: [usize; 2],
    ) -> Result<Matrix> {
        made(py, || Csr::from_parts(offsets, columns, values, shape))
    }

    #[staticmethod]
    fn from_dense(py: Python<'_>, dense: Value) -> Result<Matrix> {
        made(py, || Csr::from_dense(dense))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Matrix> {
        made(py, || sparse::load(path))
    }

    fn save(&self, py: Python<'_>, values: Value, path: PathBuf) -> Result<()> {
        waiting(py, || sparse::save(path, &self.0.with_values(values)?))
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape().into()
    }

    #[getter]
    fn nnz(&self) -> usize {
        self.0.nnz()
    }

    fn offsets(&self, py: Python<'_>) -> Result<Fresh> {
        lazily(py, || Ok(Fresh(self.0.offsets())))
    }

    fn columns(&self, py: Python<'_>) -> Result<Fresh> {
        lazily(py, || Ok(Fresh(self.0.columns())))
    }

    fn transposed(&self, py: Python<'_>, values: Value) -> Result<Matrix> {
        made(py, || self.0.with_values(values)?.t())
    }

    fn moved(&self, py: Python<'_>, values: Value, device: Place) -> Result<Matrix> {
        made(py, || self.0.with_values(values)?.to(&device.0))
    }

    fn to_dense(&self, py: Python<'_>, values: Value) -> Result<Fresh> {
        waiting(py, || self.0.with_values(values)?.to_dense().map(Fresh))
    }

    fn matmul(&self, py: Python<'_>, values: Value, dense: Value) -> Result<Fresh> {
        lazily(py, || Ok(Fresh(self.0.with_values(values)?.matmul(dense)?)))
    }
}
