//! NumPy's indexing, for reading and for writing.
//!
//! Integers, slices, `None` and `...` are *basic*, and give a view. Arrays of integers and masks are *advanced*, and
//! give a copy.

mod advanced;
mod key;

use pyo3::prelude::*;

use crate::{
    array::{Handle, NdArray, Scalar},
    error::{Result, add_functions},
    operand::value_of,
    work::lazily,
};
use key::Selection;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, add_at);
    Ok(())
}

#[pymethods]
impl Handle {
    pub fn __getitem__<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, array) = (key.py(), this.get());
        let Selection { window, lists, is_element } = Selection::of(array, key)?;
        let part = array.view(window);
        if let Some(lists) = lists {
            return Ok(lazily(py, || Self::row_major(lists.gather(py, &part)?))?.into_result(py)?);
        }
        if is_element {
            return Ok(lazily(py, || Self::row_major(part.read(py)?))?.into_result(py)?);
        }
        let is_shared = !Scalar::is(this);
        Ok(if is_shared { part } else { Self::row_major(part.read(py)?)? }.into_array(py)?)
    }
}

#[pymethods]
impl NdArray {
    // This makes an array a sequence, which a scalar is not.
    fn __getitem__<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        Handle::__getitem__(this.as_super(), key)
    }

    fn __setitem__(
        this: &Bound<'_, Self>,
        key: &Bound<'_, PyAny>,
        values: &Bound<'_, PyAny>,
    ) -> Result<()> {
        let (py, array) = (key.py(), this.as_super().get());
        array.check_writeable()?;
        let Selection { window, lists, .. } = Selection::of(array, key)?;
        let part = array.view(window);
        // `x[key] += y` ends by assigning the view that it has updated to itself.
        if lists.is_none() && Handle::of(values).is_some_and(|values| values.is_same(&part)) {
            return Ok(());
        }
        lazily(py, || {
            let values = value_of(values, Some(array.dtype()), &array.cell.device)?;
            match lists {
                Some(lists) => array.cell.updating(|| lists.scatter(py, &part, values)),
                None => part.write(py, values),
            }
        })
    }
}

/// As `array[key] += values`, but an element that the key names several times gets all its values.
#[pyfunction]
fn add_at(array: &Handle, key: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> Result<()> {
    let py = key.py();
    let Selection { window, lists, .. } = Selection::of(array, key)?;
    let part = array.view(window);
    lazily(py, || {
        let values = value_of(values, Some(array.dtype()), &array.cell.device)?;
        match lists {
            Some(lists) => array.cell.updating(|| lists.scatter_add(py, &part, values)),
            None => part.write(py, part.read(py)?.try_binary(arrayfuse::BinaryOp::Add, values)?),
        }
    })
}
