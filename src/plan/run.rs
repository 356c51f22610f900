//! Runs one step: its checks, its buffers, its launches.

use std::{slice, sync::Arc};

use smallvec::SmallVec;

use super::{Launch, Step, emit};
use crate::{
    device::{Buffer, Device},
    error::Result,
    graph::{Node, Survey},
    kernel::{Address, Instr, Kernel, Prepared, Skeleton},
};

/// Below this size, a map's new buffer costs less than proving that an input's is free.
const MIN_REUSED_BYTES: usize = 64 << 10;

/// An evaluated node's buffer, held without the node so that the node can be seen to be private.
struct Input {
    node_id: u64,
    buffer: Buffer,
}

/// A launch whose inputs are evaluated.
struct Bound {
    kernel: Box<Kernel>,
    inputs: SmallVec<[Option<Input>; 4]>,
}

impl Step {
    pub(super) fn run(self) -> Result<()> {
        let Self { device, outputs, base, launches, fused, checks, .. } = self;
        checks.into_iter().try_for_each(|check| check.run())?;
        fused.into_iter().for_each(|node| node.mark_fused());
        let base = base.map(Input::of);
        let launches: SmallVec<[Bound; 1]> = launches.into_iter().map(Bound::of).collect();

        if let [output] = &*outputs
            && run_in_place(&device, output, base.as_ref(), &launches)?
        {
            return Ok(());
        }
        let mut buffers = SmallVec::<[Buffer; 2]>::new();
        for output in &outputs {
            // SAFETY: the copy or the launches write every element before a node gets the buffer.
            buffers.push(unsafe { Buffer::uninit(&device, output.bytes())? });
        }
        let copy = base.and_then(|base| {
            Some(Bound {
                kernel: emit::copy(&outputs[0])?,
                inputs: [Some(base)].into_iter().collect(),
            })
        });
        for launch in copy.iter().chain(&launches) {
            let prepared = device.prepare(&launch.kernel)?;
            // SAFETY: the outputs are new.
            unsafe { launch.run(&device, &prepared, &buffers)? };
        }
        outputs
            .iter()
            .zip(buffers)
            .for_each(|(output, buffer)| output.resolve(output.lock_op(), buffer));
        Ok(())
    }
}

/// Writes `output` over an input that would die with this step, if there is one.
fn run_in_place(
    device: &Device,
    output: &Node,
    base: Option<&Input>,
    launches: &[Bound],
) -> Result<bool> {
    let candidates: SmallVec<[&Input; 4]> = match (base, launches) {
        (Some(base), _) => [base].into_iter().collect(),
        (None, [map]) if output.bytes() >= MIN_REUSED_BYTES => map.inputs_under(output).collect(),
        _ => return Ok(false),
    };
    // The lock is the only way to the private inputs, and is held until one has been overwritten.
    let op = output.lock_op();
    let Some(survey) = op.as_ref().map(Survey::of) else { return Ok(true) };
    // One handle is its node's and one is the candidate's own, so no other load reads it.
    let is_free = |input: &&Input| {
        input.buffer.is_writable_by(2) && survey.private_inputs.contains(&input.node_id)
    };
    let Some(Input { buffer, .. }) = candidates.into_iter().find(is_free) else { return Ok(false) };
    for launch in launches {
        let prepared = device.prepare(&launch.kernel)?;
        if !prepared.executable.is_all_or_nothing() {
            // After a failure the node is still lazy, and needs its input as it was.
            return Ok(false);
        }
        // SAFETY: nothing else can reach the buffer, and the kernel reads it only as a map may.
        unsafe { launch.run(device, &prepared, slice::from_ref(buffer))? };
    }
    output.resolve(op, buffer.clone());
    Ok(true)
}

impl Input {
    fn of(node: Arc<Node>) -> Self {
        Self { node_id: node.id, buffer: node.buffer().expect("an earlier step stored it").clone() }
    }
}

impl Bound {
    fn of(Launch { kernel, inputs }: Launch) -> Self {
        Self { kernel, inputs: inputs.into_iter().map(|input| input.map(Input::of)).collect() }
    }

    /// The inputs that a map loads from exactly where it would store `output`.
    fn inputs_under<'a>(&'a self, output: &'a Node) -> impl Iterator<Item = &'a Input> {
        let Kernel { skeleton, expr, accesses, .. } = &*self.kernel;
        expr.instrs.iter().filter_map(move |&(instr, dtype)| {
            let (Skeleton::Map, Instr::Load(access)) = (skeleton, instr) else { return None };
            let input = self.inputs[usize::from(access) - 1].as_ref()?;
            let lines_up = accesses[usize::from(access)] == accesses[0]
                && dtype.size() == output.dtype.size()
                && input.buffer.bytes() == output.bytes();
            // A vector of complex numbers is aligned only to their parts.
            let is_aligned = input.buffer.address().0.is_multiple_of(output.dtype.real().size());
            (lines_up && is_aligned).then_some(input)
        })
    }

    /// # Safety
    /// `device` prepared the kernel, `outputs` fit its stores, and nothing else is using them.
    unsafe fn run(&self, device: &Device, prepared: &Prepared, outputs: &[Buffer]) -> Result<()> {
        let inputs = self.inputs.iter().map(|input| {
            input.as_ref().map(|input| input.buffer.address_for(&self.kernel)).unwrap_or_default()
        });
        let addresses: SmallVec<[Address; 8]> =
            outputs.iter().map(Buffer::address).chain(inputs).collect();
        // SAFETY: the inputs are the buffers that the accesses were made for.
        unsafe { device.run(&self.kernel, prepared, &addresses) }
    }
}
