//! Starting and ending MPI, and asking what it can do.

use std::{
    ffi::{c_int, c_void},
    mem, process, ptr,
};

use mpi::{Threading, environment, ffi};

use crate::error::{Error, Result};

/// Runs `connect` with MPI running. If that has to be started, it ends when the process does.
pub(crate) fn with_mpi<T>(connect: impl FnOnce() -> T) -> Result<T> {
    if environment::is_finalized() {
        return Err(Error::Init { reason: "it has ended, and cannot start twice" });
    }
    // The library's own threads never call MPI, which is what "funneled" promises.
    if let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) {
        mem::forget(universe);
        let connection = connect();
        // Exit handlers run from the last to the first. So MPI ends before the GPU's driver, which it may use.
        end_at_exit();
        return Ok(connection);
    }
    let mut is_first_thread = 0;
    // SAFETY: MPI is running, and any thread may ask this.
    unsafe { ffi::MPI_Is_thread_main(&mut is_first_thread) };
    if is_first_thread == 0 && environment::threading_support() < Threading::Multiple {
        return Err(Error::Init { reason: "another thread has started it; make the World there" });
    }
    Ok(connect())
}

/// To end MPI is to wait for all the ranks. So that comes after `main` has printed its error, and not at all if it has
/// failed: the launcher then ends the job, whatever the other ranks are waiting for.
fn end_at_exit() {
    unsafe extern "C" {
        /// glibc's `atexit`, whose handler is given the status.
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    extern "C" fn end(status: c_int, starter: *mut c_void) {
        // A forked child inherits the handler, but is no rank.
        if status == 0 && starter.addr() == process::id() as usize && !environment::is_finalized() {
            // SAFETY: MPI is running.
            unsafe { ffi::MPI_Finalize() };
        }
    }

    // SAFETY: the handler uses its argument only as a number.
    unsafe { on_exit(end, ptr::without_provenance_mut(process::id() as usize)) };
}

/// Whether MPI says that it takes pointers to a GPU's memory. The question is an extension that some lack.
pub(super) fn is_cuda_aware() -> bool {
    type Query = unsafe extern "C" fn() -> c_int;
    // SAFETY: the name is terminated, and a function of that name has this signature in every MPI that has one.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"MPIX_Query_cuda_support".as_ptr());
        mem::transmute::<*mut c_void, Option<Query>>(symbol).is_some_and(|query| query() == 1)
    }
}
