//! Evaluation: takes a snapshot, finds or makes its plan, and runs that.
//!
//! [`compiled`] keeps plans with their kernels ready, and [`run`] is the one executor, for lazy arrays
//! and for programs alike. [`flush`] decides when not to wait for a read, and
//! [`replay`] binds a program's plan. While a program's closure is [`recording`], nothing runs.

mod batch;
mod compiled;
mod explain;
pub(crate) mod flush;
pub(crate) mod interrupt;
pub(crate) mod recording;
mod replay;
mod run;

use std::{sync::Arc, thread, time::Duration};

use smallvec::SmallVec;

use compiled::Compiled;
pub use explain::Explanation;
pub(crate) use explain::explain;
pub(crate) use replay::Replay;

use crate::{
    error::Result,
    graph::{Bindings, Hold, MissingInput, Node, Purpose, Snapshot},
};

/// A node to evaluate, and how surely it is needed.
type Request<'a> = (&'a Arc<Node>, Hold);

/// Evaluates `targets` together. After an error, what was not reached is still lazy and intact.
pub(crate) fn evaluate<'a>(targets: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<()> {
    if recording::is_active() {
        // A program's plan decides for itself what to store.
        return Ok(());
    }
    let outcome = by_device(targets).try_for_each(|requests| evaluate_on_one_device(&requests));
    flush::trim();
    outcome
}

fn evaluate_on_one_device(requests: &[Request<'_>]) -> Result<()> {
    // The block ends the snapshot, whose references would make each node seem held to the next.
    let companions = {
        let (snapshot, bindings) = &mut snapshot(requests, Purpose::Evaluate);
        let companions = flush::companions(snapshot, bindings);
        if companions.is_empty() {
            return execute(snapshot, bindings, Purpose::Evaluate);
        }
        companions
    };
    let needed = companions.iter().map(|companion| (companion, Hold::Needed));
    if let Some(Ok(())) = attempt(requests.iter().copied().chain(needed), Purpose::Evaluate) {
        return Ok(());
    }
    // The fault may be a companion's, which is for its own read to report.
    drop(companions);
    let (snapshot, bindings) = &mut snapshot(requests, Purpose::Evaluate);
    execute(snapshot, bindings, Purpose::Evaluate)
}

/// An error if a solver that `node` was made from has failed.
pub(crate) fn check_statuses(node: &Node) -> Result<()> {
    if node.statuses.is_empty() {
        return Ok(());
    }
    // A status is evaluated with its solver's other outputs, so this seldom has anything to do.
    let (unread, _) = node.statuses.split_at(0);
    evaluate(unread.iter().map(|(status, _)| status))?;
    node.statuses.check()
}

/// An error if this thread is recording, and so may not read `node`.
pub(crate) fn permit_read(node: &Arc<Node>) -> Result<()> {
    if !recording::is_active() {
        return Ok(());
    }
    let (_, bindings) = snapshot(&[(node, Hold::Target)], Purpose::Inspect);
    let cause = check_inputs(&bindings).err();
    Err(recording::refuse(cause.unwrap_or_else(|| recording::unreadable("an array"))))
}

/// The targets that are not in memory yet, a device at a time.
fn by_device<'a>(
    targets: impl IntoIterator<Item = &'a Arc<Node>>,
) -> impl Iterator<Item = SmallVec<[Request<'a>; 2]>> {
    let mut left = SmallVec::<[Request<'a>; 2]>::new();
    for node in targets.into_iter().filter(|node| node.buffer().is_none()) {
        left.push((node, Hold::Target));
    }
    std::iter::from_fn(move || {
        let device = &left.first()?.0.device;
        let is_here = |(node, _): &Request<'_>| node.device == *device;
        if left.iter().all(is_here) {
            return Some(std::mem::take(&mut left));
        }
        let requests;
        (requests, left) = left.iter().copied().partition(is_here);
        Some(requests)
    })
}

/// The snapshot of nodes that arrays hold. It waits while another thread overwrites one of their inputs.
fn snapshot(requests: &[Request<'_>], purpose: Purpose) -> (Snapshot, Bindings) {
    loop {
        match Snapshot::take(requests.iter().copied(), purpose) {
            Some(taken) => return taken,
            None => thread::sleep(Duration::from_micros(20)),
        }
    }
}

/// Evaluates nodes of one device that nobody has asked for. It gives `None` rather than wait for another
/// thread, since these may be nodes that one is about to free.
fn attempt<'a>(
    requests: impl IntoIterator<Item = Request<'a>>,
    purpose: Purpose,
) -> Option<Result<()>> {
    let (snapshot, mut bindings) = Snapshot::take(requests, purpose)?;
    Some(execute(&snapshot, &mut bindings, purpose))
}

fn execute(snapshot: &Snapshot, bindings: &mut Bindings, purpose: Purpose) -> Result<()> {
    check_inputs(bindings)?;
    let Some(&request) = bindings.requested.first() else { return Ok(()) };
    // This only matters for the nodes that stay lazy. In a segment, those were left so on purpose.
    if purpose == Purpose::Evaluate {
        bindings.nodes.iter().flatten().for_each(|node| node.note_computed());
    }
    let device = bindings.nodes[request][0].device.clone();
    Compiled::of(snapshot, &device)?.run(bindings)
}

/// An error if an input has no values.
fn check_inputs(bindings: &Bindings) -> Result<()> {
    match &bindings.missing {
        Some(MissingInput::Failed(error)) => Err((**error).clone()),
        Some(MissingInput::Parameter(name)) => {
            Err(recording::unreadable(&format!("a value that depends on parameter {name:?}")))
        }
        None => Ok(()),
    }
}
