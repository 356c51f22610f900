//! From whatever Python passes to a value.

use std::{ops::Deref, slice};

use arrayfuse::{Array, DType, Device, MAX_RANK, raw};
use pyo3::{
    buffer::PyUntypedBuffer,
    intern,
    prelude::*,
    types::{PyBool, PyFloat, PyInt, PyList, PyTuple},
};

use crate::{
    array::{Handle, Scalar},
    device::Place,
    dtypes::{self, Kind, numpy},
    error::{Result, add_functions, fail},
    weak::Weak,
    work::{lazily, waiting},
};

/// Copying less than this is quicker than letting the GIL go.
const BRIEF_BYTES: usize = 64 << 10;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, array, together, to_scalar);
    Ok(())
}

/// An array as an argument: anything that `asarray` takes.
pub struct Value(pub Array);

impl<'py> FromPyObject<'_, 'py> for Value {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(lazily(object.py(), || value_of(&object, None, &Device::current()))?))
    }
}

impl Deref for Value {
    type Target = Array;

    fn deref(&self) -> &Array {
        &self.0
    }
}

impl AsRef<Array> for Value {
    fn as_ref(&self) -> &Array {
        &self.0
    }
}

/// The values that `numpy.array(object, dtype)` would have. Those from the host go to `device`.
#[inline]
pub fn value_of(object: &Bound<'_, PyAny>, dtype: Option<DType>, device: &Device) -> Result<Array> {
    let Some(handle) = Handle::of(object) else { return converted(object, dtype, device) };
    let value = handle.read(object.py())?;
    let dtype = dtype.unwrap_or(value.dtype());
    Ok(dtypes::cast(value, dtype))
}

/// As [`value_of`], for what is not one of our arrays.
fn converted(object: &Bound<'_, PyAny>, dtype: Option<DType>, device: &Device) -> Result<Array> {
    if let Ok(truth) = object.cast::<PyBool>() {
        return Weak::Integer(truth.is_true().into())
            .constant(dtype.unwrap_or(DType::Bool), device);
    }
    if let Some(weak) = Weak::of(object)?
        && weak.is_at_home_in(dtype.unwrap_or(weak.dtype()))
    {
        return weak.constant(dtype.unwrap_or(weak.dtype()), device);
    }
    // A `numpy.float64` is a `float`, though not a weak one.
    if let Ok(float) = object.cast::<PyFloat>()
        && dtype.is_none_or(|dtype| dtype == DType::F64)
    {
        return Weak::Float(float.value()).constant(DType::F64, device);
    }
    match first_array(object, MAX_RANK) {
        Some(device) => stacked(object, dtype, &device, MAX_RANK),
        None => uploaded(object, dtype, device),
    }
}

/// The device of the first of our arrays in some nested lists.
fn first_array(object: &Bound<'_, PyAny>, depth: usize) -> Option<Device> {
    let within = |item: Bound<'_, PyAny>| first_array(&item, depth.checked_sub(1)?);
    if object.is_exact_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
        None
    } else if let Ok(list) = object.cast::<PyList>() {
        list.iter().find_map(within)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        tuple.iter().find_map(within)
    } else {
        Handle::of(object).map(|handle| handle.cell.device.clone())
    }
}

/// A list that has our arrays in it. They stay lazy. It may hold itself, so only `depth` levels are followed.
fn stacked(
    list: &Bound<'_, PyAny>,
    dtype: Option<DType>,
    device: &Device,
    depth: usize,
) -> Result<Array> {
    if depth == 0 {
        fail!(PyValueError, "an array has at most {MAX_RANK} axes, but the lists go deeper");
    }
    let (py, mut items) = (list.py(), Vec::<Array>::new());
    for item in list.try_iter()? {
        let item = item?;
        items.push(match first_array(&item, MAX_RANK) {
            Some(own) if !item.is_instance_of::<Handle>() => {
                stacked(&item, dtype, &own, depth - 1)?
            }
            _ => value_of(&item, dtype, device)?,
        });
    }
    if items.iter().any(|item| item.shape() != items[0].shape()) {
        fail!(
            PyValueError,
            "setting an array element with a sequence: the shapes are inhomogeneous"
        );
    }
    let mut common = items[0].dtype();
    for item in items.iter().filter(|item| item.dtype() != items[0].dtype()) {
        let pair = (dtypes::to_python(py, common)?, dtypes::to_python(py, item.dtype())?);
        common = dtypes::from_python(&numpy(py)?.call_method1("promote_types", pair)?)?;
    }
    Ok(Array::stack(&Vec::from_iter(items.iter().map(|item| item.cast(common))), 0)?)
}

/// NumPy reads the object, and its result is copied.
fn uploaded(object: &Bound<'_, PyAny>, dtype: Option<DType>, device: &Device) -> Result<Array> {
    let py = object.py();
    let asarray = numpy(py)?.getattr(intern!(py, "asarray"))?;
    let wanted = dtype.map(|dtype| dtypes::to_python(py, dtype)).transpose()?;
    let host = asarray.call1((object, wanted))?;
    let dtype = dtypes::from_python(&host.getattr(intern!(py, "dtype"))?)?;
    let shape: Vec<usize> = host.getattr(intern!(py, "shape"))?.extract()?;
    if shape.is_empty() {
        return value_of(&host.call_method0(intern!(py, "item"))?, Some(dtype), device);
    }
    let is_transposed = shape.len() > 1
        && host.getattr(intern!(py, "flags"))?.getattr(intern!(py, "fnc"))?.is_truthy()?;
    let host = if is_transposed { host.getattr(intern!(py, "T"))? } else { host };
    let host = asarray.call1((host, dtypes::to_python(py, dtype)?, intern!(py, "C")))?;
    let buffer = PyUntypedBuffer::get(&host)?;
    // SAFETY: the buffer is contiguous, and keeps its memory alive. NumPy's pointer is never null.
    let bytes = unsafe { slice::from_raw_parts(buffer.buf_ptr().cast::<u8>(), buffer.len_bytes()) };
    let shape = buffer.shape();
    let upload = || {
        device.scope(|| match bytemuck::try_cast_slice::<u8, i64>(bytes) {
            // The library notes the range of a short list, which spares indices their check.
            Ok(integers) if dtype == DType::I64 => Array::from_slice(integers, shape),
            _ => raw::from_bytes(bytes, shape, dtype),
        })
    };
    let array = if bytes.len() < BRIEF_BYTES { upload()? } else { waiting(py, upload)? };
    Ok(if is_transposed { array.permute(Vec::from_iter((0..shape.len()).rev()))? } else { array })
}

/// A new array with the values of `object`, and with its order of axes in memory unless `is_row_major`.
/// With no `device`, one of our arrays stays where it is.
#[pyfunction]
#[pyo3(signature = (object, dtype=None, device=None, is_row_major=false))]
fn array<'py>(
    object: &Bound<'py, PyAny>,
    dtype: Option<Kind>,
    device: Option<Place>,
    is_row_major: bool,
) -> Result<Bound<'py, PyAny>> {
    let (py, device) = (object.py(), device.map(|place| place.0));
    let handle = lazily(py, || {
        let home = device.clone().unwrap_or_else(Device::current);
        let mut value = value_of(object, dtype.map(|kind| kind.0), &home)?;
        if device.is_some() && value.device() != home {
            value = waiting(py, || value.to(&home))?;
        }
        if is_row_major { Handle::row_major(value) } else { Handle::as_laid(value) }
    })?;
    Ok(handle.into_array(py)?)
}

/// The operands as arrays. Values from the host go to the device of the others.
#[pyfunction]
#[pyo3(signature = (*operands))]
fn together<'py>(operands: &Bound<'py, PyTuple>) -> Result<Vec<Bound<'py, PyAny>>> {
    let device = operands.iter().find_map(|it| Some(Handle::of(&it)?.cell.device.clone()));
    let as_array = |operand: Bound<'py, PyAny>| match Handle::of(&operand) {
        Some(_) => Ok(operand),
        None => array(&operand, None, device.clone().map(Place), false),
    };
    operands.iter().map(as_array).collect()
}

/// A scalar in place of an array with no axes, and anything else as it is.
#[pyfunction]
fn to_scalar<'py>(object: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    match Handle::of(object) {
        Some(handle) if handle.window().shape.is_empty() && !Scalar::is(object) => {
            Ok(Handle::row_major(handle.read(object.py())?)?.into_result(object.py())?)
        }
        _ => Ok(object.clone()),
    }
}
