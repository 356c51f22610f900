//! The memory that an array and its views share.
//!
//! The library's arrays are values, and NumPy's are not. So a Python array is a window on a *cell*, and a write
//! gives the cell a new value. Waiting expressions keep the old one.
//!
//! While another library has a pointer to a cell's memory, the cell is *lent*. That library may write at any time,
//! so each use then copies what it reads at once, and each write goes straight to the memory.

use std::{
    ffi::c_void,
    mem,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use arrayfuse::{
    Array, DType, Device, Error, Order,
    raw::{self, ForkSafeMutex, Storage},
};
use pyo3::prelude::*;

use crate::{
    error::{Result, fail},
    window::Window,
    work::{keeping_the_gil, waiting},
};

/// A part of at most one in this many elements is set apart by the library, so that it does not hold the rest.
const SLIVER: usize = 16;

pub struct Cell {
    pub dtype: DType,
    pub device: Device,
    pub len: usize,
    /// Whether it is another library's memory, which that one forbids us to write.
    pub is_read_only: bool,
    /// Whether it is a scalar that [stands for a Python float](crate::weak).
    pub is_weak: AtomicBool,
    /// How often it has been written or lent.
    pub writes: AtomicU64,
    /// It is locked only with the GIL, and never while that is let go.
    state: ForkSafeMutex<State>,
}

#[derive(Clone)]
enum State {
    /// It is row-major. Its shape is the one in which slices are likely to be boxes, as the planner prefers.
    Own(Array),
    Lent(Loan),
}

/// A pointer to a cell's memory. The cell is lent for as long as any clone lives outside it.
#[derive(Clone)]
pub struct Loan(Arc<Memory>);

struct Memory {
    storage: Storage,
    /// The shape that the cell will have again, or `None` if the memory is another library's.
    shape: Option<Vec<usize>>,
}

impl Cell {
    #[inline]
    pub fn new(value: Array) -> Result<Self> {
        let value = row_major(value)?;
        let (dtype, device, len) = (value.dtype(), value.device(), value.len());
        Ok(Self {
            dtype,
            device,
            len,
            is_read_only: false,
            is_weak: false.into(),
            writes: 0.into(),
            state: ForkSafeMutex::new(State::Own(value)),
        })
    }

    /// A cell that is another library's memory, and so is lent for good.
    pub fn foreign(storage: Storage, dtype: DType, is_read_only: bool) -> Self {
        let (device, len) = (storage.device(), storage.bytes() / dtype.size());
        let loan = Loan(Arc::new(Memory { storage, shape: None }));
        Self {
            dtype,
            device,
            len,
            is_read_only,
            is_weak: false.into(),
            writes: 0.into(),
            state: ForkSafeMutex::new(State::Lent(loan)),
        }
    }

    /// The values that `window` shows now.
    #[inline]
    pub fn read(&self, py: Python<'_>, window: &Window) -> Result<Array> {
        match self.state()? {
            State::Own(value) if self.is_all(window) => shaped(value, &window.shape),
            State::Own(value) => {
                let part = raw::strided(&value, &window.shape[..], &window.strides, window.offset)?;
                Ok(if window.len() * SLIVER <= self.len { part.slice([])? } else { part })
            }
            State::Lent(loan) => waiting(py, || match self.copy_of(&loan, window) {
                Err(Error::Program { .. }) => fail!(
                    PyTypeError,
                    "a compiled function cannot capture an array that another library shares; pass it as an argument"
                ),
                copy => Result::Ok(copy?),
            }),
        }
    }

    /// `values` have the cell's dtype and device, and broadcast to the window.
    pub fn write(&self, py: Python<'_>, window: &Window, values: Array) -> Result<()> {
        let mut value = match self.state()? {
            State::Own(value) => value,
            State::Lent(loan) => return self.write_through(py, &loan, window, values),
        };
        if self.is_all(window) && values.len() == self.len && values.device() == self.device {
            value = shaped(values, value.shape())?;
        } else {
            raw::assign_strided(
                &mut value,
                &window.shape[..],
                &window.strides,
                window.offset,
                values,
            )?;
        }
        self.set(State::Own(row_major(value)?));
        Ok(())
    }

    /// Runs a read, and a write that depends on it, with no other thread's write between them.
    ///
    /// Only a lent cell needs this: the reads and writes of any other are lazy, and keep the GIL.
    #[inline]
    pub fn updating<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_lent = matches!(self.state()?, State::Lent(_));
        if is_lent { keeping_the_gil(body) } else { body() }
    }

    /// Notes that the cell is now seen whole through `window`, whose slices may well be written next.
    pub fn adopt_shape(&self, window: &Window) -> Result<()> {
        if let State::Own(value) = self.state()?
            && self.is_all(window)
            && window.shape.len() >= value.ndim()
        {
            self.set(State::Own(shaped(value, &window.shape)?));
        }
        Ok(())
    }

    /// Forgets how the values were made.
    pub fn detach(&self) {
        if let Ok(State::Own(value)) = self.state()
            && value.is_tracked()
        {
            self.set(State::Own(value.detach()));
        }
    }

    /// Evaluates the cell, and gives a pointer to it. That copies only if a waiting expression needs the values.
    pub fn lend(&self, py: Python<'_>) -> Result<Loan> {
        if let State::Own(value) = self.state()? {
            // A solver's failure is reported by reads alone.
            let any = raw::strided(&value, [value.len().min(1)], &[1], 0)?;
            waiting(py, move || value.eval().and_then(|()| raw::to_bytes(&any)))?;
        }
        self.state()?;
        let mut state = self.state.lock();
        if let State::Own(value) = &mut *state {
            check_untracked(value)?;
            raw::lock(value)?;
            let storage = Storage::of(value).expect("it has been evaluated");
            // The other side's writes will not be seen.
            self.writes.fetch_add(1, Relaxed);
            let shape = Some(value.shape().to_vec());
            *state = State::Lent(Loan(Arc::new(Memory { storage, shape })));
        }
        let State::Lent(loan) = &*state else { unreachable!("it has just been lent") };
        Ok(loan.clone())
    }

    #[inline]
    fn is_all(&self, window: &Window) -> bool {
        window.len() == self.len && window.is_row_major()
    }

    /// Takes the memory back first, if the last loan has ended.
    #[inline]
    fn state(&self) -> Result<State> {
        let mut state = self.state.lock();
        if let State::Lent(loan @ Loan(memory)) = &*state
            && let Some(shape) = memory.shape.as_ref().filter(|_| Arc::strong_count(memory) == 1)
        {
            *state = State::Own(self.in_place(loan, shape)?.cast(self.dtype));
        }
        Ok(state.clone())
    }

    fn set(&self, state: State) {
        let old = mem::replace(&mut *self.state.lock(), state);
        drop(old);
    }

    /// The memory as an array. A `Bool` is read as a byte, as the other side may have left any.
    fn in_place(&self, loan: &Loan, shape: &[usize]) -> arrayfuse::Result<Array> {
        let dtype = if self.dtype == DType::Bool { DType::U8 } else { self.dtype };
        // SAFETY: every element was initialised before the loan began, and any bits are a value of `dtype`.
        unsafe { loan.0.storage.to_array(shape, dtype) }
    }

    fn copy_of(&self, loan: &Loan, window: &Window) -> arrayfuse::Result<Array> {
        let span = window.span();
        if window.len() > span.len() {
            // A broadcast shows each element many times, and one copy of it is enough.
            let flat = Window { offset: span.start, ..Window::row_major(&[span.len()]) };
            let (copy, offset) = (self.copy_of(loan, &flat)?, window.offset - span.start);
            return raw::strided(&copy, &window.shape[..], &window.strides, offset);
        }
        let whole = self.in_place(loan, &[self.len])?;
        let mut part = raw::strided(&whole, &window.shape[..], &window.strides, window.offset)?;
        raw::lock(&mut part)?;
        if self.device.is_cuda() {
            // The other side's next write may be on a stream that does not wait for ours.
            self.device.sync()?;
        }
        Ok(part.cast(self.dtype))
    }

    fn write_through(
        &self,
        py: Python<'_>,
        loan: &Loan,
        window: &Window,
        values: Array,
    ) -> Result<()> {
        check_untracked(&values)?;
        let bytes = waiting(py, || raw::to_bytes(&values.broadcast_to(&window.shape[..])?))?;
        let (storage, size, span) = (&loan.0.storage, self.dtype.size(), window.span());
        if span.is_empty() {
            return Ok(());
        }
        if !self.device.is_cuda() {
            // SAFETY: the window lies in the storage, and no array outlives the call that made it over lent memory.
            unsafe { spread(&bytes, window, 0, size, storage.as_ptr().cast()) };
            return Ok(());
        }
        // A GPU gets the whole span in one copy. The GIL is kept, so that no other thread's write is undone.
        let mut staged = bytes;
        if !window.is_row_major() {
            let whole = self.in_place(loan, &[self.len])?;
            let old = raw::to_bytes(&raw::strided(&whole, [span.len()], &[1], span.start)?)?;
            let bytes = mem::replace(&mut staged, old);
            // SAFETY: `staged` holds the span.
            unsafe { spread(&bytes, window, span.start, size, staged.as_mut_ptr()) };
        }
        // SAFETY: no array outlives the call that made it over lent memory.
        unsafe { storage.write(span.start * size, &staged) }?;
        waiting(py, || self.device.sync())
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

impl Loan {
    /// The cell's first element.
    pub fn as_ptr(&self) -> *mut c_void {
        self.0.storage.as_ptr()
    }
}

#[inline]
fn row_major(array: Array) -> Result<Array> {
    Ok(if array.has_order(Order::RowMajor) { array } else { array.to_order(Order::RowMajor)? })
}

#[inline]
fn shaped(array: Array, shape: &[usize]) -> Result<Array> {
    Ok(if array.shape() == shape { array } else { array.reshape(shape)? })
}
