//! Takes one instruction apart: its modifiers in any order, its types, and its operands as rows.

use super::exact::Format;
use super::types::{Integer, Type};
use crate::error::Outcome;
use crate::lanes::{self, Lanes};
use crate::machine::{Operation, Predicate, Preset, Register, State};
use crate::ptx::{Instruction, Operand};
use std::collections::HashMap;

/// What the instructions of one kernel have in common.
pub(super) struct Resources {
    /// Takes results that the PTX discards with `_`.
    pub sink: Register,
    /// The flag of `add.cc` and its kin.
    pub carry: Register,
    pub presets: HashMap<Preset, Register>,
    pub shared_grain: usize,
    /// What an instruction needed, if the module's target is older.
    pub missed_target: Option<u32>,
    target: u32,
    labels: Vec<usize>,
}

impl Resources {
    /// The rows after the `declared` ones are the decoder's own.
    pub fn new(declared: usize, labels: Vec<usize>, target: u32) -> Self {
        let (sink, carry) = (Register(declared), Register(declared + 1));
        Self {
            sink,
            carry,
            presets: HashMap::new(),
            shared_grain: 32,
            missed_target: None,
            target,
            labels,
        }
    }

    pub fn registers(&self) -> usize {
        self.carry.0 + 1 + self.presets.len()
    }

    pub fn preset(&mut self, preset: Preset) -> Register {
        let next = Register(self.registers());
        *self.presets.entry(preset).or_insert(next)
    }
}

pub(super) struct Decoder<'a> {
    /// The opcode without its modifiers.
    pub name: &'a str,
    pub operands: &'a [Operand<'a>],
    pub resources: &'a mut Resources,
    /// Those that nothing has asked about yet.
    modifiers: Vec<&'a str>,
    /// The last type taken, which is that of the sources.
    literal_type: Option<Type>,
}

impl<'a> Decoder<'a> {
    pub fn new(instruction: &'a Instruction<'a>, resources: &'a mut Resources) -> Self {
        let mut words = instruction.opcode.split('.');
        let name = words.next().unwrap_or_default();
        let operands = &instruction.operands;
        Self { name, operands, resources, modifiers: words.collect(), literal_type: None }
    }

    pub fn is_finished(&self) -> bool {
        self.modifiers.is_empty()
    }

    /// `None` unless the module is for `sm_{first}` or later.
    pub fn require_target(&mut self, first: u32) -> Option<()> {
        let is_met = self.resources.target >= first;
        self.resources.missed_target = (!is_met).then_some(first);
        is_met.then_some(())
    }

    /// Takes the first modifier that `read` understands.
    pub fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut numbered = self.modifiers.iter().enumerate();
        let (index, value) = numbered.find_map(|(index, word)| Some((index, read(word)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.take(|word| names.contains(&word).then_some(word))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    /// Drops modifiers that mean nothing here, such as memory ordering.
    pub fn ignore(&mut self, names: &[&str]) {
        self.modifiers.retain(|word| !names.contains(word));
    }

    pub fn any_type(&mut self) -> Option<Type> {
        self.literal_type = self.take(Type::parse);
        self.literal_type
    }

    pub fn integer_type(&mut self) -> Option<Integer> {
        match self.any_type()? {
            Type::Integer(integer) => Some(integer),
            Type::Float(_) => None,
        }
    }

    pub fn float_type(&mut self) -> Option<Format> {
        match self.any_type()? {
            Type::Float(format) => Some(format),
            Type::Integer(_) => None,
        }
    }

    pub fn destination(&self, operand: &Operand) -> Option<Register> {
        match *operand {
            Operand::Register(row) => Some(Register(row)),
            Operand::Name("_") => Some(self.resources.sink),
            _ => None,
        }
    }

    /// The two halves of `d|p`, where the second is optional.
    pub fn destination_pair(&self, operand: &Operand) -> Option<(Register, Option<Register>)> {
        match operand {
            Operand::Pair(pair) => {
                Some((self.destination(&pair[0])?, Some(self.destination(&pair[1])?)))
            }
            single => Some((self.destination(single)?, None)),
        }
    }

    pub fn source(&mut self, operand: &Operand) -> Option<Register> {
        let is = |format| self.literal_type == Some(Type::Float(format));
        let preset = match *operand {
            Operand::Register(row) => return Some(Register(row)),
            Operand::Name(name) => special(name)?,
            Operand::Integer(bits) => Preset::Constant(bits),
            Operand::Single(value) if is(Format::F64) => {
                Preset::Constant(f64::from(value).to_bits())
            }
            Operand::Single(value) => Preset::Constant(value.to_bits().into()),
            Operand::Double(value) if is(Format::F32) => {
                Preset::Constant((value as f32).to_bits().into())
            }
            Operand::Double(value) => Preset::Constant(value.to_bits()),
            _ => return None,
        };
        Some(self.resources.preset(preset))
    }

    /// Every operand after the first, if there are `N` of them.
    pub fn sources<const N: usize>(&mut self) -> Option<[Register; N]> {
        let rest = self.operands.get(1..)?;
        self.source_list(rest)?.try_into().ok()
    }

    pub fn source_list(&mut self, operands: &[Operand]) -> Option<Vec<Register>> {
        operands.iter().map(|operand| self.source(operand)).collect()
    }

    pub fn destination_list(&self, operands: &[Operand]) -> Option<Vec<Register>> {
        operands.iter().map(|operand| self.destination(operand)).collect()
    }

    pub fn predicate(&mut self, operand: &Operand) -> Option<Predicate> {
        if let Operand::Not(inner) = operand {
            let inner = self.predicate(inner)?;
            return Some(Predicate { is_negated: !inner.is_negated, ..inner });
        }
        Some(Predicate { register: self.source(operand)?, is_negated: false })
    }

    pub fn target(&self, operand: &Operand) -> Option<usize> {
        match *operand {
            Operand::Label(label) => Some(self.resources.labels[label]),
            _ => None,
        }
    }

    /// The common form: the first operand is a function of the rest, lane by lane.
    pub fn map<const N: usize>(
        &mut self,
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Option<Operation> {
        let result = self.destination(self.operands.first()?)?;
        lanewise(result, self.sources()?, function)
    }
}

/// `function` also runs on the stale values of inactive lanes, so it must never panic.
pub(super) fn lanewise<const N: usize>(
    result: Register,
    sources: [Register; N],
    function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Option<Operation> {
    compute(move |state, active| {
        let rows = sources.map(|source| &state.registers[source]);
        let values = lanes::row(|lane| function(std::array::from_fn(|index| rows[index][lane])));
        state.registers.write(result, active, &values);
        Ok(())
    })
}

pub(super) fn compute(
    action: impl Fn(&mut State, Lanes) -> Outcome + Send + Sync + 'static,
) -> Option<Operation> {
    Some(Operation::Compute(Box::new(action)))
}

/// The parts of `{a, b}`, or an operand alone.
pub(super) fn elements<'a>(operand: &'a Operand<'a>) -> &'a [Operand<'a>] {
    match operand {
        Operand::List(items) => items,
        single => std::slice::from_ref(single),
    }
}

fn special(name: &str) -> Option<Preset> {
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
        return match vector {
            "%tid" => Some(Preset::Thread(axis)),
            "%ntid" => Some(Preset::BlockSize(axis)),
            "%ctaid" => Some(Preset::Block(axis)),
            "%nctaid" => Some(Preset::GridSize(axis)),
            _ => None,
        };
    }
    Some(match name {
        "WARP_SZ" => Preset::Constant(lanes::WARP as u64),
        "%laneid" => Preset::Lane,
        "%warpid" => Preset::Warp,
        "%lanemask_lt" => Preset::LaneMask([true, false, false]),
        "%lanemask_le" => Preset::LaneMask([true, true, false]),
        "%lanemask_eq" => Preset::LaneMask([false, true, false]),
        "%lanemask_ge" => Preset::LaneMask([false, true, true]),
        "%lanemask_gt" => Preset::LaneMask([false, false, true]),
        "%dynamic_smem_size" => Preset::DynamicSharedSize,
        _ => return None,
    })
}
