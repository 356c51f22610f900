//! The handles that may still [owe](super::due) work, and the two moments at which that is done:
//! `af_sync`, and the end of the last handle. Entries join and leave the table through here.

use std::{collections::BTreeSet, mem, ptr};

use arrayfuse::{Array, Device, raw::ForkSafeMutex};

use super::{
    due::{self, Due},
    entry::{ARRAYS, Entry},
    failure::Result,
    types::af_array,
    work::{MAX_DISCARDED_BYTES, MAX_HELD_BYTES, Work, storage_bytes},
};

struct Pending {
    handles: BTreeSet<usize>,
    /// Arrays discarded by a thread that may be ending the process. The next `af_sync`, or the next
    /// call that runs up a debt, does their work, so they cannot pile up.
    orphans: Vec<(Array, Work)>,
}

/// It is locked before [`ARRAYS`], never after.
static PENDING: ForkSafeMutex<Pending> =
    ForkSafeMutex::new(Pending { handles: BTreeSet::new(), orphans: Vec::new() });

/// Gives the entry a handle.
pub fn insert(entry: Entry) -> af_array {
    let owes = entry.owes();
    let handle = ARRAYS.insert(entry);
    if owes {
        watch(handle);
    }
    handle
}

/// Gives the handle another entry, and discards its old one.
pub fn replace(handle: af_array, entry: Entry) -> Result<()> {
    let owes = entry.owes();
    discard(handle, ARRAYS.replace(handle, entry)?);
    if owes {
        watch(handle);
    }
    Ok(())
}

/// Ends the handle, and discards its entry.
pub fn remove(handle: af_array) -> Result<()> {
    ARRAYS.remove(handle).map(|entry| discard(handle, entry))
}

/// Does all the work that is owed on the device.
pub fn finish(device: &Device) {
    let mut debts: Vec<(Array, Due)> = Vec::new();
    let orphans = visit_handles(|entry| {
        let (array, Some(due)) = (&entry.stored.array, &entry.due) else { return };
        match due.owed() {
            Some(work) if work.is_done(array) => _ = due.pay(),
            Some(_) if array.device() == *device => debts.push((array.clone(), due.clone())),
            _ => {}
        }
    });
    perform_discarded(orphans);
    if debts.is_empty() {
        return;
    }
    // Together they share kernels. If one fails, the loop still computes the others.
    let arrays = debts.iter().map(|(array, _)| array);
    let _ = arrayfuse::eval(&Vec::from_iter(
        arrays.filter(|array| storage_bytes(array) <= MAX_HELD_BYTES),
    ));
    // A debt is paid only after its work, so that another thread's `af_sync` waits for it too.
    for (array, due) in debts {
        due.owed().inspect(|work| work.perform(&array, MAX_HELD_BYTES));
        due.pay();
    }
}

/// Shows `visit` each pending handle's entry, and forgets those that owe nothing. Takes the orphans.
fn visit_handles(mut visit: impl FnMut(&Entry)) -> Vec<(Array, Work)> {
    let mut pending = PENDING.lock();
    pending.handles.retain(|&handle| {
        let still_owes = ARRAYS.with(ptr::without_provenance_mut(handle), |entry| {
            visit(entry);
            entry.owes()
        });
        still_owes.unwrap_or(false)
    });
    mem::take(&mut pending.orphans)
}

fn watch(handle: af_array) {
    let mut pending = PENDING.lock();
    pending.handles.insert(handle.addr());
    if !pending.orphans.is_empty() && due::is_running() {
        let orphans = mem::take(&mut pending.orphans);
        drop(pending);
        perform_discarded(orphans);
    }
}

fn discard(handle: af_array, Entry { stored, due, .. }: Entry) {
    let Some(due) = due else { return };
    PENDING.lock().handles.remove(&handle.addr());
    let Some(work) = due.into_owed().filter(|work| !work.is_done(&stored.array)) else { return };
    if due::is_running() {
        perform_discarded([(stored.array, work)]);
    } else {
        PENDING.lock().orphans.push((stored.array, work));
    }
}

fn perform_discarded(arrays: impl IntoIterator<Item = (Array, Work)>) {
    for (array, work) in arrays {
        work.perform(&array, MAX_DISCARDED_BYTES);
    }
}
