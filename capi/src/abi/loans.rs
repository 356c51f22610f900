//! Arrays whose memory C may write to at any time.
//!
//! Such a handle is the only one on its memory, and stays so: whatever uses its value gets a copy,
//! made at once. So a write reaches no other handle and no waiting expression, and nothing that
//! was worked out about the old values is applied to the new.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use arrayfuse::{
    Array, Order,
    raw::{self, ForkSafeGuard, ForkSafeMutex, Storage},
};

use super::{
    entry::ARRAYS,
    failure::Result,
    stored::{Stored, carrier},
    types::af_array,
};

static LENT: ForkSafeMutex<BTreeSet<usize>> = ForkSafeMutex::new(BTreeSet::new());
/// Spares the lock in programs that take no pointers.
static ANY_LENT: AtomicBool = AtomicBool::new(false);

fn lent() -> ForkSafeGuard<'static, BTreeSet<usize>> {
    LENT.lock()
}

pub fn is_lent(handle: af_array) -> bool {
    ANY_LENT.load(Relaxed) && lent().contains(&handle.addr())
}

/// Starts a loan. The handle's array must be evaluated, and alone on its memory.
pub fn begin(handle: af_array) -> Result<()> {
    let stored = ARRAYS.with(handle, |entry| entry.stored.clone())?;
    let view = same_view(&stored, &whole_block(&stored)?)?;
    ARRAYS.with(handle, |entry| entry.stored = view)?;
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

/// Readies memory that several handles share for C's writes, which then reach them all, as in
/// ArrayFire. Expressions that are waiting for the old values keep them. `stored` is evaluated, and
/// is the caller's own clone of one such handle's array.
pub fn share(stored: &Stored) -> Result<()> {
    let storage = Storage::of(&stored.array);
    let (mut handles, mut is_exposed) = (0, false);
    ARRAYS.for_each(|entry| {
        if Storage::of(&entry.stored.array) == storage {
            handles += 1;
            is_exposed |= entry.is_exposed;
        }
    });
    if is_exposed {
        return Ok(());
    }
    let mut block = whole_block(stored)?;
    if raw::placement(&stored.array).users > handles + 1 {
        block = snapshot(&block)?;
    }
    ARRAYS.for_each(|entry| {
        if Storage::of(&entry.stored.array) == storage {
            entry.stored = same_view(&entry.stored, &block).expect("the blocks have one size");
            entry.is_exposed = true;
        }
    });
    Ok(())
}

/// All the memory behind an evaluated array, with nothing known or assumed of its values.
fn whole_block(stored: &Stored) -> Result<Array> {
    let storage = Storage::of(&stored.array).expect("the array is evaluated");
    // SAFETY: the array's own elements fill that much of the block.
    Ok(unsafe {
        storage.to_array([raw::placement(&stored.array).capacity], carrier(stored.dtype()))
    }?)
}

/// The elements of `block` that lie where those of `stored` lie in its own.
fn same_view(stored: &Stored, block: &Array) -> Result<Stored> {
    let view = &stored.array;
    Ok(stored.with(raw::strided(block, view.shape(), view.strides(), raw::placement(view).offset)?))
}

/// Puts `value` in the memory of `target`, which is all or part of a lent array, where C will see
/// it, if it can take that place. Returns whether it could.
pub fn write_through(target: &Array, value: &Stored) -> Result<bool> {
    let value = &value.array.cast(carrier(value.dtype()));
    let fits = target.has_order(Order::RowMajor)
        && (target.shape(), target.dtype()) == (value.shape(), value.dtype());
    let Some(storage) = Storage::of(target).filter(|_| fits) else { return Ok(false) };
    let start = raw::placement(target).offset * target.dtype().size();
    // SAFETY: no other array shows a lent one's memory, and its own values are only ever copied.
    unsafe { storage.write(start, &raw::to_bytes(value)?)? };
    Ok(true)
}
