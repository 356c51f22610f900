//! The three ways in which arrays move between ranks. Every public call is made of these.

use arrayfuse::{Array, raw};

use crate::{
    error::{Local, Result},
    link::Call,
    region::{Region, assemble, cut, overlap, resized, shape_of, zeros},
};

/// Evaluates an array that is about to be sent.
pub(crate) fn evaluate(array: &Array) -> Local<()> {
    refuse_history(array)?;
    array.eval()?;
    if !array.is_empty() {
        // Only a read reports a solver's failure. One element is read where it lies.
        raw::row_major(&cut(array, &vec![0..1; array.ndim()])?)?;
    }
    Ok(())
}

/// A result would have none, and its derivatives would silently lack the other ranks' terms.
pub(crate) fn refuse_history(array: &Array) -> Local<()> {
    match array.is_tracked() {
        true => Err("derivatives do not pass between ranks; detach the array first".into()),
        false => Ok(()),
    }
}

/// Sends each array to its rank, and returns an array of each of the `receives` shapes from its rank. Those between two
/// ranks are matched in their order. What a rank addresses to itself is not even evaluated.
pub(crate) fn exchange(
    call: &Call,
    like: &Array,
    sends: Vec<(usize, Array)>,
    receives: &[(usize, Vec<usize>)],
) -> Result<Vec<Array>> {
    let rank = call.link.rank;
    let (kept, sent): (Vec<_>, Vec<_>) = sends.into_iter().partition(|&(peer, _)| peer == rank);
    let (targets, outgoing): (Vec<_>, Vec<_>) = sent.into_iter().unzip();
    let (sources, incoming): (Vec<_>, Vec<_>) =
        receives.iter().filter(|&&(peer, _)| peer != rank).cloned().unzip();
    let arrived = call.carry(like, &outgoing, &incoming, |wire, outgoing, incoming| {
        let sends = targets.into_iter().zip(outgoing.iter().copied());
        wire.exchange(sends, sources.into_iter().zip(incoming.iter().copied()));
    })?;
    let (mut kept, mut arrived) = (kept.into_iter().map(|(_, array)| array), arrived.into_iter());
    let next = |&(peer, _): &(usize, _)| if peer == rank { kept.next() } else { arrived.next() };
    Ok(receives.iter().map(next).map(|array| array.expect("each has its source")).collect())
}

/// Every rank's rows, end to end. `lengths` has how many each has.
pub(crate) fn gather_rows(call: &Call, rows: &Array, lengths: &[usize]) -> Result<Array> {
    let shape = resized(rows.shape(), 0, lengths.iter().sum());
    let row_bytes = rows.shape()[1..].iter().product::<usize>() * rows.dtype().size();
    let sizes = Vec::from_iter(lengths.iter().map(|len| len * row_bytes));
    let mut all = call.carry(rows, std::slice::from_ref(rows), &[shape], |wire, own, all| {
        wire.all_gather(own[0], all[0], &sizes);
    })?;
    Ok(all.remove(0))
}

/// Of an array whose ranks have the regions `from`, gives each its region of `to`. Those of `from` tile the array in
/// row-major order, but for any that are empty.
pub(crate) fn redistribute(
    call: &Call,
    own: &Array,
    from: &[Region],
    to: &[Region],
) -> Result<Array> {
    let (held, wanted) = (&from[call.link.rank], &to[call.link.rank]);
    let overlaps = |own: &Region, others: &[Region]| -> Vec<(usize, Region)> {
        let with = |(peer, other)| Some((peer, overlap(own, other)?));
        others.iter().enumerate().filter_map(with).collect()
    };
    let (leaving, coming) = (overlaps(held, to), overlaps(wanted, from));
    let sends = call.prepare(|| {
        leaving.iter().map(|(peer, region)| Ok((*peer, cut(own, region)?))).collect()
    })?;
    let receives = Vec::from_iter(coming.iter().map(|(peer, it)| (*peer, shape_of(it, own))));
    let pieces = exchange(call, own, sends, &receives)?;
    if pieces.is_empty() {
        return Ok(zeros(&shape_of(wanted, own), own)?);
    }
    Ok(assemble(&Vec::from_iter(coming.into_iter().map(|(_, region)| region).zip(pieces)))?)
}
