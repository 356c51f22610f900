//! Failures that depend on data, which wait for a read.
//!
//! A solver stores a [status](Failure) for each matrix, as one more output. Looking at that would make a GPU wait.
//! So each node instead lists the statuses of all the solvers that it was made from, and keeps the list once it
//! is evaluated. Reading the node reads them, and each is read at most once.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Node;
use crate::{
    device::Buffer,
    error::{Error, Result},
    kernel::Failure,
    layout::Shape,
    process::ForkSafeMutex,
};

/// A longer list becomes one group, so that joining two is cheap.
const MAX_LISTED: usize = 64;
/// A loop that never reads stops to look at its statuses when they hold about this much memory.
const MAX_BYTES: usize = 16 << 20;
/// What a status takes beside its values.
const OVERHEAD_BYTES: usize = 1 << 10;

/// What an error is to say about a status.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub op: &'static str,
    /// The axes over which the matrices lie, for the user.
    pub batch: Shape,
    /// Whether [`Failure::NotFinite`] is no error, so that NaN is passed on.
    pub accepts_nan: bool,
}

/// A set of statuses, oldest first. It is nearly always empty.
#[derive(Clone, Default)]
pub(crate) struct Statuses(Option<Arc<Vec<Arc<Status>>>>);

struct Status {
    /// That of its node, or of the oldest in a group.
    id: u64,
    bytes: usize,
    state: ForkSafeMutex<State>,
}

#[derive(Clone)]
enum State {
    Unread(Arc<Node>, Subject),
    Group(Statuses),
    Passed,
    Failed(Error),
}

impl Statuses {
    /// The one status whose values are those of `node`.
    pub(crate) fn of(node: Arc<Node>, subject: Subject) -> Self {
        let (id, bytes) = (node.id, node.bytes() + OVERHEAD_BYTES);
        Self::listing(vec![Status::new(id, bytes, State::Unread(node, subject))])
    }

    fn listing(list: Vec<Arc<Status>>) -> Self {
        Self((!list.is_empty()).then(|| Arc::new(list)))
    }

    fn list(&self) -> &[Arc<Status>] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(crate) fn union(self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (_, None) => self,
            (None, _) => other.clone(),
            (Some(ours), Some(theirs)) if Arc::ptr_eq(ours, theirs) => self,
            _ => self.merged(other),
        }
    }

    fn merged(&self, other: &Self) -> Self {
        let mut list = [self.list(), other.list()].concat();
        list.sort_by_key(|status| (status.id, Arc::as_ptr(status)));
        list.dedup_by_key(|status| Arc::as_ptr(status));
        list.retain(|status| !status.has_passed());
        let bytes =
            |list: &[Arc<Status>]| list.iter().map(|it| it.bytes).fold(0, usize::saturating_add);
        let mut counted = bytes(&list);
        if counted > MAX_BYTES {
            list = Self::listing(list).members();
            // Only the first failure is ever reported.
            if let Some(failed) = list.iter().position(|status| status.has_failed()) {
                list.truncate(failed + 1);
            }
            list.retain(|status| !status.has_passed());
            // Those that are left are lazy, as all are while a program is recorded. If they counted in full, each
            // later join would look through them all again.
            counted = bytes(&list).min(MAX_BYTES / 2);
        }
        if list.len() <= MAX_LISTED {
            return Self::listing(list);
        }
        Self::listing(vec![Status::new(list[0].id, counted, State::Group(Self::listing(list)))])
    }

    /// Those that are unread or have failed, with the groups opened.
    fn members(&self) -> Vec<Arc<Status>> {
        let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
        let mut unvisited = self.list().to_vec();
        while let Some(status) = unvisited.pop() {
            match status.state() {
                State::Passed => {}
                _ if !seen.insert(Arc::as_ptr(&status)) => {}
                State::Group(group) => unvisited.extend_from_slice(group.list()),
                State::Unread(..) | State::Failed(_) => members.push(status),
            }
        }
        members.sort_by_key(|status| status.id);
        members
    }

    /// The unread ones whose nodes have an id from `first_id` on, and a set of the others.
    pub(crate) fn split_at(&self, first_id: u64) -> (Vec<(Arc<Node>, Subject)>, Self) {
        let (mut later, mut others) = (Vec::new(), Vec::new());
        for status in self.members() {
            match status.state() {
                State::Unread(node, subject) if node.id >= first_id => later.push((node, subject)),
                _ => others.push(status),
            }
        }
        (later, Self::listing(others))
    }

    /// The oldest failure. The nodes of all the unread statuses must have been evaluated.
    pub(crate) fn check(&self) -> Result<()> {
        for status in self.members() {
            status.read()?;
            if let State::Failed(error) = status.state() {
                return Err(error);
            }
        }
        self.list().iter().for_each(|status| status.set(State::Passed));
        Ok(())
    }

    /// Gives up the nodes that nothing else holds through a status, so that dropping them need not recurse.
    pub(super) fn release(self, take: &mut impl FnMut(Arc<Node>)) {
        let list = self.0.and_then(Arc::into_inner).unwrap_or_default();
        for mut status in list.into_iter().filter_map(Arc::into_inner) {
            match std::mem::replace(status.state.get_mut(), State::Passed) {
                State::Unread(node, _) => take(node),
                State::Group(group) => group.release(take),
                State::Passed | State::Failed(_) => {}
            }
        }
    }
}

impl Status {
    fn new(id: u64, bytes: usize, state: State) -> Arc<Self> {
        Arc::new(Self { id, bytes, state: ForkSafeMutex::new(state) })
    }

    /// A copy, so that the lock is never held with another.
    fn state(&self) -> State {
        self.state.lock().clone()
    }

    fn set(&self, state: State) {
        let old = std::mem::replace(&mut *self.state.lock(), state);
        drop(old);
    }

    fn has_passed(&self) -> bool {
        matches!(*self.state.lock(), State::Passed)
    }

    /// Reads it if that can be done. A fault of the device is left for the user's own read to meet.
    fn has_failed(&self) -> bool {
        self.read().is_ok() && matches!(*self.state.lock(), State::Failed(_))
    }

    /// Does nothing while its node is lazy.
    fn read(&self) -> Result<()> {
        if let State::Unread(node, subject) = self.state()
            && let Some(buffer) = node.buffer()
        {
            self.set(subject.first_failure(&buffer)?.map_or(State::Passed, State::Failed));
        }
        Ok(())
    }
}

impl Subject {
    fn first_failure(&self, statuses: &Buffer) -> Result<Option<Error>> {
        let (mut found, mut start) = (None, 0);
        statuses.read_pieces(0..statuses.bytes(), |piece| {
            // The first test has no branch, and nearly always settles it.
            if found.is_none() && piece.iter().fold(0, |bits, status| bits | status) != 0 {
                let failures = piece.iter().map(|&status| Failure::of_status(status));
                let counts =
                    |&failure: &Failure| !self.accepts_nan || failure != Failure::NotFinite;
                found = (start..).zip(failures).find_map(|(at, it)| Some((at, it.filter(counts)?)));
            }
            start += piece.len();
            Ok::<_, Error>(())
        })?;
        Ok(found.map(|(position, failure)| self.error(position, failure)))
    }

    fn error(&self, mut position: usize, failure: Failure) -> Error {
        let mut matrix = self.batch.to_vec();
        for len in matrix.iter_mut().rev() {
            (*len, position) = (position % *len, position / *len);
        }
        let reason = match failure {
            Failure::Singular => "is singular",
            Failure::Indefinite => "is not positive definite",
            Failure::NotFinite => "has an entry that is not finite",
            Failure::Unconverged => "did not converge",
        };
        Error::Linalg { op: self.op, matrix, reason }
    }
}
