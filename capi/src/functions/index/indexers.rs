//! Building sequences and indexers, for languages that cannot lay out the structs themselves.

use std::{collections::BTreeSet, ptr::NonNull};

use arrayfuse::raw::{ForkSafeGuard, ForkSafeMutex};

use crate::{abi::param::non_null, functions::prelude::*};

type Indexers = [af_index_t; RANK];

/// The addresses that `af_create_indexers` has handed out, so that no other is freed.
fn live() -> ForkSafeGuard<'static, BTreeSet<usize>> {
    static LIVE: ForkSafeMutex<BTreeSet<usize>> = ForkSafeMutex::new(BTreeSet::new());
    LIVE.lock()
}

/// A sequence with these members.
#[unsafe(no_mangle)]
pub extern "C" fn af_make_seq(begin: f64, end: f64, step: f64) -> af_seq {
    af_seq { begin, end, step }
}

export! {
    fn af_create_indexers() -> (indexers: *mut af_index_t) {
        let spans: Box<Indexers> = Box::new([sequence(af_span, false); RANK]);
        let indexers = Box::into_raw(spans).cast::<af_index_t>();
        live().insert(indexers.addr());
        Ok(indexers)
    }

    fn af_release_indexers(indexers: *mut af_index_t) {
        if !indexers.is_null() {
            let was_live = live().remove(&indexers.addr());
            ensure!(was_live, AF_ERR_ARG, "{indexers:p} is not from af_create_indexers, or has been released");
            // SAFETY: this is the box from `af_create_indexers`, and it is freed only here.
            drop(unsafe { Box::from_raw(indexers.cast::<Indexers>()) });
        }
        Ok(())
    }

    /// The indexer borrows the handle.
    fn af_set_array_indexer(indexers: NonNull<af_index_t>, positions: Held, dim: dim_t) {
        let indexer = af_index_t { idx: af_index_idx { arr: positions.handle }, isSeq: false, isBatch: false };
        // SAFETY: the caller vouches for the indexers.
        unsafe { set(indexers, dim, indexer) }
    }

    fn af_set_seq_indexer(indexers: NonNull<af_index_t>, seq: *const af_seq, dim: dim_t, is_batch: bool) {
        // SAFETY: the caller vouches for the indexers and the sequence.
        unsafe { set(indexers, dim, sequence(non_null(seq)?.read_unaligned(), is_batch)) }
    }

    fn af_set_seq_param_indexer(
        indexers: NonNull<af_index_t>,
        begin: f64,
        end: f64,
        step: f64,
        dim: dim_t,
        is_batch: bool,
    ) {
        // SAFETY: the caller vouches for the indexers.
        unsafe { set(indexers, dim, sequence(af_seq { begin, end, step }, is_batch)) }
    }
}

fn sequence(seq: af_seq, is_batch: bool) -> af_index_t {
    af_index_t { idx: af_index_idx { seq }, isSeq: true, isBatch: is_batch }
}

/// # Safety
/// `indexers` must have a writable entry for `dim`, if that is a valid dim.
unsafe fn set(indexers: NonNull<af_index_t>, dim: dim_t, indexer: af_index_t) -> Result<()> {
    // SAFETY: the caller vouches for the entry.
    unsafe { indexers.add(Dim::new(dim)?.0).write_unaligned(indexer) };
    Ok(())
}
