//! A plan with its nodes replaced by numbered slots, to be run many times with no graph.

use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    Launch, Step,
    allowance::dwarfs_its_inputs,
    check::IndexCheck,
    emit, evaluate, steps,
    updates::{Obstacle, obstacles},
};
use crate::{
    device::{Buffer, Device},
    error::{Error, Result},
    graph::{Bounds, Node, View, walk},
    kernel::{Address, Kernel, Prepared},
};

/// A place for one node's buffer. The parameters come first.
type Slot = usize;

/// Compiled kernels, and how buffers flow between them.
pub(crate) struct Recording {
    device: Device,
    /// What each slot starts with: the buffer of an array that was already evaluated, or nothing.
    slots: Vec<Option<Buffer>>,
    stages: Vec<Stage>,
    outputs: Vec<Slot>,
}

struct Stage {
    checks: Vec<Check>,
    /// Each output's slot and size.
    outputs: SmallVec<[(Slot, usize); 2]>,
    /// The slot whose buffer becomes the one output, to be updated in place.
    inherited: Option<Slot>,
    calls: Vec<Call>,
    /// The slots that no later stage needs.
    spent: Vec<Slot>,
}

struct Call {
    kernel: Box<Kernel>,
    prepared: Prepared,
    /// The slots behind the accesses after the outputs'; `None` for a position.
    inputs: SmallVec<[Option<Slot>; 4]>,
}

/// An [`IndexCheck`] on whatever a slot holds.
struct Check {
    slot: Slot,
    /// The check, on a placeholder for the slot.
    claim: IndexCheck,
    reach: Recording,
}

struct Recorder {
    device: Device,
    slot_by_node: FxHashMap<u64, Slot>,
    slots: Vec<Option<Buffer>>,
    /// For each slot that a stage writes, the last stage that needs it.
    last_uses: FxHashMap<Slot, usize>,
}

impl Recording {
    /// Plans `targets`, and compiles every kernel that running the plan can need.
    pub(crate) fn new(
        device: &Device,
        parameters: &[Arc<Node>],
        targets: &[Arc<Node>],
    ) -> Result<Self> {
        // An operation never mixes devices, so the targets speak for all that they are made from.
        if let Some(stray) = targets.iter().find(|target| target.device != *device) {
            let reason = format!(
                "an output is on {}, but the program is on {device}; move what it captures with `to`",
                stray.device
            );
            return Err(Error::device("program", reason));
        }
        let steps = all_steps(targets, parameters)?;
        let mut recorder = Recorder {
            device: device.clone(),
            slot_by_node: FxHashMap::default(),
            slots: Vec::new(),
            last_uses: FxHashMap::default(),
        };
        parameters.iter().for_each(|parameter| _ = recorder.slot(parameter));
        for (position, step) in steps.iter().enumerate() {
            recorder.note_uses(step, position);
        }
        let outputs: Vec<Slot> = targets.iter().map(|target| recorder.slot(target)).collect();
        outputs.iter().for_each(|slot| _ = recorder.last_uses.remove(slot));

        let record = |(position, step)| recorder.stage(step, position);
        let mut stages: Vec<Stage> =
            steps.into_iter().enumerate().map(record).collect::<Result<_>>()?;
        for (slot, position) in recorder.last_uses {
            stages[position].spent.push(slot);
        }
        Ok(Self { device: recorder.device, slots: recorder.slots, stages, outputs })
    }

    /// The targets' buffers. Each argument is evaluated, and lies as its parameter does.
    pub(crate) fn replay(&self, arguments: &[Arc<Node>]) -> Result<Vec<Buffer>> {
        let mut slots = self.slots.clone();
        for (slot, argument) in slots.iter_mut().zip(arguments) {
            *slot = argument.buffer().cloned();
        }
        for stage in &self.stages {
            for check in &stage.checks {
                check.run(arguments.get(check.slot), &slots)?;
            }
            for &(slot, bytes) in &stage.outputs {
                slots[slot] = match stage.inherited {
                    Some(base) => slots[base].take(),
                    // SAFETY: the stage's calls write every element before anything reads one.
                    None => Some(unsafe { Buffer::uninit(&self.device, bytes)? }),
                };
            }
            for Call { kernel, prepared, inputs } in &stage.calls {
                let accessed =
                    stage.outputs.iter().map(|&(slot, _)| Some(slot)).chain(inputs.iter().copied());
                let addresses: SmallVec<[Address; 8]> = accessed
                    .map(|slot| {
                        slot.map(|slot| filled(&slots, slot).address_for(kernel))
                            .unwrap_or_default()
                    })
                    .collect();
                // SAFETY: each slot holds a buffer like the one that its access was made for, and
                // the outputs belong to this replay alone.
                unsafe { self.device.run(kernel, prepared, &addresses)? };
            }
            stage.spent.iter().for_each(|&slot| slots[slot] = None);
        }
        Ok(self.outputs.iter().map(|&slot| filled(&slots, slot).clone()).collect())
    }
}

/// The steps that evaluate `targets`, with the obstacles to each update ahead of it.
fn all_steps(targets: &[Arc<Node>], parameters: &[Arc<Node>]) -> Result<Vec<Step>> {
    let mut given: FxHashSet<u64> = parameters.iter().map(|parameter| parameter.id).collect();
    let (obstacles, mut needed, mut all) = (obstacles(targets), FxHashSet::default(), Vec::new());
    if obstacles.len() > 0 {
        walk(targets, |node, _| needed.insert(node.id));
    }
    for Obstacle { mut operands, readers } in obstacles {
        let readers = readers.iter().filter_map(Weak::upgrade);
        operands.extend(readers.filter(|reader| needed.contains(&reader.id)));
        for step in steps(&operands, &given)? {
            given.extend(step.outputs.iter().map(|output| output.id));
            step.fused.iter().for_each(|node| node.mark_fused());
            all.push(step);
        }
    }
    all.extend(steps(targets, &given)?);
    Ok(all)
}

fn filled(slots: &[Option<Buffer>], slot: Slot) -> &Buffer {
    slots[slot].as_ref().expect("a slot is filled before it is read")
}

impl Recorder {
    fn slot(&mut self, node: &Node) -> Slot {
        *self.slot_by_node.entry(node.id).or_insert_with(|| {
            self.slots.push(node.buffer().cloned());
            self.slots.len() - 1
        })
    }

    fn note_uses(&mut self, step: &Step, position: usize) {
        let loaded = step.launches.iter().flat_map(|launch| launch.inputs.iter().flatten());
        for node in
            loaded.chain(&step.base).chain(step.checks.iter().map(|check| &check.indices.node))
        {
            let slot = self.slot(node);
            self.last_uses.entry(slot).and_modify(|last| *last = position);
        }
        for output in &step.outputs {
            let slot = self.slot(output);
            self.last_uses.insert(slot, position);
        }
    }

    fn stage(&mut self, step: Step, position: usize) -> Result<Stage> {
        let (mut launches, mut inherited) = (step.launches, None);
        if let Some(base) = step.base {
            let slot = self.slot(&base);
            let is_loaded = launches
                .iter()
                .flat_map(|launch| launch.inputs.iter().flatten())
                .any(|node| node.id == base.id);
            if self.last_uses.get(&slot) == Some(&position) && !is_loaded {
                inherited = Some(slot);
            } else if let Some(kernel) = emit::copy(&step.outputs[0]) {
                launches.insert(0, Launch { kernel, inputs: [Some(base)].into_iter().collect() });
            }
        }
        Ok(Stage {
            checks: step
                .checks
                .into_iter()
                .map(|check| self.check(check))
                .collect::<Result<_>>()?,
            outputs: step
                .outputs
                .iter()
                .map(|output| (self.slot(output), output.bytes()))
                .collect(),
            inherited,
            calls: launches.into_iter().map(|launch| self.call(launch)).collect::<Result<_>>()?,
            spent: Vec::new(),
        })
    }

    fn call(&mut self, Launch { kernel, inputs }: Launch) -> Result<Call> {
        let inputs =
            inputs.iter().map(|input| input.as_ref().map(|node| self.slot(node))).collect();
        Ok(Call { prepared: self.device.prepare(&kernel)?, kernel, inputs })
    }

    fn check(&mut self, check: IndexCheck) -> Result<Check> {
        let (node, layout) = (&check.indices.node, *check.indices.layout());
        let stand_in =
            Node::parameter("indices".into(), node.dtype, self.device.clone(), node.layout);
        let claim = IndexCheck { indices: View::new(stand_in.clone(), layout), ..check };
        Ok(Check {
            slot: self.slot(node),
            reach: Recording::new(&self.device, &[stand_in], &[claim.reach()])?,
            claim,
        })
    }
}

impl Check {
    /// `argument` is the slot's node, if the caller passed it in.
    fn run(&self, argument: Option<&Arc<Node>>, slots: &[Option<Buffer>]) -> Result<()> {
        if argument.is_some_and(|node| Bounds::of_indices(self.claim.len).contains(node.bounds())) {
            return Ok(());
        }
        let (stand_in, layout) = (&self.claim.indices.node, *self.claim.indices.layout());
        let node = Node::stored(
            stand_in.dtype,
            stand_in.device.clone(),
            stand_in.layout,
            filled(slots, self.slot).clone(),
        );
        let reach = self.reach.replay(std::slice::from_ref(&node))?.remove(0);
        IndexCheck { indices: View::new(node, layout), ..self.claim }.judge(&reach)
    }
}

/// Evaluates the lazy arrays from before `first_id` that a trace captured, or each replay would
/// compute them again. One that fails, or would be vast, stays part of the plan.
pub(crate) fn evaluate_captured(targets: &[Arc<Node>], first_id: u64) {
    let mut captured = Vec::new();
    walk(targets, |node, op| {
        if node.id < first_id && !op.primitive.is_source() && !dwarfs_its_inputs(node) {
            captured.push(node.clone());
        }
        node.id >= first_id
    });
    let _ = evaluate(&captured);
}
