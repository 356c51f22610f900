//! Summing the shares that one node's users send back to it.

use std::sync::Arc;

use super::{sparse::Gathered, unview};
use crate::{array::Array, error::Result, graph::is_sliver, layout::Layout, trace::Trace};

/// The most slivers that wait for a larger share.
const MAX_WAITING: usize = 64;

/// One user's part of a node's cotangent.
#[derive(Clone)]
pub(super) enum Share<A = Array> {
    /// The cotangent of a view with this layout.
    Viewed(Layout, A),
    Gathered(Gathered<A>),
}

/// A node's cotangent, as far as it is known.
pub(super) struct Total {
    pub trace: Arc<Trace>,
    pub shares: Shares,
}

/// What a total has been sent. An `A` is an array, or stands for one.
pub(super) struct Shares<A = Array> {
    /// Of a half type, it may have been widened.
    pub sum: Option<A>,
    /// Slivers that came first. A whole share takes them in place, but could be added to their sum
    /// only by a pass over both.
    waiting: Vec<Share<A>>,
}

impl<A> Shares<A> {
    pub(super) fn is_empty(&self) -> bool {
        self.sum.is_none() && self.waiting.is_empty()
    }

    pub(super) fn map<B>(&self, mut convert: impl FnMut(&A) -> B) -> Shares<B> {
        let sum = self.sum.as_ref().map(&mut convert);
        let waiting = self.waiting.iter().map(|share| match share {
            Share::Viewed(view, cotangent) => Share::Viewed(*view, convert(cotangent)),
            Share::Gathered(gathered) => Share::Gathered(gathered.map(&mut convert)),
        });
        Shares { sum, waiting: waiting.collect() }
    }
}

impl Total {
    pub(super) fn new(trace: &Arc<Trace>) -> Self {
        Self { trace: trace.clone(), shares: Shares { sum: None, waiting: Vec::new() } }
    }

    pub(super) fn add(&mut self, share: Share) -> Result<()> {
        let is_small = match &share {
            Share::Viewed(view, _) => is_sliver(view.len(), self.trace.layout.len()),
            Share::Gathered(_) => true,
        };
        if is_small && self.shares.sum.is_none() && self.shares.waiting.len() < MAX_WAITING {
            self.shares.waiting.push(share);
            return Ok(());
        }
        self.add_now(share)?;
        self.add_waiting()
    }

    /// The trace and its cotangent. At least one share must have been added.
    pub(super) fn finish(mut self) -> Result<(Arc<Trace>, Array)> {
        self.add_waiting()?;
        let sum =
            self.shares.sum.expect("a total is made for a share").into_dtype(self.trace.dtype);
        Ok((self.trace, sum))
    }

    fn add_waiting(&mut self) -> Result<()> {
        std::mem::take(&mut self.shares.waiting)
            .into_iter()
            .try_for_each(|share| self.add_now(share))
    }

    fn add_now(&mut self, share: Share) -> Result<()> {
        let (sum, dense) = (self.shares.sum.take(), &self.trace.layout);
        self.shares.sum = Some(match share {
            Share::Viewed(view, cotangent) => unview::accumulate(sum, cotangent, &view, dense),
            Share::Gathered(gathered) => gathered.accumulate(sum, dense),
        }?);
        Ok(())
    }
}
