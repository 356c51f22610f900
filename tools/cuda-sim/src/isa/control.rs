//! Branches, block barriers, and the instructions that stop a thread or only order its accesses.

use super::decoder::{Decoder, compute, elements};
use crate::error::{Fault, Status};
use crate::lanes;
use crate::machine::{Operation, Poll};
use crate::ptx::Operand;

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    decoder.ignore(&["uni"]);
    match (decoder.name, decoder.operands) {
        ("bra", [label]) => Some(Operation::Branch(decoder.target(label)?)),
        ("brx", [index, table]) if decoder.flag("idx") => Some(Operation::Switch {
            index: decoder.source(index)?,
            targets: elements(table)
                .iter()
                .map(|label| decoder.target(label))
                .collect::<Option<_>>()?,
        }),
        ("exit", []) => Some(Operation::Exit),
        ("trap", []) => compute(|_, active| {
            Err(Fault::new(Status::LAUNCH_FAILED, lanes::first(active), "the kernel trapped"))
        }),
        ("bar" | "barrier", _) => barrier(decoder),
        // Every access is visible at once, so there is nothing to wait for.
        ("membar" | "fence", []) | ("nanosleep", [_]) => {
            decoder
                .ignore(&["cta", "gl", "gpu", "sys", "sc", "acq_rel", "acquire", "release", "u32"]);
            compute(|_, _| Ok(()))
        }
        _ => None,
    }
}

/// Only barriers for the whole block: the forms with a thread count are unknown.
fn barrier(decoder: &mut Decoder) -> Option<Operation> {
    decoder.ignore(&["cta", "aligned"]);
    match (decoder.one_of(&["sync", "red"])?, decoder.operands) {
        ("sync", [Operand::Integer(_)]) => Some(Operation::Barrier(None)),
        ("red", [result, Operand::Integer(_), vote]) => {
            decoder.any_type()?;
            Some(Operation::Barrier(Some(Poll {
                result: decoder.destination(result)?,
                vote: decoder.predicate(vote)?,
                decide: match decoder.one_of(&["popc", "and", "or"])? {
                    "popc" => |votes, _| votes,
                    "and" => |votes, threads| (votes == threads).into(),
                    _ => |votes, _| (votes > 0).into(),
                },
            })))
        }
        _ => None,
    }
}
