//! Instructions in which the lanes of a warp exchange values.

use super::access::combiner;
use super::decoder::{Decoder, compute};
use crate::lanes::{self, Lanes, WARP};
use crate::machine::{Operation, Register, State};
use crate::ptx::Operand;

/// What a shuffle gets from a lane that takes no part. PTX leaves it open; this is a NaN as an `f32`
/// and as the upper half of an `f64`.
const UNDEFINED: u64 = 0x7ffb_adad;

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    if let ("activemask", [result]) = (decoder.name, decoder.operands) {
        let result = decoder.destination(result)?;
        decoder.any_type()?;
        return compute(move |state, active| {
            state.registers.write(result, active, &[active.into(); WARP]);
            Ok(())
        });
    }
    decoder.one_of(&["sync"])?;
    let (members, operands) = decoder.operands.split_last()?;
    let members = decoder.source(members)?;
    match (decoder.name, operands) {
        ("bar", []) if decoder.flag("warp") => collective(members, move |state, active| {
            for lane in lanes::each(active) {
                let thread = state.memory.first_thread + lane;
                state
                    .memory
                    .shared
                    .races
                    .warp_barrier(thread, state.registers[members][lane] as Lanes);
            }
        }),
        ("shfl", [result, sources @ ..]) => shuffle(decoder, members, result, sources),
        ("vote", [result, vote]) => poll(decoder, members, result, vote),
        ("match", [result, value]) => matching(decoder, members, result, value),
        ("redux", [result, value]) => reduce(decoder, members, result, value),
        _ => None,
    }
}

fn collective(
    members: Register,
    action: impl Fn(&mut State, Lanes) + Send + Sync + 'static,
) -> Option<Operation> {
    let action = move |state: &mut State, active| {
        action(state, active);
        Ok(())
    };
    Some(Operation::Collective { members, action: Box::new(action) })
}

/// An instruction that gives each lane a value and a flag, from its index and the lanes with it.
fn exchange(
    members: Register,
    (result, flag): (Register, Option<Register>),
    answer: impl Fn(&State, usize, Lanes) -> (u64, bool) + Send + Sync + 'static,
) -> Option<Operation> {
    collective(members, move |state, active| {
        let (mut values, mut flags) = ([0; WARP], [0; WARP]);
        for lane in lanes::each(active) {
            let (value, flag) =
                answer(state, lane, active & state.registers[members][lane] as Lanes);
            (values[lane], flags[lane]) = (value, flag.into());
        }
        state.registers.write(result, active, &values);
        if let Some(flag) = flag {
            state.registers.write(flag, active, &flags);
        }
    })
}

fn shuffle(
    decoder: &mut Decoder,
    members: Register,
    result: &Operand,
    sources: &[Operand],
) -> Option<Operation> {
    decoder.one_of(&["b32"])?;
    let [value, offset, bounds] = decoder.source_list(sources)?[..] else { return None };
    let mode = decoder.one_of(&["up", "down", "bfly", "idx"])?;
    let is_up = mode == "up";
    let partner: fn(i32, i32, i32) -> i32 = match mode {
        "up" => |lane, offset, _| lane - offset,
        "down" => |lane, offset, _| lane + offset,
        "bfly" => |lane, offset, _| lane ^ offset,
        _ => |lane, index, segment| lane & segment | index & !segment,
    };
    exchange(members, decoder.destination_pair(result)?, move |state, lane, group| {
        let [offset, bounds] = [offset, bounds].map(|source| state.registers[source][lane] as i32);
        let segment = bounds >> 8 & 31;
        let limit = lane as i32 & segment | bounds & 31 & !segment;
        let partner = partner(lane as i32, offset & 31, segment);
        let is_in_range = if is_up { partner >= limit } else { partner <= limit };
        let source = if is_in_range { partner as usize } else { lane };
        let value =
            if lanes::contains(group, source) { state.registers[value][source] } else { UNDEFINED };
        (value, is_in_range)
    })
}

fn poll(
    decoder: &mut Decoder,
    members: Register,
    result: &Operand,
    vote: &Operand,
) -> Option<Operation> {
    decoder.any_type()?;
    let (result, vote) = (decoder.destination(result)?, decoder.predicate(vote)?);
    let decide: fn(Lanes, Lanes) -> u64 = match decoder.one_of(&["all", "any", "uni", "ballot"])? {
        "all" => |votes, group| (votes == group).into(),
        "any" => |votes, _| (votes != 0).into(),
        "uni" => |votes, group| (votes == 0 || votes == group).into(),
        _ => |votes, _| votes.into(),
    };
    collective(members, move |state, active| {
        let votes = state.registers.test(vote);
        let verdicts = state.registers[members].map(|members| {
            let group = active & members as Lanes;
            decide(votes & group, group)
        });
        state.registers.write(result, active, &verdicts);
    })
}

fn matching(
    decoder: &mut Decoder,
    members: Register,
    result: &Operand,
    value: &Operand,
) -> Option<Operation> {
    let (ty, value) = (decoder.integer_type()?, decoder.source(value)?);
    let needs_all = decoder.one_of(&["any", "all"])? == "all";
    exchange(members, decoder.destination_pair(result)?, move |state, lane, group| {
        let values = &state.registers[value];
        let same = group & lanes::select(values, |other| (other ^ values[lane]) & ty.mask == 0);
        (if needs_all && same != group { 0 } else { same.into() }, same == group)
    })
}

fn reduce(
    decoder: &mut Decoder,
    members: Register,
    result: &Operand,
    value: &Operand,
) -> Option<Operation> {
    let (ty, value) = (decoder.integer_type()?, decoder.source(value)?);
    let combine = decoder.take(combiner)?;
    exchange(members, (decoder.destination(result)?, None), move |state, _, group| {
        let values = lanes::each(group).map(|lane| state.registers[value][lane]);
        (values.reduce(|a, b| combine(ty, a, b)).unwrap_or_default(), true)
    })
}
