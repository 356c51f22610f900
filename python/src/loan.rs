//! A cell's memory while another library has a pointer to it.
//!
//! That library may write at any time. So each use copies what it reads at once, and each write goes straight to
//! the memory.

use std::{ffi::c_void, mem, sync::Arc};

use arrayfuse::{
    Array, DType, Error,
    raw::{self, Storage},
};
use pyo3::prelude::*;

use crate::{
    error::{Result, fail},
    window::Window,
    work::waiting,
};

/// A pointer to a cell's memory. The cell is lent for as long as any clone lives outside it.
#[derive(Clone)]
pub struct Loan(Arc<Memory>);

struct Memory {
    storage: Storage,
    dtype: DType,
    len: usize,
    /// The shape that the cell will have again, or `None` if the memory is another library's.
    shape: Option<Vec<usize>>,
}

impl Loan {
    /// Lends the memory of a row-major value, which is copied first if anything else uses it.
    pub fn of(value: &mut Array) -> Result<Self> {
        check_untracked(value)?;
        raw::lock(value)?;
        let storage = Storage::of(value).expect("it has been evaluated");
        let (dtype, len, shape) = (value.dtype(), value.len(), Some(value.shape().to_vec()));
        Ok(Self(Arc::new(Memory { storage, dtype, len, shape })))
    }

    /// Another library's memory, which is lent for good.
    pub fn foreign(storage: Storage, dtype: DType) -> Self {
        let len = storage.bytes() / dtype.size();
        Self(Arc::new(Memory { storage, dtype, len, shape: None }))
    }

    /// The cell's first element.
    pub fn as_ptr(&self) -> *mut c_void {
        self.0.storage.as_ptr()
    }

    /// The cell's value, if the memory is ours and this is the last pointer to it.
    pub fn repaid(&self) -> Result<Option<Array>> {
        let shape = self.0.shape.as_ref().filter(|_| Arc::strong_count(&self.0) == 1);
        shape.map(|shape| Ok(self.in_place(shape)?.cast(self.0.dtype))).transpose()
    }

    /// A copy of what `window` shows now.
    pub fn read(&self, py: Python<'_>, window: &Window) -> Result<Array> {
        waiting(py, || match self.copy_of(window) {
            Err(Error::Program { .. }) => fail!(
                PyTypeError,
                "a compiled function cannot capture an array that another library shares; pass it as an argument"
            ),
            copy => Result::Ok(copy?),
        })
    }

    /// The memory as an array. A `Bool` is read as a byte, as the other side may have left any.
    fn in_place(&self, shape: &[usize]) -> arrayfuse::Result<Array> {
        let dtype = if self.0.dtype == DType::Bool { DType::U8 } else { self.0.dtype };
        // SAFETY: every element was initialised before the loan began, and any bits are a value of `dtype`.
        unsafe { self.0.storage.to_array(shape, dtype) }
    }

    fn copy_of(&self, window: &Window) -> arrayfuse::Result<Array> {
        let span = window.span();
        if window.len() > span.len() {
            // A broadcast shows each element many times, and one copy of it is enough.
            let flat = Window { offset: span.start, ..Window::row_major(&[span.len()]) };
            let (copy, offset) = (self.copy_of(&flat)?, window.offset - span.start);
            return raw::strided(&copy, &window.shape[..], &window.strides, offset);
        }
        let whole = self.in_place(&[self.0.len])?;
        let mut part = raw::strided(&whole, &window.shape[..], &window.strides, window.offset)?;
        raw::lock(&mut part)?;
        if self.0.storage.device().is_cuda() {
            // The other side's next write may be on a stream that does not wait for ours.
            self.0.storage.device().sync()?;
        }
        Ok(part.cast(self.0.dtype))
    }

    /// `values` have the cell's dtype and device, and broadcast to the window.
    pub fn write(&self, py: Python<'_>, window: &Window, values: Array) -> Result<()> {
        check_untracked(&values)?;
        let bytes = waiting(py, || raw::to_bytes(&values.broadcast_to(&window.shape[..])?))?;
        let (storage, size, span) = (&self.0.storage, self.0.dtype.size(), window.span());
        if span.is_empty() {
            return Ok(());
        }
        if !self.0.storage.device().is_cuda() {
            // SAFETY: the window lies in the storage, and no array outlives the call that made it over lent memory.
            unsafe { spread(&bytes, window, 0, size, storage.as_ptr().cast()) };
            return Ok(());
        }
        // A GPU gets the whole span in one copy. The GIL is kept, so that no other thread's write is undone.
        let mut staged = bytes;
        if !window.is_row_major() {
            let whole = self.in_place(&[self.0.len])?;
            let old = raw::to_bytes(&raw::strided(&whole, [span.len()], &[1], span.start)?)?;
            let bytes = mem::replace(&mut staged, old);
            // SAFETY: `staged` holds the span.
            unsafe { spread(&bytes, window, span.start, size, staged.as_mut_ptr()) };
        }
        // SAFETY: no array outlives the call that made it over lent memory.
        unsafe { storage.write(span.start * size, &staged) }?;
        waiting(py, || self.0.storage.device().sync())
    }
}

/// Puts row-major elements of `size` bytes in the places that `window` shows, and touches nothing between them.
///
/// # Safety
/// `memory` points to the cell's element number `first`, and may be written from there to the window's last.
unsafe fn spread(elements: &[u8], window: &Window, first: usize, size: usize, memory: *mut u8) {
    let (mut outer, mut run) = (Vec::from_iter(window.axes()), 1);
    while let Some((len, _)) = outer.pop_if(|&mut (len, stride)| len == 1 || stride == run as isize)
    {
        run *= len;
    }
    for (number, piece) in elements.chunks_exact(run * size).enumerate() {
        let step = |(place, rest): (isize, usize), &(len, stride): &(usize, isize)| {
            (place + (rest % len) as isize * stride, rest / len)
        };
        let (place, _) = outer.iter().rev().fold(((window.offset - first) as isize, number), step);
        // SAFETY: the run is part of the window.
        unsafe { memory.add(place as usize * size).copy_from(piece.as_ptr(), piece.len()) };
    }
}

pub fn check_untracked(value: &Array) -> Result<()> {
    if value.is_tracked() {
        fail!(PyTypeError, "another library would lose this array's derivative; use stop_gradient");
    }
    Ok(())
}
