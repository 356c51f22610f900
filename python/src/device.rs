//! Devices, and their names.

use arrayfuse::Device;
use pyo3::prelude::*;

use crate::{
    error::{Result, add_functions, fail},
    work::waiting,
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, default_device, cuda_count, info);
    module.add_class::<PyDevice>()
}

/// Where an array lives: `Device("cpu")`, `Device("cuda")` or `Device("cuda:1")`.
#[pyclass(name = "Device", module = "arrayfuse", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyDevice(pub Device);

#[pymethods]
impl PyDevice {
    #[new]
    fn new(name: Place) -> Self {
        Self(name.0)
    }

    /// The GPU's number, or `None` for the CPU.
    #[getter]
    fn ordinal(&self) -> Option<usize> {
        self.0.ordinal()
    }

    /// Waits for the work that the device has been given.
    fn sync(&self, py: Python<'_>) -> Result<()> {
        waiting(py, || self.0.sync())
    }

    /// The bytes that arrays hold, that are kept for reuse, and that were held at most.
    fn memory(&self) -> std::collections::BTreeMap<&'static str, usize> {
        let memory = self.0.memory();
        [("in_use", memory.in_use), ("cached", memory.cached), ("peak", memory.peak)].into()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Device('{}')", self.0)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_string(),)
    }
}

/// A device as an argument: a `Device`, its name, or `None` for the default one.
pub struct Place(pub Device);

impl<'py> FromPyObject<'_, 'py> for Place {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_none() {
            return Ok(Self(Device::current()));
        }
        match object.cast::<PyDevice>() {
            Ok(device) => Ok(Self(device.get().0.clone())),
            Err(_) => Ok(Self(named(&object.str()?.to_cow()?)?)),
        }
    }
}

fn named(name: &str) -> Result<Device> {
    match (name, name.strip_prefix("cuda:").map(str::parse)) {
        ("cpu", _) => Ok(Device::cpu()),
        ("cuda", _) => Ok(Device::cuda(0)?),
        (_, Some(Ok(ordinal))) => Ok(Device::cuda(ordinal)?),
        _ => fail!(PyValueError, "{name:?} names no device; use \"cpu\", \"cuda\" or \"cuda:N\""),
    }
}

/// The device on which new arrays are made. `ARRAYFUSE_DEVICE` chooses it, or else it is the first usable GPU.
#[pyfunction]
fn default_device() -> PyDevice {
    PyDevice(Device::current())
}

/// How many GPUs there are.
#[pyfunction]
fn cuda_count() -> usize {
    Device::cuda_count()
}

/// Which devices there are, which one is the default, and why.
#[pyfunction]
fn info() -> String {
    arrayfuse::info().to_string()
}
