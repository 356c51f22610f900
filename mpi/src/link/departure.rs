//! Telling the other ranks that this one has left, without waiting for them.
//!
//! They may be waiting for this rank on another world, or in the user's own MPI calls. So the last vote is cast
//! and set aside, and is waited for only when MPI ends.

use std::{
    ffi::{c_int, c_void},
    ptr,
    sync::{Mutex, MutexGuard, Once, PoisonError},
};

use mpi::{
    ffi,
    topology::{Communicator, SimpleCommunicator},
};

use super::vote::{Ballot, Vote};

struct Departure {
    ballot: Box<Ballot>,
    _communicator: SimpleCommunicator,
}

// SAFETY: MPI's handles belong to the process, and these are used only by threads that may call MPI.
unsafe impl Send for Departure {}

fn waiting() -> MutexGuard<'static, Vec<Departure>> {
    static WAITING: Mutex<Vec<Departure>> = Mutex::new(Vec::new());
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn announce(communicator: SimpleCommunicator) {
    static HOOK: Once = Once::new();
    HOOK.call_once(wait_when_mpi_ends);
    let leaver = communicator.rank() as u64 + 1;
    let mut ballot = Box::new(Ballot::new(Vote { leaver, ..Vote::default() }));
    // SAFETY: it is in a box, which is kept until it has ended.
    unsafe { ballot.cast(&communicator) };
    waiting().push(Departure { ballot, _communicator: communicator });
}

/// Frees the communicators of the worlds whose other ranks have answered. MPI has only a few thousand.
pub(super) fn forget_finished() {
    waiting().retain_mut(|departure| !departure.ballot.has_ended());
}

/// The first thing that `MPI_Finalize` does is to delete the attributes of `MPI_COMM_SELF`, so they serve as hooks.
fn wait_when_mpi_ends() {
    type Pointer = *mut c_void;

    unsafe extern "C" fn on_copy(
        _: ffi::MPI_Comm,
        _: c_int,
        _: Pointer,
        _: Pointer,
        _: Pointer,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a place for the answer.
        unsafe { is_copied.write(0) };
        ffi::MPI_SUCCESS as c_int
    }

    extern "C" fn on_delete(_: ffi::MPI_Comm, _: c_int, _: Pointer, _: Pointer) -> c_int {
        for mut departure in waiting().drain(..) {
            departure.ballot.wait();
        }
        ffi::MPI_SUCCESS as c_int
    }

    let mut key = 0;
    // SAFETY: MPI is running, and neither callback uses the pointers that are left null.
    unsafe {
        ffi::MPI_Comm_create_keyval(Some(on_copy), Some(on_delete), &mut key, ptr::null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, ptr::null_mut());
    }
}
