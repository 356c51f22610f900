//! Compiling an expression to loop calls over reused registers.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use crate::{
    cpu_fallback::{
        loops::{self, Loop, Uniform},
        threads::Cost,
    },
    dtype::DType,
    kernel::{BinaryOp, Expr, Instr, UnaryOp, Value},
};

/// A process that keeps making new expressions starts afresh at this many.
const MAX_PROGRAMS: usize = 1 << 14;

/// The programs compiled so far.
#[derive(Default)]
pub(in crate::cpu_fallback) struct Programs(RwLock<FxHashMap<Expr, Arc<Program>>>);

impl Programs {
    /// The expression's program, and whether it is new.
    pub fn get(&self, expr: &Expr) -> (Arc<Program>, bool) {
        if let Some(program) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(expr) {
            return (Arc::clone(program), false);
        }
        let program = Arc::new(Program::compile(expr));
        let mut programs = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if programs.len() == MAX_PROGRAMS {
            programs.clear();
        }
        let is_new = programs.insert(expr.clone(), Arc::clone(&program)).is_none();
        (program, is_new)
    }
}

/// Room for one value over a block.
pub(super) type Register = usize;

pub(in crate::cpu_fallback) struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) registers: usize,
    /// Where each result is left.
    pub(super) results: Vec<Register>,
    /// The size of the largest element.
    pub widest: usize,
    /// A rough cost for each position.
    pub cost: Cost,
}

pub(super) struct Step {
    pub action: Action,
    /// Differs from the operands' registers.
    pub register: Register,
    /// The size of the elements that it makes.
    pub size: usize,
    /// An output that wants this value.
    pub output: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub register: Register,
    pub size: usize,
}

pub(super) enum Action {
    Load(usize),
    Gather(usize, Operand),
    Position(usize),
    Scalar(usize),
    Head(usize),
    Unary(Loop, Operand),
    /// The loops for when neither operand, the left or the right is a single element.
    Binary([Loop; 3], [Operand; 2]),
    Select(Loop, [Operand; 3]),
    /// The loops for any operands, and for when the last two are single elements.
    Philox([Loop; 2], [Operand; 3]),
}

impl Program {
    fn compile(expr: &Expr) -> Self {
        let last_uses = last_uses(expr);
        let mut program =
            Self { steps: Vec::new(), registers: 0, results: Vec::new(), widest: 1, cost: 0 };
        let mut homes = vec![0; expr.instrs.len()];
        // A stack, so that the register used next is the one most surely in cache.
        let mut vacant = Vec::new();
        for (position, &(instr, dtype)) in expr.instrs.iter().enumerate() {
            if last_uses[position].is_none() {
                continue;
            }
            let register = vacant.pop().unwrap_or(program.registers);
            program.registers = program.registers.max(register + 1);
            homes[position] = register;
            for operand in instr.operands().map(Value::index) {
                if last_uses[operand] == Some(position) && !vacant.contains(&homes[operand]) {
                    vacant.push(homes[operand]);
                }
            }
            program.widest = program.widest.max(dtype.size());
            program.cost += cost(expr, instr, dtype);
            program.steps.push(Step {
                action: action(expr, &homes, instr, dtype),
                register,
                size: dtype.size(),
                output: expr.results.iter().position(|result| result.index() == position),
            });
        }
        program.results = expr.results.iter().map(|result| homes[result.index()]).collect();
        program.cost += expr.results.iter().map(|&v| 2 * expr.dtype(v).size()).sum::<Cost>();
        program
    }
}

/// For each value, the last instruction that needs it, if any does. Results outlive them all.
fn last_uses(expr: &Expr) -> Vec<Option<usize>> {
    let mut last_uses = vec![None; expr.instrs.len()];
    for result in &expr.results {
        last_uses[result.index()] = Some(usize::MAX);
    }
    for (position, (instr, _)) in expr.instrs.iter().enumerate().rev() {
        if last_uses[position].is_some() {
            for operand in instr.operands() {
                last_uses[operand.index()].get_or_insert(position);
            }
        }
    }
    last_uses
}

fn action(expr: &Expr, homes: &[Register], instr: Instr, dtype: DType) -> Action {
    let operand = |v: Value| Operand { register: homes[v.index()], size: expr.dtype(v).size() };
    match instr {
        Instr::Load(access) => Action::Load(access.into()),
        Instr::Gather(access, index) => Action::Gather(access.into(), operand(index)),
        Instr::Position(access) => Action::Position(access.into()),
        Instr::Scalar(scalar) => Action::Scalar(scalar.into()),
        Instr::Head(head) => Action::Head(head.into()),
        Instr::Cast(a) => Action::Unary(loops::cast(expr.dtype(a), dtype), operand(a)),
        Instr::Unary(op, a) => Action::Unary(loops::unary(op, expr.dtype(a)), operand(a)),
        Instr::Binary(op, a, b) => {
            let forms = [Uniform::Neither, Uniform::Left, Uniform::Right];
            let loops = forms.map(|uniform| loops::binary(op, expr.dtype(a), uniform));
            Action::Binary(loops, [a, b].map(operand))
        }
        Instr::Philox(half, a, b, c) => Action::Philox(loops::philox(half), [a, b, c].map(operand)),
        Instr::Select(a, b, c) => Action::Select(loops::select(dtype), [a, b, c].map(operand)),
    }
}

/// Only decides when threads pay, so a factor of two either way does no harm.
fn cost(expr: &Expr, instr: Instr, dtype: DType) -> Cost {
    use {BinaryOp as B, UnaryOp as U};
    let dtype = instr.operands().last().map_or(dtype, |operand| expr.dtype(operand));
    let weight = match instr {
        Instr::Scalar(_) => 0,
        Instr::Unary(U::Neg | U::Not | U::Square | U::Relu | U::Real | U::Imag | U::Conj, _) => 1,
        Instr::Unary(U::Abs | U::Sqrt | U::Recip, _) if !dtype.is_complex() => 3,
        Instr::Unary(..) | Instr::Binary(B::Pow | B::Atan2 | B::Hypot, ..) => 16,
        Instr::Gather(..) | Instr::Binary(B::Div | B::Rem | B::RemEuclid, ..) => 6,
        Instr::Philox(..) => 16,
        Instr::Head(_) => 2,
        _ => 1,
    };
    weight * dtype.size()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_chain_needs_few_registers_and_compiles_once() {
        let mut expr = Expr::default();
        let mut sum = expr.push(Instr::Load(1), DType::F32);
        for access in 2..40 {
            let term = expr.push(Instr::Load(access), DType::F32);
            let square = expr.binary(BinaryOp::Mul, term, term);
            sum = expr.binary(BinaryOp::Add, sum, square);
        }
        expr.results.push(sum);
        let programs = Programs::default();
        let (program, is_new) = programs.get(&expr);
        assert!(is_new && !programs.get(&expr).1);
        assert_eq!(program.registers, 3);
    }
}
