//! Arrays whose memory C may write to at any time.
//!
//! Only one handle is on such memory, or one family: whatever else uses the value gets a copy, made
//! at once. So a write reaches no copy and no waiting expression, and nothing that was worked out
//! about the old values is applied to the new.

use arrayfuse::{
    Array, Order,
    raw::{self, Storage},
};

use super::{
    entry::{ARRAYS, Entry, Loan},
    failure::Result,
    stored::{Stored, carrier},
    types::af_array,
};

/// Lends the memory of `stored`, which is evaluated and which nothing else uses, as the handle's.
pub fn begin(handle: af_array, stored: &Stored) -> Result<()> {
    let view = same_view(stored, &whole_block(stored)?)?;
    ARRAYS.with(handle, |entry| (entry.stored, entry.loan) = (view, Some(Loan::Sole)))
}

/// Ends the loan of the handle's memory, if there is one. `own` is a clone of its entry.
pub fn end(handle: af_array, own: &Entry) -> Result<()> {
    if own.loan == Some(Loan::Shared) {
        for_each_kin(own, |entry| entry.loan = None);
    }
    ARRAYS.with(handle, |entry| entry.loan = None)
}

/// A dense copy of `array`, made now, in memory of its own.
pub fn snapshot(array: &Array) -> Result<Array> {
    let mut copy = array.clone();
    raw::lock(&mut copy)?;
    Ok(copy)
}

/// Lends the memory of a whole family, so that C's writes reach all of its handles, as in ArrayFire.
/// If anything else uses that memory, the family moves to a copy. `own` is the caller's clone of one
/// member's entry, which is evaluated and not lent.
pub fn share(own: &Entry) -> Result<()> {
    let mut members = 0;
    for_each_kin(own, |_| members += 1);
    let mut block = whole_block(&own.stored)?;
    if raw::placement(&own.stored.array).users > members + 1 {
        block = snapshot(&block)?;
    }
    for_each_kin(own, |entry| {
        entry.stored = same_view(&entry.stored, &block).expect("the blocks have one size");
        entry.loan = Some(Loan::Shared);
    });
    Ok(())
}

fn for_each_kin(own: &Entry, mut visit: impl FnMut(&mut Entry)) {
    ARRAYS.for_each(|entry| {
        if own.is_kin(entry) {
            visit(entry);
        }
    });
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
    // SAFETY: only the handles of its loan show a lent array's memory, and their values are only
    // ever copied.
    unsafe { storage.write(start, &raw::to_bytes(value)?)? };
    Ok(true)
}
