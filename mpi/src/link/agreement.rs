//! How a collective call succeeds on every rank or on none.
//!
//! No array moves until the ranks have *agreed*: each has done all that can fail, and all have made the same
//! call. That takes one reduction of a few words. Only if it shows a fault do they go on to tell each other which.

use arrayfuse::Array;
use xxhash_rust::xxh3::xxh3_64;

use super::{Link, Wire, vote::Vote, wire::Span};
use crate::error::{Error, Local, Result};

/// One collective call in progress.
pub(crate) struct Call<'a> {
    pub link: &'a Link,
    op: &'static str,
    /// The arguments that must be the same on all ranks, in words that follow the name.
    terms: String,
}

impl<'a> Call<'a> {
    pub(crate) fn new(link: &'a Link, op: &'static str, terms: String) -> Self {
        Self { link, op, terms }
    }

    /// Does some of this rank's work. It communicates only if that fails, and is then heard at the others' next
    /// agreement. So the call must have one still to come.
    pub(crate) fn prepare<T>(&self, work: impl FnOnce() -> Local<T>) -> Result<T> {
        work().or_else(|cause| self.agree(Err(cause)))
    }

    /// This rank's outcome, if every rank has made the same call and none has failed.
    pub(crate) fn agree<T>(&self, outcome: Local<T>) -> Result<T> {
        self.poll(outcome, false).map(|(value, _)| value)
    }

    /// Agrees, and then gives each rank's list to all.
    pub(crate) fn share(&self, own: Local<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        Ok(self.link.wire().all_lists(&self.agree(own)?))
    }

    /// Agrees, and then gives each rank's number to all.
    pub(crate) fn share_length(&self, own: usize) -> Result<Vec<usize>> {
        self.agree(Ok(())).map(|()| self.link.wire().all_lengths(own))
    }

    /// Moves arrays of the dtype and device of `like`. `transfer` gets the bytes of each of `outgoing`, and room
    /// for an array of each of the `incoming` shapes, which it must fill. Those arrays are the result.
    pub(crate) fn carry(
        &self,
        like: &Array,
        outgoing: &[Array],
        incoming: &[Vec<usize>],
        transfer: impl FnOnce(Wire<'_>, &[Span], &[Span]),
    ) -> Result<Vec<Array>> {
        let mut staging = self.link.staging.borrow_mut();
        let cargo = staging.load(like, outgoing, incoming).map_err(Into::into);
        let (cargo, is_any_staged) = self.poll(cargo, like.device().is_cuda())?;
        transfer(self.link.wire(), &cargo.outgoing, &cargo.incoming);
        // SAFETY: the transfer has filled each room with another rank's elements of this dtype.
        let arrived = unsafe { cargo.unload(incoming, like.dtype()) };
        if is_any_staged { self.agree(arrived.map_err(Into::into)) } else { Ok(arrived?) }
    }

    /// As [`agree`](Self::agree). It also says whether any rank `is_staged`.
    fn poll<T>(&self, outcome: Local<T>, is_staged: bool) -> Result<(T, bool)> {
        let Self { link, op, .. } = *self;
        let call = format!("{op} {}", self.terms);
        let hash = xxh3_64(call.as_bytes());
        let (has_failed, is_staged) = (outcome.is_err().into(), is_staged.into());
        let own = Vote { hash, complement: !hash, has_failed, is_staged, leaver: 0 };
        let tally = link.membership.vote(own).map_err(|rank| Error::Left { op, rank })?;
        match outcome {
            _ if tally.has_failed == 1 => Err(self.first_failure(outcome.err())),
            Ok(value) if tally.hash == !tally.complement => Ok((value, tally.is_staged == 1)),
            _ => Err(mismatch(self.hear(&call))),
        }
    }

    fn first_failure(&self, own: Option<Box<dyn std::error::Error>>) -> Error {
        let report = own.map(|cause| format!("{}\n{cause}", self.op)).unwrap_or_default();
        let failure = |(rank, report): (usize, &String)| {
            let (op, cause) = report.split_once('\n')?;
            Some(Error::Failed { op: op.into(), rank, cause: cause.into() })
        };
        self.hear(&report).iter().enumerate().find_map(failure).expect("the tally shows a failure")
    }

    fn hear(&self, own: &str) -> Vec<String> {
        let reports = self.link.wire().all_lists(own.as_bytes());
        reports.iter().map(|report| String::from_utf8_lossy(report).into()).collect()
    }
}

/// Blames a rank that differs from the most.
fn mismatch(calls: Vec<String>) -> Error {
    let count = |&rank: &usize| calls.iter().filter(|&call| *call == calls[rank]).count();
    let usual_rank = (0..calls.len()).rev().max_by_key(count).expect("a world has a rank");
    let usual_call = calls[usual_rank].clone();
    let rank = calls.iter().position(|call| *call != usual_call).expect("two hashes differ");
    Error::Mismatch { rank, call: calls[rank].clone(), usual_rank, usual_call }
}
