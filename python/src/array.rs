//! The Python classes of arrays and scalars, and the way from them to values and back.

use std::{
    borrow::Cow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use arrayfuse::{Array, BinaryOp, DType, Order};
use pyo3::prelude::*;

use crate::{
    cell::Cell,
    dtypes,
    error::{Result, fail},
    watch,
    window::{CurrentWindow, Window},
};

/// What `ndarray` and `scalar` have in common, which is nearly everything.
#[pyclass(name = "Array", module = "arrayfuse", frozen, mapping, subclass, weakref)]
pub struct Handle {
    pub cell: Arc<Cell>,
    pub window: CurrentWindow,
    pub part: Part,
    pub is_writeable: AtomicBool,
}

/// An n-dimensional array, as NumPy's. Operations on it wait until values are read, and then run fused.
#[pyclass(name = "ndarray", module = "arrayfuse", frozen, extends = Handle, sequence)]
pub struct NdArray;

/// A single number, such as a sum or an element. As with NumPy's scalars, `+=` makes a new one.
#[pyclass(name = "scalar", module = "arrayfuse", frozen, extends = Handle)]
pub struct Scalar;

/// What an array shows of each complex element.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    Real,
    Imaginary,
}

impl Scalar {
    #[inline]
    pub fn is(object: &Bound<'_, PyAny>) -> bool {
        object.is_exact_instance_of::<Self>()
    }
}

impl Handle {
    /// The array or scalar that `object` is. Neither class can be extended, which makes this quicker than a cast.
    #[inline]
    pub fn of<'a>(object: &'a Bound<'_, PyAny>) -> Option<&'a Self> {
        match object.cast_exact::<NdArray>() {
            Ok(array) => Some(array.as_super().get()),
            Err(_) => Some(object.cast_exact::<Scalar>().ok()?.as_super().get()),
        }
    }

    /// An array that is alone in its cell.
    #[inline]
    pub fn new(cell: Cell, window: Window) -> Self {
        let is_writeable = AtomicBool::new(!cell.is_read_only);
        let cell = Arc::new(cell);
        watch::note_new(&cell);
        Self { cell, window: window.into(), part: Part::Whole, is_writeable }
    }

    #[inline]
    pub fn row_major(value: Array) -> Result<Self> {
        let window = Window::row_major(value.shape());
        Ok(Self::new(Cell::new(value)?, window))
    }

    /// With the value's axes in the same order in memory, which NumPy calls order `K`.
    #[inline]
    pub fn as_laid(value: Array) -> Result<Self> {
        if value.has_order(Order::RowMajor) {
            return Self::row_major(value);
        }
        let mut slowest_first = value.stride_order();
        slowest_first.reverse();
        let mut back = Vec::from_iter(0..value.ndim());
        back.sort_by_key(|&place| slowest_first[place]);
        let in_memory = value.permute(&slowest_first)?;
        let window = Window::row_major(in_memory.shape()).permuted(&back);
        Ok(Self::new(Cell::new(in_memory)?, window))
    }

    /// Another window on the same cell.
    #[inline]
    pub fn view(&self, window: Window) -> Self {
        let is_writeable = self.is_writeable.load(Relaxed).into();
        Self { cell: self.cell.clone(), window: window.into(), part: self.part, is_writeable }
    }

    #[inline]
    pub fn window(&self) -> Cow<'_, Window> {
        self.window.get()
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        if self.part == Part::Whole { self.cell.dtype } else { dtypes::real(self.cell.dtype) }
    }

    /// Whether the two show the same elements in the same places.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cell, &other.cell)
            && self.window() == other.window()
            && self.part == other.part
    }

    #[inline]
    pub fn read(&self, py: Python<'_>) -> Result<Array> {
        watch::note_read(&self.cell);
        let value = self.cell.read(py, &self.window())?;
        Ok(match self.part {
            Part::Whole => value,
            Part::Real => value.real(),
            Part::Imaginary => value.imag(),
        })
    }

    pub fn check_writeable(&self) -> Result<()> {
        if !self.is_writeable.load(Relaxed) {
            fail!(PyValueError, "assignment destination is read-only");
        }
        Ok(())
    }

    /// As `self[...] = values`.
    pub fn write(&self, py: Python<'_>, values: Array) -> Result<()> {
        self.check_writeable()?;
        let window = self.window();
        let values = fitted(dtypes::cast(values, self.dtype()), &window.shape)?;
        watch::note_write(&self.cell)?;
        if self.part == Part::Whole {
            return self.cell.write(py, &window, values);
        }
        self.cell.updating(|| {
            let old = self.cell.read(py, &window)?;
            let [real, imaginary] = match self.part {
                Part::Real => [values, old.imag()],
                _ => [old.real(), values],
            };
            self.cell.write(py, &window, real.try_binary(BinaryOp::Complex, imaginary)?)
        })
    }

    #[inline]
    pub fn into_array(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Ok(Bound::new(py, PyClassInitializer::from(self).add_subclass(NdArray))?.into_any())
    }

    /// As NumPy's functions do, it gives a scalar if there are no axes.
    #[inline]
    pub fn into_result(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        if !self.window().shape.is_empty() {
            return self.into_array(py);
        }
        Ok(Bound::new(py, PyClassInitializer::from(self).add_subclass(Scalar))?.into_any())
    }
}

/// Values that are to be written, without leading axes of length 1 that `shape` lacks. They must broadcast to it.
pub fn fitted(mut values: Array, shape: &[usize]) -> Result<Array> {
    while values.ndim() > shape.len() && values.shape()[0] == 1 {
        values = values.squeeze(0)?;
    }
    let mut pairs = values.shape().iter().rev().zip(shape.iter().rev());
    if values.ndim() > shape.len() || pairs.any(|(&own, &len)| own != 1 && own != len) {
        let [from, to] = [values.shape(), shape].map(as_tuple);
        fail!(PyValueError, "could not broadcast input array from shape {from} into shape {to}");
    }
    Ok(values)
}

/// A shape as Python prints it.
pub fn as_tuple(shape: &[usize]) -> String {
    let lengths = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    if shape.len() == 1 { format!("({lengths},)") } else { format!("({lengths})") }
}

/// A function's result, which becomes an array with a cell of its own, or a scalar.
pub struct Fresh(pub Array);

impl<'py> IntoPyObject<'py> for Fresh {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    #[inline]
    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Handle::as_laid(self.0)?.into_result(py)
    }
}
