//! The few words from each rank by which all learn whether a call can go ahead.

use std::ffi::c_int;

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

/// A vote that is being counted. Dropping it waits for the end.
pub(super) struct Ballot {
    /// The rank's own and the tally, in a box that MPI uses until the request has ended.
    votes: *mut [Vote; 2],
    request: ffi::MPI_Request,
}

impl Ballot {
    /// Starts the count. A rank that leaves cannot wait for it, and MPI matches such a call only with its like.
    pub(super) fn cast(own: Vote, ranks: &SimpleCommunicator) -> Self {
        const WORDS: c_int = (size_of::<Vote>() / size_of::<u64>()) as c_int;
        let votes = Box::into_raw(Box::new([own, Vote::default()]));
        // SAFETY: a vote is that many words, and the box is freed only after the request has ended.
        unsafe {
            let (own, mut request) = (votes.cast::<Vote>(), ffi::RSMPI_REQUEST_NULL);
            let (word, most, ranks) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_MAX, ranks.as_raw());
            ffi::MPI_Iallreduce(
                own.cast(),
                own.add(1).cast(),
                WORDS,
                word,
                most,
                ranks,
                &mut request,
            );
            Self { votes, request }
        }
    }

    /// Waits for the tally.
    pub(super) fn tally(&mut self) -> Vote {
        // SAFETY: the request is live or null, and once it has ended MPI is done with the box.
        unsafe {
            ffi::MPI_Wait(&mut self.request, ffi::RSMPI_STATUS_IGNORE);
            (*self.votes)[1]
        }
    }

    pub(super) fn has_ended(&mut self) -> bool {
        let mut has_ended = 0;
        // SAFETY: the request is live or null.
        unsafe { ffi::MPI_Test(&mut self.request, &mut has_ended, ffi::RSMPI_STATUS_IGNORE) };
        has_ended != 0
    }
}

impl Drop for Ballot {
    fn drop(&mut self) {
        self.tally();
        // SAFETY: it came from a box, and MPI is done with it.
        drop(unsafe { Box::from_raw(self.votes) });
    }
}
