//! Runs one step: its checks, its buffers, its launch.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Step;
use crate::{
    device::{Buffer, Device},
    error::Result,
    graph::{Node, Survey},
    kernel::{Address, Instr, Kernel, Skeleton},
};

/// Below this size, a new buffer costs less than proving that an input's is free.
const MIN_REUSED_BYTES: usize = 64 << 10;

/// The buffer behind one of a kernel's inputs, and the id of the node that owns it.
type Input = Option<(u64, Buffer)>;

impl Step {
    pub(super) fn run(self) -> Result<()> {
        let Self { device, kernel, outputs, inputs, fused, checks } = self;
        checks.into_iter().try_for_each(|check| check.run())?;
        // From here on the step holds no node but its outputs, so inputs can be seen to be private.
        fused.into_iter().for_each(|node| node.mark_fused());
        let evaluated =
            |node: Arc<Node>| (node.id, node.buffer().expect("an earlier step stored it").clone());
        let inputs: SmallVec<[Input; 4]> =
            inputs.into_iter().map(|input| input.map(evaluated)).collect();

        if let (Some(kernel), [output]) = (&kernel, &*outputs)
            && run_in_place(&device, kernel, output, &inputs)?
        {
            return Ok(());
        }
        let mut buffers = SmallVec::<[Buffer; 2]>::new();
        for output in &outputs {
            // SAFETY: the kernel writes every element before a node gets the buffer.
            buffers.push(unsafe { Buffer::uninit(&device, output.bytes())? });
        }
        if let Some(kernel) = &kernel {
            // SAFETY: the outputs are new, and the inputs are the buffers that the accesses were made for.
            unsafe { device.launch(kernel, &addresses(&buffers, &inputs))? };
        }
        outputs
            .iter()
            .zip(buffers)
            .for_each(|(output, buffer)| output.resolve(output.lock_op(), buffer));
        Ok(())
    }
}

/// Writes `output` over an input that would die with this launch, if there is one.
fn run_in_place(device: &Device, kernel: &Kernel, output: &Node, inputs: &[Input]) -> Result<bool> {
    if !matches!(kernel.skeleton, Skeleton::Map) || output.bytes() < MIN_REUSED_BYTES {
        return Ok(false);
    }
    // The lock is the only way to the private inputs, and is held until they have been overwritten.
    let op = output.lock_op();
    let Some(survey) = op.as_ref().map(Survey::of) else { return Ok(true) };
    let reusable = kernel.expr.instrs.iter().find_map(|&(instr, dtype)| {
        let Instr::Load(access) = instr else { return None };
        let (id, buffer) = inputs[usize::from(access) - 1].as_ref()?;
        let lines_up = kernel.accesses[usize::from(access)] == kernel.accesses[0]
            && dtype.size() == output.dtype.size()
            && buffer.bytes() == output.bytes();
        let is_aligned = buffer.address().0.is_multiple_of(dtype.size().min(8));
        // One handle is its node's and one is this load's, so nothing else reads it.
        let is_free = buffer.handles() == 2 && survey.private_inputs.contains(id);
        (lines_up && is_aligned && is_free).then(|| buffer.clone())
    });
    let Some(buffer) = reusable else { return Ok(false) };
    // SAFETY: this is the one overlap that a map allows, and nothing else can reach the buffer.
    unsafe { device.launch(kernel, &addresses(std::slice::from_ref(&buffer), inputs))? };
    output.resolve(op, buffer);
    Ok(true)
}

fn addresses(outputs: &[Buffer], inputs: &[Input]) -> SmallVec<[Address; 8]> {
    let inputs = inputs
        .iter()
        .map(|input| input.as_ref().map(|(_, buffer)| buffer.address()).unwrap_or_default());
    outputs.iter().map(Buffer::address).chain(inputs).collect()
}
