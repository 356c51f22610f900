//! MPI's transfers of bytes, at any size. Its counts are 32-bit integers, so a long one goes in chunks.

use std::{
    ffi::{c_int, c_void},
    ops::Range,
};

use mpi::{
    ffi,
    topology::{Communicator, SimpleCommunicator},
    traits::{AsRaw, CommunicatorCollectives},
};

use crate::region::end_to_end;

const CHUNK_BYTES: usize = 1 << 30;

/// Bytes that MPI may use, on the host or on a GPU. Whoever makes one keeps them in place while it is used.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(super) start: *mut c_void,
    pub(super) bytes: usize,
}

impl Span {
    pub(super) fn part(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.bytes, "a part leaves its span");
        Self { start: self.start.wrapping_byte_add(range.start), bytes: range.len() }
    }

    fn chunks(self) -> impl Iterator<Item = Self> {
        windows(self.bytes).map(move |window| self.part(window))
    }

    fn count(self) -> c_int {
        self.bytes as c_int
    }
}

fn windows(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    (0..bytes).step_by(CHUNK_BYTES).map(move |start| start..bytes.min(start + CHUNK_BYTES))
}

#[derive(Clone, Copy)]
pub(crate) struct Wire<'a>(pub(super) &'a SimpleCommunicator);

impl Wire<'_> {
    /// Sends and receives all these at once. Messages between two ranks are matched in their order.
    pub(crate) fn exchange(
        self,
        sends: impl Iterator<Item = (usize, Span)>,
        receives: impl Iterator<Item = (usize, Span)>,
    ) {
        let (ranks, mut requests) = (self.0.as_raw(), Vec::new());
        // SAFETY: the spans stay in place until this returns, which is after all the requests have ended.
        unsafe {
            let (byte, mut request) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_REQUEST_NULL);
            for (peer, span) in receives {
                for to in span.chunks() {
                    ffi::MPI_Irecv(to.start, to.count(), byte, peer as _, 0, ranks, &mut request);
                    requests.push(request);
                }
            }
            for (peer, span) in sends {
                for from in span.chunks() {
                    let (start, count) = (from.start, from.count());
                    ffi::MPI_Isend(start, count, byte, peer as _, 0, ranks, &mut request);
                    requests.push(request);
                }
            }
            let count = requests.len() as c_int;
            ffi::MPI_Waitall(count, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE);
        }
    }

    /// Copies the root's span to the others'.
    pub(crate) fn broadcast(self, span: Span, root: usize) {
        for chunk in span.chunks() {
            let (start, count) = (chunk.start, chunk.count());
            // SAFETY: the span stays in place, and MPI only reads the root's.
            unsafe { ffi::MPI_Bcast(start, count, ffi::RSMPI_UINT8_T, root as _, self.0.as_raw()) };
        }
    }

    /// Fills `all` with each rank's `own`, end to end. `sizes` has their bytes.
    pub(crate) fn all_gather(self, own: Span, all: Span, sizes: &[usize]) {
        let (places, rank) = (end_to_end(sizes), self.0.rank() as usize);
        for window in windows(all.bytes) {
            let clamp = |at: usize| at.clamp(window.start, window.end);
            let parts = Vec::from_iter(places.iter().map(|it| clamp(it.start)..clamp(it.end)));
            let counts = Vec::from_iter(parts.iter().map(|part| part.len() as c_int));
            let starts = Vec::from_iter(parts.iter().map(|part| (part.start - window.start) as _));
            let sent = window.start.saturating_sub(places[rank].start).min(own.bytes);
            let (from, to) = (own.part(sent..sent + parts[rank].len()), all.part(window));
            // SAFETY: both spans stay in place, and each part lies inside the window.
            unsafe {
                ffi::MPI_Allgatherv(
                    from.start,
                    from.count(),
                    ffi::RSMPI_UINT8_T,
                    to.start,
                    counts.as_ptr(),
                    starts.as_ptr(),
                    ffi::RSMPI_UINT8_T,
                    self.0.as_raw(),
                )
            };
        }
    }

    pub(super) fn all_lengths(self, own: usize) -> Vec<usize> {
        let mut all = vec![0; self.0.size() as usize];
        self.0.all_gather_into(&own, &mut all[..]);
        all
    }

    pub(super) fn all_lists(self, own: &[u8]) -> Vec<Vec<u8>> {
        let sizes = self.all_lengths(own.len());
        let mut all = vec![0u8; sizes.iter().sum()];
        let from = Span { start: own.as_ptr().cast_mut().cast(), bytes: own.len() };
        self.all_gather(from, Span { start: all.as_mut_ptr().cast(), bytes: all.len() }, &sizes);
        end_to_end(&sizes).into_iter().map(|place| all[place].to_vec()).collect()
    }
}
