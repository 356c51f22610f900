//! This rank's place in each world, and how it leaves without waiting for the others.
//!
//! They may be waiting for this rank on another world, or in the user's own MPI calls. So its last vote is cast
//! and set aside, and is waited for only when MPI ends. A world that is still held then is left too.

use std::{
    ffi::{c_int, c_void},
    ptr,
    sync::{Arc, Mutex, MutexGuard, Once, PoisonError},
    thread,
};

use mpi::{
    environment, ffi,
    topology::{Communicator, SimpleCommunicator},
    traits::AsRaw,
};

use super::vote::{Ballot, Vote};

/// The status with which a job ends after a panic, as a Rust program does.
const PANIC_STATUS: i32 = 101;

/// A world's hold on its communicator. Dropping it leaves the world.
pub(super) struct Membership(Arc<SimpleCommunicator>);

/// What must outlive a membership.
struct Member {
    /// It is dropped first, which waits for the other ranks.
    last_vote: Option<Ballot>,
    /// A rank that is known to have left. No one votes after that.
    leaver: Option<usize>,
    communicator: Arc<SimpleCommunicator>,
}

// SAFETY: MPI's handles belong to the process, and these are used only by threads that may call MPI.
unsafe impl Send for Member {}

fn members() -> MutexGuard<'static, Vec<Member>> {
    static MEMBERS: Mutex<Vec<Member>> = Mutex::new(Vec::new());
    MEMBERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Membership {
    /// Joins on a private copy of the user's communicator, so that no message of theirs is taken for ours.
    pub(super) fn new(ranks: &SimpleCommunicator) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(leave_when_mpi_ends);
        // MPI has only a few thousand communicators.
        members().retain_mut(|member| !member.is_over());
        #[expect(clippy::arc_with_non_send_sync, reason = "the list of members is shared")]
        let communicator = Arc::new(ranks.duplicate());
        // MPI's state is undefined after an error of its own, so one ends the job, and no status needs a test.
        // SAFETY: the communicator is live.
        unsafe { ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
        members().push(Member {
            last_vote: None,
            leaver: None,
            communicator: communicator.clone(),
        });
        Self(communicator)
    }

    pub(super) fn communicator(&self) -> &SimpleCommunicator {
        &self.0
    }

    /// The tally of all the ranks' votes, or else a rank that has left.
    pub(super) fn vote(&self, own: Vote) -> Result<Vote, usize> {
        self.member(|member| member.leaver).map_or(Ok(()), Err)?;
        let tally = Ballot::cast(own, &self.0).tally();
        let Some(leaver) = (tally.leaver as usize).checked_sub(1) else { return Ok(tally) };
        self.member(|member| member.leaver = Some(leaver));
        Err(leaver)
    }

    fn member<T>(&self, visit: impl FnOnce(&mut Member) -> T) -> T {
        let mut members = members();
        let member = members.iter_mut().find(|member| Arc::ptr_eq(&member.communicator, &self.0));
        visit(member.expect("a world cannot be used after MPI has ended"))
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        if environment::is_finalized() {
            // It can no longer be freed.
            std::mem::forget(self.0.clone());
        } else if thread::panicking() {
            self.0.abort(PANIC_STATUS);
        } else {
            self.member(Member::leave);
        }
    }
}

impl Member {
    fn leave(&mut self) {
        if self.leaver.is_none() {
            let rank = *self.leaver.insert(self.communicator.rank() as usize);
            let vote = Vote { leaver: rank as u64 + 1, ..Vote::default() };
            self.last_vote = Some(Ballot::cast(vote, &self.communicator));
        }
    }

    fn is_over(&mut self) -> bool {
        Arc::strong_count(&self.communicator) == 1
            && self.last_vote.as_mut().is_none_or(Ballot::has_ended)
    }
}

/// The first thing that `MPI_Finalize` does is to delete the attributes of `MPI_COMM_SELF`, so they serve as hooks.
fn leave_when_mpi_ends() {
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
        let mut members = members();
        members.iter_mut().for_each(Member::leave);
        members.clear();
        ffi::MPI_SUCCESS as c_int
    }

    let mut key = 0;
    // SAFETY: MPI is running, and neither callback uses the pointers that are left null.
    unsafe {
        ffi::MPI_Comm_create_keyval(Some(on_copy), Some(on_delete), &mut key, ptr::null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, ptr::null_mut());
    }
}
