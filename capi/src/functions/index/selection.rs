//! From C's sequences and indexers to the positions that they select.

use arrayfuse::SliceItem;

use crate::{
    abi::param::{Param, read_list},
    functions::prelude::*,
    rules::indices::mirrored,
};

/// What was given for one dim.
enum Indexer {
    Sequence(af_seq),
    Positions(Array),
}

/// One to four indexers, for the leading dims.
pub struct Indexers(Vec<Indexer>);

impl Indexers {
    fn new(indexers: Vec<Indexer>) -> Result<Self> {
        ensure!(!indexers.is_empty(), AF_ERR_ARG, "at least one dim must be indexed");
        Ok(Self(indexers))
    }

    /// Whether they address the elements of `dims` as if those were one column.
    pub(super) fn are_flat(&self, dims: Dims) -> bool {
        self.0.len() == 1 && dims.ndims() != 1
    }

    pub(super) fn are_sequences(&self) -> bool {
        self.0.iter().all(|indexer| matches!(indexer, Indexer::Sequence(_)))
    }

    /// Dims that were left out are taken at 0 among sequences, but whole beside an array.
    pub(super) fn resolve(&self, dims: Dims) -> Result<Selection> {
        let rest = match self.are_sequences() {
            true => af_seq { begin: 0.0, end: 0.0, step: 1.0 },
            false => af_span,
        };
        let along = |dim: Dim| {
            match self.0.get(dim.0).unwrap_or(&Indexer::Sequence(rest)) {
                Indexer::Sequence(seq) => Run::of(*seq, dims[dim]).map(Along::Run),
                Indexer::Positions(indices) => mirrored(indices, dims[dim]).map(Along::Positions),
            }
            .map_err(|failure| failure.about(&format!("dim {}", dim.0)))
        };
        let [d0, d1, d2, d3] = Dim::ALL.map(along);
        Ok(Selection([d0?, d1?, d2?, d3?]))
    }
}

impl Param<c_uint> for Indexers {
    type C = *const af_seq;

    unsafe fn accept(seqs: *const af_seq, count: c_uint) -> Result<Self> {
        // SAFETY: the caller vouches for `count` sequences.
        Self::new(
            unsafe { read_list(seqs, count.into(), RANK) }?
                .into_iter()
                .map(Indexer::Sequence)
                .collect(),
        )
    }
}

impl Param<dim_t> for Indexers {
    type C = *const af_index_t;

    unsafe fn accept(indexers: *const af_index_t, count: dim_t) -> Result<Self> {
        let read = |indexer: af_index_t| match indexer.isSeq {
            // SAFETY: the flag says which member is set.
            true => Ok(Indexer::Sequence(unsafe { indexer.idx.seq })),
            // SAFETY: as above.
            false => Held::new(unsafe { indexer.idx.arr })?.operand().map(Indexer::Positions),
        };
        // SAFETY: the caller vouches for `count` indexers.
        Self::new(
            unsafe { read_list(indexers, count, RANK) }?
                .into_iter()
                .map(read)
                .collect::<Result<_>>()?,
        )
    }
}

/// Evenly spaced positions, all inside their axis.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Run {
    first: isize,
    step: isize,
    len: usize,
}

impl Run {
    pub(super) fn whole(len: usize) -> Self {
        Self { first: 0, step: 1, len }
    }

    fn of(seq: af_seq, axis_len: usize) -> Result<Self> {
        if seq == af_span {
            return Ok(Self::whole(axis_len));
        }
        let af_seq { begin, end, step } = seq;
        let limit = axis_len as f64;
        let [from, to] =
            [begin, end].map(|bound| if bound.is_sign_negative() { limit + bound } else { bound });
        let refuse = |code, why: &str| -> Result<Self> {
            fail!(
                code,
                "the sequence from {begin} to {end} by {step} {why}, in a length of {axis_len}"
            )
        };
        let steps = (to - from) / step;
        match (from >= 0.0 && to >= 0.0, step.abs() >= 1.0, steps >= 0.0, from.max(to) < limit) {
            (false, ..) => refuse(AF_ERR_ARG, "reaches before the start"),
            (_, false, ..) => refuse(AF_ERR_ARG, "has a step of less than 1"),
            (_, _, false, _) => refuse(AF_ERR_ARG, "runs away from its end"),
            (.., false) => refuse(AF_ERR_SIZE, "reaches past the end"),
            _ if steps < 1.0 => Ok(Self { first: from as isize, step: 1, len: 1 }),
            _ => Ok(Self { first: from as isize, step: step as isize, len: steps as usize + 1 }),
        }
    }

    fn slice_item(self) -> SliceItem {
        let last = self.first + (self.len as isize - 1) * self.step;
        match self.len {
            0 => (..).into(),
            _ => SliceItem::stepped(self.first.min(last)..=self.first.max(last), self.step),
        }
    }
}

/// The positions along one dim.
pub(super) enum Along {
    Run(Run),
    /// A vector of them, all in range.
    Positions(Array),
}

impl Along {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len,
            Self::Positions(positions) => positions.len(),
        }
    }

    pub(super) fn to_array(&self) -> Result<Array> {
        Ok(match self {
            Self::Run(run) => Array::arange(run.len, DType::I64)? * run.step + run.first,
            Self::Positions(positions) => positions.cast(DType::I64),
        })
    }
}

/// Every combination of one position along each dim.
pub(super) struct Selection(pub [Along; RANK]);

impl Selection {
    pub(super) fn dims(&self) -> Result<Dims> {
        Dims::limited(self.0.each_ref().map(Along::len))
    }

    /// The slice that takes the runs, and leaves the other dims whole.
    pub(super) fn runs(&self) -> [SliceItem; RANK] {
        Dim::ALL.map(|dim| match &self.0[dim.axis()] {
            Along::Run(run) => run.slice_item(),
            Along::Positions(_) => (..).into(),
        })
    }

    /// The dims that are indexed by arrays.
    pub(super) fn arrays(&self) -> impl Iterator<Item = (Dim, &Array)> {
        Dim::ALL.into_iter().zip(&self.0).filter_map(|(dim, along)| match along {
            Along::Run(_) => None,
            Along::Positions(positions) => Some((dim, positions)),
        })
    }
}
