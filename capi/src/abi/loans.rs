//! Arrays whose memory C may write to at any time.
//!
//! Such a handle is the only one on its memory, and stays so: whatever uses its value gets a copy,
//! made at once. So a write reaches no other handle and no waiting expression, and nothing that
//! was worked out about the old values is applied to the new.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use arrayfuse::{
    Array, DType, Order,
    raw::{self, Storage},
};

use super::{failure::Result, handles::ARRAYS, types::af_array};

static LENT: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// Spares the lock in programs that take no pointers.
static ANY_LENT: AtomicBool = AtomicBool::new(false);

fn lent() -> MutexGuard<'static, BTreeSet<usize>> {
    LENT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_lent(handle: af_array) -> bool {
    ANY_LENT.load(Relaxed) && lent().contains(&handle.addr())
}

/// Starts a loan. The handle's array must be evaluated, and alone on its memory.
pub fn begin(handle: af_array) -> Result<()> {
    ARRAYS.with(handle, |array| *array = raw::reread(array))?;
    let mut lent = lent();
    lent.insert(handle.addr());
    ANY_LENT.store(true, Relaxed);
    Ok(())
}

/// Ends the handle's loan, if it has one.
pub fn end(handle: af_array) {
    if ANY_LENT.load(Relaxed) {
        let mut lent = lent();
        lent.remove(&handle.addr());
        ANY_LENT.store(!lent.is_empty(), Relaxed);
    }
}

/// A dense copy of `array`, made now, in memory of its own.
pub fn snapshot(array: &Array) -> Result<Array> {
    let mut copy = array.clone();
    raw::lock(&mut copy)?;
    Ok(copy)
}

/// Makes an evaluated array that C has written to fit for use: C takes any byte but 0 for true,
/// where kernels need 1.
pub fn mend_booleans(array: &Array) -> Result<()> {
    let is_suspect = array.dtype() == DType::Bool && !array.is_empty();
    let Some(storage) = Storage::of(array).filter(|_| is_suspect) else { return Ok(()) };
    // SAFETY: C has filled the block, and only `array` shows it.
    unsafe {
        let bytes = storage.to_array([storage.bytes()], DType::U8)?;
        if bytes.max(..)?.item::<u8>()? > 1 {
            storage.write(0, &raw::to_bytes(&bytes.cast(DType::Bool))?)?;
        }
    }
    Ok(())
}

/// Puts `value` in the memory of `target`, which is all or part of a lent array, where C will see
/// it, if it can take that place. Returns whether it could.
pub fn write_through(target: &Array, value: &Array) -> Result<bool> {
    let fits = target.has_order(Order::RowMajor)
        && (target.shape(), target.dtype()) == (value.shape(), value.dtype());
    let Some(storage) = Storage::of(target).filter(|_| fits) else { return Ok(false) };
    let start = raw::placement(target).offset * target.dtype().size();
    // SAFETY: no other array shows a lent one's memory, and its own values are only ever copied.
    unsafe { storage.write(start, &raw::to_bytes(value)?)? };
    Ok(true)
}
