//! DLPack's capsules. `_exchange.py` has the rules for streams, devices and copies.
//!
//! A capsule points to a description of some memory, with a function that ends its use. A consumer renames the
//! capsule, and must then call that function. If none does, the capsule's destructor calls it.

use std::{
    ffi::{CStr, c_void},
    ptr::{self, NonNull},
    slice,
    sync::atomic::Ordering::Relaxed,
};

use arrayfuse::{DType, Device, MAX_RANK};
use pyo3::{ffi, prelude::*, types::PyCapsule};

use super::memory::{Export, borrow, lend};
use crate::{
    array::Handle,
    device::Place,
    dtypes::{self, Kind, SHARED},
    error::{Result, fail},
};

const VERSION: [u32; 2] = [1, 0];
const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const CUDA_MANAGED: i32 = 13;

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    element: Element,
    shape: *const i64,
    /// In elements, or null for row-major order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLDataType`.
#[repr(C)]
#[derive(Debug, PartialEq)]
struct Element {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl Element {
    fn of(dtype: DType) -> Self {
        let code = match dtype {
            DType::Bool => 6,
            _ if dtype.is_complex() => 5,
            _ if dtype.is_float() => 2,
            _ if dtypes::is_signed(dtype) => 0,
            _ => 1,
        };
        Self { code, bits: 8 * dtype.size() as u8, lanes: 1 }
    }
}

type Deleter<M> = Option<unsafe extern "C" fn(*mut M)>;

/// `DLManagedTensor`, from before version 1.
#[repr(C)]
struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Deleter<Self>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Deleter<Self>,
    flags: u64,
    tensor: Tensor,
}

/// What a capsule points to.
trait Managed: Sized + 'static {
    const NAME: &CStr;
    const NAME_ONCE_USED: &CStr;

    fn new(tensor: Tensor, flags: u64, context: *mut c_void) -> Self;
    fn ending(&self) -> (Deleter<Self>, *mut c_void);
    /// The tensor and the flags.
    fn contents(&self) -> Result<(&Tensor, u64)>;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";
    const NAME_ONCE_USED: &CStr = c"used_dltensor";

    fn new(tensor: Tensor, _flags: u64, context: *mut c_void) -> Self {
        Self { tensor, context, deleter: Some(delete) }
    }

    fn ending(&self) -> (Deleter<Self>, *mut c_void) {
        (self.deleter, self.context)
    }

    fn contents(&self) -> Result<(&Tensor, u64)> {
        Ok((&self.tensor, 0))
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
    const NAME_ONCE_USED: &CStr = c"used_dltensor_versioned";

    fn new(tensor: Tensor, flags: u64, context: *mut c_void) -> Self {
        Self { version: VERSION, context, deleter: Some(delete), flags, tensor }
    }

    fn ending(&self) -> (Deleter<Self>, *mut c_void) {
        (self.deleter, self.context)
    }

    fn contents(&self) -> Result<(&Tensor, u64)> {
        if self.version[0] != VERSION[0] {
            fail!(PyBufferError, "arrayfuse does not support DLPack {}", self.version[0]);
        }
        Ok((&self.tensor, self.flags))
    }
}

/// What one of our tensors points to. Dropping it needs no GIL, so a consumer may do that on any thread.
struct Context {
    export: Export,
    shape: Vec<i64>,
    strides: Vec<i64>,
}

/// Lends an array's memory. `is_copy` tells the consumer that nothing else will use it.
#[pyfunction]
pub fn to_capsule<'py>(
    py: Python<'py>,
    array: &Handle,
    is_versioned: bool,
    is_copy: bool,
) -> Result<Bound<'py, PyCapsule>> {
    let parts = (array.cell.dtype.size() / array.dtype().size()) as i64;
    let context = Box::new(Context {
        export: lend(py, array)?,
        shape: array.window().shape.iter().map(|&len| len as i64).collect(),
        strides: array.window().strides.iter().map(|&stride| stride as i64 * parts).collect(),
    });
    let ordinal = array.cell.device.ordinal();
    let tensor = Tensor {
        data: ptr::with_exposed_provenance_mut(context.export.address),
        device_type: if ordinal.is_some() { CUDA } else { CPU },
        device_id: ordinal.unwrap_or(0) as i32,
        ndim: context.shape.len() as i32,
        element: Element::of(array.dtype()),
        shape: context.shape.as_ptr(),
        strides: context.strides.as_ptr(),
        byte_offset: 0,
    };
    let flags = if array.is_writeable.load(Relaxed) { 0 } else { READ_ONLY }
        | if is_copy { IS_COPIED } else { 0 };
    let context = Box::into_raw(context).cast();
    match is_versioned {
        true => capsule(py, Versioned::new(tensor, flags, context)),
        false => capsule(py, Legacy::new(tensor, flags, context)),
    }
}

fn capsule<M: Managed>(py: Python<'_>, managed: M) -> Result<Bound<'_, PyCapsule>> {
    let pointer = NonNull::from(Box::leak(Box::new(managed)));
    // SAFETY: the pointer is valid until `delete`, which the destructor or a consumer calls, or else this function.
    unsafe {
        let destructor = Some(delete_if_unused::<M> as ffi::PyCapsule_Destructor);
        Ok(PyCapsule::new_with_pointer_and_destructor(py, pointer.cast(), M::NAME, destructor)
            .inspect_err(|_| delete(pointer.as_ptr()))?)
    }
}

/// # Safety
/// `managed` is from [`capsule`], and is not used again.
unsafe extern "C" fn delete<M: Managed>(managed: *mut M) {
    // SAFETY: both were boxes.
    drop(unsafe { Box::from_raw(Box::from_raw(managed).ending().1.cast::<Context>()) });
}

/// # Safety
/// It is the destructor of a capsule from [`capsule`].
unsafe extern "C" fn delete_if_unused<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls it once, with the GIL. While the capsule has its first name, it owns the pointer.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 0 {
            delete::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}

/// Another library's tensor, which is given back when this is dropped.
struct Taken<M: Managed>(*mut M);

// SAFETY: DLPack lets any thread call a deleter.
unsafe impl<M: Managed> Send for Taken<M> {}

impl<M: Managed> Drop for Taken<M> {
    fn drop(&mut self) {
        // SAFETY: it was taken from its capsule, so it is valid until this one call.
        unsafe { (*self.0).ending().0.inspect(|deleter| deleter(self.0)) };
    }
}

/// An array over the memory that a capsule describes.
#[pyfunction]
pub fn from_capsule<'py>(capsule: &Bound<'py, PyCapsule>) -> Result<Bound<'py, PyAny>> {
    match capsule.is_valid_checked(Some(Versioned::NAME)) {
        true => take::<Versioned>(capsule),
        false => take::<Legacy>(capsule),
    }
}

fn take<'py, M: Managed>(capsule: &Bound<'py, PyCapsule>) -> Result<Bound<'py, PyAny>> {
    let managed = capsule.pointer_checked(Some(M::NAME))?.cast::<M>();
    // SAFETY: the name is static, and the capsule is valid.
    unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), M::NAME_ONCE_USED.as_ptr()) };
    // As one of Python's objects it is dropped with the GIL, which a deleter would otherwise have to wait for.
    let owner = PyCapsule::new_with_value(capsule.py(), Taken(managed.as_ptr()), c"arrayfuse")?;
    // SAFETY: the capsule's name vouches for the type, and `owner` keeps it.
    let (tensor, flags) = unsafe { managed.as_ref() }.contents()?;
    let device = match (tensor.device_type, usize::try_from(tensor.device_id)) {
        (CPU | CUDA_HOST, _) => Device::cpu(),
        (CUDA | CUDA_MANAGED, Ok(ordinal)) => Device::cuda(ordinal)?,
        (kind, _) => fail!(PyBufferError, "arrayfuse does not support DLPack's device type {kind}"),
    };
    let Some(&(dtype, _)) = SHARED.iter().find(|it| Element::of(it.0) == tensor.element) else {
        fail!(PyBufferError, "arrayfuse does not support DLPack's {:?}", tensor.element)
    };
    let Ok(rank @ ..=MAX_RANK) = usize::try_from(tensor.ndim) else {
        fail!(PyBufferError, "an array has at most {MAX_RANK} axes, not {}", tensor.ndim)
    };
    // SAFETY: each list that is not null has an item for each axis.
    let [shape, strides] = [tensor.shape, tensor.strides]
        .map(|list| (!list.is_null()).then(|| unsafe { slice::from_raw_parts(list, rank) }));
    let shape = shape.unwrap_or_default().iter().map(|&len| len as usize).collect();
    let in_bytes = |&stride: &i64| (stride as isize).saturating_mul(dtype.size() as isize);
    let strides = strides.map(|strides| strides.iter().map(in_bytes).collect());
    let address = tensor.data.expose_provenance() + tensor.byte_offset as usize;
    let is_read_only = flags & READ_ONLY != 0;
    borrow(owner.into_any(), address, Place(device), Kind(dtype), shape, strides, is_read_only)
}
