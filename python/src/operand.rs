//! From whatever Python passes to a value.

use std::{ops::Deref, slice};

use arrayfuse::{Array, Complex64, DType, Device, MAX_RANK, raw};
use pyo3::{
    buffer::PyUntypedBuffer,
    intern,
    prelude::*,
    types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyTuple},
};

use crate::{
    array::{Handle, Scalar},
    device::Place,
    dtypes::{self, Kind, numpy},
    error::{Result, add_functions, fail},
    work::{lazily, waiting},
};

/// Copying less than this is quicker than letting the GIL go.
const BRIEF_BYTES: usize = 64 << 10;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, array, to_scalar);
    Ok(())
}

/// A Python `int`, `float` or `complex`. It is *weak*: beside an array, it takes that one's precision.
#[derive(Clone, Copy)]
pub enum Weak {
    Integer(i128),
    /// An `int` that no integer dtype holds.
    Vast(f64),
    Float(f64),
    Complex(Complex64),
}

impl Weak {
    #[inline]
    pub fn of(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        Ok(if let Ok(float) = object.cast_exact::<PyFloat>() {
            Some(Self::Float(float.value()))
        } else if object.is_exact_instance_of::<PyInt>() {
            let narrow = object.extract::<i64>().map(i128::from);
            Some(match narrow.or_else(|_| object.extract::<u64>().map(i128::from)) {
                Ok(integer) => Self::Integer(integer),
                Err(_) => Self::Vast(object.extract()?),
            })
        } else if let Ok(complex) = object.cast_exact::<PyComplex>() {
            Some(Self::Complex(Complex64::new(complex.real(), complex.imag())))
        } else {
            None
        })
    }

    /// The dtype that it has alone.
    pub fn dtype(self) -> DType {
        match self {
            Self::Integer(n) if i64::try_from(n).is_err() => DType::U64,
            Self::Integer(_) | Self::Vast(_) => DType::I64,
            Self::Float(_) => DType::F64,
            Self::Complex(_) => DType::C64,
        }
    }

    /// The sign of an `int` that is outside the range of an integer dtype.
    #[inline]
    pub fn misfit(self, dtype: DType) -> Option<f64> {
        let bits = 8 * dtype.size();
        let low = if dtypes::is_signed(dtype) { -1 << (bits - 1) } else { 0i128 };
        match self {
            _ if !dtype.is_integer() => None,
            Self::Integer(n) if !(low..low + (1 << bits)).contains(&n) => Some(n.signum() as f64),
            Self::Vast(x) => Some(x.signum()),
            _ => None,
        }
    }

    /// A constant of rank 0, as `numpy.array(number, dtype)` is.
    #[inline]
    pub fn constant(self, dtype: DType, device: &Device) -> Result<Array> {
        if self.misfit(dtype).is_some() {
            let name = dtypes::SHARED[dtypes::number(dtype)].1;
            fail!(PyOverflowError, "Python integer out of bounds for {name}");
        }
        let constant = device.scope(|| match (self, dtype) {
            (Self::Float(x), DType::F32) => Array::scalar(x as f32),
            (Self::Integer(n), DType::F32) => Array::scalar(n as f32),
            (Self::Integer(n), DType::F64) => Array::scalar(n as f64),
            (Self::Integer(n), _) => {
                i64::try_from(n).map_or_else(|_| Array::scalar(n as u64), Array::scalar)
            }
            (Self::Float(x) | Self::Vast(x), _) => Array::scalar(x),
            (Self::Complex(z), _) => Array::scalar(z),
        });
        Ok(dtypes::cast(constant, dtype))
    }

    /// Whether NumPy converts it to `dtype` with no checks but that of [`constant`](Self::constant).
    fn is_at_home_in(self, dtype: DType) -> bool {
        match self {
            Self::Integer(_) | Self::Vast(_) => true,
            Self::Float(_) => !dtype.is_integer(),
            Self::Complex(_) => dtype.is_complex(),
        }
    }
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
    if let Ok(handle) = object.cast::<Handle>() {
        let value = handle.get().read(object.py())?;
        let dtype = dtype.unwrap_or(value.dtype());
        return Ok(dtypes::cast(value, dtype));
    }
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
        object.cast::<Handle>().ok().map(|handle| handle.get().cell.device.clone())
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

/// A scalar in place of an array with no axes, and anything else as it is.
#[pyfunction]
fn to_scalar<'py>(object: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    match object.cast::<Handle>() {
        Ok(handle)
            if handle.get().window.shape.is_empty() && !object.is_instance_of::<Scalar>() =>
        {
            Ok(Handle::row_major(handle.get().read(object.py())?)?.into_result(object.py())?)
        }
        _ => Ok(object.clone()),
    }
}
