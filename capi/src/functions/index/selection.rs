//! From C's sequences and indexers to the positions that they select.

use std::mem::MaybeUninit;

use arrayfuse::SliceItem;

use crate::{
    abi::{
        param::{Param, read_list},
        parts::{Region, Run},
    },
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

/// An [`af_index_t`] as C may leave it: a flag can be any byte, and the unused one may never be set.
#[repr(C)]
struct RawIndexer {
    idx: af_index_idx,
    is_seq: u8,
    _is_batch: MaybeUninit<u8>,
}

impl Param<dim_t> for Indexers {
    type C = *const af_index_t;

    unsafe fn accept(indexers: *const af_index_t, count: dim_t) -> Result<Self> {
        const { assert!(size_of::<RawIndexer>() == size_of::<af_index_t>()) };
        let read = |indexer: RawIndexer| match indexer.is_seq != 0 {
            // SAFETY: the flag says which member is set.
            true => Ok(Indexer::Sequence(unsafe { indexer.idx.seq })),
            // SAFETY: as above.
            false => Held::new(unsafe { indexer.idx.arr })?.operand().map(Indexer::Positions),
        };
        // SAFETY: the caller vouches for `count` indexers.
        Self::new(
            unsafe { read_list(indexers.cast(), count, RANK) }?
                .into_iter()
                .map(read)
                .collect::<Result<_>>()?,
        )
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

    /// The region of an array of `dims` that it is, if it has only runs.
    pub(super) fn region(&self, dims: Dims) -> Option<Region> {
        let [d0, d1, d2, d3] = self.0.each_ref().map(|along| match along {
            Along::Run(run) => Some(*run),
            Along::Positions(_) => None,
        });
        Some(Region { within: dims, runs: [d0?, d1?, d2?, d3?] })
    }

    /// The dims that are indexed by arrays.
    pub(super) fn arrays(&self) -> impl Iterator<Item = (Dim, &Array)> {
        Dim::ALL.into_iter().zip(&self.0).filter_map(|(dim, along)| match along {
            Along::Run(_) => None,
            Along::Positions(positions) => Some((dim, positions)),
        })
    }
}
