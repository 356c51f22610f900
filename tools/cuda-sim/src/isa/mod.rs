//! What instructions mean. Each is decoded once, at load, into a closure over whole rows.
//!
//! A family of instructions is a module with a `decode` function, listed in [`FAMILIES`].

mod access;
mod bits;
mod collective;
mod compare;
mod control;
mod convert;
mod decoder;
mod exact;
mod float;
mod integer;
mod matrix;
mod pipeline;
mod types;

use crate::error::Result;
use crate::machine::{Kernel, Operation, Step};
use crate::ptx::{self, Function, Instruction, Linked};
use decoder::{Decoder, Resources};
use std::sync::Arc;

/// Returns `None` for an instruction of another family, or a form that it does not know.
type Family = fn(&mut Decoder) -> Option<Operation>;

const FAMILIES: [Family; 10] = [
    access::decode,
    bits::decode,
    integer::decode,
    float::decode,
    convert::decode,
    compare::decode,
    control::decode,
    collective::decode,
    matrix::decode,
    pipeline::decode,
];

pub(crate) fn compile(
    function: &Function,
    linked: Linked,
    target: u32,
    source: &Arc<str>,
) -> Result<Kernel> {
    let mut resources = Resources::new(linked.registers, linked.labels, target);
    let steps = linked.code.iter().map(|instruction| {
        decode(instruction, &mut resources).ok_or_else(|| {
            let line = instruction.line;
            let text = source.lines().nth(line as usize - 1).unwrap_or_default().trim();
            let problem = match resources.missed_target {
                Some(first) => format!("an instruction that needs sm_{first}, not sm_{target},"),
                None => "unknown instruction".into(),
            };
            ptx::invalid(line, format!("{problem} in kernel {}: {text}", function.name))
        })
    });
    Ok(Kernel {
        name: function.name.into(),
        source: Arc::clone(source),
        steps: steps.collect::<Result<_>>()?,
        registers: resources.registers(),
        shared_grain: resources.shared_grain,
        presets: resources.presets.into_iter().collect(),
        layout: linked.layout,
        max_threads: function.max_threads,
        required_block: function.required_block,
    })
}

fn decode(instruction: &Instruction, resources: &mut Resources) -> Option<Step> {
    FAMILIES.iter().find_map(|family| {
        let mut decoder = Decoder::new(instruction, resources);
        // A modifier that nothing asked about could change the meaning, so it is an error.
        let operation = family(&mut decoder).filter(|_| decoder.is_finished())?;
        let guard = match &instruction.guard {
            Some(guard) => Some(decoder.predicate(guard)?),
            None => None,
        };
        Some(Step { guard, operation, line: instruction.line })
    })
}
