//! Comparisons: `setp` into predicates and `set` into numbers.

use super::decoder::{Decoder, compute};
use super::exact::{Format, Mode, Rounding};
use super::float::{Style, single};
use super::types::Type;
use crate::lanes;
use crate::machine::{Operation, Predicate, Register};

// A condition is the set of relations for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn condition(name: &str) -> Option<u8> {
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        _ => condition(name.strip_suffix('u')?)? | UNORDERED,
    })
}

type Logic = fn(u64, u64) -> u64;

/// Everything about a comparison but the type compared.
struct Comparison {
    condition: u8,
    sources: [Register; 2],
    result: Register,
    /// The `q` of `p|q`, which gets the opposite outcome.
    opposite: Option<Register>,
    /// A further predicate, and how it is combined with the outcome.
    combine: Option<(Predicate, Logic)>,
    /// The bits that stand for true.
    truth: u64,
}

pub(super) fn decode(decoder: &mut Decoder) -> Option<Operation> {
    let truth = match decoder.name {
        "setp" => 1,
        "set" => match decoder.any_type()? {
            Type::Integer(_) => u64::MAX,
            Type::Float(format) => Rounding { format, mode: Mode::Nearest }.float(1.0),
        },
        _ => return None,
    };
    let ty = decoder.any_type()?;
    let [result, a, b, rest @ ..] = decoder.operands else { return None };
    let combine: Option<(_, Logic)> = match (decoder.one_of(&["and", "or", "xor"]), rest) {
        (None, []) => None,
        (Some("and"), [other]) => Some((decoder.predicate(other)?, |a, b| a & b)),
        (Some("or"), [other]) => Some((decoder.predicate(other)?, |a, b| a | b)),
        (Some("xor"), [other]) => Some((decoder.predicate(other)?, |a, b| a ^ b)),
        _ => return None,
    };
    let (result, opposite) = decoder.destination_pair(result)?;
    let sources = [decoder.source(a)?, decoder.source(b)?];
    let comparison = Comparison {
        condition: decoder.take(condition)?,
        sources,
        result,
        opposite,
        combine,
        truth,
    };
    match ty {
        Type::Integer(ty) => comparison.by(move |bits| ty.rank(bits)),
        Type::Float(format) => match Style::take(decoder, format) {
            style if style.is_native(Format::F32) => comparison.by(single),
            style if style.is_native(Format::F64) => comparison.by(f64::from_bits),
            style => comparison.by(move |bits| style.read(bits)),
        },
    }
}

impl Comparison {
    fn by<T: PartialOrd>(
        self,
        key: impl Fn(u64) -> T + Send + Sync + 'static,
    ) -> Option<Operation> {
        let Self { condition, sources, result, opposite, combine, truth } = self;
        let [less, equal, greater, unordered] = [LESS, EQUAL, GREATER, UNORDERED]
            .map(|relation| if condition & relation == 0 { 0 } else { truth });
        compute(move |state, active| {
            let registers = &mut *state.registers;
            let [a, b] = sources.map(|source| &registers[source]);
            let outcomes = lanes::row(|lane| {
                let (a, b) = (key(a[lane]), key(b[lane]));
                let otherwise = if a == b { equal } else { unordered };
                let otherwise = if a > b { greater } else { otherwise };
                if a < b { less } else { otherwise }
            });
            let combine = combine.map(|(other, combine)| (registers.test(other), combine));
            for (register, flip) in [(Some(result), 0), (opposite, truth)] {
                let Some(register) = register else { break };
                let values = match combine {
                    None => lanes::row(|lane| outcomes[lane] ^ flip),
                    Some((others, combine)) => lanes::row(|lane| {
                        combine(
                            outcomes[lane] ^ flip,
                            truth * u64::from(lanes::contains(others, lane)),
                        )
                    }),
                };
                registers.write(register, active, &values);
            }
            Ok(())
        })
    }
}
