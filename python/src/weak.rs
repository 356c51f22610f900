//! Python's numbers, which are [weak](Weak), and the scalars that stand for its floats.
//!
//! Such a scalar is the argument of a function that is differentiated or recorded. It is as weak as the float,
//! so `0.5 * dt * x` keeps the precision of `x`.

use std::sync::atomic::Ordering::Relaxed;

use arrayfuse::{Array, Complex64, DType, Device};
use pyo3::{
    prelude::*,
    types::{PyComplex, PyFloat, PyInt},
};

use crate::{
    array::Handle,
    dtypes,
    error::{Result, add_functions, fail},
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, to_weak, is_weak);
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
    pub fn is_at_home_in(self, dtype: DType) -> bool {
        match self {
            Self::Integer(_) | Self::Vast(_) => true,
            Self::Float(_) => !dtype.is_integer(),
            Self::Complex(_) => dtype.is_complex(),
        }
    }
}

/// A weak scalar with the value of a `float64` that has no axes.
#[pyfunction]
fn to_weak<'py>(py: Python<'py>, value: &Handle) -> Result<Bound<'py, PyAny>> {
    let handle = Handle::row_major(value.read(py)?)?;
    handle.cell.is_weak.store(true, Relaxed);
    Ok(handle.into_result(py)?)
}

#[pyfunction]
#[inline]
pub fn is_weak(object: &Bound<'_, PyAny>) -> bool {
    Handle::of(object).is_some_and(|handle| handle.cell.is_weak.load(Relaxed))
}

/// An operator's result, which is weak if Python would have made it a float.
#[inline]
pub fn inherit<'py>(
    result: Bound<'py, PyAny>,
    operands: &[&Bound<'py, PyAny>],
) -> Bound<'py, PyAny> {
    if let Some(handle) = Handle::of(&result)
        && handle.window().shape.is_empty()
        && handle.dtype() == DType::F64
        && operands.iter().all(|it| is_weak(it) || matches!(Weak::of(it), Ok(Some(_))))
    {
        handle.cell.is_weak.store(true, Relaxed);
    }
    result
}
