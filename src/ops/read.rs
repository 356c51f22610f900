//! Getting values out: to the host, or to another device.

use std::{any::type_name, mem::MaybeUninit, ops::Range, slice};

use crate::{
    array::Array,
    device::{Buffer, Device, host},
    dtype::{DType, Element},
    error::{Error, Result},
    exec,
    layout::Layout,
    origin,
};

impl Array {
    /// The elements, in the row-major order of the shape. Evaluates what it needs.
    ///
    /// # Errors
    /// [`Error::DType`] unless `T` is the array's dtype, and any failure found while running. That includes
    /// [`Error::Linalg`], if the array was made from the result of a solver that failed.
    #[track_caller]
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let _origin = origin::enter();
        self.read("to_vec")
    }

    /// The only element of an array of length 1.
    ///
    /// # Errors
    /// [`Error::Shape`] for any other length, and otherwise as [`to_vec`](Self::to_vec).
    #[track_caller]
    pub fn item<T: Element>(&self) -> Result<T> {
        let _origin = origin::enter();
        if self.len() != 1 {
            return Err(Error::shape(
                "item",
                format!("shape {:?} holds {} elements, not 1", self.shape(), self.len()),
            ));
        }
        Ok(self.read("item")?[0])
    }

    /// The same values on `device`, in the same stride order. The copy is made at once.
    ///
    /// # Errors
    /// Any failure found while evaluating this array or copying it.
    #[track_caller]
    pub fn to(&self, device: &Device) -> Result<Self> {
        let _origin = origin::enter();
        if *device == self.device() {
            return Ok(self.clone());
        }
        let order = self.layout().stride_order();
        let (source, bytes) =
            self.with_layout(self.layout().select(order.into_iter().rev())).row_major_bytes()?;
        let copy =
            Self::from_buffer(device.clone(), self.dtype(), self.dense_layout(), |device| {
                source.copy_to(device, bytes)
            })?;
        Ok(copy.into_transfer_of(self))
    }

    fn read<T: Element>(&self, op: &'static str) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype() {
            let reason = format!(
                "the array is {}, but {} was asked for; cast it first",
                self.dtype(),
                type_name::<T>()
            );
            return Err(Error::dtype(op, reason));
        }
        let items = self.host_copy()?;
        match T::first_misfit(&items) {
            Some(item) => Err(Error::dtype(
                op,
                format!("{} does not fit usize; read it as i64", item as isize),
            )),
            None => Ok(items),
        }
    }

    /// The row-major elements in a new vector. `T` has the array's dtype, or is `u8`.
    pub(crate) fn host_copy<T: Element>(&self) -> Result<Vec<T>> {
        assert!(T::DTYPE == self.dtype() || T::DTYPE == DType::U8);
        let (buffer, bytes) = self.row_major_bytes()?;
        let len = bytes.len() / size_of::<T>();
        let mut items = Vec::<T>::new();
        host::reserve(&mut items, len)?;
        // SAFETY: the capacity is `bytes.len()` bytes. The read fills them with elements of the
        // array's dtype, whose bit patterns `T` has.
        unsafe {
            buffer.read_uninit(
                bytes.start,
                slice::from_raw_parts_mut(
                    items.as_mut_ptr().cast::<MaybeUninit<u8>>(),
                    bytes.len(),
                ),
            )?;
            items.set_len(len);
        }
        Ok(items)
    }

    /// Evaluates the array, and finds its elements side by side in row-major order.
    /// Of a lazy array, only the part that this view shows is computed.
    pub(crate) fn row_major_bytes(&self) -> Result<(Buffer, Range<usize>)> {
        exec::permit_read(self.node())?;
        let lying_ready =
            |array: &Self| array.in_memory().filter(|(_, layout)| layout.is_row_major());
        let (buffer, layout) = match lying_ready(self) {
            Some(found) => found,
            None => {
                let dense = match self.layout().is_row_major() && self.covers_node() {
                    true => self.clone(),
                    false => self.copied_to(Layout::row_major(self.layout().shape)),
                };
                dense.eval()?;
                lying_ready(&dense).expect("it has just been evaluated")
            }
        };
        exec::check_statuses(self.node())?;
        let start = if self.is_empty() { 0 } else { layout.offset as usize * self.dtype().size() };
        Ok((buffer, start..start + self.len() * self.dtype().size()))
    }
}
