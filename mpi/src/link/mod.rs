//! The connection between the ranks. Only this module calls MPI.

mod agreement;
mod departure;
mod host;
mod runtime;
mod staging;
mod vote;
mod wire;

use std::{
    cell::{Cell, RefCell},
    mem::ManuallyDrop,
    rc::Rc,
    thread,
};

pub(crate) use agreement::Call;
use arrayfuse::Device;
use mpi::{
    environment::Universe,
    ffi,
    topology::{Communicator, SimpleCommunicator},
    traits::AsRaw,
};
pub(crate) use runtime::start;
pub(crate) use wire::Wire;

/// The status with which a job ends after a panic, as a Rust program does.
const PANIC_STATUS: i32 = 101;

pub(crate) struct Link {
    pub rank: usize,
    pub size: usize,
    pub device: Device,
    /// A private copy of the user's, so that no message of theirs is taken for ours.
    communicator: ManuallyDrop<SimpleCommunicator>,
    /// A rank that is known to have left.
    leaver: Cell<Option<usize>>,
    staging: RefCell<staging::Staging>,
    /// Keeps MPI running, if this crate started it. It is dropped last.
    _universe: Option<Rc<Universe>>,
}

impl Link {
    pub(crate) fn new(ranks: &SimpleCommunicator) -> Self {
        departure::forget_finished();
        let communicator = ranks.duplicate();
        // MPI's state is undefined after an error of its own, so one ends the job, and no status needs a test.
        // SAFETY: the communicator is live.
        unsafe { ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
        Self {
            rank: communicator.rank() as usize,
            size: communicator.size() as usize,
            device: host::share(&communicator),
            communicator: ManuallyDrop::new(communicator),
            leaver: Cell::new(None),
            staging: RefCell::new(staging::Staging::new(runtime::is_cuda_aware())),
            _universe: runtime::running(),
        }
    }

    pub(crate) fn is_cuda_aware(&self) -> bool {
        self.staging.borrow().is_on_device
    }

    fn wire(&self) -> Wire<'_> {
        Wire(&self.communicator)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if thread::panicking() {
            self.communicator.abort(PANIC_STATUS);
        }
        // SAFETY: the field is not used again.
        let communicator = unsafe { ManuallyDrop::take(&mut self.communicator) };
        if self.leaver.get().is_none() {
            departure::announce(communicator);
        }
    }
}
