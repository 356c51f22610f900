//! Python's operators, each of which is a ufunc.

#![expect(unsafe_op_in_unsafe_fn, reason = "PyO3's own glue, when a macro names the methods")]

use pyo3::{
    basic::CompareOp,
    exceptions::PyTypeError,
    intern,
    prelude::*,
    types::{PyFloat, PyList, PyString, PyTuple},
};

use crate::{
    array::{Handle, NdArray, Scalar, as_tuple},
    dtypes,
    elementwise::{Operand, Ufunc, dispatch::is_number, table::*},
    error::{Result, fail},
    weak::inherit,
    work::lazily,
};

type Object<'py> = Bound<'py, PyAny>;

macro_rules! operators {
    ($($ufunc:ident: $forward:ident $reflected:ident $in_place:ident,)*) => {
        #[pymethods]
        impl Handle {$(
            fn $forward<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
                operate(&$ufunc, [this, other], other)
            }

            fn $reflected<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
                operate(&$ufunc, [other, this], other)
            }
        )*}

        #[pymethods]
        impl NdArray {$(
            fn $in_place(this: &Bound<'_, Self>, other: &Object<'_>) -> Result<()> {
                update(&$ufunc, this.as_super().get(), other)
            }
        )*}
    };
}

operators! {
    ADD: __add__ __radd__ __iadd__,
    SUBTRACT: __sub__ __rsub__ __isub__,
    MULTIPLY: __mul__ __rmul__ __imul__,
    DIVIDE: __truediv__ __rtruediv__ __itruediv__,
    FLOOR_DIVIDE: __floordiv__ __rfloordiv__ __ifloordiv__,
    REMAINDER: __mod__ __rmod__ __imod__,
    BITWISE_AND: __and__ __rand__ __iand__,
    BITWISE_OR: __or__ __ror__ __ior__,
    BITWISE_XOR: __xor__ __rxor__ __ixor__,
    LEFT_SHIFT: __lshift__ __rlshift__ __ilshift__,
    RIGHT_SHIFT: __rshift__ __rrshift__ __irshift__,
}

#[pymethods]
impl Handle {
    fn __pow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: &Object<'py>,
    ) -> Result<Object<'py>> {
        if modulus.is_none() { operate(&POWER, [this, other], other) } else { declined(other) }
    }

    fn __rpow__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: &Object<'py>,
    ) -> Result<Object<'py>> {
        if modulus.is_none() { operate(&POWER, [other, this], other) } else { declined(other) }
    }

    fn __neg__<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        Ok(inherit(NEGATIVE.on_one(this)?, &[this]))
    }

    fn __pos__<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        Ok(inherit(POSITIVE.on_one(this)?, &[this]))
    }

    fn __abs__<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        Ok(inherit(ABSOLUTE.on_one(this)?, &[this]))
    }

    fn __invert__<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        INVERT.on_one(this)
    }

    fn __richcmp__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        op: CompareOp,
    ) -> Result<Object<'py>> {
        // No element equals these, as none equals NaN.
        let is_no_number = other.is_none() || other.is_instance_of::<PyString>();
        if is_no_number && matches!(op, CompareOp::Eq | CompareOp::Ne) {
            return Self::__richcmp__(this, &PyFloat::new(other.py(), f64::NAN), op);
        }
        let ufunc = match op {
            CompareOp::Lt => &LESS,
            CompareOp::Le => &LESS_EQUAL,
            CompareOp::Eq => &EQUAL,
            CompareOp::Ne => &NOT_EQUAL,
            CompareOp::Gt => &GREATER,
            CompareOp::Ge => &GREATER_EQUAL,
        };
        operate(ufunc, [this, other], other)
    }
}

#[pymethods]
impl NdArray {
    fn __ipow__(this: &Bound<'_, Self>, other: &Object<'_>, _modulus: &Object<'_>) -> Result<()> {
        update(&POWER, this.as_super().get(), other)
    }
}

#[pymethods]
impl Scalar {
    fn __hash__(this: &Bound<'_, Self>) -> Result<isize> {
        Ok(this.as_super().get()._item(this.py())?.hash()?)
    }

    // A class that has a hash of its own inherits no comparisons.
    fn __richcmp__<'py>(
        this: &Bound<'py, Self>,
        other: &Object<'py>,
        op: CompareOp,
    ) -> Result<Object<'py>> {
        Handle::__richcmp__(this.as_super(), other, op)
    }
}

fn declined<'py>(other: &Object<'py>) -> Result<Object<'py>> {
    Ok(other.py().NotImplemented().into_bound(other.py()))
}

/// `other` is the one of the operands that need not be ours.
#[inline]
fn operate<'py>(
    ufunc: &Ufunc,
    [a, b]: [&Object<'py>; 2],
    other: &Object<'py>,
) -> Result<Object<'py>> {
    let py = other.py();
    if Handle::of(other).is_some() || is_number(other) {
        return Ok(inherit(ufunc.on_pair(a, b)?, &[a, b]));
    }
    // As with NumPy's scalars, `[0] * n` repeats the list.
    let is_repetition = std::ptr::eq(ufunc, &MULTIPLY)
        && (Scalar::is(a) || Scalar::is(b))
        && (other.is_instance_of::<PyList>() || other.is_instance_of::<PyTuple>());
    if is_repetition || takes_precedence(other)? {
        return declined(other);
    }
    match ufunc.on_pair(a, b) {
        Err(failure) if failure.0.is_instance_of::<PyTypeError>(py) && !is_numeric(other) => {
            declined(other)
        }
        outcome => outcome,
    }
}

/// Whether it asks, in either of NumPy's ways, to be the one that an operator goes to. A masked array does.
fn takes_precedence(other: &Object<'_>) -> PyResult<bool> {
    let py = other.py();
    let priority = other.getattr_opt(intern!(py, "__array_priority__"))?;
    Ok(other.getattr_opt(intern!(py, "__array_ufunc__"))?.is_some_and(|hook| hook.is_none())
        || priority.is_some_and(|priority| priority.extract().is_ok_and(|it: f64| it > 0.0)))
}

fn is_numeric(other: &Object<'_>) -> bool {
    crate::operand::value_of(other, None, &arrayfuse::Device::cpu()).is_ok()
}

/// `array op= other`.
fn update(ufunc: &Ufunc, array: &Handle, other: &Object<'_>) -> Result<()> {
    let (py, device) = (other.py(), &array.cell.device);
    array.check_writeable()?;
    lazily(py, || {
        // The other operand comes first, since making it may let another thread write.
        let other = Operand::of(other, device)?;
        let class = other.class_in_python(py)?;
        let result = ufunc.binary(py, Operand::Strong(array.read(py)?), other, device)?;
        if result.dtype() != array.dtype() {
            // NumPy raises if the result may not be cast back.
            let own = dtypes::to_python(py, array.dtype())?;
            ufunc.twin(py)?.call_method1("resolve_dtypes", ((own, class, own),))?;
        }
        let window = array.window();
        if result.shape() != &window.shape[..] {
            let [own, broadcast] = [&window.shape, result.shape()].map(as_tuple);
            fail!(
                PyValueError,
                "non-broadcastable output operand with shape {own} doesn't match the broadcast shape {broadcast}"
            );
        }
        array.write(py, result)
    })
}
