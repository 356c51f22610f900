//! Dtypes. In Python they are NumPy's own.

use arrayfuse::{Array, DType};
use pyo3::{prelude::*, sync::PyOnceLock};

use crate::error::{Result, fail};

/// Each dtype that NumPy shares, with its name there.
pub const SHARED: [(DType, &str); 14] = [
    (DType::F64, "float64"),
    (DType::F32, "float32"),
    (DType::I64, "int64"),
    (DType::Bool, "bool"),
    (DType::I32, "int32"),
    (DType::C64, "complex128"),
    (DType::C32, "complex64"),
    (DType::U8, "uint8"),
    (DType::I8, "int8"),
    (DType::I16, "int16"),
    (DType::U16, "uint16"),
    (DType::U32, "uint32"),
    (DType::U64, "uint64"),
    (DType::F16, "float16"),
];

/// A dtype as an argument: anything that `numpy.dtype` takes.
#[derive(Clone, Copy)]
pub struct Kind(pub DType);

impl<'py> FromPyObject<'_, 'py> for Kind {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(from_python(&object)?))
    }
}

pub fn numpy(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static NUMPY: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(NUMPY.get_or_try_init(py, || py.import("numpy").map(Bound::unbind))?.bind(py))
}

/// The `numpy.dtype` of each of [`SHARED`].
fn objects(py: Python<'_>) -> PyResult<&[Py<PyAny>]> {
    static OBJECTS: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
    let object = |(_, name): &(_, &str)| Ok(numpy(py)?.call_method1("dtype", (name,))?.unbind());
    OBJECTS.get_or_try_init(py, || SHARED.iter().map(object).collect()).map(Vec::as_slice)
}

/// Its place in [`SHARED`].
#[inline]
pub fn number(dtype: DType) -> usize {
    SHARED.iter().position(|&(shared, _)| shared == dtype).expect("Python makes no other dtype")
}

pub fn to_python(py: Python<'_>, dtype: DType) -> PyResult<&Bound<'_, PyAny>> {
    Ok(objects(py)?[number(dtype)].bind(py))
}

/// The byte order does not count.
pub fn from_python(object: &Bound<'_, PyAny>) -> Result<DType> {
    let py = object.py();
    let find = |dtype: &Bound<'_, PyAny>| -> PyResult<_> {
        Ok(objects(py)?.iter().position(|known| known.is(dtype)).map(|at| SHARED[at].0))
    };
    if let Some(dtype) = find(object)? {
        return Ok(dtype);
    }
    let dtype = numpy(py)?.call_method1(pyo3::intern!(py, "dtype"), (object,))?;
    if let Some(dtype) = find(&dtype)? {
        return Ok(dtype);
    }
    let name: String = dtype.getattr("name")?.extract()?;
    match SHARED.iter().find(|(_, known)| *known == name) {
        Some(&(dtype, _)) => Ok(dtype),
        None => fail!(PyTypeError, "arrayfuse does not support the dtype {dtype}"),
    }
}

pub fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64)
}

/// The dtype of a complex number's parts.
pub fn real(dtype: DType) -> DType {
    match dtype {
        DType::C32 => DType::F32,
        DType::C64 => DType::F64,
        other => other,
    }
}

/// As `astype`. A float that does not fit a narrow or an unsigned integer wraps, as it does in NumPy.
#[inline]
pub fn cast(array: Array, dtype: DType) -> Array {
    let is_inexact = array.dtype().is_float() || array.dtype().is_complex();
    match dtype {
        _ if dtype == array.dtype() => array,
        DType::I8 | DType::U8 | DType::I16 | DType::U16 if is_inexact => {
            array.cast(DType::I32).cast(dtype)
        }
        DType::U32 if is_inexact => array.cast(DType::I64).cast(dtype),
        DType::U64 if is_inexact => {
            let real = array.real();
            real.less(0).select(real.cast(DType::I64).cast(dtype), real.cast(dtype))
        }
        _ => array.cast(dtype),
    }
}
