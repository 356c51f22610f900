//! NumPy's elementwise functions, which it calls *ufuncs*.
//!
//! NumPy itself says to which dtypes a function's operands are cast, and its answers are kept. So promotion, and
//! the refusal of a dtype, are NumPy's by construction.

pub mod dispatch;
pub mod table;

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use arrayfuse::{Array, DType, Device, Order};
use pyo3::{
    prelude::*,
    types::{PyComplex, PyFloat, PyInt, PyTuple},
};

use crate::{
    array::Handle,
    dtypes::{self, SHARED, numpy},
    error::{Result, fail},
    operand::value_of,
    weak::Weak,
    work::{lazily, waiting},
};

/// An operand has one of the dtypes, or is a weak `int`, `float` or `complex`.
const CLASSES: usize = SHARED.len() + 3;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let by_name = table::ALL.iter().map(|&ufunc| (ufunc.name, Elementwise(ufunc)));
    module.add("ELEMENTWISE", std::collections::BTreeMap::from_iter(by_name))?;
    module.add_class::<dispatch::Dispatcher>()?;
    module.add_class::<Elementwise>()
}

pub struct Ufunc {
    name: &'static str,
    kernel: Kernel,
    /// For each pair of classes, 0 or one more than the number of the dtype in which the function works.
    loops: [AtomicU16; CLASSES * CLASSES],
}

/// Its operands have one dtype.
enum Kernel {
    Unary(fn(&Array) -> arrayfuse::Result<Array>),
    Binary(fn(&Array, Array) -> arrayfuse::Result<Array>),
    /// Unlike arithmetic, it is exact for integers that no one dtype holds.
    Comparison(arrayfuse::BinaryOp),
    /// It is given whether each operand is not zero.
    Logical(arrayfuse::BinaryOp),
}

pub enum Operand {
    Weak(Weak),
    /// A scalar that stands for a Python float, and is as weak.
    Float(Array),
    Strong(Array),
}

impl Operand {
    #[inline]
    pub fn of(object: &Bound<'_, PyAny>, device: &Device) -> Result<Self> {
        if let Some(handle) = Handle::of(object) {
            let (value, is_weak) = (handle.read(object.py())?, handle.cell.is_weak.load(Relaxed));
            return Ok(if is_weak { Self::Float(value) } else { Self::Strong(value) });
        }
        Ok(match Weak::of(object)? {
            Some(weak) => Self::Weak(weak),
            None => Self::Strong(value_of(object, None, device)?),
        })
    }

    #[inline]
    fn class(&self) -> usize {
        match self {
            Self::Strong(array) => dtypes::number(array.dtype()),
            Self::Weak(Weak::Integer(_) | Weak::Vast(_)) => SHARED.len(),
            Self::Weak(Weak::Float(_)) | Self::Float(_) => SHARED.len() + 1,
            Self::Weak(Weak::Complex(_)) => SHARED.len() + 2,
        }
    }

    /// As `resolve_dtypes` takes it.
    pub fn class_in_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(match self {
            Self::Strong(array) => dtypes::to_python(py, array.dtype())?.clone(),
            Self::Weak(Weak::Integer(_) | Weak::Vast(_)) => py.get_type::<PyInt>().into_any(),
            Self::Weak(Weak::Float(_)) | Self::Float(_) => py.get_type::<PyFloat>().into_any(),
            Self::Weak(Weak::Complex(_)) => py.get_type::<PyComplex>().into_any(),
        })
    }

    fn dtype(&self) -> DType {
        match self {
            Self::Strong(array) | Self::Float(array) => array.dtype(),
            Self::Weak(weak) => weak.dtype(),
        }
    }

    #[inline]
    fn into_array(self, dtype: DType, device: &Device) -> Result<Array> {
        match self {
            Self::Strong(array) | Self::Float(array) => Ok(dtypes::cast(array, dtype)),
            Self::Weak(weak) => weak.constant(dtype, device),
        }
    }
}

impl Ufunc {
    const fn new(name: &'static str, kernel: Kernel) -> Self {
        Self { name, kernel, loops: [const { AtomicU16::new(0) }; _] }
    }

    /// NumPy's function of this name.
    pub fn twin<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        numpy(py)?.getattr(self.name)
    }

    /// The dtype to which the operands are cast.
    #[inline]
    fn dtype_for(&self, py: Python<'_>, operands: &[&Operand]) -> Result<DType> {
        let known = &self.loops[operands.iter().fold(0, |at, it| at * CLASSES + it.class())];
        if known.load(Relaxed) == 0 {
            let is_comparison = matches!(self.kernel, Kernel::Comparison(_));
            let twin = if is_comparison { &table::ADD } else { self }.twin(py)?;
            let classes = operands.iter().map(|it| it.class_in_python(py).map(Some));
            let classes = classes.chain([Ok(None)]).collect::<PyResult<Vec<_>>>()?;
            let resolved = twin.call_method1("resolve_dtypes", (PyTuple::new(py, classes)?,))?;
            let number = dtypes::number(dtypes::from_python(&resolved.get_item(0)?)?);
            known.store(number as u16 + 1, Relaxed);
        }
        Ok(SHARED[usize::from(known.load(Relaxed)) - 1].0)
    }

    #[inline]
    pub fn unary(&self, py: Python<'_>, x: Array) -> Result<Array> {
        let Kernel::Unary(kernel) = self.kernel else {
            fail!(PyTypeError, "{} takes two operands", self.name)
        };
        let (device, x) = (x.device(), Operand::Strong(x));
        let dtype = self.dtype_for(py, &[&x])?;
        Ok(kernel(&x.into_array(dtype, &device)?)?)
    }

    #[inline]
    pub fn binary(&self, py: Python<'_>, a: Operand, b: Operand, device: &Device) -> Result<Array> {
        let both = |a: Operand, b: Operand, dtype| -> Result<_> {
            Ok((a.into_array(dtype, device)?, b.into_array(dtype, device)?))
        };
        match self.kernel {
            Kernel::Unary(_) => fail!(PyTypeError, "{} takes one operand", self.name),
            Kernel::Binary(kernel) => {
                let dtype = self.dtype_for(py, &[&a, &b])?;
                if std::ptr::eq(self, &table::POWER) {
                    // NumPy takes the root, which differs from the power at -0 and -∞.
                    if dtype.is_float() && matches!(b, Operand::Weak(Weak::Float(0.5))) {
                        return Ok(a.into_array(dtype, device)?.sqrt());
                    }
                    if dtypes::is_signed(dtype) {
                        check_exponent(py, &b)?;
                    }
                }
                let (a, b) = both(a, b, dtype)?;
                Ok(kernel(&a, b)?)
            }
            Kernel::Logical(op) => {
                let (a, b) = both(a, b, DType::Bool)?;
                Ok(a.try_binary(op, b)?)
            }
            Kernel::Comparison(op) => {
                let dtype = self.dtype_for(py, &[&a, &b])?;
                let (a, b) = match (&a, &b) {
                    (Operand::Strong(a), Operand::Strong(b)) if is_mixed(dtype, a, b) => {
                        let negative = if a.dtype() == DType::U64 { b } else { a }.less(0);
                        let roughly = a.cast(dtype).try_binary(op, b.cast(dtype))?;
                        let exactly = a.cast(DType::U64).try_binary(op, b.cast(DType::U64))?;
                        return Ok(negative.try_select(roughly, exactly)?);
                    }
                    _ => match [&a, &b].map(|it| beyond(it, dtype)) {
                        [None, None] => both(a, b, dtype)?,
                        [x, y] => both(x.unwrap_or(a), y.unwrap_or(b), DType::F64)?,
                    },
                };
                Ok(a.try_binary(op, b)?)
            }
        }
    }

    /// Applies the function to two of Python's objects.
    #[inline]
    pub fn on_pair<'py>(
        &self,
        a: &Bound<'py, PyAny>,
        b: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        let py = a.py();
        let handles = [a, b].map(Handle::of);
        let mut handles = handles.into_iter().flatten();
        let first = handles.clone().next();
        let device = first.map_or_else(Device::current, |handle| handle.cell.device.clone());
        let result = lazily(py, || {
            let (mut a, b) = (Operand::of(a, &device)?, Operand::of(b, &device)?);
            if let (Operand::Weak(weak), Operand::Weak(_)) = (&a, &b) {
                a = Operand::Strong(weak.constant(a.dtype(), &device)?);
            }
            let result = self.binary(py, a, b, &device)?;
            // Where the operands' orders in memory differ, NumPy's result is row-major.
            let insists = |it: &Handle| {
                it.window().shape[..] == *result.shape() && it.window().is_in_row_order()
            };
            if result.has_order(Order::RowMajor) || handles.any(insists) {
                return Handle::row_major(result);
            }
            Handle::as_laid(result)
        })?;
        Ok(result.into_result(py)?)
    }

    #[inline]
    pub fn on_one<'py>(&self, x: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let py = x.py();
        let apply = || Handle::as_laid(self.unary(py, value_of(x, None, &Device::current())?)?);
        Ok(lazily(py, apply)?.into_result(py)?)
    }
}

/// Whether one is `U64` and the other signed, so that their common `dtype` is a float.
fn is_mixed(dtype: DType, a: &Array, b: &Array) -> bool {
    dtype.is_float() && a.dtype().is_integer() && b.dtype().is_integer()
}

/// An infinity in place of an `int` that `dtype` does not hold. It compares the same with all that it does hold.
fn beyond(operand: &Operand, dtype: DType) -> Option<Operand> {
    let Operand::Weak(weak) = operand else { return None };
    weak.misfit(dtype).map(|sign| Operand::Weak(Weak::Float(sign * f64::INFINITY)))
}

fn check_exponent(py: Python<'_>, exponent: &Operand) -> Result<()> {
    let is_negative = match exponent {
        Operand::Weak(weak) => matches!(weak, Weak::Integer(..0)),
        Operand::Strong(array) if *arrayfuse::raw::known_range(array).start() < 0 => {
            waiting(py, || array.less(0).any(..)?.item())?
        }
        Operand::Strong(_) | Operand::Float(_) => false,
    };
    if is_negative {
        fail!(PyValueError, "Integers to negative integer powers are not allowed.");
    }
    Ok(())
}

/// The plain call of a ufunc, with its operands and no keywords.
#[pyclass(module = "arrayfuse._core", frozen)]
struct Elementwise(&'static Ufunc);

#[pymethods]
impl Elementwise {
    #[pyo3(signature = (a, b=None, /))]
    fn __call__<'py>(
        &self,
        a: &Bound<'py, PyAny>,
        b: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        b.map_or_else(|| self.0.on_one(a), |b| self.0.on_pair(a, b))
    }
}
