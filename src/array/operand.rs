//! Arrays and Rust scalars as operands, and how several are brought to one device and dtype.

use std::sync::Arc;

use super::Array;
use crate::{
    device::Device,
    dtype::{DType, Element, Number, Scalar},
    error::{Error, Result},
    graph::Primitive,
    layout::{Layout, Shape},
};

/// The other side of an elementwise operation: `&Array`, `Array`, or any [`Element`].
///
/// A scalar takes the array's dtype unless its kind is higher (bool, integer, float, complex), so
/// `2.0 * x` keeps an `F32` array `F32`. The trait is sealed.
pub trait Operand: sealed::Operand {}

impl<T: sealed::Operand> Operand for T {}

mod sealed {
    pub trait Operand {
        fn into_input(self) -> super::Input;
    }
}

impl<T: Element> sealed::Operand for T {
    fn into_input(self) -> Input {
        Input::Scalar(self.to_number(), T::DTYPE)
    }
}

impl sealed::Operand for Array {
    #[inline]
    fn into_input(self) -> Input {
        Input::Array(self)
    }
}

impl sealed::Operand for &Array {
    #[inline]
    fn into_input(self) -> Input {
        Input::Array(self.clone())
    }
}

/// An [`Operand`] with its type erased.
// Nominally public because the sealed half of `Operand` names it; no path reaches it.
#[derive(Clone, Debug)]
pub enum Input {
    /// An array.
    Array(Array),
    /// A Rust scalar, and the dtype of its Rust type.
    Scalar(Number, DType),
}

impl Input {
    pub(crate) fn of(operand: impl Operand) -> Self {
        operand.into_input()
    }

    #[inline]
    pub(crate) fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Scalar(..) => None,
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        self.as_array().map_or_else(Shape::new, |array| array.layout().shape)
    }

    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        match self {
            Self::Array(array) => array.dtype(),
            Self::Scalar(_, dtype) => *dtype,
        }
    }

    /// The dtype in which this operand and `other` meet.
    #[inline]
    pub(crate) fn promote(&self, op: &'static str, other: &Self) -> Result<DType> {
        let (a, b) = (self.dtype(), other.dtype());
        match (self, other) {
            (Self::Array(_), Self::Scalar(..)) => Ok(a.promote_with_scalar(b)),
            (Self::Scalar(..), Self::Array(_)) => Ok(b.promote_with_scalar(a)),
            _ => promote(op, a, b),
        }
    }

    /// This operand's value, if it is an integer scalar that the integer dtype `dtype` cannot hold.
    #[inline]
    pub(crate) fn misfit(&self, dtype: DType) -> Option<i128> {
        match *self {
            Self::Scalar(Number::Integer(n), _)
                if dtype.range().is_some_and(|range| !range.contains(&n)) =>
            {
                Some(n)
            }
            _ => None,
        }
    }

    /// An error if this is an integer scalar that `dtype` cannot hold.
    #[inline]
    pub(crate) fn check_fit(&self, op: &'static str, dtype: DType) -> Result<()> {
        let Some(n) = self.misfit(dtype) else { return Ok(()) };
        Err(Error::dtype(
            op,
            format!("the scalar {n} does not fit {dtype}; cast the array to a wider dtype"),
        ))
    }

    /// The operand as an array of `dtype`. `device` is the one that [`common_device`] chose.
    pub(crate) fn into_array(
        self,
        op: &'static str,
        dtype: DType,
        device: &Device,
    ) -> Result<Array> {
        self.check_fit(op, dtype)?;
        Ok(match self {
            Self::Array(array) if array.node().device == *device => array.into_dtype(dtype),
            _ => self.into_constant(dtype, device, &Arc::default()),
        })
    }

    /// As `into_array`, stretched to the shape of a result, for an operand that is known to fit.
    #[inline(always)]
    pub(crate) fn spread_over(self, dtype: DType, device: &Device, result: &Arc<Layout>) -> Array {
        match self {
            Self::Array(array) if array.is_like(dtype, device, result) => array,
            Self::Array(array) if array.node().device == *device => {
                array.into_dtype(dtype).stretched(&result.shape)
            }
            // Laid out as the result is, it needs no view.
            _ => self.into_constant(dtype, device, result),
        }
    }

    /// For a scalar, or a constant that follows other operands to their device.
    fn into_constant(self, dtype: DType, device: &Device, layout: &Arc<Layout>) -> Array {
        let number = match self {
            Self::Scalar(number, _) => number,
            Self::Array(array) => {
                array.node().constant.expect("no other array is elsewhere").to_number()
            }
        };
        Array::constant(Scalar::rounded(number, dtype), device.clone(), layout.clone())
    }
}

impl Array {
    /// A quick test that finds most of the operands which need no conversion.
    #[inline]
    fn is_like(&self, dtype: DType, device: &Device, layout: &Arc<Layout>) -> bool {
        let node = self.node();
        self.view.is_whole()
            && Arc::ptr_eq(&node.layout, layout)
            && node.dtype == dtype
            && node.device == *device
    }

    /// `operand` as an array of `dtype` on this array's device.
    pub(crate) fn accept(&self, op: &'static str, operand: Input, dtype: DType) -> Result<Self> {
        let device = common_device(op, [&Input::of(self), &operand])?;
        operand.into_array(op, dtype, &device)
    }

    /// This array as `dtype`, in the same stride order.
    #[inline]
    pub(crate) fn into_dtype(self, dtype: DType) -> Self {
        if dtype == self.dtype() { self } else { self.converted(dtype) }
    }

    /// This array as `F32` if it is of a half type.
    pub(crate) fn into_widened(self) -> Self {
        let dtype = self.dtype().widened();
        self.into_dtype(dtype)
    }

    fn converted(self, dtype: DType) -> Self {
        let layout = self.shared_dense_layout();
        match self.node().constant {
            Some(value) => {
                Self::constant(Scalar::rounded(value.to_number(), dtype), self.device(), layout)
            }
            None => Self::from_primitive(Primitive::Copy, [self], dtype, layout),
        }
    }
}

/// The device that all of `inputs` are on. Scalars and rank-0 constants follow the others.
#[inline]
pub(crate) fn common_device<'a>(
    op: &'static str,
    inputs: impl IntoIterator<Item = &'a Input>,
) -> Result<Device> {
    let (mut settled, mut suggested) = (None::<&Device>, None);
    for input in inputs {
        let Input::Array(array) = input else { continue };
        let device = &array.node().device;
        if array.ndim() == 0 && array.node().constant.is_some() {
            suggested.get_or_insert(device);
        } else if let Some(first) = settled.replace(device).filter(|&first| first != device) {
            return Err(Error::device(
                op,
                format!("the operands are on {first} and {device}; move one with `to`"),
            ));
        }
    }
    Ok(settled.or(suggested).map_or_else(Device::current, Device::clone))
}

/// Where a list of arrays meets, and in which dtype. The list may not be empty.
pub(crate) fn common_device_and_dtype(
    op: &'static str,
    arrays: &[impl AsRef<Array>],
) -> Result<(Device, DType)> {
    let inputs: Vec<Input> = arrays.iter().map(|array| Input::of(array.as_ref())).collect();
    // From the highest kind down, as a float may give `U64` and a signed dtype the home that they lack.
    let highest = inputs.iter().map(Input::dtype).max_by_key(|dtype| dtype.kind());
    let highest = highest.ok_or_else(|| Error::shape(op, "the list of arrays is empty"))?;
    let dtype =
        inputs.iter().try_fold(highest, |dtype, input| promote(op, dtype, input.dtype()))?;
    Ok((common_device(op, &inputs)?, dtype))
}

fn promote(op: &'static str, a: DType, b: DType) -> Result<DType> {
    a.promote(b).ok_or_else(|| {
        Error::dtype(op, format!("no dtype holds both {a} and {b}; cast one of them"))
    })
}
