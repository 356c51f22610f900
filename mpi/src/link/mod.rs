//! The connection between the ranks. Only this module calls MPI.

mod agreement;
mod host;
mod membership;
mod runtime;
mod staging;
mod vote;
mod wire;

use std::cell::RefCell;

pub(crate) use agreement::Call;
use arrayfuse::Device;
use membership::Membership;
use mpi::topology::{Communicator, SimpleCommunicator};
pub(crate) use runtime::with_mpi;
use staging::Staging;
pub(crate) use wire::Wire;

pub(crate) struct Link {
    pub rank: usize,
    pub size: usize,
    pub device: Device,
    membership: Membership,
    staging: RefCell<Staging>,
}

impl Link {
    pub(crate) fn new(ranks: &SimpleCommunicator) -> Self {
        let membership = Membership::new(ranks);
        Self {
            rank: ranks.rank() as usize,
            size: ranks.size() as usize,
            device: host::share(membership.communicator()),
            membership,
            staging: RefCell::new(Staging::new(runtime::is_cuda_aware())),
        }
    }

    pub(crate) fn is_cuda_aware(&self) -> bool {
        self.staging.borrow().is_on_device
    }

    fn wire(&self) -> Wire<'_> {
        Wire(self.membership.communicator())
    }
}
