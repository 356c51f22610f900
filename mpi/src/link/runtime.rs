//! Starting and ending MPI, and asking what it can do.

use std::{
    cell::RefCell,
    ffi::{c_int, c_void},
    mem,
    rc::{Rc, Weak},
};

use mpi::{
    Threading,
    environment::{self, Universe},
    ffi,
};

use crate::error::{Error, Result};

thread_local!(static STARTED: RefCell<Weak<Universe>> = const { RefCell::new(Weak::new()) });

/// Starts MPI unless it is running. If this crate started it, it ends when the last holder of the result drops that.
pub(crate) fn start() -> Result<Option<Rc<Universe>>> {
    if environment::is_finalized() {
        let reason =
            "it has ended, and cannot start twice; keep the first World until you are done";
        return Err(Error::Init { reason });
    }
    // The library's own threads never call MPI, which is what "funneled" promises.
    if let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) {
        let universe = Rc::new(universe);
        STARTED.set(Rc::downgrade(&universe));
        return Ok(Some(universe));
    }
    let mut is_first_thread = 0;
    // SAFETY: MPI is running, and any thread may ask this.
    unsafe { ffi::MPI_Is_thread_main(&mut is_first_thread) };
    if is_first_thread == 0 && environment::threading_support() < Threading::Multiple {
        return Err(Error::Init { reason: "another thread has started it; make the World there" });
    }
    Ok(running())
}

/// MPI, if this crate started it on this thread.
pub(super) fn running() -> Option<Rc<Universe>> {
    STARTED.with_borrow(Weak::upgrade)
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
