//! `cp.async`: copies from global to shared memory that a thread starts, groups and later waits for.

use super::access::{Place, ignore_cache_levels, space};
use super::decoder::{Decoder, compute};
use crate::lanes;
use crate::machine::{Operation, Preset};
use crate::memory::{Shared, Space};
use crate::ptx::Operand;

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    (decoder.name == "cp" && decoder.flag("async")).then_some(())?;
    // This modifier adds a last operand, the policy.
    let hints = usize::from(decoder.flag("L2::cache_hint"));
    let operands = &decoder.operands[..decoder.operands.len().checked_sub(hints)?];
    let form = decoder.one_of(&["ca", "cg", "commit_group", "wait_group", "wait_all"])?;
    decoder.require_target(80)?;
    match (form, operands) {
        ("commit_group", []) => each_thread(Shared::commit_copies),
        ("wait_group", &[Operand::Integer(spared)]) => {
            each_thread(move |shared, thread| shared.await_copies(thread, spared))
        }
        ("wait_all", []) => each_thread(|shared, thread| {
            shared.commit_copies(thread);
            shared.await_copies(thread, 0);
        }),
        ("ca", [to, from, Operand::Integer(width @ (4 | 8 | 16)), size @ ..])
        | ("cg", [to, from, Operand::Integer(width @ 16), size @ ..]) => {
            start(decoder, [to, from], *width, size)
        }
        _ => None,
    }
}

fn each_thread(action: impl Fn(&mut Shared, usize) + Send + Sync + 'static) -> Option<Operation> {
    compute(move |state, active| {
        let memory = &mut state.memory;
        lanes::each(active).for_each(|lane| action(memory.shared, memory.first_thread + lane));
        Ok(())
    })
}

/// `size`, if given, says how much of the source to read. Zeros make up the rest of `width`.
fn start(
    decoder: &mut Decoder,
    [to, from]: [&Operand; 2],
    width: u64,
    size: &[Operand],
) -> Option<Operation> {
    ignore_cache_levels(decoder);
    (space(decoder) == Space::Shared && space(decoder) == Space::Global).then_some(())?;
    let to = Place::new(decoder, Space::Shared, to, width as usize)?;
    let from = Place::new(decoder, Space::Global, from, width as usize)?;
    let whole = decoder.resources.preset(Preset::Constant(width));
    let (size, wanted) = match size {
        [] => (whole, None),
        [unless @ Operand::Not(_)] => (whole, Some(decoder.predicate(unless)?)),
        [size] => (decoder.source(size)?, None),
        _ => return None,
    };
    compute(move |state, active| {
        let registers = &*state.registers;
        let wanted = wanted.map_or(active, |wanted| registers.test(wanted));
        let sizes = lanes::row(|lane| match lanes::contains(wanted, lane) {
            true => registers[size][lane] & u64::from(u32::MAX),
            false => 0,
        });
        let addresses = [to, from].map(|place| place.addresses(registers));
        state.memory.start_copy(&addresses, width as usize, &sizes, active)
    })
}
