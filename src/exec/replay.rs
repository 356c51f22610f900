//! A plan that is bound to everything but its parameters, to be run many times with no graph.

use std::sync::Arc;

use super::{Compiled, attempt, check_inputs, snapshot};
use crate::{
    device::{Buffer, Device},
    error::{Error, Result},
    graph::{Bindings, Hold, Kind, Node, Purpose, Snapshot},
};

pub(crate) struct Replay {
    compiled: Arc<Compiled>,
    /// Those of the arrays that the closure captured.
    bindings: Bindings,
    /// The entry of each parameter that is used.
    parameters: Vec<Option<usize>>,
}

impl Replay {
    /// Plans `targets`, and compiles their kernels. The closure made the nodes from `first_id` on.
    pub(crate) fn new(
        device: &Device,
        parameters: &[Arc<Node>],
        targets: &[Arc<Node>],
        first_id: u64,
    ) -> Result<Self> {
        // An operation never mixes devices, so the targets speak for all that they are made from.
        if let Some(stray) = targets.iter().find(|target| target.device != *device) {
            let reason = format!(
                "an output is on {}, but the program is on {device}; move what it captures with `to`",
                stray.device
            );
            return Err(Error::device("program", reason));
        }
        let requests: Vec<_> = targets.iter().map(|target| (target, Hold::Target)).collect();
        let (mut snapshot, mut bindings) = self::snapshot(&requests, Purpose::Record);
        // What the closure captured is evaluated now, or each replay would compute it again. If that
        // fails, or is not worth storing, it stays part of the plan.
        let captured = captured(&snapshot, &bindings, first_id);
        if !captured.is_empty() {
            drop(bindings);
            attempt(captured.iter().map(|node| (node, Hold::Needed)), Purpose::Evaluate);
            (snapshot, bindings) = self::snapshot(&requests, Purpose::Record);
        }
        bindings.note_origins();
        let parameters = unbind_parameters(&snapshot, &mut bindings, parameters)?;
        Ok(Self { compiled: Compiled::of(&snapshot, device)?, bindings, parameters })
    }

    /// The targets' buffers. Each argument is evaluated, and lies as its parameter does.
    pub(crate) fn run(&self, arguments: &[Arc<Node>]) -> Result<Vec<Buffer>> {
        let mut bindings = self.bindings.clone();
        for (entry, argument) in self.parameters.iter().zip(arguments) {
            if let Some(entry) = *entry {
                bindings.buffers[entry] = argument.buffer();
                bindings.nodes[entry].push(argument.clone());
            }
        }
        self.compiled.run(&mut bindings)?;
        let buffer =
            |&request: &usize| bindings.buffers[request].clone().expect("a target is never spent");
        Ok(self.bindings.requested.iter().map(buffer).collect())
    }
}

/// The lazy nodes from before `first_id` that the closure's own nodes read, or that it returned.
fn captured(snapshot: &Snapshot, bindings: &Bindings, first_id: u64) -> Vec<Arc<Node>> {
    let is_own = |&entry: &usize| bindings.nodes[entry].iter().any(|node| node.id >= first_id);
    let read =
        (0..snapshot.entries.len()).filter(is_own).flat_map(|entry| snapshot.operands(entry));
    let entries = read.map(|(entry, _)| entry).chain(bindings.requested.iter().copied());
    let nodes = entries.flat_map(|entry| &bindings.nodes[entry]);
    nodes.filter(|node| node.id < first_id && node.is_lazy()).cloned().collect()
}

/// Leaves only the stored nodes in `bindings`, and returns the entry of each parameter that is used.
fn unbind_parameters(
    snapshot: &Snapshot,
    bindings: &mut Bindings,
    parameters: &[Arc<Node>],
) -> Result<Vec<Option<usize>>> {
    let mut entries = vec![None; parameters.len()];
    for entry in 0..snapshot.entries.len() {
        if bindings.buffers[entry].is_some() {
            continue;
        }
        if snapshot.entries[entry].kind == Kind::Input {
            match parameters
                .binary_search_by_key(&bindings.nodes[entry][0].id, |parameter| parameter.id)
            {
                Ok(parameter) => entries[parameter] = Some(entry),
                // It is another program's parameter, or an array that could not be made.
                Err(_) => check_inputs(bindings)?,
            }
        }
        bindings.nodes[entry].clear();
    }
    Ok(entries)
}
