//! The memory that an array and its views share.
//!
//! The library's arrays are values, and NumPy's are not. So a Python array is a window on a *cell*, and a write
//! gives the cell a new value. Waiting expressions keep the old one.
//!
//! While another library has a pointer to a cell's memory, the cell is *lent*, and its [`Loan`] reads and writes.

use std::{
    mem,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use arrayfuse::{
    Array, DType, Device, Order,
    raw::{self, Storage},
};
use pyo3::prelude::*;

use crate::{
    error::Result,
    loan::Loan,
    window::Window,
    work::{keeping_the_gil, waiting},
};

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
    /// It is locked only with the GIL, and never while that is let go. So a fork never finds it held.
    state: Mutex<State>,
}

#[derive(Clone)]
enum State {
    /// It is row-major. Its shape is the one in which slices are likely to be boxes, as the planner prefers.
    Own(Array),
    Lent(Loan),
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
            state: Mutex::new(State::Own(value)),
        })
    }

    /// A cell that is another library's memory, and so is lent for good.
    pub fn foreign(storage: Storage, dtype: DType, is_read_only: bool) -> Self {
        let (device, len) = (storage.device(), storage.bytes() / dtype.size());
        let loan = Loan::foreign(storage, dtype);
        Self {
            dtype,
            device,
            len,
            is_read_only,
            is_weak: false.into(),
            writes: 0.into(),
            state: Mutex::new(State::Lent(loan)),
        }
    }

    /// All the values, unless they are lent.
    #[inline]
    pub fn own(&self) -> Result<Option<Array>> {
        Ok(match self.state()? {
            State::Own(value) => Some(value),
            State::Lent(_) => None,
        })
    }

    /// The values that `window` shows now.
    #[inline]
    pub fn read(&self, py: Python<'_>, window: &Window) -> Result<Array> {
        match self.state()? {
            State::Own(value) if self.is_all(window) => shaped(value, &window.shape),
            State::Own(value) => {
                let part = raw::strided(&value, &window.shape[..], &window.strides, window.offset)?;
                Ok(raw::set_apart(part))
            }
            State::Lent(loan) => loan.read(py, window),
        }
    }

    /// `values` have the cell's dtype and device, and broadcast to the window.
    pub fn write(&self, py: Python<'_>, window: &Window, values: Array) -> Result<()> {
        let mut value = match self.state()? {
            State::Own(value) => value,
            State::Lent(loan) => return loan.write(py, window, values),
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
        if self.own()?.is_none() { keeping_the_gil(body) } else { body() }
    }

    /// Notes that the cell is now seen whole through `window`, whose slices may well be written next.
    pub fn adopt_shape(&self, window: &Window) -> Result<()> {
        if let Some(value) = self.own()?
            && self.is_all(window)
            && window.shape.len() >= value.ndim()
        {
            self.set(State::Own(shaped(value, &window.shape)?));
        }
        Ok(())
    }

    /// Forgets how the values were made.
    pub fn detach(&self) {
        if let Ok(Some(value)) = self.own()
            && value.is_tracked()
        {
            self.set(State::Own(value.detach()));
        }
    }

    /// Evaluates the cell, and gives a pointer to it. That copies only if a waiting expression needs the values.
    pub fn lend(&self, py: Python<'_>) -> Result<Loan> {
        if let Some(value) = self.own()? {
            // A solver's failure is reported by reads alone.
            let any = raw::strided(&value, [value.len().min(1)], &[1], 0)?;
            waiting(py, move || value.eval().and_then(|()| raw::to_bytes(&any)))?;
        }
        self.state()?;
        let mut state = self.lock();
        if let State::Own(value) = &mut *state {
            *state = State::Lent(Loan::of(value)?);
            // The other side's writes will not be seen.
            self.writes.fetch_add(1, Relaxed);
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
        let mut state = self.lock();
        if let State::Lent(loan) = &*state
            && let Some(value) = loan.repaid()?
        {
            *state = State::Own(value);
        }
        Ok(state.clone())
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, state: State) {
        let old = mem::replace(&mut *self.lock(), state);
        drop(old);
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
