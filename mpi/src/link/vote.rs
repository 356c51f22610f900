//! The few words from each rank by which all learn whether a call can go ahead.

use std::{ffi::c_int, ptr};

use mpi::{ffi, topology::SimpleCommunicator, traits::AsRaw};

/// One rank's vote, or the tally, in which each field is the greatest of all the ranks'.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Vote {
    /// A hash of the call and its arguments.
    pub hash: u64,
    /// Its complement. In a tally this gives the least hash.
    pub complement: u64,
    /// 1 if the rank has failed.
    pub has_failed: u64,
    /// 1 if it has work left after the transfer, which may still fail.
    pub is_staged: u64,
    /// One more than the rank, if it is leaving.
    pub leaver: u64,
}

/// A vote that is being counted. It must not move or be dropped until it has ended.
pub(super) struct Ballot {
    own: Vote,
    tally: Vote,
    request: ffi::MPI_Request,
}

impl Ballot {
    pub(super) fn new(own: Vote) -> Self {
        // SAFETY: it is a constant.
        Self { own, tally: Vote::default(), request: unsafe { ffi::RSMPI_REQUEST_NULL } }
    }

    /// Starts the count. A rank that leaves cannot wait for it, and MPI matches such a call only with its like.
    ///
    /// # Safety
    /// The ballot stays where it is until [`wait`](Self::wait) returns, or [`has_ended`](Self::has_ended) is true.
    pub(super) unsafe fn cast(&mut self, ranks: &SimpleCommunicator) {
        const WORDS: c_int = (size_of::<Vote>() / size_of::<u64>()) as c_int;
        // SAFETY: a vote is that many words, and the caller keeps both in place.
        unsafe {
            ffi::MPI_Iallreduce(
                ptr::from_ref(&self.own).cast(),
                ptr::from_mut(&mut self.tally).cast(),
                WORDS,
                ffi::RSMPI_UINT64_T,
                ffi::RSMPI_MAX,
                ranks.as_raw(),
                &mut self.request,
            )
        };
    }

    pub(super) fn wait(&mut self) -> Vote {
        // SAFETY: the request is live or null.
        unsafe { ffi::MPI_Wait(&mut self.request, ffi::RSMPI_STATUS_IGNORE) };
        self.tally
    }

    pub(super) fn has_ended(&mut self) -> bool {
        let mut has_ended = 0;
        // SAFETY: the request is live or null.
        unsafe { ffi::MPI_Test(&mut self.request, &mut has_ended, ffi::RSMPI_STATUS_IGNORE) };
        has_ended != 0
    }
}
